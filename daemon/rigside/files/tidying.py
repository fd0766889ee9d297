"""Turns what any marker file holds into a take: metres, gaps and distinct names."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from rigside.errors import InputError
from rigside.files.take import Take
from rigside.wire.markers import Points, Times

_MOST_POSITIONS = 50_000_000
_METRES_PER = {"m": 1.0, "cm": 0.01, "mm": 0.001}
_BODY_RADIUS_M = 0.15, 1.2
_FEWEST_ON_A_BODY = 6
_FARTHEST = 1e8
log = logging.getLogger(__name__)


def check_size(frames: int, markers: int) -> None:
    if frames * markers > _MOST_POSITIONS:
        raise InputError(
            f"frames times markers may be {_MOST_POSITIONS // 10**6} million at most; export less"
        )


def tidied(
    kind: str, units: str, rate_hz: float, names: Sequence[str], times_s: Times, positions: Points
) -> Take:
    """The positions are changed in place."""
    x, y, z = positions.transpose(2, 0, 1)
    with np.errstate(over="ignore"):
        reach = abs(x) + abs(y) + abs(z)
    seen = (reach > 0) & (reach < _FARTHEST)  # zeros are how many programs write a gap
    positions[~seen] = np.nan
    unit = _named_unit(units) or _evident_unit(units, positions)
    positions *= _METRES_PER[unit]
    return Take(
        kind, unit, rate_hz, _distinct(names, np.count_nonzero(seen, axis=0).tolist()), times_s, positions
    )


def _named_unit(units: str) -> str | None:
    name = re.sub(r"[^a-z]|s$", "", units.casefold())
    if name in {"in", "inch", "inche", "ft", "feet", "foot"}:
        raise InputError(f"its units are {units!r}; export it in m, cm or mm")
    short = re.sub("met(er|re)", "m", name).replace("milli", "m").replace("centi", "c")
    return short if short in _METRES_PER else None


def _evident_unit(units: str, positions: Points) -> str:
    """The only one in which the markers are spread as widely as on a person."""
    if not positions.shape[1]:
        return "m"
    clouds = (points[np.isfinite(points[:, 0])] for points in positions[:: len(positions) // 100 + 1])
    radii = [
        np.median(np.linalg.norm(cloud - np.median(cloud, axis=0), axis=1))
        for cloud in clouds
        if len(cloud) >= _FEWEST_ON_A_BODY
    ]
    stated = f"its units, {units!r}, are not known" if units else "it does not state its units"
    for unit, metres in _METRES_PER.items():
        if radii and _BODY_RADIUS_M[0] < np.median(radii) * metres < _BODY_RADIUS_M[1]:
            log.warning("a marker file is read in %s, which gives it a person's size, as %s", unit, stated)
            return unit
    raise InputError(
        f"{stated}, and its markers do not settle them; export it with its header, in m, cm or mm"
    )


def _distinct(names: Sequence[str], sightings: list[int]) -> tuple[str, ...]:
    """Of those that share a name, the one most often seen keeps it."""
    result = [name.strip() or f"Unnamed {number}" for number, name in enumerate(names, 1)]
    taken, uses = set(result), Counter[str]()
    for index in sorted(range(len(result)), key=lambda index: -sightings[index]):
        name = result[index]
        uses[name] += 1
        if uses[name] > 1:
            while (new := f"{name} ({uses[name]})") in taken:
                uses[name] += 1
            result[index] = new
    return tuple(result)
