"""Which posture a pose still is when it is seen from behind, or done with the other side of the body."""

import numpy as np

from rigside.judges.posture.features import Poses, directions, mismatch, views

_OTHER = {"left": "right", "right": "left"}
_ALIKE = 0.04


def with_other_views(poses: dict[str, Poses], templates: dict[str, Poses]) -> dict[str, Poses]:
    """Adds each view of each posture, unless that view is what another posture looks like."""
    columns = {name: directions(each).T.copy() for name, each in templates.items()}
    found = {name: [each] for name, each in poses.items()}
    for name in poses:
        twin = "_".join(_OTHER.get(word, word) for word in name.split("_"))
        others = zip((name, twin, twin), views(poses[name])[1:], views(templates[name])[1:], strict=True)
        for owner, view, viewed_templates in others:
            if owner not in found:
                continue
            errors = {
                other: np.median([mismatch(each, theirs) for each in directions(viewed_templates)])
                for other, theirs in columns.items()
            }
            nearest = min(errors, key=errors.__getitem__)
            if nearest == owner or errors[nearest] > _ALIKE:
                found[owner].append(view)
    return {name: np.concatenate(each) for name, each in found.items()}
