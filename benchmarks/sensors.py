"""Failed sensors and wrong wiring, on simulated dummies whose seeds were used for no tuning."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from rigside.training.examples import from_simulation
from rigside.training.wiring import find_wiring
from rigside_sim.target.blows import Workout
from rigside_sim.target.chips import ChipSettings
from rigside_sim.target.faults import Fault
from rigside_sim.target.firmware import Target

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers import judge

SEEDS = range(25_000, 25_100)
HEALTHY = [ChipSettings(rate_hz) for rate_hz in (100, 200, 400, 1344)] + [
    ChipSettings(400, 2),
    ChipSettings(200, 2, "high-resolution"),
    ChipSettings(400, 16, "low-power"),
]
WIRINGS = (), (), (), (6,), (1, 4, 9)


def judged(target):
    """The events that name a sensor, the true strikes with their truths, and the number of false ones."""
    events = judge(target.datagrams())
    truths, strikes = list(target.truth()), [each for each in events if each.kind == "strike"]
    pairs = [(each, truth) for each in strikes for truth in truths if abs(each.time_s - truth.time_s) < 0.075]
    return (
        [each for each in events if each.kind == "health" and each.sensor],
        pairs,
        len(strikes) - len(pairs),
    )


def healthy(seed, chips):
    workout = Workout(0.3, 0.15, pause_s=(0.5, 1, 4)[seed % 3])
    named, pairs, _ = judged(
        Target(30, seed, chips=chips, workout=workout, frames_per_packet=50, wiring=WIRINGS[seed % 5])
    )
    flagged = sum("sensor_fault" in strike.flags for strike, _ in pairs)
    return Counter(sessions=1, named=bool(named), strikes=len(pairs), flagged=flagged)


def failing(seed, kind):
    """It fails at a random moment, or from the start, and recovers at second 20. Or it has no kind."""
    rng = np.random.default_rng(seed)
    sensor, from_s = int(rng.integers(1, 10)), max(rng.uniform(-2, 8), 0)
    faults = (Fault(kind, sensor, from_s, 20),) if kind else ()
    chips = ChipSettings((200, 400)[seed % 2])
    target = Target(25, seed, chips=chips, workout=Workout(0.2, 0.1), frames_per_packet=20, faults=faults)
    named, pairs, false = judged(target)
    during = [strike.zone == truth.zone for strike, truth in pairs if from_s < strike.time_s < 20]
    right = [each for each in named if each.sensor == sensor and kind in (each.cause or "")]
    counts = Counter(named=bool(right), other=any(each.sensor != sensor for each in named), false=false)
    counts.update(blows=len(list(target.truth())), found=len(pairs), during=len(during), zone=sum(during))
    return counts, right[0].at.timestamp() - from_s if right else np.nan


def rewired(seed):
    """Ten strikes a zone, from a dummy wired rightly, with two sensors swapped, and at random."""
    rng, counts = np.random.default_rng(seed), Counter()
    swapped, pair = np.arange(9), rng.choice(9, 2, replace=False)
    swapped[pair] = pair[::-1]
    how = {
        "chips": ChipSettings((200, 400)[seed % 2]),
        "workout": Workout(pause_s=0.55),
        "frames_per_packet": 100,
    }
    for name, wiring in ("right", np.arange(9)), ("swapped", swapped), ("random", rng.permutation(9)):
        found = find_wiring(from_simulation(Target(50, seed, wiring=tuple(wiring + 1), **how)))
        counts.update(
            {f"{name}: noticed": found is not None, f"{name}: exact": found == tuple(wiring.argsort())}
        )
    return counts


if __name__ == "__main__":
    for chips in HEALTHY:
        print(
            chips, dict(sum(Parallel(n_jobs=-1)(delayed(healthy)(seed, chips) for seed in SEEDS), Counter()))
        )
    print(dict(sum(Parallel(n_jobs=-1)(map(delayed(rewired), SEEDS)), Counter())))
    print("fault      named  another  median s  worst s   found  false   zone")
    for kind in "", "dead", "frozen", "glitching", "scaled":
        counts, delays_s = zip(
            *Parallel(n_jobs=-1)(delayed(failing)(seed, kind) for seed in SEEDS), strict=True
        )
        total, (median_s, worst_s) = (
            sum(counts, Counter()),
            np.nanpercentile(delays_s if kind else [0], [50, 100]),
        )
        print(
            f"{kind or 'none':10}{total['named']:6}{total['other']:9}{median_s:10.1f}{worst_s:9.1f}",
            f"{total['found'] / total['blows']:7.1%}{total['false']:7}{total['zone'] / total['during']:7.1%}",
        )
