"""The Levenberg-Marquardt essays' experiments, and the solver beside SciPy's.

The essays publish no data, so theirs is generated here from what they describe.
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.signal import impulse
from scipy.spatial.transform import Rotation

from rigside_models.haar import haar_peaks
from rigside_models.levenberg import solve
from rigside_models.small_network import Lesson, SmallNetworkClassifier, SmallNetworkRegressor

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import nist
from helpers import REAL

SEEDS = range(5)

# The essay's table is lost. These are the usual values of its 25 kHz Sallen-Key band-pass filter.
PARTS = np.array([5e-9, 5e-9, 3e3, 2e3, 1e3, 4e3, 4e3])  # C1, C2, R2, R3, R1, R4, R5
TOLERANCES = np.array([0.1, 0.1, 0.05, 0.05, 0.05, 0.05, 0.05])
FAULTS = [None, *((part, factor) for part in range(4) for factor in (0.5, 1.5))]

# From the hip's slanted yaw to the ankle's roll: each joint's axis, and the bone below it in metres.
LEG_AXES = np.array([[0, 0.5**0.5, 0.5**0.5], [1, 0, 0], [0, 1, 0], [0, 1, 0], [0, 1, 0], [1, 0, 0]])
LEG_BONES = 0, 0, 0.1, 0.103, 0, 0.045
# The essay does not say how far its joints moved.
LEG_RANGES_DEG = {
    "walking": [(-15, 15), (-15, 15), (-45, 0), (20, 70), (-40, 0), (-15, 15)],
    "wide": [(-60, 40), (-40, 20), (-90, 25), (0, 120), (-65, 50), (-20, 40)],
}


def certified_values():
    starts = list(nist.starts(REAL / "nist-strd"))
    for name, solver in nist.SOLVERS.items():
        missed, times_ms = [], []
        for start, *problem in starts:
            began = time.process_time()
            missed += [] if nist.reaches(solver, *problem) else [start]
            times_ms.append(1000 * (time.process_time() - began))
        print(
            f"NIST, {name}: {len(starts) - len(missed)} of {len(starts)} in {sum(times_ms):.0f} ms,"
            f" median {np.median(times_ms):.1f} ms; missed {', '.join(missed)}"
        )


def filter_response(fault, luck):
    parts = PARTS * luck.uniform(1 - TOLERANCES, 1 + TOLERANCES)
    if fault:
        parts[fault[0]] = PARTS[fault[0]] * fault[1]
    c1, c2, r2, r3, r1, r4, r5 = parts
    gain = 1 + r5 / r4
    bandwidth = (1 / r1 + 1 / r3 + (1 - gain) / r2) / c1 + 1 / (r3 * c2)
    system = [gain / (r1 * c1), 0], [1, bandwidth, (1 / r1 + 1 / r2) / (r3 * c1 * c2)]
    return impulse(system, T=np.arange(64) * 1e-6)[1][:, None]


def circuit_scores(seed):
    luck, faults = np.random.default_rng(seed), np.arange(len(FAULTS)).repeat(30)
    taught, later = (haar_peaks([filter_response(FAULTS[each], luck) for each in faults]) for _ in range(2))
    bits = faults[:, None] >> np.arange(4) & 1
    coded = SmallNetworkRegressor(10, epochs=300, random_state=seed).fit(taught, bits)
    return {
        "6-10-4, correlation on its own samples": np.corrcoef(coded.predict(taught).flat, bits.flat)[0, 1],
        "6-10-4, new circuits right": ((coded.predict(later) > 0.5) == bits).all(axis=1).mean(),
        "6-10-9, new circuits right": SmallNetworkClassifier(10).fit(taught, faults).score(later, faults),
    }


def circuit_faults():
    scores = [circuit_scores(seed) for seed in SEEDS]
    for name in scores[0]:
        values = [each[name] for each in scores]
        print(f"Filter, {name}: {np.mean(values):.3f} ({min(values):.3f} to {max(values):.3f})")


def foot_poses(angles):
    turn, place = Rotation.identity(len(angles)), np.zeros((len(angles), 3))
    for angle, axis, bone in zip(angles.T, LEG_AXES, LEG_BONES, strict=True):
        turn = turn * Rotation.from_rotvec(np.outer(angle, axis))
        place += turn.apply([0, 0, -bone])
    return np.hstack([place, turn.as_euler("yxz")])


def robot_leg():
    for name, ranges in LEG_RANGES_DEG.items():
        angles = np.random.default_rng(0).uniform(*np.radians(ranges).T, (2100, 6))
        poses = foot_poses(angles)
        network = SmallNetworkRegressor(8, epochs=200, alpha=0).fit(poses[:2000], angles[:2000])
        error = np.mean((network.predict(poses[2000:]) - angles[2000:]) ** 2)
        print(
            f"Leg, {name} range, 100 new poses: mean squared error {error:.5f} rad²,"
            f" root {error**0.5:.4f} rad, after {network.n_iter_} epochs"
        )


def fire_lesson(seed):
    """223 readings of a gas ratio that swells in a fire, and stays low and level by a look-alike."""
    luck = np.random.default_rng(seed)
    burning, pace = luck.random(223) < 2 / 3, luck.uniform(0.2, 0.6, 223)
    grown = luck.uniform(0.1, 0.95, 223)  # along a logistic curve
    rate = pace * grown * (1 - grown)
    trends = np.column_stack([grown, rate, pace * rate * (1 - 2 * grown)])
    trends *= np.where(burning, luck.uniform(0.5, 1, 223), luck.uniform(0, 0.04, 223))[:, None]
    trends += luck.normal(0, 0.01 * trends.std(axis=0), trends.shape)
    standard = (trends - trends.mean(axis=0)) / trends.std(axis=0)
    return Lesson(standard, np.eye(2)[burning.astype(int)], hidden=10, through_softmax=True)


def descent_epochs(lesson, weights, rate, goal):
    for epoch in range(10_000):
        errors = lesson.errors(weights)
        if np.mean(errors**2) <= goal:
            return epoch
        weights = weights - rate * 2 * errors @ lesson.slopes(weights) / len(errors)
    return f"not in 10,000 ({np.mean(errors**2):.4f})"


def epochs_to_goal(goal=1e-4):
    for seed in SEEDS[:3]:
        lesson = fire_lesson(seed)
        start = lesson.first_weights(seed)
        solution = solve(lesson.errors, start, lesson.slopes, goal=goal * lesson.targets.size)
        print(f"Fire, epochs to {goal}: {solution.steps} ({np.mean(solution.residuals**2):.1e})")
        for rate in 0.01, 1, 10:
            print(f"  by gradient descent at rate {rate}: {descent_epochs(lesson, start, rate, goal)}")


if __name__ == "__main__":
    if REAL.exists():
        certified_values()
    circuit_faults()
    robot_leg()
    epochs_to_goal()
