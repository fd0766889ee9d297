"""The vault judge on simulated athletes and labs that served for no training or tuning.

Name the parts to run, or give none for all of them.
"""

import sys
import time
from collections import Counter
from dataclasses import replace

import numpy as np
from scipy.optimize import differential_evolution
from scipy.special import expit

from rigside.config import DEFAULT_NATNET, Mocap
from rigside.judges.mocap.judge import Post
from rigside.judges.mocap.motion import Motion
from rigside.judges.vault.features import FEATURES
from rigside.judges.vault.judge import VaultJudge
from rigside.judges.vault.model import VaultModel
from rigside.judges.vault.tracks import NEEDED
from rigside.roles import Role
from rigside.training.judged import of_scene
from rigside.training.vault import fitting
from rigside.training.vault.attempts import from_simulation
from rigside.training.vault.shipped import in_any_lab
from rigside_models.elm import EvolvedElmClassifier
from rigside_sim.mocap.vault import Vaulting
from rigside_sim.mocap.vault_athlete import UNSEEN_FAILURES

FIRST_SEED = 1000


def measurements():
    errors, counts = [], Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + 150):
        vaulting = replace(in_any_lab(seed, 8), drills=0.5)
        vaults = of_scene(vaulting.scene(), "vault")
        counts.update(events=len(vaults), drills=vaulting.drills_done)
        for truth in vaulting.truth():
            counts["attempts"] += 1
            for vault in (each for each in vaults if abs(each.time_s - truth.time_s) < 1):
                outcome = "failed" if truth.failure else "cleared"
                counts.update(
                    vault.flags, found=1, observed=vault.observed == outcome, right=vault.verdict == outcome
                )
                names = "time_s", "peak_height_m", "clearance_m", "takeoff_speed_m_s", "takeoff_angle_deg"
                errors.append(
                    np.subtract(
                        *(np.array([getattr(of, name) for name in names], float) for of in (vault, truth))
                    )
                )
    print(dict(counts))
    for name, sizes in zip(names, np.abs(errors).T, strict=True):
        print(f"{name}: median, 99 %, worst {np.nanpercentile(sizes, [50, 99, 100]).round(3)}", end="; ")
        print(f"{(sizes <= 0.02).sum()} within 0.02, {np.isnan(sizes).sum()} null")


def bar_heights():
    """Each flight against bars from 1.8 to 6.3 m."""
    counts = Counter()
    for seed in range(FIRST_SEED, FIRST_SEED + 40):
        for height_m in np.arange(1.8, 6.4, 0.25):
            vaulting = replace(in_any_lab(seed, 2), bar_markers=False, bar_height_m=height_m, drills=0)
            verdicts = {truth.time_s: each.vault.verdict for truth, each in from_simulation(vaulting)}
            for truth in vaulting.truth():
                if not 0 < (over_m := truth.clearance_m or 0) < 0.3:
                    counts["30 cm over" if over_m > 0 else "never over", verdicts.get(truth.time_s)] += 1
    print(dict(counts))


def report(title, fits):
    """`fits` has, for each, the pairs to fit to and the pairs to test on."""
    print(f"{title}; errors on all attempts, and without the failures that the markers cannot show")
    shown = np.array([truth.failure not in UNSEEN_FAILURES for _, tested in fits for truth, _ in tested])
    cleared = np.array([each.cleared for _, tested in fits for _, each in tested])
    print(f"  {len(shown)} tested, {1 - cleared.mean():.1%} failed, {1 - shown.mean():.1%} unshown")
    high = np.array([(truth.clearance_m or 0) >= 0.29 for _, tested in fits for truth, _ in tested])
    print(f"  {(high & ~cleared)[shown].mean():.1%} of the rest failed with the hips 30 cm over the bar")
    for method in *fitting.METHODS, "shipped":
        right = []
        for seed, (taught, tested) in enumerate(fits):
            attempts = [each for _, each in taught]
            fitted = (
                VaultModel.shipped().classifier
                if method == "shipped"
                else fitting.fit(attempts, method, seed)
            )
            right += fitting.right(fitted, (each for _, each in tested))
        wrong = ~np.array(right)
        print(
            f"  {method:<8} {wrong.mean():6.1%} {wrong[shown].mean():6.1%};"
            f" shown failures called cleared {wrong[shown & ~cleared].mean():.1%}"
        )


def paper():
    fits = []
    for seed in range(FIRST_SEED, FIRST_SEED + 10):
        pairs = from_simulation(Vaulting(200, seed, rate_hz=120, drills=0))
        splits = fitting.paper_splits([each for _, each in pairs])
        fits += [[[pairs[index] for index in part] for part in split] for split in splits]
    report("Ten athletes, each with 200 attempts split 150 to 50 ten times", fits)


def athletes():
    sessions = [from_simulation(replace(in_any_lab(FIRST_SEED + n, 10), level=None)) for n in range(120)]
    groups = [[pair for session in sessions[first::6] for pair in session] for first in range(6)]
    fits = [(own, [pair for other in groups if other is not own for pair in other]) for own in groups]
    report("Fitted to 200 attempts by 20 athletes and tested on 100 others, six times", fits)


def evolution():
    attempts = [each for _, each in from_simulation(Vaulting(150, FIRST_SEED, rate_hz=120, drills=0))]
    samples = np.nan_to_num([[each.measures[name] for name in FEATURES] for each in attempts])
    cleared = np.array([each.cleared for each in attempts])
    began = time.process_time()
    ours = EvolvedElmClassifier().fit(samples, cleared)
    ours_s, began = time.process_time() - began, time.process_time()
    inputs = np.column_stack([(samples - samples.mean(axis=0)) / samples.std(axis=0), np.ones(len(samples))])
    targets, penalty = 2.0 * cleared - 1, ours.alpha_ * np.eye(ours.hidden)

    def error(weights):
        units = expit(inputs @ weights.reshape(-1, ours.hidden))
        misses = units @ np.linalg.solve(units.T @ units + penalty, units.T @ targets) - targets
        return np.sqrt(misses @ misses / len(misses))

    start = np.random.default_rng(0).uniform(-1, 1, (ours.candidates, ours.hidden * inputs.shape[1]))
    settings = {"mutation": ours.mutation, "recombination": ours.crossover, "maxiter": ours.generations}
    theirs = differential_evolution(
        error,
        [(-1, 1)] * start.shape[1],
        strategy="rand1bin",
        init=start,
        tol=0,
        polish=False,
        rng=0,
        **settings,
    )
    theirs_s = time.process_time() - began
    print(f"DE-RELM: {ours_s:.2f} s, error {ours.error_:.3f}")
    print(f"SciPy: {theirs_s:.2f} s, error {theirs.fun:.3f}, {theirs.nit} rounds; {theirs_s / ours_s:.1f}x")


def cost():
    scene = Vaulting(20, FIRST_SEED, drills=0).scene()
    points = np.full((len(scene.positions), len(Role), 3), np.nan)
    points[:, [*NEEDED, Role.BAR_LEFT, Role.BAR_RIGHT]] = scene.positions
    times_s = np.arange(len(points)) / scene.rate_hz
    for name, frames in ("running", points[np.arange(len(points)) % 360]), ("vaulting", points):
        whole = Motion(times_s, frames, np.zeros(len(points), bool))
        blocks = [Motion._make(part[at : at + 24] for part in whole) for at in range(0, len(points), 24)]
        judge = VaultJudge(Post(Mocap("runway", DEFAULT_NATNET), None, VaultModel.shipped(), True, None, id))
        began = time.process_time()
        for block in blocks:
            judge.feed(block)
        spent_s = time.process_time() - began
        print(f"While {name}: {1e6 * spent_s / len(blocks):.0f} µs a call, {spent_s / times_s[-1]:.2%} CPU")


if __name__ == "__main__":
    for part in measurements, bar_heights, paper, athletes, evolution, cost:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
