"""Learns a strike's force and direction from the labels that give them. NaN stands for unknown."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from rigside.judges.strike.detector import Samples
from rigside.judges.strike.model import Clipping, greatest_reading_g
from rigside.training.examples import Examples
from rigside.training.experts import Parts
from rigside_models.ridge import KernelRidgeRegressor

Values = NDArray[np.float64]
FEWEST_LABELS = 20
STRENGTH_FEATURES = {"force": "force", "direction": "velocity"}
# Of clipped strikes, this share is given less than the true force.
_UNDERSTATED = 0.75
_NEAR_RAIL = 0.975


@dataclass(frozen=True)
class Learnt:
    held_out: Values
    """For each strike, from a fit without it."""
    parts: Parts = field(default_factory=dict)
    scores: dict[str, float] = field(default_factory=dict)
    clipping: Clipping | None = None


def learn_force(examples: Examples, features: Samples) -> Learnt:
    truth = np.array([label.force_n for label in examples.labels], float)
    held_out, known = np.full(len(truth), np.nan), truth > 0
    if known.sum() < FEWEST_LABELS:
        return Learnt(held_out)
    samples = features[known]
    # A target is nearly linear, so only the ratio of the force to the size of the motion is left to learn.
    log_sizes = samples[:, 0]
    ridge = KernelRidgeRegressor().fit(samples, np.log(truth[known]) - log_sizes)
    held_out[known] = np.exp(log_sizes + ridge.left_out_)

    clipped = np.array(["clipped" in each.strike.flags for each in examples.seen])
    readings_g = np.array([greatest_reading_g(window) for window in examples.windows("strike")])
    # If no strike reached the end of the range, it may lie anywhere past the hardest.
    rail_g = np.median(readings_g[clipped]) if clipped.any() else readings_g.max()
    gauge = known & clipped if (known & clipped).sum() >= FEWEST_LABELS else known
    excess = np.quantile(held_out[gauge] / truth[gauge], _UNDERSTATED)
    clipping = Clipping(float(_NEAR_RAIL * rail_g), float(1 / max(excess, 1)))
    held_out[readings_g >= clipping.from_g] *= clipping.discount

    error = np.median(np.abs(held_out[known] / truth[known] - 1))
    scores = {"held_out_force_error": round(float(error), 4)}
    return Learnt(held_out, {"force": (ridge.predictor_, samples)}, scores, clipping)


def learn_direction(examples: Examples, features: Samples) -> Learnt:
    truth = np.array([label.direction_deg for label in examples.labels], float)
    held_out, known = np.full(len(truth), np.nan), np.isfinite(truth)
    if known.sum() < FEWEST_LABELS:
        return Learnt(held_out)
    samples, angles = features[known], np.radians(truth[known])
    # As a point on the circle, which has no seam at 180 degrees.
    ridge = KernelRidgeRegressor().fit(samples, np.column_stack([np.sin(angles), np.cos(angles)]))
    held_out[known] = np.degrees(np.arctan2(*ridge.left_out_.T))
    error = np.median(np.abs((held_out[known] - truth[known] + 180) % 360 - 180))
    scores = {"held_out_direction_error_deg": round(float(error), 2)}
    return Learnt(held_out, {"direction": (ridge.predictor_, samples)}, scores)
