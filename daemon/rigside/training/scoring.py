"""How well a model, or each of the paper's classifiers, names the zone."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rigside.errors import InputError
from rigside.training.examples import Examples


def score(examples: Examples) -> dict[str, Any]:
    """Score the judgments that the strikes were given. An unsure one counts as its best guess."""
    strikes = [each.strike for each in examples.seen]
    if unplaced := [each for each in examples.seen if each.strike.zone is None]:
        sensors = len(unplaced[0].whole.gravity) // 3
        raise InputError(f"the model does not fit {unplaced[0].strike.rig}, which has {sensors} sensors")
    truth, given = examples.zones, np.array([strike.zone for strike in strikes])
    confusion = np.zeros((max(truth.max(), given.max()),) * 2, int)
    np.add.at(confusion, (truth - 1, given - 1), 1)
    return {
        "accuracy": float((truth == given).mean()),
        "labels": len(strikes) + examples.missed,
        "found": len(strikes),
        "unlabelled": examples.unlabelled,
        "unsure": sum("unsure" in strike.flags for strike in strikes),
        "confusion": confusion.tolist(),
        "models": sorted({strike.model.name for strike in strikes if strike.model.name}),
        "scored_on": examples.trained_on,
    }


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
