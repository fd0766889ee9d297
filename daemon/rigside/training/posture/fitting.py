"""Fits a model of postures, and scores it on examples that it has not seen."""

from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
import numpy as np

from rigside.errors import InputError
from rigside.judges.posture.features import Poses
from rigside.judges.posture.model import (
    INPUTS,
    LONGEST_NAME,
    MOST_POSTURES,
    Details,
    PostureModel,
    is_teachable,
    spelling,
)
from rigside.training.posture import methods
from rigside.training.posture.examples import Examples
from rigside.training.posture.scoring import score
from rigside.training.posture.templates import templates_of
from rigside_models import modelfile

DEFAULT = "network"
METHODS: dict[str, Callable[[dict[str, Poses], dict[str, Poses], int], methods.Fitted]] = {
    DEFAULT: methods.network,
    "paper": methods.paper,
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
    trial = score(fit(taught, name, method, keeping), tested)
    scores = {
        "examples": len(usable),
        "held_out": trial["known"],
        "held_out_by": usable.folds()[1],
        "held_out_accuracy": trial["accuracy"],
        "held_out_closed_set_accuracy": trial["closed_set_accuracy"],
    }
    return Trained(fit(usable, name, method, keeping, scores).content, scores)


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
    examples: Examples,
    name: str = "trial",
    method: str = DEFAULT,
    keeping: PostureModel | None = None,
    scores: dict[str, Any] | None = None,
    seed: int = 0,
) -> PostureModel:
    poses = {posture: examples.poses[examples.labels == posture] for posture in examples.postures}
    # Templates stand in for a kept posture's examples. They pass on unchanged, so nothing drifts.
    kept = _kept(examples, keeping)
    templates = kept | {posture: templates_of(each) for posture, each in poses.items()}
    fitted = METHODS[method](kept | poses, templates, seed)

    checksums, origins = set(examples.checksums()), [examples.trained_on]
    if keeping and kept:
        checksums.update(keeping.details.fitted_on)
        origins += keeping.about.trained_on.split(" and ")
    details = Details(
        fitted.inputs,
        fitted.threshold,
        {
            posture: each.view(np.float32).astype(float).round(3).tolist()
            for posture, each in templates.items()
        },
        sorted(checksums)[:_CHECKSUMS],
    )
    trained_on = " and ".join(dict.fromkeys(" and ".join(origins).split(" and ")))
    about = modelfile.About("posture", name, method, trained_on, scores or {}, msgspec.to_builtins(details))
    samples = INPUTS[fitted.inputs].of(np.array([each[0] for each in templates.values()]))
    return PostureModel(modelfile.dumps(about, {"posture": (fitted.network, samples)}), name)


def _kept(examples: Examples, keeping: PostureModel | None) -> dict[str, Poses]:
    anew = set(map(spelling, examples.postures))
    return {
        name: each
        for name, each in (keeping.templates if keeping else {}).items()
        if spelling(name) not in anew
    }
