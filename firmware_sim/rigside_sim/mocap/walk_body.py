"""A body that follows its footfalls, with Plug-in Gait's markers. Level positions are complex: x + iy."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import gaussian_filter1d, minimum_filter1d

Floats = NDArray[np.float64]
Level = NDArray[np.complex128]

# Forward, outward and up, in lengths of leg. A foot's are from the back of its sole.
_FOOT = {"HEE": (-0.01, 0, 0.045), "ANK": (0.06, 0.04, 0.075), "TOE": (0.2, 0, 0.045)}
_BALL = 0.21
_HIP_OUT = 0.13
_THIGH = 0.54
# From between the hips. A limb's markers swing with the opposite foot, by the last number.
_TRUNK = {"C7": (-0.15, 0, 0.58), "T10": (-0.19, 0, 0.35), "CLAV": (0, 0, 0.53), "STRN": (0.03, 0, 0.35)}
_PAIRED = {
    "FHD": (0.04, 0.06, 0.8, 0),
    "BHD": (-0.14, 0.06, 0.8, 0),
    "BAK": (-0.2, 0.08, 0.45, 0),
    "SHO": (-0.08, 0.2, 0.56, 0),
    "UPA": (-0.08, 0.25, 0.4, 0.1),
    "ELB": (-0.09, 0.26, 0.22, 0.2),
    "MEP": (-0.09, 0.18, 0.22, 0.2),
    "FRM": (-0.05, 0.27, 0.09, 0.3),
    "WRA": (0.01, 0.26, -0.04, 0.4),
    "WRB": (-0.05, 0.27, -0.05, 0.4),
    "FIN": (0, 0.28, -0.13, 0.45),
    "ILC": (-0.08, 0.17, 0.05, 0),
}


class Footfall(NamedTuple):
    side: int
    """0 is left."""
    lifted_s: float
    time_s: float
    place: complex
    heading: float
    vigour: float
    """How far the foot rolls and rises; 1 in an ordinary step."""
    straight: bool


def markers(
    footfalls: list[Footfall], times_s: Floats, leg_m: float, landing_deg: float, full_body: bool
) -> dict[str, Floats]:
    """Each marker's [frame, axis], with z up. The first footfall of each side is where that foot starts."""
    feet = [
        _Foot([each for each in footfalls if each.side == side], times_s, leg_m, np.radians(landing_deg))
        for side in (0, 1)
    ]
    blur = 0.1 * np.sqrt(leg_m) / (times_s[1] - times_s[0])
    facing = np.exp(0.5j * gaussian_filter1d(feet[0].heading + feet[1].heading, blur))
    between = gaussian_filter1d(feet[0].place + feet[1].place, 1.8 * blur, mode="nearest") / 2
    middle = between + 0.1 * leg_m * facing
    lefts = 1j * facing * leg_m, -1j * facing * leg_m
    ankles = [foot.marker(_FOOT["ANK"]) for foot in feet]
    reaches = [
        ankle[:, 2] + np.sqrt((leg_m**2 - np.abs(middle + _HIP_OUT * out - _level(ankle)) ** 2).clip(0))
        for ankle, out in zip(ankles, lefts, strict=True)
    ]
    height = gaussian_filter1d(minimum_filter1d(np.minimum(*reaches), round(blur) + 1), blur / 2) - 0.003

    def on_trunk(out: Level, forward: float | Floats, outward: float, up: float) -> Floats:
        return _points(middle + forward * leg_m * facing + outward * out, height + up * leg_m)

    body = {name: on_trunk(lefts[0], *place) for name, place in _TRUNK.items() if full_body}
    for letter, foot, other, out in zip("LR", feet, feet[::-1], lefts, strict=True):
        limb = {name: foot.marker(place) for name, place in _FOOT.items()}
        limb["ASI"], limb["PSI"] = on_trunk(out, 0, _HIP_OUT, 0), on_trunk(out, -0.19, 0.05, 0.03)
        limb["KNE"] = _knee(limb["ASI"], limb["ANK"], facing, leg_m)
        if full_body:
            lead = ((other.place - foot.place) / facing).real / leg_m / 2
            for name, (forward, outward, up, swing) in _PAIRED.items():
                limb[name] = on_trunk(out, forward + swing * lead, outward, up)
            aside = _points(out, np.zeros(len(out)))
            limb["THI"] = (limb["ASI"] + limb["KNE"]) / 2 + 0.05 * aside
            limb["TIB"] = (limb["KNE"] + limb["ANK"]) / 2 + 0.03 * aside
            limb["KNM"], limb["MED"] = limb["KNE"] - 0.11 * aside, limb["ANK"] - 0.08 * aside
            limb["MT5"] = foot.marker((0.18, 0.05, 0.03))
        body |= {letter + name: track for name, track in limb.items()}
    return body


class _Foot:
    """It swings from one footprint to the next, lands at an angle, lies flat, and rolls off its ball."""

    def __init__(self, falls: list[Footfall], times_s: Floats, leg_m: float, landing: float) -> None:
        _, lifts_s, strikes_s, places, headings, vigours, _ = map(np.array, zip(*falls, strict=True))
        step = (lifts_s.searchsorted(times_s) - 1).clip(1)
        swings_s = strikes_s - lifts_s
        swung = ((times_s - lifts_s[step]) / swings_s[step]).clip(0, 1)
        eased = 3 * swung**2.2 - 2 * swung**3.3
        self.place = places[step - 1] + eased * (places[step] - places[step - 1])
        self.heading = headings[step - 1] + eased * (headings[step] - headings[step - 1])
        self._rise = 0.03 * leg_m * vigours[step] * np.sin(np.pi * swung) * np.sqrt(swung)
        # Times in swings from the lift, and the pitch at each.
        phases, pitches = np.array([(-0.6, 0), (0.2, -1), (0.88, landing), (1.3, 0)]).T
        keys_s = lifts_s[1:, None] + phases * swings_s[1:, None]
        pitch = PchipInterpolator(keys_s.ravel(), np.outer(vigours[1:], pitches).ravel())
        self._pitch = pitch(times_s.clip(keys_s.min(), keys_s.max()))
        self._leg_m, self._outward = leg_m, -1j if falls[0].side else 1j

    def marker(self, place: tuple[float, float, float]) -> Floats:
        forward, outward, up = place
        pivot = np.where(self._pitch < 0, _BALL, 0)
        sideways_on = (pivot + (forward - pivot + 1j * up) * np.exp(1j * self._pitch)) * self._leg_m
        offset = (sideways_on.real + outward * self._outward * self._leg_m) * np.exp(1j * self.heading)
        return _points(self.place + offset, sideways_on.imag + self._rise)


def _knee(hip: Floats, ankle: Floats, facing: Level, leg_m: float) -> Floats:
    thigh_m, shank_m = _THIGH * leg_m, (1 - _THIGH) * leg_m
    span_m = np.linalg.norm(ankle - hip, axis=1, keepdims=True)
    down, forward = (ankle - hip) / span_m, _points(facing, np.zeros(len(facing)))
    forward -= (forward * down).sum(axis=1, keepdims=True) * down
    along_m = (thigh_m**2 - shank_m**2 + span_m**2) / (2 * span_m)
    bend_m = np.sqrt((thigh_m**2 - along_m**2).clip(0))
    return np.asarray(
        hip + along_m * down + bend_m * forward / np.linalg.norm(forward, axis=1, keepdims=True)
    )


def _points(level: Level, height: Floats) -> Floats:
    return np.column_stack([level.real, level.imag, height])


def _level(points: Floats) -> Level:
    return np.asarray(points[:, 0] + 1j * points[:, 1])
