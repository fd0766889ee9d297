"""Frames for the counter of repetitions, and its run over them behind the tracker."""

import csv
import gzip
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicHermiteSpline

from filming import sequence
from helpers import real
from rigside.config import DEFAULT_CAMERA, Camera
from rigside.judges.posture.people import People
from rigside.judges.posture.repetitions import Counted, Tally
from rigside.skeleton import JOINT_NAMES
from rigside_sim.pose.body import points
from rigside_sim.pose.camera import Camera as Lens
from rigside_sim.pose.figure import Figure
from rigside_sim.pose.openpose import PLACES

GYM = {
    "squat": ("squat", [86, 142, 198]),
    "pushup": ("push_up", [43, 108, 171, 248]),
    "situp": ("sit_up", [44, 117, 191, 271]),
}
"""The frame of each repetition's turn, model-labelled from plots.

The squats begin with a fourth dip at frame 36, with a level trunk and the hands at the floor: a stoop.
"""
SEQUENCES = (
    "balance_bystander_body25b",
    "balance_halpe26",
    "motion_coco18",
    "multi_person_body25",
    "walk_body25",
    "workout_march_body25",
)


class Found(NamedTuple):
    time_s: float
    person: int
    counted: Counted


def count(frames):
    """Over (time, bodies)."""
    people, tallies, found = People(Camera("hall", DEFAULT_CAMERA)), defaultdict(Tally), []
    for time_s, bodies in frames:
        tracked = people.follow(time_s, np.ascontiguousarray(bodies, np.float32))
        for person, body in zip(tracked.ids, tracked.bodies, strict=True):
            if counted := tallies[person].feed(time_s, body):
                found.append(Found(time_s, person, counted))
    return found


def timed(clip, rate_hz=30):
    """One person's [frame, joint, 3]."""
    return [(index / rate_hz, body[None]) for index, body in enumerate(clip)]


@cache
def clips(table):
    bodies = defaultdict(list)
    with gzip.open(real(f"postures/{table}.csv.gz"), "rt") as file:
        for row in csv.DictReader(file):
            bodies[row["clip"]].append([[row[f"{joint}_{axis}"] for axis in "xyc"] for joint in JOINT_NAMES])
    return {clip: np.array(each, np.float32) for clip, each in bodies.items()}


def timed_sequence(name):
    return [(index / 30, bodies) for index, bodies in enumerate(sequence(name))]


def filmed(practice):
    """Of a practice in the COCO-17 layout."""
    return [(frame.time_s, frame.points) for frame in practice.frames()]


def _trunk(clip):
    return np.median(np.linalg.norm(clip[:, 5, :2] - clip[:, 11, :2], axis=1))


def _moved(clip, offsets):
    return np.dstack([clip[..., :2] + offsets, clip[..., 2]])


def _without(clip, joints):
    return clip * ~np.isin(np.arange(17), joints)[:, None]


def _rolled(clip, degrees):
    turned = (clip[..., 0] + 1j * clip[..., 1]) * np.exp(1j * np.radians(degrees))
    return np.dstack([turned.real, turned.imag, clip[..., 2]])


def _noisy(clip, rng):
    return _moved(clip, rng.normal(0, 0.04 * _trunk(clip), clip[..., :2].shape))


def _coarse(clip):
    grid = _trunk(clip) / 8
    return _moved(clip, grid / 2 - clip[..., :2] % grid)


CHANGES = {
    "as it is": lambda clip, rng: timed(clip),
    "mirrored": lambda clip, rng: timed(clip * (-1, 1, 1) + (4000, 0, 0)),
    "rescaled": lambda clip, rng: timed(clip / (4000, 4000, 1)),
    "squeezed": lambda clip, rng: timed(clip / (1.8, 1, 1)),
    "stretched": lambda clip, rng: timed(clip * (1.8, 1, 1)),
    "rolled left": lambda clip, rng: timed(_rolled(clip, -10)),
    "rolled right": lambda clip, rng: timed(_rolled(clip, 10)),
    "thinned": lambda clip, rng: timed(clip[::-4][::-1], 7.5),
    "thinned, untimed": lambda clip, rng: timed(clip[::-3][::-1]),
    "slow": lambda clip, rng: timed(clip, 8),
    "fast": lambda clip, rng: timed(clip, 90),
    "reversed": lambda clip, rng: timed(clip[::-1]),
    "noisy": lambda clip, rng: timed(_noisy(clip, rng)),
    "coarse": lambda clip, rng: timed(_coarse(clip)),
    "joints dropped": lambda clip, rng: timed(clip * (rng.random((len(clip), 17, 1)) > 0.2)),
    "no face": lambda clip, rng: timed(_without(clip, range(5))),
    "no left side": lambda clip, rng: timed(_without(clip, range(1, 17, 2))),
    "no right side": lambda clip, rng: timed(_without(clip, range(2, 17, 2))),
    "no feet": lambda clip, rng: timed(_without(clip, [15, 16])),
}


def halved(name):
    """A clip without the frames in which the shoulders are over half way to the turn."""
    clip, turns = clips("gym_yolo_coco17")[name], GYM[name][1]
    height = clip[:, 5:7, 1].mean(axis=1)
    rest = height.max() if name == "situp" else height.min()
    return clip[(height - rest) / (height[turns].mean() - rest) < 0.5]


def acted(keys, seed, azimuth, height_m=1.2):
    """One person who eases through what `keys(figure)` lists: (seconds, pose, metres ahead, metres up)."""
    rng = np.random.default_rng(seed)
    figure, heading = Figure(rng), np.radians(azimuth)
    seconds, rows = [], []
    for taken_s, pose, ahead, up in ((*key, 0, 0)[:4] for key in keys(figure)):
        seconds.append(taken_s)
        rows.append([*pose.at(ahead * np.cos(heading), ahead * np.sin(heading), azimuth), up])
    ends_s = np.cumsum(seconds)
    motion = CubicHermiteSpline(ends_s, rows, np.zeros_like(rows))
    rows = motion(np.arange(0, ends_s[-1] + 0.5, 1 / 30).clip(ends_s[0], ends_s[-1]))
    bodies = points(rows[:, :-1], figure.build) + rows[:, -1:, None] * (0, 0, 1)
    pixels = Lens(height_m=height_m).pixels(bodies[:, PLACES["coco17"]], 4.5)
    pixels += rng.normal(0, 1.5, pixels.shape)
    return timed(np.nan_to_num(np.dstack([pixels, 0 * pixels[..., 0] + 0.9])))


def _both(pose, **angles):
    return pose._replace(left=pose.left._replace(**angles), right=pose.right._replace(**angles))


def _there_and_back(rest, *way, held_s=0.2):
    """Twice."""
    out = [(0.7, pose) for pose in way]
    return [(0.8, rest), *2 * [*out, (held_s, way[-1]), *out[-2::-1], (0.7, rest), (0.5, rest)]]


def _jumps(figure, in_the_air):
    dip = 0.25, figure.squat(0.45)
    return [
        (0.8, figure.stand()),
        *2 * [dip, (0.35, in_the_air, 0, 0.6), (0.25, figure.stand()), dip, (0.5, figure.stand())],
    ]


def _kneeling(figure):
    return _both(figure.stand(), thigh=5, shank=-92, toes_down=150)._replace(feet_ahead=-0.2)


def _rowing(figure):
    bent = figure.bow()
    return _there_and_back(bent, _both(bent, arm=-15, forearm=bent.lean))


def _on_the_back(figure, **angles):
    lying = _both(figure.lying(), arm=0, arm_out=15, forearm=0, forearm_out=15)
    return _there_and_back(lying, _both(lying, **angles))


def _walks(figure, *places):
    return [(2, figure.stand(), ahead) for ahead in places]


OTHER_MOTIONS = {
    "jumping": lambda each: _jumps(each, each.stand()),
    "tuck jumps": lambda each: _jumps(each, _both(each.stand(), thigh=100, shank=-30)),
    "high knees": lambda each: _there_and_back(each.stand(), each.knee_lifted()),
    "bowing": lambda each: _there_and_back(each.stand(), each.bow()),
    "straightening up": lambda each: _there_and_back(each.bow(), each.stand()),
    "lunging": lambda each: _there_and_back(each.stand(), each.lunge()),
    "warrior": lambda each: _there_and_back(each.stand(), each.yoga_warrior2()),
    "one leg": lambda each: _there_and_back(each.stand(), each.yoga_tree()),
    "kneeling": lambda each: _there_and_back(each.stand(), _kneeling(each)),
    "a chair": lambda each: _there_and_back(each.stand(), each.seated(), held_s=9),
    "falling": lambda each: _there_and_back(each.stand(), each.lying(), held_s=1),
    "onto the back": lambda each: _there_and_back(each.stand(), *each.way_down("back"), each.lying()),
    "off the back": lambda each: _there_and_back(each.lying(), *each.way_down("back")[::-1], each.stand()),
    "into a plank": lambda each: _there_and_back(each.stand(), *each.way_down("hands"), held_s=2),
    "rowing": _rowing,
    "arms raised, lying": lambda each: _on_the_back(each, arm=90, forearm=90),
    "legs raised, lying": lambda each: _on_the_back(each, thigh=180, shank=180),
    "away and back": lambda each: _walks(each, 1, 1, -3, 1, -3, 1),
}
