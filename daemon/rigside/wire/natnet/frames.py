"""Reads a frame of data, in any layout from 2.5 to 4.5.

Nothing in a frame says which layout it has, and a wrong one gives believable nonsense. So a layout is taken
only if it ends exactly where the message does. Reading past the end gives zeros and counts are unsigned, so
any misfit carries the place `at` beyond the end, where it stays.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rigside.errors import BadPacket
from rigside.wire.natnet.messages import HEADER_BYTES, Version, text

Integers = NDArray[np.int64]
Doubles = NDArray[np.float64]

MODELS_CHANGED = 0x02
"""One of a frame's flags."""
OCCLUDED, SEEN, MODEL_FILLED, UNLABELLED = 0x01, 0x02, 0x04, 0x10
"""A labelled marker's flags."""
UNTRACKED, TRACKED, UNTOLD = range(3)
ID, FLAGS = 3, 4
"""The columns of a labelled marker after x, y and z."""

_LAYOUTS = 401, 300, 405, 209, 211, 207, 206, 205
_LONGEST = 2**16 + HEADER_BYTES
_BEYOND = 2**40
_POINT, _POSE = 12, 28


class Frame:
    """The latest frame that was read. Its arrays are used again, and only their first rows count."""

    def __init__(self) -> None:
        self._data, self._sets = b"", np.empty((_LONGEST // 5, 2), np.int64)
        self.points = np.empty((_LONGEST // _POINT, 3))
        """Of all the marker sets, end to end."""
        self.models = np.empty((_LONGEST // 8, 2), np.int64)
        """Id and tracking, of the rigid bodies and then the skeletons."""
        self.labelled = np.empty((_LONGEST // 20, 5))
        self.layout: Version = _LAYOUTS[0]
        self.number = self.flags = self.set_count = self.body_count = self.model_count = 0
        self.labelled_count = 0
        self.time_s = 0.0
        self.shape = 0
        """The same for frames that have the same sets and models, in the same order."""

    def read(self, data: bytes, end: int) -> None:
        layout, untried = self.layout, iter(_LAYOUTS)
        while not (read := _read(data, end, layout, self._sets, self.points, self.models, self.labelled))[0]:
            if not (layout := next(untried, 0)):
                raise BadPacket("NatNet frame fits no known layout")
        self._data, self.layout = data, layout
        _, self.number, self.time_s, self.flags, self.shape, counts = read
        self.set_count, self.body_count, self.model_count, self.labelled_count = counts

    @property
    def marker_sets(self) -> list[tuple[str, int]]:
        """Each with its number of markers."""
        return [(text(self._data[at : at + 256]), size) for at, size in self._sets[: self.set_count].tolist()]


@njit(cache=True)
def _u16(data: bytes, at: int) -> int:
    return int(np.int64(data[at]) | np.int64(data[at + 1]) << 8) if at + 2 <= len(data) else 0


@njit(cache=True)
def _u32(data: bytes, at: int) -> int:
    return _u16(data, at) | _u16(data, at + 2) << 16


@njit(cache=True)
def _f32(data: bytes, at: int) -> float:
    return float(np.uint32(_u32(data, at)).view(np.float32))


@njit(cache=True)
def _f64(data: bytes, at: int) -> float:
    return float(np.int64(_u32(data, at) | _u32(data, at + 4) << 32).view(np.float64))


@njit(cache=True)
def _mixed(shape: int, value: int) -> int:
    return (shape * 1_000_003 + value + 1) & 0x7FFF_FFFF_FFFF_FFFF


@njit(cache=True)
def _open(data: bytes, at: int, layout: Version) -> tuple[int, int, int]:
    """A section's count, its first item and, from 4.1, its end. No message has room for a greater count."""
    count = min(_u32(data, at), _LONGEST)
    return (count, at + 8, at + 8 + _u32(data, at + 4)) if layout >= 401 else (count, at + 4, -1)


@njit(cache=True)
def _close(at: int, stated_end: int) -> int:
    return at if stated_end in (-1, at) else _BEYOND


@njit(cache=True)
def _body(data: bytes, at: int, layout: Version) -> tuple[int, int]:
    """Where it ends, and its tracking."""
    at += 4 + _POSE
    if layout < 300:
        at += 4 + _u32(data, at) * (_POINT + 8)
    return (at + 4, UNTOLD) if layout < 206 else (at + 6, _u16(data, at + 4) & TRACKED)


@njit(cache=True)
def _marker_sets(
    data: bytes, at: int, end: int, layout: Version, sets: Integers, points: Doubles
) -> tuple[int, int, int]:
    count, at, stated_end = _open(data, at, layout)
    shape = filled = 0
    for index in range(count):
        name_at = at
        while at < end and data[at]:
            shape, at = _mixed(shape, _u16(data, at) & 0xFF), at + 1
        markers, at = _u32(data, at + 1), at + 5
        if at + markers * _POINT > end:
            return _BEYOND, 0, 0
        sets[index, 0], sets[index, 1], shape = name_at, markers, _mixed(shape, 256 + markers)
        for _ in range(markers):
            for axis in range(3):
                points[filled, axis] = _f32(data, at + 4 * axis)
            filled, at = filled + 1, at + _POINT
    return _close(at, stated_end), count, shape


@njit(cache=True)
def _models(data: bytes, at: int, end: int, layout: Version, models: Integers) -> tuple[int, int, int]:
    bodies, at, stated_end = _open(data, at, layout)
    for index in range(bodies):
        identity = _u32(data, at)
        at, tracking = _body(data, at, layout)
        if at > end:
            return _BEYOND, 0, 0
        models[index, 0], models[index, 1] = identity, tracking
    skeletons, at, stated_end = _open(data, _close(at, stated_end), layout)
    for index in range(bodies, bodies + skeletons):
        identity, bones, at, any_tracked = _u32(data, at), min(_u32(data, at + 4), _LONGEST), at + 8, 0
        for _ in range(bones):
            at, tracking = _body(data, at, layout)
            any_tracked |= tracking
        if at > end:
            return _BEYOND, 0, 0
        # Motive 1 leaves the flag clear on bones that it tracks well.
        models[index, 0], models[index, 1] = identity, any_tracked if layout >= 300 else UNTOLD
    return _close(at, stated_end), bodies, bodies + skeletons


@njit(cache=True)
def _labelled(data: bytes, at: int, end: int, layout: Version, labelled: Doubles) -> tuple[int, int]:
    count, at, stated_end = _open(data, at, layout)
    size = 26 if layout >= 300 else 22 if layout >= 206 else 20
    if at + count * size > end:
        return _BEYOND, 0
    for index in range(count):
        for axis in range(3):
            labelled[index, axis] = _f32(data, at + 4 + 4 * axis)
        labelled[index, ID] = _u32(data, at)
        labelled[index, FLAGS] = _u16(data, at + 20) if layout >= 206 else SEEN
        at += size
    return _close(at, stated_end), count


@njit(cache=True)
def _past_section(data: bytes, at: int, end: int, layout: Version) -> int:
    """One that is not used. Before 4.1 those are all of analog channels."""
    count, at, stated_end = _open(data, at, layout)
    if stated_end >= 0:
        return stated_end if (count == 0) == (stated_end == at) else _BEYOND
    for _ in range(count):
        channels, at = _u32(data, at + 4), at + 8
        for _ in range(min(channels, _LONGEST)):
            at += 4 + 4 * _u32(data, at)
        if at > end:
            return _BEYOND
    return at


@njit(cache=True)
def _read(
    data: bytes,
    end: int,
    layout: Version,
    sets: Integers,
    points: Doubles,
    models: Integers,
    labelled: Doubles,
) -> tuple[bool, int, float, int, int, tuple[int, int, int, int]]:
    at, set_count, shape = _marker_sets(data, HEADER_BYTES + 4, end, layout, sets, points)
    others, at, stated_end = _open(data, at, layout)
    at, body_count, model_count = _models(data, _close(at + others * _POINT, stated_end), end, layout, models)
    if layout >= 401:
        at = _past_section(data, at, end, layout)  # assets
    at, labelled_count = _labelled(data, at, end, layout, labelled)
    for since in (209, 211, 405, 405):  # force plates, devices, inertial units and pins
        if layout >= since:
            at = _past_section(data, at, end, layout)
    if layout < 206:
        time_s, at = _f32(data, at), at + 12  # its `latency` is the only time that it has
    elif layout < 207:
        time_s, at = _f32(data, at + 12), at + 18
    elif layout < 300:
        time_s, at = _f64(data, at + 12), at + 22
    else:
        time_s, at = _f64(data, at + 8), at + (50 if layout >= 401 else 42)
    for index in range(model_count):
        shape = _mixed(shape, 2 * models[index, 0] + (index < body_count))
    fits = at + 4 == end and _u32(data, at) == 0
    flags = _u16(data, at - 2) if layout >= 206 else 0
    counts = set_count, body_count, model_count, labelled_count
    return fits, _u32(data, HEADER_BYTES), time_s, flags, shape, counts
