"""Gait: foot strikes on labs left out of tuning, verdicts on people left out, and the judge's cost."""

import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

from rigside.config import DEFAULT_NATNET, Mocap
from rigside.judges.gait.judge import GaitJudge
from rigside.judges.gait.model import GaitModel
from rigside.judges.mocap.judge import Post
from rigside.judges.mocap.motion import Motion
from rigside.roles import Role
from rigside.training.gait import fitting
from rigside.training.gait.people import read_people
from rigside.training.gait.shipped import with_timing
from rigside.training.gait.strikes import FootStrike, match, summary
from rigside.training.gait.trials import Tuning, read_trials
from rigside.training.judged import of_scene
from rigside_sim.mocap.cameras import Cameras
from rigside_sim.mocap.walk import Walk

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers import REAL

MEASURES = "stride_length_m", "cadence_steps_min"
FILMINGS = {
    "0.5 mm of noise": Cameras(0.5, 0, 0, 40),
    "1 mm, occlusion and glitches": Cameras(1, 0.02, 0.0005, 130),
    "2 mm, occlusion and glitches": Cameras(2, 0.05, 0.002, 250),
}


def deviations(trial, published):
    """Of each measure from the lab's, in per cent."""
    passes = [each for each in published if each.kind == "gait"]
    means = np.average(
        [[getattr(each, name) for name in MEASURES] for each in passes], 0, [each.strides for each in passes]
    )
    return 100 * (means / [trial.expected[name] for name in MEASURES] - 1)


def on_a_plate(trial):
    plates = trial.labels("force_plate_events_s")
    return [
        label
        for label in trial.labels()
        if any(plate.side == label.side and abs(plate.time_s - label.time_s) < 0.05 for plate in plates)
    ]


def real_strikes():
    trials = read_trials(REAL / "walking")
    models = Tuning(trials, partial(with_timing, GaitModel.shipped().details.norms)).left_out()
    runs = [(trial, trial.judged(models[trial.lab])) for trial in trials]
    print("Each lab judged with the timing fitted to the others")
    for trial, published in runs:
        scores, (length, cadence) = summary([match(trial.labels(), published)]), deviations(trial, published)
        print(
            f"  {trial.name:<13}{scores['found']:3} of {scores['labels']:2}{scores['mean_error_ms']:6} ms"
            f"  stride {length:+.1f} %  cadence {cadence:+.1f} %  {models[trial.lab].details.timing}"
        )
    matchings = [match(trial.labels(), published) for trial, published in runs]
    print("  all labels", summary(matchings))
    print("  labels on a force plate", summary([match(on_a_plate(trial), each) for trial, each in runs]))
    overground = [match(on_a_plate(trial), each) for trial, each in runs if not trial.expected["treadmill"]]
    print("  of those, overground", summary(overground))
    errors_s = [np.array(list(each.errors_s.values())) for each in matchings]
    scatter_ms = 1000 * np.abs(np.concatenate([each - np.median(each) for each in errors_s])).mean()
    print(f"  less each trial's own median error: {scatter_ms:.1f} ms")
    for name, cameras in FILMINGS.items():
        runs = [(trial, trial.filmed(cameras, seed=1).judged(models[trial.lab])) for trial in trials]
        within = sum(np.abs(deviations(*run)).max() <= 2 for run in runs)
        print(
            f"  {name}", summary([match(trial.labels(), each) for trial, each in runs]), within, "within 2 %"
        )


def simulated_strikes():
    matchings, delays_s, rng = [], [], np.random.default_rng(0)
    for seed in range(100, 160):
        walk = Walk(
            30,
            seed,
            rng.uniform(3, 20),
            treadmill=seed % 2 == 0,
            stride=rng.uniform(0.3, 1.1),
            cadence=rng.uniform(0.7, 1.2),
            asymmetry=rng.uniform(-0.15, 0.15),
            landing_deg=rng.uniform(-20, 25),
            rate_hz=rng.choice([50, 100, 120, 240]),
            cameras=Cameras(heading_deg=rng.uniform(0, 360)),
        )
        strides = [each for each in of_scene(walk.scene(), "gait") if each.kind == "stride"]
        matchings.append(match([FootStrike(**label) for label in walk.labels()], strides))
        delays_s += [each.decided_s - each.time_s - each.duration_s for each in strides]
    print("60 simulated walkers", summary(matchings))
    print("  a stride follows its strike by", np.percentile(delays_s, [50, 99]).round(2), "s (median, 99 %)")


def verdicts():
    children, _ = read_people([REAL / "gait-tables" / "typical_children.csv"])
    everyone = np.arange(len(children.values))
    left_out = [fitting.fit_norms(children.chosen(everyone != child)) for child in everyone]
    print("Children called typical, each left out of the norms")
    for name, shares, strides in [
        ("as in the table", (1, 1), None),
        ("as a pass of 6 strides", (1, 1), 6),
        *((f"strides cut to {share}", (share, 1), 6) for share in (0.8, 0.7, 0.6)),
        *((f"cadence cut to {share}", (1, share), 6) for share in (0.8, 0.7)),
    ]:
        far = [
            norms.is_far(norms.z_scores(norms.normalised(values * shares, age_years, leg_m)), strides)
            for norms, (values, age_years, leg_m) in zip(left_out, children.each(), strict=True)
        ]
        print(f"  {name}: {1 - np.mean(far):.0%}")
    adults, _ = read_people([REAL / "gait-tables" / "adults.csv"])
    print("Adults, disease against control")
    for combine in "blend", "nearest":
        print(
            f"  fcm-svm {combine}", fitting.cross_validated(adults, fitting.classifier("fcm-svm", 2, combine))
        )
    for name, scores in fitting.as_the_paper(adults).items():
        print(f"  {name}", scores)


def cost():
    scene = Walk(60, treadmill=True, rate_hz=240).scene()
    names = [f"Walker:{side}{part}" for part in ("ASI", "KNE", "ANK", "HEE", "TOE") for side in "LR"]
    points = np.full((len(scene.positions), len(Role), 3), np.nan)
    points[:, : len(names)] = scene.positions[:, [scene.names.index(name) for name in names]]
    judge = GaitJudge(
        Post(Mocap("lab", DEFAULT_NATNET, age_years=9), None, GaitModel.shipped(), True, None, id)
    )
    began_s = time.process_time()
    for frames in np.arange(len(points)).reshape(-1, 12):
        judge.feed(Motion(frames / 240, points[frames], np.zeros(12, bool)))
    print(f"The judge alone at 240 Hz: {(time.process_time() - began_s) / 60 * 1000:.2f} ms a second")


if __name__ == "__main__":
    if REAL.exists():
        real_strikes()
        verdicts()
    simulated_strikes()
    cost()
