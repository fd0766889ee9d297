"""The methods that turn labelled strikes into a zone model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from rigside.errors import InputError
from rigside.judges.strike.detector import Samples
from rigside.judges.strike.model import DUMMY_ZONES, Details, same_mount
from rigside.training.examples import Examples
from rigside_models import modelfile
from rigside_models.classifier import ArrayClassifier
from rigside_models.network import NetworkClassifier
from rigside_models.ridge import KernelRidgeClassifier
from rigside_models.votes import WeightedVoteSVC

Zones = NDArray[np.int64]
FEWEST_PER_ZONE = 3
# Kernel ridge takes time by the cube of the strikes.
_MOST_FOR_RIDGE = 3000
_MOST_FOR_SEARCH = 1500
_HELD_OUT_EVERY = 5


def _by_size(features: Samples, zones: Zones) -> ArrayClassifier:
    return KernelRidgeClassifier() if len(zones) <= _MOST_FOR_RIDGE else NetworkClassifier()


def tuned_votes(features: Samples, zones: Zones) -> WeightedVoteSVC:
    """The paper's classifier, with C and gamma chosen by cross-validation as it says."""
    if zones.max() > features.shape[1] // 4:
        raise InputError(
            f"the paper's method has one zone for each sensor, and there is no sensor {zones.max()}"
        )
    every = -(-len(zones) // _MOST_FOR_SEARCH)
    chosen = np.concatenate(
        [np.flatnonzero(zones == zone)[:: min(every, (zones == zone).sum() // 2)] for zone in set(zones)]
    )
    standard = StandardScaler().fit_transform(features[chosen]) / np.sqrt(features.shape[1])
    grid = {"C": [30, 300, 3000], "gamma": [0.02, 0.1, 0.5]}
    search = GridSearchCV(
        SVC(), grid, cv=StratifiedKFold(min(3, np.unique_counts(zones[chosen]).counts.min())), refit=False
    )
    return WeightedVoteSVC(**search.fit(standard, zones[chosen]).best_params_, part_width=4)


@dataclass(frozen=True)
class Method:
    features: dict[str, str]
    """By stage."""
    choose: Callable[[Samples, Zones], ArrayClassifier] = _by_size
    """The classifier for the strike stage. The paper has no contact stage, so that one never varies."""


METHODS = {
    "energy": Method({"contact": "contact-energy", "strike": "strike-energy"}),
    "paper": Method({"contact": "contact-energy", "strike": "paper"}, tuned_votes),
}


def train(examples: Examples, name: str, method: str) -> bytes:
    """A model file's content."""
    zones, mounts = checked_zones(examples), _mounts(examples)
    recipe = METHODS[method]
    contact, strike = (examples.features(stage, recipe.features[stage]) for stage in ("contact", "strike"))
    classifier = recipe.choose(strike, zones)
    scores = _held_out_score(classifier, strike, zones)
    fitted = {
        "contact": (_by_size(contact, zones).fit(contact, zones), contact),
        "strike": (classifier.fit(strike, zones), strike),
    }
    sensors = len(mounts[0]) // 3
    return pack(name, method, examples.trained_on, scores, fitted, sensors=sensors, mounts=mounts)


def pack(
    name: str,
    method: str,
    trained_on: str,
    scores: dict[str, Any],
    fitted: dict[str, tuple[ArrayClassifier, Samples]],
    *,
    sensors: int,
    mounts: Sequence[Samples] = (),
) -> bytes:
    zones = fitted["strike"][0].classes_.tolist()
    is_dummy = sensors == len(DUMMY_ZONES) >= max(zones)
    names: list[str | None] = [*DUMMY_ZONES] if is_dummy else [None] * max(zones)
    details = Details(sensors, names, zones, METHODS[method].features, [mount.tolist() for mount in mounts])
    about = modelfile.About("strike", name, method, trained_on, scores, msgspec.to_builtins(details))
    return modelfile.dumps(
        about, {stage: (each.predictor_, samples[:5]) for stage, (each, samples) in fitted.items()}
    )


def checked_zones(examples: Examples) -> Zones:
    if len(sensors := sorted({len(each.whole.gravity) // 3 for each in examples.seen})) > 1:
        raise InputError(f"one model cannot serve targets of {sensors[0]} and of {sensors[1]} sensors")
    zones, counts = np.unique_counts(examples.zones)
    if len(zones) < 2:
        raise InputError(f"every labelled strike is in zone {zones[0]}; a model needs two zones or more")
    if counts.min() < FEWEST_PER_ZONE:
        zone = zones[counts.argmin()]
        raise InputError(
            f"zone {zone} has {counts.min()} labelled strikes, and each zone needs {FEWEST_PER_ZONE}"
        )
    return examples.zones


def _mounts(examples: Examples) -> list[Samples]:
    """Gravity on each distinct rig."""
    streams: dict[tuple[str, str, int], list[Samples]] = {}
    for each in examples.seen:
        streams.setdefault((each.strike.run, each.strike.rig, each.strike.boot), []).append(
            each.whole.gravity
        )
    mounts: list[Samples] = []
    for readings in streams.values():
        gravity = np.median(readings, axis=0).astype(np.float32)
        if not any(same_mount(gravity, mount) for mount in mounts):
            mounts.append(gravity)
    return mounts


def _held_out_score(classifier: ArrayClassifier, features: Samples, zones: Zones) -> dict[str, Any]:
    """Each zone's latest strikes are held out, as neighbours in time resemble each other."""
    held = np.zeros(len(zones), bool)
    for zone in np.unique(zones):
        own = np.flatnonzero(zones == zone)
        held[own[-max(1, len(own) // _HELD_OUT_EVERY) :]] = True
    accuracy = classifier.fit(features[~held], zones[~held]).score(features[held], zones[held])
    return {"strikes": len(zones), "held_out": int(held.sum()), "held_out_accuracy": round(accuracy, 4)}
