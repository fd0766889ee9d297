"""Tells a squat, a push-up and a sit-up from the other motions that shrink the same span."""

import cmath
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rigside.events import Exercise
from rigside.judges.posture.dips import (
    ANKLE,
    ARM,
    ELBOW,
    HIP,
    KNEE,
    LEG,
    SHOULDER,
    THIGH,
    TRUNK,
    WRIST,
    Points,
    between,
)


class Trip(NamedTuple):
    """From rest to the turn and back."""

    points: Points
    rest: Points
    turn: Points
    left: float
    """The share of the span that is left at the turn."""
    held_s: float

    def bone(self, upper: int, lower: int) -> tuple[complex, complex]:
        """At rest and at the turn."""
        return between(self.rest, upper, self.rest, lower), between(self.turn, upper, self.turn, lower)

    def height_left(self, upper: int, lower: int) -> float:
        at_rest, at_turn = self.bone(upper, lower)
        return at_turn.imag / at_rest.imag if at_rest.imag > 0 else math.nan

    def drop(self, joint: int) -> float:
        return between(self.rest, joint, self.turn, joint).imag

    def strays(self, joint: int, distance: float) -> bool:
        """Whether both sides leave their place, for longer than a glitch."""
        away = np.abs(self.points[:, joint : joint + 2] - self.rest[joint : joint + 2])
        return bool(np.count_nonzero(np.fmin(away[:, 0], away[:, 1]) > distance) > 0.2 * len(away))

    def bend_deg(self, upper: int, middle: int, lower: int) -> float | None:
        """Only where both bones keep their length in the picture, and so are seen squarely."""
        bones = self.bone(upper, middle), self.bone(middle, lower)
        if not all(0.85 * abs(at_rest) < abs(at_turn) < 1.15 * abs(at_rest) for at_rest, at_turn in bones):
            return None
        bend_deg = _angle_deg(bones[0][1], bones[1][1])
        return bend_deg if bend_deg > 60 else None  # less cannot be so deep: the view hides it


class Depth(NamedTuple):
    share: float
    degrees: float | None


def _angle_deg(one: complex, other: complex) -> float:
    return abs(math.degrees(cmath.phase(one * other.conjugate())))


def _straight(upper: complex, lower: complex) -> bool:
    """From the side a bent limb shows an angle, and from the front a short upper half."""
    return not (_angle_deg(upper, lower) > 55 or upper.imag < 0.62 * lower.imag)


def _is_squat(trip: Trip, leg: float, lowered: float) -> bool:
    (thigh, _), (shin, _) = trip.bone(HIP, KNEE), trip.bone(KNEE, ANKLE)
    return (
        _straight(thigh, shin)
        and trip.drop(SHOULDER) > 0.4 * lowered  # and not the feet that rise
        and not trip.strays(ANKLE, 0.5 * leg)
        and not trip.height_left(KNEE, ANKLE) < 0.25  # kneeling
        and not any(other(trip, leg) for other in (_lunges, _stoops, _sits, _recedes))
    )


def _lunges(trip: Trip, leg: float) -> bool:
    """One knee is far below the other, or one foot far ahead."""
    knees, feet = (trip.turn[joint] - trip.turn[joint + 1] for joint in (KNEE, ANKLE))
    stepped = abs(feet) - abs(trip.rest[ANKLE] - trip.rest[ANKLE + 1])
    return bool(abs(knees.imag - feet.imag) > 0.27 * leg or stepped > 0.5 * leg)


def _stoops(trip: Trip, leg: float) -> bool:
    """The trunk is level, or leans far with the hands at the floor."""
    reaches_floor = trip.bone(WRIST, ANKLE)[1].imag < 0.2 * leg
    return trip.height_left(SHOULDER, HIP) < (0.55 if reaches_floor else 0.1)


def _sits(trip: Trip, leg: float) -> bool:
    """The hips are on the floor, or the body stays where the feet alone could not hold it."""
    thigh, ahead = trip.bone(HIP, KNEE)[1].real, trip.bone(SHOULDER, ANKLE)[1].real
    leans_back = abs(thigh) > 0.2 * leg and ahead / thigh > 0.65
    return trip.height_left(HIP, ANKLE) < 0.1 or (leans_back and trip.held_s > 1.5)


def _recedes(trip: Trip, leg: float) -> bool:
    """Someone who walks away shrinks all over."""
    wide, narrow = (abs(pose[SHOULDER] - pose[SHOULDER + 1]) for pose in (trip.rest, trip.turn))
    thigh, shin = trip.height_left(HIP, KNEE), trip.height_left(KNEE, ANKLE)
    others = max(trip.height_left(SHOULDER, HIP), shin)
    return bool(thigh > others - 0.15 and not narrow > max(0.8 * wide, 0.15 * leg))


def _squat(trip: Trip) -> Depth | None:
    leg = trip.bone(HIP, ANKLE)[0].imag
    if not _is_squat(trip, leg, leg * (1 - trip.left)):
        return None
    # Level thighs on shins that lean by 30 degrees have lowered the hips by 57 % of the leg.
    return Depth((1 - trip.left) / 0.57, trip.bend_deg(HIP, KNEE, ANKLE))


def _squat_without_feet(trip: Trip) -> Depth | None:
    """The thigh alone is the worse measure, as a camera above or below changes its slope."""
    thigh = trip.bone(HIP, KNEE)[0].imag
    feet_seen = not math.isnan(trip.height_left(HIP, ANKLE))
    if feet_seen or trip.strays(KNEE, 1.2 * thigh) or not _is_squat(trip, 2 * thigh, thigh * (1 - trip.left)):
        return None
    return (
        None if abs((trip.turn[KNEE] - trip.turn[KNEE + 1]).imag) > thigh / 2 else Depth(1 - trip.left, None)
    )


def _push_up(trip: Trip) -> Depth | None:
    arm, trunk, thigh = (trip.bone(*ends)[0] for ends in ((SHOULDER, WRIST), (SHOULDER, HIP), (HIP, KNEE)))
    lowered = arm.imag * (1 - trip.left)
    if (
        _straight(trip.bone(SHOULDER, ELBOW)[0], trip.bone(ELBOW, WRIST)[0])
        and trunk.imag < 0.8 * arm.imag
        and trip.drop(SHOULDER) > 0.4 * lowered  # and not the hands that rise
        and trip.drop(HIP) > 0.1 * lowered
        and not trip.strays(WRIST, 0.7 * abs(arm))
        and not thigh.imag < -0.4 * arm.imag  # on the back, with the knees up
        and not trip.bone(WRIST, KNEE)[0].imag > 0.5 * arm.imag  # on the feet
        and not trunk.real * thigh.real < -0.15 * arm.imag**2  # folded at the hips
    ):
        # Level upper arms on upright forearms have lowered the shoulders by 54 % of the arm.
        return Depth((1 - trip.left) / 0.54, trip.bend_deg(SHOULDER, ELBOW, WRIST))
    return None


def _sit_up(trip: Trip) -> Depth | None:
    (lying, raised), (thigh, bent), (leg, _) = (
        trip.bone(*ends) for ends in ((SHOULDER, HIP), (HIP, KNEE), (HIP, ANKLE))
    )
    # The floor runs from the hips to the feet, and slopes in the picture of an oblique camera.
    slope = leg.imag / leg.real if abs(leg.real) > 0.5 * abs(lying.real) else 0.0
    low, high = (trunk.imag - slope * trunk.real for trunk in (lying, raised))
    if (
        high > 0.3 * abs(lying)
        and abs(low) < 0.5 * high
        and trip.drop(SHOULDER) < -0.3 * (high - low)
        and max(thigh.imag, bent.imag) < 0.5 * high  # and not standing or kneeling
        and not leg.real * lying.real < 0
        and not trip.strays(HIP, 0.6 * max(abs(lying), high))
    ):
        raised_deg = math.degrees(math.acos(max(trip.left, -1)))
        squarely = 0.8 * abs(lying) < abs(raised) < 1.2 * abs(lying)
        return Depth(raised_deg / 90, raised_deg if squarely else None)
    return None


class Form(NamedTuple):
    exercise: Exercise
    depth: Callable[[Trip], Depth | None]
    """None for some other motion."""
    longest_hold_s: float
    transit: float
    """The share of a smooth stroke's time in which the span is near neither end."""


FORMS = {
    LEG: Form("squat", _squat, 8.0, 0.44),
    THIGH: Form("squat", _squat_without_feet, 8.0, 0.44),
    ARM: Form("push_up", _push_up, 6.0, 0.48),
    TRUNK: Form("sit_up", _sit_up, 8.0, 0.40),
}
