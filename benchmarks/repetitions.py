"""Repetitions: real clips, real motion that is none, and simulated people. An argument is the first seed."""

import sys
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import numpy as np

from rigside_sim.pose.camera import Camera
from rigside_sim.pose.faults import Faults
from rigside_sim.pose.practice import Practice

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import counting
from counting import clips, count, timed

PEOPLE = 12
SECONDS = 75
ROUTINE = (
    "stand:1,squat*4,half_squat*2,walk:4,march:3,bow:1,stand:1,lunge:1,stand:1,plank:1,push_up*4,"
    "half_push_up*2,stand:1,lying:1,sit_up*4,half_sit_up*2,stand:1,yoga_tree_left:1,stand:1,seated:9,stand:99"
)
HURRIED = "stand:1,squat*6/0.9,stand:1,push_up*6/0.8,stand:1,sit_up*6/1.2,stand:99"
SLOW = "stand:1,squat*3/7,stand:1,push_up*3/6,stand:1,sit_up*3/7,stand:99"
POOR = Faults(ghosts=0.1, fragments=0.03, swaps=0.05, missing=0.08, dropouts=0.01, noise=0.04, grid_px=8)
CONDITIONS = {
    "from the side": ((70, 110), {}),
    "obliquely, ahead": ((30, 70), {}),
    "obliquely, behind": ((110, 150), {}),
    "from the front": ((0, 30), {}),
    "from behind": ((150, 180), {}),
    "camera on the floor": ((30, 150), {"camera": Camera(3.5, 0.2)}),
    "camera 2.8 m up": ((30, 150), {"camera": Camera(4, 2.8)}),
    "2.8 m up, front": ((0, 30), {"camera": Camera(4, 2.8)}),
    "2.8 m up, behind": ((150, 180), {"camera": Camera(4, 2.8)}),
    "squeezed to 0..1": ((30, 150), {"scale": 3}),
    "8 frames a second": ((30, 150), {"rate_hz": 8}),
    "120 frames a second": ((30, 150), {"rate_hz": 120}),
    "hurried": ((30, 150), {"routine": HURRIED, "seconds": 35}),
    "slow": ((30, 150), {"routine": SLOW, "seconds": 85}),
    "a poor estimator": ((30, 150), {"faults": POOR}),
    "a bystander": ((30, 150), {"faults": Faults(bystander=True)}),
}


def exercises(found):
    return dict(Counter(each.counted.exercise for each in found))


def real_clips():
    rng = np.random.default_rng(0)
    for name, (exercise, turns) in counting.GYM.items():
        clip = clips("gym_yolo_coco17")[name]
        runs = {how: exercises(count(change(clip, rng))) for how, change in counting.CHANGES.items()}
        wrong = {how: found for how, found in runs.items() if found != {exercise: len(turns)}}
        print(f"{exercise}: exact in {len(runs) - len(wrong)} of {len(runs)} versions {wrong}")
        print("  cut to half depth", exercises(count(timed(counting.halved(name)))))


def real_negatives():
    runs = {name: counting.timed_sequence(name) for name in counting.SEQUENCES}
    for table in ("elevator_coco18", "pck_body25"):
        runs |= {name: timed(clip) for name, clip in clips(table).items()}
    false = {name: found for name, frames in runs.items() if (found := exercises(count(frames)))}
    print(f"No exercise, {sum(map(len, runs.values()))} frames of {len(runs)} clips: {false}")


def other_motions(first_seed):
    views = list(product(range(0, 181, 30), (0.3, 1.2, 2.8)))
    print(f"Other motions, each from {len(views)} views, counted at (azimuth, camera's height)")
    for name, keys in counting.OTHER_MOTIONS.items():
        runs = {view: count(counting.acted(keys, seed, *view)) for seed, view in enumerate(views, first_seed)}
        print(f"  {name:<20}", {view: exercises(found) for view, found in runs.items() if found})


def matched(practice):
    """Each full repetition with what was found of it, and what else was found."""
    found, pairs = count(counting.filmed(practice)), []
    for truth in (each for each in practice.repetitions if each.full):
        hits = [
            each
            for each in found
            if each.counted.exercise == truth.exercise and truth.turned_s < each.time_s < truth.ended_s + 0.4
        ]
        pairs.append((truth, hits[0] if hits else None))
        found = [each for each in found if each not in hits[:1]]
    return pairs, found


def practices(condition, first_seed):
    azimuths, keys = CONDITIONS[condition]
    first_seed += PEOPLE * list(CONDITIONS).index(condition)
    for seed in range(first_seed, first_seed + PEOPLE):
        azimuth = np.random.default_rng(seed).uniform(*azimuths) * (-1) ** seed
        yield Practice(
            **{"seconds": SECONDS, "routine": ROUTINE, **keys}, seed=seed, layout="coco17", azimuth=azimuth
        )


def simulated(first_seed):
    errors = defaultdict(list)
    for condition in CONDITIONS:
        done, hit, false = Counter(), Counter(), []
        for pairs, others in map(matched, practices(condition, first_seed)):
            false += others
            for truth, found in pairs:
                done[truth.exercise] += 1
                if found:
                    hit[truth.exercise] += 1
                    errors[truth.exercise].append(deviations(truth, found))
        scores = "".join(f"  {exercise} {hit[exercise]:2} of {done[exercise]}" for exercise in done)
        print(f"{condition:<20}{scores}  false {exercises(false)}", flush=True)
    for exercise, rows in errors.items():
        print(f"{exercise}: 5th, 50th and 95th percentile")
        for measure in rows[0]:
            print(f"  {measure:<18}", np.percentile([row[measure] for row in rows], [5, 50, 95]).round(2))


def deviations(truth, found):
    strokes_s = truth.turned_s - truth.began_s, truth.ended_s - truth.turned_s
    lowering_s, rising_s = strokes_s[:: -1 if truth.exercise == "sit_up" else 1]
    return {
        "depth, less true": found.counted.depth - truth.depth,
        "tempo, of true": found.counted.tempo_s / sum(strokes_s),
        "lowering, of true": found.counted.lowering_s / lowering_s,
        "rising, of true": found.counted.rising_s / rising_s,
        "s after the end": found.time_s - truth.ended_s,
    }


if __name__ == "__main__":
    real_clips()
    real_negatives()
    other_motions(seed := int(sys.argv[1]) if len(sys.argv) > 1 else 7000)
    simulated(seed)
