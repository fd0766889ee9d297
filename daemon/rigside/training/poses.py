"""One sensor's offset and gain, from still poses in which it should read exactly 1 g."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from rigside.errors import InputError
from rigside_models.levenberg import Doubles, solve

_UNKNOWNS = 6  # a correction is three offsets and then three gains
_DRAWS = 2000
_NOISE_G, _AGREES_G, _MOST_ERROR_G = 0.004, 0.032, 0.03
_MOST_OFFSET_G, _MOST_GAIN = 0.4, 2.0
# An error in the poses may come out at most this many times greater in the correction.
_MOST_MAGNIFICATION = 4.0
_RIVAL_MARGIN = 0.9  # in poses
# Seven poses can agree by chance although one of them was bumped.
_LEAST_TO_OUTVOTE = 8
_ADVICE = "Hold the sensor still with each of its six faces up, and then tilted in six other ways"


@dataclass(frozen=True)
class PoseFit:
    """`gain * (reading - offset_g)` is the true acceleration."""

    offset_g: Doubles
    gain: Doubles
    weights: Doubles
    """One per pose, from 0 for a bumped one to 1."""
    error_g: float
    """The root mean square over the poses kept. Six poses always fit exactly, even if one was bumped."""


def fit_poses(poses: ArrayLike) -> PoseFit:
    """`poses` is [pose, axis], roughly in g."""
    # A reading that is absurd, or no number, counts as one more bumped pose.
    readings = np.nan_to_num(np.asarray(poses, np.float64)).clip(-100, 100)
    if readings.ndim != 2 or readings.shape[1] != 3 or len(readings) < _UNKNOWNS:
        raise InputError(f"calibration needs six poses or more, each with an x, y and z. {_ADVICE}")
    _require_variety(readings)

    guesses = [each for each in _guesses(readings) if _is_plausible(each)]
    errors = partial(_errors, readings)
    start = min(guesses, key=lambda guess: _dissent(errors(guess)), default=[0, 0, 0, 1, 1, 1])
    fit = solve(errors, start, reweight=True, noise=_NOISE_G)
    kept = fit.weights > 0
    error_g = float(np.sqrt(np.mean(fit.residuals[kept] ** 2)))

    _require_variety(_corrected(readings[kept], fit.parameters))
    if error_g > _MOST_ERROR_G or not _is_plausible(fit.parameters):
        raise InputError(f"no sound sensor at rest gives these poses. Check that they are in g. {_ADVICE}")
    outvoted = kept.all() or kept.sum() >= _LEAST_TO_OUTVOTE
    if not outvoted or any(_rivals(fit.residuals, errors(guess)) for guess in guesses):
        raise InputError(f"the poses disagree, and are too few to tell which was bumped. {_ADVICE}")
    return PoseFit(fit.parameters[:3], fit.parameters[3:], fit.weights, error_g)


def _corrected(readings: Doubles, correction: Doubles) -> Doubles:
    return correction[3:] * (readings - correction[:3])


def _errors(readings: Doubles, correction: Doubles) -> Doubles:
    return np.asarray(np.linalg.norm(_corrected(readings, correction), axis=1) - 1)


def _terms(readings: Doubles) -> Doubles:
    """An ellipsoid along the axes is linear in these. On the unit sphere they are also the errors' slopes."""
    return np.hstack([readings, readings**2])


def _require_variety(readings: Doubles) -> None:
    directions = readings / np.linalg.norm(readings, axis=1, keepdims=True).clip(1e-9)
    # Repeats of an orientation count once, or their noise would pass for variety.
    _, distinct = np.unique(np.rint(5 * directions), axis=0, return_index=True)
    slopes = _terms(directions[distinct])
    if np.linalg.eigvalsh(slopes.T @ slopes)[0] < _MOST_MAGNIFICATION**-2:
        raise InputError(f"the still poses are too alike to settle each axis's offset and gain. {_ADVICE}")


def _guesses(readings: Doubles) -> Doubles:
    """The corrections through all the poses and through many draws of six, some of which hold no bump.

    Reweighting alone cannot find a bump among few poses, as the fit bends to meet it.
    """
    luck, terms = np.random.default_rng(0), _terms(readings)
    draws = np.unique(
        [np.sort(luck.choice(len(terms), _UNKNOWNS, replace=False)) for _ in range(_DRAWS)], axis=0
    )
    ellipsoids = np.vstack([np.linalg.pinv(each).sum(axis=-1) for each in (terms, terms[draws])])
    linear, square = np.hsplit(ellipsoids[(ellipsoids[:, 3:] > 1e-6).all(axis=1)], 2)
    offsets = -linear / (2 * square)
    return np.hstack([offsets, np.sqrt(square / (1 + (square * offsets**2).sum(axis=1, keepdims=True)))])


def _is_plausible(correction: Doubles) -> bool:
    offset, gain = correction[:3], correction[3:]
    return bool(
        np.abs(offset * gain).max() < _MOST_OFFSET_G
        and 1 / _MOST_GAIN < gain.min() <= gain.max() < _MOST_GAIN
    )


def _dissent(errors: Doubles) -> float:
    """How many poses disagree with a correction. Those that nearly agree count in part."""
    return float(np.minimum((errors / _AGREES_G) ** 2, 1).sum())


def _rivals(ours: Doubles, theirs: Doubles) -> bool:
    """Whether another correction's errors put the blame on other poses, and on about as few."""
    sizes = np.abs([ours, theirs])
    disputed = (sizes.min(axis=0) < _AGREES_G) & (np.abs(theirs - ours) > 2 * _AGREES_G)
    return bool(disputed.any() and _dissent(theirs) < _dissent(ours) + _RIVAL_MARGIN)
