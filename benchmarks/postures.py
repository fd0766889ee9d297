"""Models of postures on the Pose Classification Kit, and the shipped one before other cameras.

Name the parts to run, or give none for all of them.
"""

import sys
import time
import timeit
from collections import Counter
from pathlib import Path

import numpy as np
from sklearn.svm import SVC

from rigside.judges.posture.features import BUILD, features
from rigside.judges.posture.model import PostureModel
from rigside.training.posture import comparison, fitting, shipped
from rigside.training.posture.examples import FOLDS
from rigside.training.posture.scoring import score
from rigside.training.posture.tables import read_examples
from rigside_models.genetic import STARTS

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from helpers import REAL
from posing import coarse, from_the_left, held, in_a_mirror, lesson, said, strangers, without

FIRST_SEED = 100
"""Lower ones served for tuning."""


def kit():
    return read_examples([REAL / shipped.TABLE])


def shares(names):
    return ", ".join(
        f"{name} {count / len(names):.1%}" for name, count in Counter(names.tolist()).most_common(4)
    )


def blocks():
    splits = [(taught[taught.judgeable], tested) for taught, tested in map(kit().split, range(FOLDS))]
    sizes = [len(tested) for _, tested in splits]
    for seed in 0, FIRST_SEED, FIRST_SEED + 1:
        began = time.process_time()
        scores = [score(fitting.fit(taught, seed=seed), tested) for taught, tested in splits]
        for key in "accuracy", "closed_set_accuracy":
            print(f"{key} {np.average([each[key] for each in scores], weights=sizes):.2%}", end=", ")
        print(f"{sum(sizes)} frames, seed {seed}, {(time.process_time() - began) / FOLDS:.1f} s a fit")
    right = [
        SVC(C=10)
        .fit(features(taught.poses)[:, BUILD], taught.labels)
        .predict(features(tested.poses)[:, BUILD])
        == tested.labels
        for taught, tested in splits
    ]
    print(f"RBF SVC on the same bones {np.concatenate(right).mean():.2%}")


def unknowns():
    examples = kit()
    for count, draws in (5, 20), (15, 5):
        results = []
        for draw in range(draws):
            known = np.random.default_rng(FIRST_SEED + draw).choice(examples.postures, count, replace=False)
            taught, tested = examples.split(draw % FOLDS)
            scores = score(fitting.fit(taught[taught.judgeable & np.isin(taught.labels, known)]), tested)
            results.append((scores["known_kept"], scores["unknown_rejected"]))
        kept, rejected = np.transpose(results)
        print(f"{count} known: kept {kept.mean():.1%}, least {kept.min():.1%};", end=" ")
        print(
            f"rejected {rejected.mean():.1%}, least {rejected.min():.1%}, {(rejected >= 0.8).sum()} over 80 %"
        )


def standing():
    """In the ten, the third has raised arms, and so is left out."""
    model = PostureModel.shipped()
    people = {
        "gesturing (tuned on)": from_the_left("motion_coco18", [0]),
        "ten people": from_the_left("multi_person_body25", [0, 1, *range(3, 10)]),
        "bystander": from_the_left("balance_bystander_body25b", [0]),
    }
    for name, bodies in people.items():
        bodies = bodies[bodies[:, [13, 14], 2].any(axis=1)]
        print(f"{name}, {len(bodies)} bodies with a knee in view")
        ways = {
            "as recorded": bodies,
            "mirrored": in_a_mirror(bodies),
            "no ankles": without(bodies, "ANKLE"),
            "grid of 50, x by 0.75": coarse(bodies, 50, 0.75),
            "grid of 20, x by 0.56": coarse(bodies, 20, 0.56),
            "grid of 20, x by 1.78": coarse(bodies, 20, 1.78),
        }
        for way, seen in ways.items():
            print(f"  {way}: {shares(said(model, seen))}")


def others():
    model = PostureModel.shipped()
    for name in "gym_yolo_coco17", "elevator_coco18":
        print(score(model, read_examples([REAL / "postures" / f"{name}.csv.gz"]))["said"])
    for name, place in (
        ("balance_halpe26", 0),
        ("balance_bystander_body25b", 1),
        ("walk_body25", 0),
        ("workout_march_body25", 0),
    ):
        print(f"{name}: {shares(said(model, from_the_left(name, [place])))}")
    guesses = [
        (model.postures[guess] == posture, confidence)
        for posture in model.postures
        for guess, confidence in zip(*model.judge(strangers(posture, range(0, 360, 30))), strict=True)
        if guess >= 0
    ]
    right, confidences = np.transpose(guesses)
    for least, most in (0, 0.6), (0.6, 0.9), (0.9, 1):
        chosen = (least < confidences) & (confidences <= most)
        print(f"simulated, confidence {least} to {most}: {right[chosen].mean():.1%} of {chosen.sum()} right")


def lessons():
    """One simulated hold is taught, and other people are judged from up to 20 degrees aside."""
    for posture, azimuth in {"lunge": 70, "guard": 30, "star": 0, "bow": 80, "lying": 90}.items():
        model = fitting.fit(
            lesson(**{posture: held(posture, FIRST_SEED, azimuth)}), keeping=PostureModel.shipped()
        )
        print(
            f"{posture}: {shares(said(model, strangers(posture, (azimuth - 20, azimuth, azimuth + 20))))};",
            end=" ",
        )
        print(f"standing: {shares(said(model, strangers('stand', (0, 45, 90))))}")


def starts(chosen=("stand", "squat", "seated", "plank", "t"), seeds=10):
    examples = fitting.checked(kit())
    examples = examples[np.isin(examples.labels, chosen or examples.postures)]
    for start in STARTS:
        trials = [comparison.trial(examples, start, seed) for seed in range(seeds)]
        figures = (
            f"{key} {mean:.4f} ± {np.std([each[key] for each in trials]):.4f}"
            for key, mean in comparison.means(trials).items()
        )
        print(f"{len(examples.postures)} postures, {start}: {', '.join(figures)}", flush=True)


def starts_of_all():
    starts(None, FOLDS)


def cost():
    examples, bodies = kit(), strangers("stand")
    for name, model in (
        ("shipped", PostureModel.shipped()),
        ("all 20", fitting.fit(examples[examples.judgeable])),
    ):
        for people in bodies[:1], bodies[:10]:
            spent_s = min(timeit.repeat(lambda model=model, people=people: model.judge(people), number=200))
            print(f"{name}, {len(people)} in view: {spent_s / 200 * 1e6:.0f} µs")


if __name__ == "__main__":
    for part in (
        (blocks, unknowns, standing, others, lessons, starts, starts_of_all, cost)
        if REAL.exists()
        else (lessons,)
    ):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
