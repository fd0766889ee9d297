"""How well a model, a method, or each of the paper's classifiers judges labelled strikes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from rigside.errors import InputError
from rigside.judges.strike.model import ZoneModel
from rigside.names import plain_name
from rigside.training.examples import Examples

if TYPE_CHECKING:
    from rigside.training.fitting import Trained

Values = NDArray[np.float64]
_CONFIDENCE_EDGES = [0.5, 0.6, 0.7, 0.8, 0.9, 0.97]


@dataclass(frozen=True)
class Scores:
    """What one judge made of each strike, beside the truth. NaN stands for unknown."""

    name: str
    truth: NDArray[np.int64]
    given: NDArray[np.int64]
    confidence: Values
    zone_names: list[str | None]
    force_errors: Values
    """As shares of the true force."""
    direction_errors_deg: Values

    @classmethod
    def as_judged(cls, examples: Examples) -> Self:
        """An unsure strike counts as its best guess."""
        strikes = [each.strike for each in examples.seen]
        if unplaced := [each for each in examples.seen if each.strike.zone is None]:
            sensors = len(unplaced[0].whole.gravity) // 3
            raise InputError(f"the model does not fit {unplaced[0].strike.rig}, which has {sensors} sensors")
        models = [each.model for each in examples.seen if each.model]
        truth = [
            _zone_in(model, label.zone, label.zone_name)
            for model, label in zip(models, examples.labels, strict=True)
        ]
        return cls(
            ", ".join(sorted({model.credit.name or "" for model in models})),
            np.array(truth),
            np.array([strike.zone for strike in strikes]),
            np.array([strike.confidence for strike in strikes], float),
            models[0].details.zone_names,
            *_errors(examples, [each.force_n for each in strikes], [each.direction_deg for each in strikes]),
        )

    @classmethod
    def held_out(cls, name: str, examples: Examples, trained: "Trained") -> Self:
        return cls(
            name,
            examples.zones,
            trained.held_out.argmax(axis=1) + 1,
            trained.held_out.max(axis=1),
            examples.zone_names,
            *_errors(examples, trained.held_out_force_n, trained.held_out_direction_deg),
        )

    @property
    def accuracy(self) -> float:
        return float((self.truth == self.given).mean())

    @property
    def confusion(self) -> NDArray[np.int64]:
        """A row for each labelled zone, from zone 1."""
        confusion = np.zeros((max(self.truth.max(), self.given.max()),) * 2, np.int64)
        np.add.at(confusion, (self.truth - 1, self.given - 1), 1)
        return confusion

    @property
    def force_error(self) -> float | None:
        return _median(self.force_errors)

    @property
    def direction_error_deg(self) -> float | None:
        return _median(self.direction_errors_deg)

    def zone_name(self, zone: int) -> str:
        return (self.zone_names[zone - 1] if zone <= len(self.zone_names) else None) or f"zone {zone}"

    def reliability(self) -> list[tuple[float, float, int]]:
        """For strikes of like confidence: its mean, the share that were right, and how many there are."""
        bands, right = np.digitize(self.confidence, _CONFIDENCE_EDGES), self.truth == self.given
        groups = [(bands == band) & np.isfinite(self.confidence) for band in np.unique(bands)]
        return [(self.confidence[own].mean(), right[own].mean(), own.sum()) for own in groups if own.any()]


def summary(examples: Examples, scores: Scores) -> dict[str, Any]:
    """What `evaluate --json` prints."""
    strikes = [each.strike for each in examples.seen]
    return {
        "accuracy": scores.accuracy,
        "labels": len(strikes) + examples.missed,
        "found": len(strikes),
        "unlabelled": examples.unlabelled,
        "unsure": sum("unsure" in strike.flags for strike in strikes),
        "confusion": scores.confusion.tolist(),
        "force_error": scores.force_error,
        "direction_error_deg": scores.direction_error_deg,
        "models": sorted({strike.model.name for strike in strikes if strike.model.name}),
        "scored_on": examples.trained_on,
    }


def _zone_in(model: ZoneModel, zone: int, name: str | None) -> int:
    """By its name where both have names, since two sets of labels may number the same zones otherwise."""
    names = [each and plain_name(each) for each in model.details.zone_names]
    if not (name and any(names)):
        return zone
    if plain_name(name) not in names:
        known = ", ".join(filter(None, model.details.zone_names))
        raise InputError(
            f"the labels have a zone {name!r}, and those of the model {model.credit.name} are {known}"
        )
    return names.index(plain_name(name)) + 1


def _errors(examples: Examples, forces_n: Any, directions_deg: Any) -> tuple[Values, Values]:
    true_n = np.array([label.force_n or None for label in examples.labels], float)
    true_deg = np.array([label.direction_deg for label in examples.labels], float)
    return (
        np.abs(np.array(forces_n, float) / true_n - 1),
        np.abs((np.array(directions_deg, float) - true_deg + 180) % 360 - 180),
    )


def _median(errors: Values) -> float | None:
    known = errors[np.isfinite(errors)]
    return float(np.median(known)) if len(known) else None


def leave_one_out(examples: Examples) -> Iterator[dict[str, bool]]:
    """For each strike in turn, which of the paper's three classifiers, fitted to the rest, is right."""
    from joblib import Parallel, delayed

    from rigside.training.fitting import checked_zones, tuned_votes

    features, zones = examples.features("strike", "paper"), checked_zones(examples)
    votes = tuned_votes(features, zones)

    def without(left: int) -> dict[str, bool]:
        fitted = votes.fit(np.delete(features, left, axis=0), np.delete(zones, left))
        return {
            name: bool(zone == zones[left]) for name, zone in fitted.predict_variants(features[left]).items()
        }

    yield from Parallel(n_jobs=-1, return_as="generator")(
        delayed(without)(left) for left in range(len(zones))
    )
