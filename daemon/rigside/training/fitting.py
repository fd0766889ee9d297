"""The methods that turn labelled strikes into a model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import msgspec
import numpy as np
from threadpoolctl import threadpool_limits

from rigside.coaching.lesson import FEWEST_PER_ZONE
from rigside.errors import InputError
from rigside.judges.strike.detector import Samples
from rigside.judges.strike.features import NEEDS_OWN_MOUNT, TABLES
from rigside.judges.strike.model import Details, Expert, Responses, same_mount
from rigside.judges.strike.mounts import MOST_EARLIER, responses
from rigside.training import experts
from rigside.training.examples import Examples
from rigside.training.experts import Candidate, Parts, Zones
from rigside.training.experts import tuned_votes as tuned_votes
from rigside.training.strength import STRENGTH_FEATURES, Values, learn_direction, learn_force
from rigside_models import modelfile
from rigside_models.pooling import fit_weights, held_out_chances
from rigside_models.predictors import Chances, Counts

_SHARES_ZONES_ABOVE = 2 / 3
ENERGY_FEATURES = {"contact": "contact-energy", "strike": "strike-energy"}


@dataclass(frozen=True)
class Method:
    features: tuple[str, ...]
    """Each gets a classifier at the strike stage. The contact stage always uses the energies."""
    fit: Callable[[str, Samples, Zones], Candidate] = experts.ridge
    with_shipped: bool = False


METHODS = {
    "blend": Method(TABLES["blend"], with_shipped=True),
    "energy": Method(("strike-energy",)),
    "paper": Method(("paper",), experts.votes),
}
DEFAULT_METHOD = "blend"


@dataclass(frozen=True)
class Trained:
    """A model file, and what was made of each strike by a model that had not been fitted to it."""

    content: bytes
    held_out: Chances
    """[strike, zone from 1]"""
    held_out_force_n: Values
    """NaN where the label has none, or too few have. So too the direction."""
    held_out_direction_deg: Values


def train(examples: Examples, name: str, method: str) -> Trained:
    # On a busy machine BLAS's threads wait on each other, which can take fifty times as long.
    with threadpool_limits(1):
        return _train(examples, name, method)


def _train(examples: Examples, name: str, method: str) -> Trained:
    zones, classes = np.unique_inverse(checked_zones(examples))
    mounts, features = _mounts(examples), cache(examples.features)
    sensors = len(mounts[0]) // 3
    candidates = _candidates(METHODS[method], features, examples.zones)
    force = learn_force(examples, features("strike", STRENGTH_FEATURES["force"]))
    direction = learn_direction(examples, features("strike", STRENGTH_FEATURES["direction"]))
    parts = force.parts | direction.parts

    def pool(members: list[Candidate]) -> list[Expert]:
        """Those that help with the held-out strikes. Only they go into the file."""
        weights = fit_weights(_held_out_scores(members), classes).tolist()
        helpful = [(each, weight) for each, weight in zip(members, weights, strict=True) if weight > 0]
        for each, _ in helpful:
            parts.update(each.parts)
        return [Expert(each.features, list(each.parts), weight) for each, weight in helpful]

    details = Details(
        sensors,
        examples.zone_names,
        zones.tolist(),
        {part: STRENGTH_FEATURES[part] for part in parts},
        [mount.tolist() for mount in mounts],
        pools={stage: pool(members) for stage, members in candidates.items()},
        pools_elsewhere={stage: pool(_portable(members, classes)) for stage, members in candidates.items()},
        clipping=force.clipping,
        responses=_responses(examples) if len(mounts) == 1 else None,
    )
    held_out = np.zeros((len(classes), len(details.zone_names)))
    held_out[:, zones - 1] = held_out_chances(_held_out_scores(candidates["strike"]), classes)
    accuracy = round(float(np.mean(held_out.argmax(axis=1) + 1 == examples.zones)), 4)
    scores = {"strikes": len(classes), "held_out": len(classes), "held_out_accuracy": accuracy}
    content = pack(
        name, method, examples.trained_on, scores | force.scores | direction.scores, details, parts
    )
    return Trained(content, held_out, force.held_out, direction.held_out)


def pack(
    name: str, method: str, trained_on: str, scores: dict[str, Any], details: Details, parts: Parts
) -> bytes:
    """A model file's content."""
    about = modelfile.About("strike", name, method, trained_on, scores, msgspec.to_builtins(details))
    return modelfile.dumps(
        about, {key: (predictor, samples[:5]) for key, (predictor, samples) in parts.items()}
    )


def _candidates(
    method: Method, features: Callable[[str, str], Samples], zones: Zones
) -> dict[str, list[Candidate]]:
    early = ENERGY_FEATURES["contact"]
    candidates = {
        "contact": [experts.ridge(early, features("contact", early), zones)],
        "strike": [method.fit(name, features("strike", name), zones) for name in method.features],
    }
    if method.with_shipped:
        for stage, name in ENERGY_FEATURES.items():
            candidates[stage] += experts.from_shipped(stage, name, features(stage, name), zones)
    return candidates


def _held_out_scores(candidates: list[Candidate]) -> Values:
    return np.array([each.held_out for each in candidates])


def _portable(candidates: list[Candidate], classes: Counts) -> list[Candidate]:
    """For other rigs. If the shipped network shares these zones, it knows other rigs best."""
    general = [
        each
        for each in candidates
        if not each.taught and np.mean(each.held_out.argmax(axis=1) == classes) > _SHARES_ZONES_ABOVE
    ]
    return general or [each for each in candidates if each.features not in NEEDS_OWN_MOUNT]


def checked_zones(examples: Examples) -> Zones:
    examples.check_one_layout()
    zones, counts = np.unique_counts(examples.zones)
    if len(zones) < 2:
        raise InputError(f"every labelled strike is in zone {zones[0]}; a model needs two zones or more")
    if counts.min() < FEWEST_PER_ZONE:
        zone = zones[counts.argmin()]
        name = examples.zone_names[zone - 1]
        raise InputError(
            f"zone {name or zone} has {counts.min()} labelled strikes, and each zone needs {FEWEST_PER_ZONE}"
        )
    return examples.zones


def _responses(examples: Examples) -> Responses | None:
    sound = [each.whole for each in examples.seen if not {"gap", "sensor_fault"} & set(each.strike.flags)]
    if not sound:
        return None
    chosen = sound[:: -(-len(sound) // MOST_EARLIER)]
    return Responses(chosen[0].rate_hz, np.array(list(map(responses, chosen)), float).round(3).tolist())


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
