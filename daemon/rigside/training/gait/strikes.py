"""Scores foot strikes as a subscriber sees them: the two ends of each stride."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from rigside.errors import InputError
from rigside.events import Event, Stride
from rigside.training.table import read_table

_CLOSE_S = 0.1
_SIDES = {"l": "left", "left": "left", "r": "right", "right": "right"}


class FootStrike(NamedTuple):
    time_s: float
    side: str


class Matching(NamedTuple):
    errors_s: dict[FootStrike, float]
    """For each label that was found. Positive is late."""
    missed: int
    unlabelled: int


def read_labels(path: Path) -> list[FootStrike]:
    labels = []
    for row in read_table(path, ("time_s", "side")):
        time_s, side = row.number("time_s"), _SIDES.get((row.text("side") or "").casefold())
        if time_s is None or side is None:
            raise row.error("it needs a time_s, and a side that is left or right")
        labels.append(FootStrike(time_s, side))
    if not labels:
        raise InputError(f"{path} has no labels")
    return labels


def match(labels: Sequence[FootStrike], events: Iterable[Event]) -> Matching:
    ends = sorted(
        (stride.side, time_s)
        for stride in events
        if isinstance(stride, Stride)
        for time_s in (stride.time_s, stride.time_s + stride.duration_s)
    )
    # One stride's end is the next one's start.
    found = ends[:1] + [end for (side, time_s), end in pairwise(ends) if end > (side, time_s + _CLOSE_S)]
    errors_s, distinct = {}, sorted(set(labels))
    for label in distinct:
        at = bisect(found, (label.side, label.time_s - _CLOSE_S))
        if at < len(found) and found[at] <= (label.side, label.time_s + _CLOSE_S):
            errors_s[label] = found.pop(at)[1] - label.time_s
    return Matching(errors_s, len(distinct) - len(errors_s), len(found))


def summary(matchings: Sequence[Matching]) -> dict[str, float | None]:
    errors_ms = [1000 * error for each in matchings for error in each.errors_s.values()]
    labels = len(errors_ms) + sum(each.missed for each in matchings)
    return {
        "accuracy": round(len(errors_ms) / labels, 4),
        "labels": labels,
        "found": len(errors_ms),
        "unlabelled": sum(each.unlabelled for each in matchings),
        "mean_error_ms": round(fmean(map(abs, errors_ms)), 1) if errors_ms else None,
        "bias_ms": round(fmean(errors_ms), 1) if errors_ms else None,
    }
