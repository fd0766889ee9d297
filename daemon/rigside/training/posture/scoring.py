"""How often a model is right, with the labels that it lacks counted apart."""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rigside.judges.posture.model import NO_GUESS, UNKNOWN, PostureModel, spelling
from rigside.training.posture.examples import Examples

UNJUDGED = "(no guess)"


def score(model: PostureModel, examples: Examples) -> dict[str, Any]:
    """A share is None where there is nothing to count."""
    numbers = {spelling(name): number for number, name in enumerate(model.postures)}
    truth = np.array([numbers.get(spelling(label), UNKNOWN) for label in examples.labels], np.int64)
    guesses, _, nearest = model.opinions(examples.poses)
    known = truth != UNKNOWN
    said = np.array([*model.postures, UNJUDGED, "unknown"])[guesses]
    return {
        "accuracy": _share(guesses[known] == truth[known]),
        "closed_set_accuracy": _share(nearest[known] == truth[known]),
        "known_kept": _share(guesses[known] >= 0),
        "unknown_rejected": _share(guesses[~known] < 0),
        "known": int(known.sum()),
        "unknown": int((~known).sum()),
        "no_guess": int((guesses == NO_GUESS).sum()),
        "fitted_on": _fitted_on(model, examples[known & examples.judgeable]),
        "said": {
            label: dict(Counter(said[examples.labels == label].tolist()).most_common())
            for label in examples.postures
        },
    }


def _share(hits: NDArray[np.bool_]) -> float | None:
    return float(hits.mean()) if len(hits) else None


def _fitted_on(model: PostureModel, examples: Examples) -> float:
    """About what share of them. A model keeps its lowest checksums, which are a fair sample of any table."""
    kept, checksums = model.details.fitted_on, np.array(examples.checksums())
    return _share(np.isin(checksums[checksums <= max(kept, default=-1)], kept)) or 0.0
