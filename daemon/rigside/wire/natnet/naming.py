"""Names a frame's markers through the definitions, and keeps only the positions that were measured.

A marker set has a position for every marker, even one that no camera sees. Only the list of labelled markers
tells which were seen, and a skeleton's ids in that list are in no order, so the two are joined by position.
"""

from itertools import accumulate

import numpy as np
from numba import njit

from rigside.wire.markers import Points
from rigside.wire.natnet.definitions import Definitions
from rigside.wire.natnet.frames import (
    FLAGS,
    ID,
    MODEL_FILLED,
    OCCLUDED,
    SEEN,
    TRACKED,
    UNLABELLED,
    UNTRACKED,
    Doubles,
    Frame,
    Integers,
)

_NEAR_M = 0.01  # less than a marker's width
_FARTHEST_M = 1e6
_NONE = -1
_STOP, _FIRST_POINT, _MODEL, _IS_BODY, _HAS_MOVED = range(5)


class Naming:
    """For frames of one shape."""

    def __init__(self, frame: Frame, definitions: Definitions) -> None:
        self.shape = frame.shape
        ids = frame.models[: frame.model_count, 0].tolist()
        bodies = {identity: index for index, identity in enumerate(ids[: frame.body_count])}
        skeletons = {identity: index for index, identity in enumerate(ids) if index >= frame.body_count}
        self.is_complete = bodies.keys() <= set(definitions.bodies.values())
        """Whether the definitions describe all that the frame holds."""
        names: list[str] = []
        groups = []
        for owner, count, first_point in _sets(frame, definitions, bodies):
            markers = definitions.marker_sets.get(owner, [])
            if len(markers) != count:
                markers, self.is_complete = [str(number) for number in range(1, count + 1)], False
            names += [_qualified(owner, marker) for marker in markers]
            body = bodies.get(definitions.bodies.get(owner, _NONE))
            model = skeletons.get(definitions.skeletons.get(owner, _NONE), _NONE) if body is None else body
            groups.append((len(names), first_point, model, body is not None, False))
        self.names = tuple(names)
        self._groups = np.array(groups, np.int64).reshape(-1, 5)
        self._earlier = np.full((len(names), 3), np.nan)

    def verified(self, frame: Frame) -> tuple[Points, bool]:
        """The positions that labelled markers vouch for, and whether the frame has any such markers."""
        positions = np.empty((len(self.names), 3))
        count = frame.labelled_count
        return positions, _verify(self._groups, frame.points, frame.models, frame.labelled, count, positions)

    def unverified(self, frame: Frame) -> tuple[Points, bool]:
        """The positions of the sets that are tracked, and whether any of them has just moved."""
        positions = np.empty((len(self.names), 3))
        return positions, _trust(self._groups, frame.points, frame.models, self._earlier, positions)

    def unseen(self, frame: Frame) -> dict[str, Points]:
        """Where each set is said to be, of those in which no marker was measured."""
        positions, _ = self.verified(frame)
        starts = [0, *self._groups[:, _STOP].tolist()]
        return {
            self.names[start].rpartition(":")[0]: frame.points[first].copy()
            for start, (stop, first, *_) in zip(starts, self._groups.tolist(), strict=False)
            if stop > start and first != _NONE and np.isnan(positions[start:stop]).all()
        }


def strays(frame: Frame, named: Points) -> dict[str, list[float]]:
    """The other markers that were measured, by their ids."""
    taken = set(map(tuple, named.tolist()))
    found = {}
    for *point, identity, flags in frame.labelled[: frame.labelled_count].tolist():
        if _is_measured(int(flags)) and tuple(point) not in taken and _is_somewhere(*point):
            model, member = divmod(int(identity), 2**16)
            found[f"Model {model}:{member}" if model else f"Unlabeled {member}"] = point
    return found


def _sets(frame: Frame, definitions: Definitions, bodies: dict[int, int]) -> list[tuple[str, int, int]]:
    """Name, size and first point. A rigid body's markers can be had by their ids, even with no set sent."""
    sent = frame.marker_sets
    starts = accumulate((count for _, count in sent), initial=0)
    sets = [(*each, start) for each, start in zip(sent, starts, strict=False)]
    names = {name for name, _ in sent}
    return ([each for each in sets if each[0] != "all"] or sets) + [
        (name, len(definitions.marker_sets.get(name, ())), _NONE)
        for name, identity in definitions.bodies.items()
        if identity in bodies and name not in names
    ]


def _qualified(owner: str, marker: str) -> str:
    """As Motive's exports have it. In a stream, some versions put the set's name first and some do not."""
    bare = marker.removeprefix(f"{owner}_").removeprefix(f"{owner}:")
    return marker if owner == "all" else f"{owner}:{bare}"


@njit(cache=True)
def _tells(flags: int) -> bool:
    """Whether it was seen or not. A server that is not Motive may leave all these clear."""
    return flags & (OCCLUDED | SEEN | MODEL_FILLED) != 0


@njit(cache=True)
def _is_measured(flags: int) -> bool:
    return flags & (OCCLUDED | SEEN | MODEL_FILLED) == SEEN


@njit(cache=True)
def _is_somewhere(x: float, y: float, z: float) -> bool:
    return 0 < abs(x) + abs(y) + abs(z) < _FARTHEST_M


@njit(cache=True)
def _counterpart(point: Doubles, identity: int, labelled: Doubles, count: int, first: int) -> int:
    """The labelled marker at that very point, else the one with that id, else one very near."""
    best, least = _NONE, _NEAR_M**2
    for index in range(first, first + count):
        index -= count if index >= count else 0
        apart = 0.0
        for axis in range(3):
            apart += (labelled[index, axis] - point[axis]) ** 2
        if apart == 0:
            return index
        if labelled[index, ID] == identity:
            best, least = index, 0.0
        elif apart < least and not int(labelled[index, FLAGS]) & UNLABELLED:
            best, least = index, apart
    return best


@njit(cache=True)
def _verify(
    groups: Integers, points: Doubles, models: Integers, labelled: Doubles, count: int, positions: Doubles
) -> bool:
    positions[:] = np.nan
    any_labelled, start = False, 0
    found = count - 1
    for index in range(count):
        flags = int(labelled[index, FLAGS])
        any_labelled |= labelled[index, ID] >= 2**16 and _tells(flags) and not flags & UNLABELLED
    for group in groups:
        is_body, first_point = group[_IS_BODY], group[_FIRST_POINT]
        for marker in range(start, group[_STOP]):
            identity = models[group[_MODEL], 0] << 16 | marker - start + 1 if is_body else _NONE
            point = positions[marker] if first_point == _NONE else points[first_point + marker - start]
            # The lists run in much the same order, so the search seldom goes far.
            found = _counterpart(point, identity, labelled, count, found + 1)
            if found == _NONE:
                continue
            any_labelled |= _tells(int(labelled[found, FLAGS]))
            x, y, z = labelled[found, 0], labelled[found, 1], labelled[found, 2]
            # A lost body's markers stay where they were, and claim to be seen.
            is_lost = is_body and models[group[_MODEL], 1] == UNTRACKED
            if _is_measured(int(labelled[found, FLAGS])) and _is_somewhere(x, y, z) and not is_lost:
                positions[marker, 0], positions[marker, 1], positions[marker, 2] = x, y, z
        start = group[_STOP]
    return any_labelled


@njit(cache=True)
def _trust(groups: Integers, points: Doubles, models: Integers, earlier: Doubles, positions: Doubles) -> bool:
    positions[:] = np.nan
    any_moved, start = False, 0
    for group in groups:
        stop, tracking = group[_STOP], _NONE if group[_MODEL] == _NONE else models[group[_MODEL], 1]
        if group[_FIRST_POINT] != _NONE and tracking != UNTRACKED:
            moved = False
            for marker in range(start, stop):
                point = points[group[_FIRST_POINT] + marker - start]
                if _is_somewhere(point[0], point[1], point[2]):
                    for axis in range(3):
                        moved |= abs(point[axis] - earlier[marker, axis]) > 0
                        positions[marker, axis] = earlier[marker, axis] = point[axis]
            # With no flag to tell, a set that has frozen to the last bit is one that Motive has lost.
            if group[_HAS_MOVED] and not moved and tracking != TRACKED:
                positions[start:stop] = np.nan
            group[_HAS_MOVED] |= moved
            any_moved |= moved
        start = stop
    return any_moved
