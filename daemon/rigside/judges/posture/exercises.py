"""Tells a squat, a push-up and a sit-up from the other motions that shrink the same span."""

import cmath
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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

_DEEP, _RIGHT_ANGLE_DEG = 0.61, 83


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
        """Whether both sides leave their place."""
        away = np.abs(self.points[:, joint : joint + 2] - self.rest[joint : joint + 2])
        return _lasts(np.fmin(*away.T) > distance)

    def comes_back(self) -> bool:
        """Whether the shoulders retrace their way, as they do not when one pose leads on to another."""
        went = _length(between(self.rest, SHOULDER, self.turn, SHOULDER))
        return not _length(between(self.rest, SHOULDER, self.points[-1], SHOULDER)) > 0.7 * went

    def bend_deg(self, upper: int, middle: int, lower: int) -> float | None:
        """Only where both bones keep their length in the picture, and so are seen squarely."""
        bones = self.bone(upper, middle), self.bone(middle, lower)
        if not all(
            abs(_length(bent) - _length(straight)) < 0.15 * _length(straight) for straight, bent in bones
        ):
            return None
        bend_deg = _angle_deg(bones[0][1], bones[1][1])
        return bend_deg if bend_deg > 60 else None  # less cannot be so deep: the view hides it


class Depth(NamedTuple):
    share: float
    degrees: float | None

    def if_enough(self) -> "Depth | None":
        """A right angle is, where the view shows it. The turn's mean pose falls a little short of it."""
        return self if self.share >= _DEEP or (self.degrees or 0) >= _RIGHT_ANGLE_DEG else None


def _lasts(frames: NDArray[np.bool_]) -> bool:
    """For longer than a glitch."""
    return bool(np.count_nonzero(frames) > 0.15 * len(frames))


def _length(bone: complex) -> float:
    """`abs` of a complex NaN raises OverflowError if some earlier call left `errno` set."""
    return math.hypot(bone.real, bone.imag)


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
        and not _length(between(trip.rest, ANKLE, trip.points[-1], ANKLE)) > 0.3 * leg
        and not any(other(trip, leg) for other in (_lunges, _kneels, _stoops, _lies, _sits, _recedes))
    )


def _lunges(trip: Trip, leg: float) -> bool:
    """One knee is far below the other, or one foot far ahead."""
    hips, knees, feet = (complex(trip.turn[joint] - trip.turn[joint + 1]) for joint in (HIP, KNEE, ANKLE))
    stance = complex(trip.rest[ANKLE] - trip.rest[ANKLE + 1])
    stepped = _length(feet) - _length(stance) > 0.5 * leg or abs(feet.imag) - abs(stance.imag) > 0.2 * leg
    return stepped or abs((knees - (hips if cmath.isnan(feet) else feet)).imag) > 0.27 * leg


def _kneels(trip: Trip, leg: float) -> bool:
    shin = trip.height_left(KNEE, ANKLE)
    return shin < 0.25 or shin < trip.height_left(HIP, KNEE) - 0.4


def _stoops(trip: Trip, leg: float) -> bool:
    """The trunk is level, or leans far with the hands well below the knees."""
    reaches_down = trip.bone(KNEE, WRIST)[1].imag > 0.2 * leg
    return trip.height_left(SHOULDER, HIP) < (0.55 if reaches_down else 0.1)


def _lies(trip: Trip, leg: float) -> bool:
    """Seen from the feet, the hips seem off the floor. But no squat brings the shoulders so low."""
    heights = (trip.points[:, ANKLE : ANKLE + 2] - trip.points[:, SHOULDER : SHOULDER + 2]).imag
    return _lasts(np.fmax(*heights.T) < 0.33 * trip.bone(SHOULDER, ANKLE)[0].imag)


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
    return Depth((1 - trip.left) / 0.57, trip.bend_deg(HIP, KNEE, ANKLE)).if_enough()


def _squat_without_feet(trip: Trip) -> Depth | None:
    """The thigh alone is the worse measure, as a camera above or below changes its slope."""
    thigh = trip.bone(HIP, KNEE)[0].imag
    feet_seen = not math.isnan(trip.height_left(HIP, ANKLE))
    if feet_seen or trip.strays(KNEE, 1.2 * thigh) or not _is_squat(trip, 2 * thigh, thigh * (1 - trip.left)):
        return None
    return Depth(1 - trip.left, None)


def _push_up(trip: Trip) -> Depth | None:
    arm, trunk, thigh = (trip.bone(*ends)[0] for ends in ((SHOULDER, WRIST), (SHOULDER, HIP), (HIP, KNEE)))
    lowered = arm.imag * (1 - trip.left)
    if (
        _straight(trip.bone(SHOULDER, ELBOW)[0], trip.bone(ELBOW, WRIST)[0])
        and abs(trip.drop(WRIST)) < 0.6 * lowered
        and trip.drop(HIP) > 0.1 * lowered
        and not trip.strays(WRIST, 0.7 * abs(arm))
        and not thigh.imag < -0.4 * arm.imag  # on the back, with the knees up
        and not trip.bone(WRIST, KNEE)[0].imag > 0.6 * arm.imag  # on the feet
        and not trunk.real * thigh.real < -0.15 * arm.imag**2  # folded at the hips
    ):
        # Level upper arms on upright forearms have lowered the shoulders by 54 % of the arm.
        return Depth((1 - trip.left) / 0.54, trip.bend_deg(SHOULDER, ELBOW, WRIST)).if_enough()
    return None


def _sit_up(trip: Trip) -> Depth | None:
    (lying, raised), (thigh, bent), (leg, _) = (
        trip.bone(*ends) for ends in ((SHOULDER, HIP), (HIP, KNEE), (HIP, ANKLE))
    )
    # The floor runs from the hips to the feet, and slopes in the picture of an oblique camera.
    slope = leg.imag / leg.real if abs(leg.real) > 0.5 * abs(lying.real) else 0.0
    low, high = (trunk.imag - slope * trunk.real for trunk in (lying, raised))
    if (
        0.3 * abs(lying) < high < 3.5 * abs(lying.real)  # from either end, the reach tells nothing
        and abs(low) < 0.5 * high
        and raised.imag - lying.imag > 0.35 * abs(lying)
        and trip.drop(SHOULDER) < -0.3 * (high - low)
        and max(thigh.imag, bent.imag) < 0.5 * high  # and not standing or kneeling
        and not leg.real * lying.real < 0
        and not trip.strays(HIP, 0.9 * max(abs(lying), high))
    ):
        raised_deg = math.degrees(math.acos(max(trip.left, -1)))
        return Depth(raised_deg / 90, raised_deg)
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
