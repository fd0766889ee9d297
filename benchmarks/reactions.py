"""How far a drill's reaction times are from the truth, on bad links. The clock is simulated."""

import sys
from collections import Counter
from pathlib import Path

import numpy as np

from rigside.coaching.commands import DrillPlan, Start
from rigside_sim.link import Link

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from sparring import Gym

DUMMIES, CUES = range(300, 305), 40
LINKS = {
    "a wire": (Link(), 1),
    "a wire, 20 frames a packet": (Link(), 20),
    "batches of 200 ms, clock 100 ppm slow": (Link(clump_ms=200, drift_ppm=100), 1),
    "batches of 200 ms, clock 3 % slow": (Link(clump_ms=200, drift_ppm=30_000), 1),
    "batches of 200 ms, clock 3 % fast": (Link(clump_ms=200, drift_ppm=-30_000), 1),
    "batches, 100 ppm, 8 frames a packet": (Link(clump_ms=200, drift_ppm=100), 8),
    "batches, 100 ppm, 20 frames a packet": (Link(clump_ms=200, drift_ppm=100), 20),
    "the same, but batches of 204.8 ms": (Link(clump_ms=204.8, drift_ppm=100), 20),
    "batches, 100 ppm, 2 % loss, 6 outages a minute": (Link(0.02, 0, 0.01, 0, 6, 200, 100), 4),
}


def drill(seed, link, frames_per_packet):
    """Each answer, with the true reaction. The athlete always hits the right zone."""
    gym, luck = Gym(link, seed=seed, frames_per_packet=frames_per_packet), np.random.default_rng(seed)
    gym.obey(Start, DrillPlan(combinations=[[zone] for zone in range(1, 10)], cues=CUES), seed)
    while gym.activity:
        gym.until(lambda: gym.activity.prompt)
        cue, true_s = gym.activity.prompt, luck.uniform(0.2, 0.8)
        gym.dummy.hit(cue.zones[0], cue.due_s + true_s, luck.uniform(300, 3000))
        gym.until(lambda cue=cue: not gym.activity or gym.activity.prompt is not cue)
        yield gym.of_kind("answer")[-1], true_s


if __name__ == "__main__":
    for name, how in LINKS.items():
        answers = [each for seed in DUMMIES for each in drill(seed, *how)]
        errors = [1e3 * abs(each.reaction_s - true_s) for each, true_s in answers if each.reaction_s]
        scores = dict(Counter(each.score for each, _ in answers))
        median, worst = np.median(errors), max(errors)
        print(f"{name:48}{len(errors):4} timed, median {median:4.1f} ms, worst {worst:4.1f}  {scores}")
