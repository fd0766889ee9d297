"""What a person is asked to do, such as `stand:2,squat*5,half_squat*2,walk:4,push_up*3@0.9/2.5`."""

import re
from collections.abc import Callable
from typing import NamedTuple

from rigside_sim.pose.body import Pose
from rigside_sim.pose.figure import Figure

DEFAULT = (
    "stand:1,t:1,yoga_upward_salute:1,squat*4,stand:1.5,yoga_warrior2_left:2,yoga_tree_right:2,stand:1,"
    "half_squat*2,walk:4,plank:2,push_up*4,stand:1,sit_up*3,stand:1,star:2"
)
FULL_DEPTH = 0.75
"""A shallower repetition is not a full one."""

_FRONT, _OBLIQUE, _SIDE = 0.0, 50.0, 80.0
_STEP = re.compile(r"(\w+)(?::(N)|\*(\d{1,6})(?:@(N))?(?:/(N))?)".replace("N", r"\d{0,7}\.?\d{1,6}"))


class Posture(NamedTuple):
    pose: Callable[[Figure], Pose]
    azimuth: float
    """From where it shows well."""
    on: str | None = None
    """`hands` or `back`, if it is on the floor."""


class Exercise(NamedTuple):
    pose: Callable[[Figure, float], Pose]
    azimuth: float
    on: str | None = None


def _sided(name: str, pose: Callable[[Figure], Pose]) -> dict[str, Posture]:
    right = Posture(lambda figure: pose(figure).mirrored(), _FRONT)
    return {f"{name}_left": Posture(pose, _FRONT), f"{name}_right": right}


POSTURES = {
    "stand": Posture(Figure.stand, _FRONT),
    "squat": Posture(Figure.squat, _OBLIQUE),
    "seated": Posture(Figure.seated, _OBLIQUE),
    "plank": Posture(Figure.plank, _SIDE, "hands"),
    "push_up_low": Posture(Figure.push_up_low, _SIDE, "hands"),
    "t": Posture(Figure.t, _FRONT),
    "yoga_upward_salute": Posture(Figure.yoga_upward_salute, _FRONT),
    **_sided("yoga_tree", Figure.yoga_tree),
    **_sided("yoga_warrior2", Figure.yoga_warrior2),
    "lunge": Posture(Figure.lunge, _SIDE),
    "guard": Posture(Figure.guard, _OBLIQUE),
    "star": Posture(Figure.star, _FRONT),
    "bow": Posture(Figure.bow, _SIDE),
    "lying": Posture(Figure.lying, _SIDE, "back"),
}
EXERCISES = {
    "squat": Exercise(Figure.squat, _OBLIQUE),
    "push_up": Exercise(Figure.push_up, _SIDE, "hands"),
    "sit_up": Exercise(Figure.sit_up, _SIDE, "back"),
}
GAITS = {"walk": Posture(Figure.stand, 90.0), "march": Posture(Figure.stand, _OBLIQUE)}


class Hold(NamedTuple):
    name: str
    """Of a posture or a gait."""
    seconds: float


class Set(NamedTuple):
    exercise: str
    times: int
    half: bool
    depth: float | None
    tempo_s: float | None


def parse(routine: str) -> list[Hold | Set]:
    return [_step(text.strip()) for text in routine.split(",")]


def _step(text: str) -> Hold | Set:
    if not (match := _STEP.fullmatch(text)):
        raise ValueError(f"the step {text!r} is not NAME:SECONDS or EXERCISE*COUNT[@DEPTH][/SECONDS]")
    name = match[1]
    seconds, times, depth, tempo_s = (float(each) if each else None for each in match.groups()[1:])
    if seconds is not None:
        if name not in POSTURES | GAITS:
            raise ValueError(f"{text}: what can last some seconds is {', '.join(POSTURES | GAITS)}")
        _check(text, "the seconds", seconds, 0.1, 1e7)
        return Hold(name, seconds)
    if (exercise := name.removeprefix("half_")) not in EXERCISES:
        raise ValueError(f"{text}: what can be repeated is {', '.join(EXERCISES)}, each also after half_")
    _check(text, "the count", times, 1, 1e6)
    _check(text, "the depth", depth, 0.1, 1.2)
    _check(text, "the seconds", tempo_s, 0.5, 60)
    return Set(exercise, int(match[3]), exercise != name, depth, tempo_s)


def _check(text: str, what: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise ValueError(f"{text}: {what} must be from {least:g} to {most:.10g}")
