"""Fits a model of postures, and scores it on examples that it has not seen."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
import numpy as np

from rigside.errors import InputError
from rigside.judges.posture.features import Poses
from rigside.judges.posture.model import (
    LONGEST_NAME,
    MOST_POSTURES,
    Details,
    PostureModel,
    is_teachable,
    spelling,
)
from rigside.training.posture.examples import Examples
from rigside.training.posture.methods import Method, Syllabus, network, paper
from rigside.training.posture.scoring import score
from rigside.training.posture.templates import templates_of
from rigside_models import modelfile

DEFAULT = "network"
METHODS: dict[str, Method] = {
    DEFAULT: network,
    "paper": paper,
}
FEWEST_OF_EACH = 10
_CHECKSUMS = 500


class Trained(NamedTuple):
    content: bytes
    scores: dict[str, Any]


def train(
    examples: Examples, name: str, method: str = DEFAULT, keeping: PostureModel | None = None
) -> Trained:
    """With `keeping`, the model also knows those of that one's postures which are not taught anew."""
    usable = checked(examples, keeping)
    taught, tested = usable.split(0)
    trial = score(fit(taught, METHODS[method], keeping), tested)
    scores = {
        "examples": len(usable),
        "held_out": trial["known"],
        "held_out_by": usable.folds()[1],
        "held_out_accuracy": trial["accuracy"],
        "held_out_closed_set_accuracy": trial["closed_set_accuracy"],
    }
    checksums, origins = usable.checksums(), usable.trained_on.split(" and ")
    if keeping and _kept(usable, keeping):
        checksums += keeping.details.fitted_on
        origins += keeping.about.trained_on.split(" and ")
    syllabus, trained_on = syllabus_of(usable, keeping), " and ".join(dict.fromkeys(origins))
    return Trained(
        build(syllabus, METHODS[method], name, trained_on, checksums=checksums, scores=scores), scores
    )


def checked(examples: Examples, keeping: PostureModel | None = None) -> Examples:
    """Those with enough joints, if a model can be fitted to them."""
    usable = examples[examples.judgeable]
    if not (count := len(examples.postures) + len(_kept(examples, keeping))) <= MOST_POSTURES:
        raise InputError(f"a model has {MOST_POSTURES} postures at most, and this one would have {count}")
    if not len(examples):
        raise InputError("there are no examples to fit")
    for posture in examples.postures:
        if not is_teachable(posture):
            raise InputError(
                f"{posture!r} cannot be taught: a name is up to {LONGEST_NAME} letters, digits and"
                " underscores in lower case, and not `unknown`"
            )
        if (count := int((usable.labels == posture).sum())) < FEWEST_OF_EACH:
            raise InputError(
                f"fitting takes {FEWEST_OF_EACH} frames of each posture that show a shoulder, hip, knee and"
                f" two more joints of the limbs, and {posture} has {count}"
            )
    return usable


def fit(
    examples: Examples, method: Method = network, keeping: PostureModel | None = None, seed: int = 0
) -> PostureModel:
    """A nameless model, for scoring."""
    return PostureModel(build(syllabus_of(examples, keeping), method, "trial", "", seed=seed), "the trial")


def syllabus_of(examples: Examples, keeping: PostureModel | None = None) -> Syllabus:
    poses = {posture: examples.poses[examples.labels == posture] for posture in examples.postures}
    # Templates stand in for a kept posture's examples. They pass on unchanged, so nothing drifts.
    kept = _kept(examples, keeping)
    return Syllabus(
        kept | poses,
        kept | {posture: templates_of(own) for posture, own in poses.items()},
        {posture: keeping.details.leeways.get(posture, 0.0) for posture in kept if keeping},
    )


def build(
    syllabus: Syllabus,
    method: Method,
    name: str,
    trained_on: str,
    *,
    checksums: Iterable[int] = (),
    scores: dict[str, Any] | None = None,
    seed: int = 0,
) -> bytes:
    fitted = method(syllabus, seed)
    templates = {
        posture: own.view(np.float32).astype(float).round(3).tolist()
        for posture, own in syllabus.templates.items()
    }
    details = Details(
        fitted.inputs, fitted.threshold, templates, fitted.leeways, sorted({*checksums})[:_CHECKSUMS]
    )
    about = modelfile.About(
        "posture", name, fitted.method, trained_on, scores or {}, msgspec.to_builtins(details)
    )
    return modelfile.dumps(about, fitted.predictors)


def _kept(examples: Examples, keeping: PostureModel | None) -> dict[str, Poses]:
    anew = set(map(spelling, examples.postures))
    return {
        name: each
        for name, each in (keeping.templates if keeping else {}).items()
        if spelling(name) not in anew
    }
