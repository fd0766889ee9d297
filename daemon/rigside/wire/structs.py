"""Packed records into rows. On a serial line nothing marks where one begins, unless the firmware does."""

import struct
from collections import Counter

import numpy as np

from rigside.errors import Unsettled
from rigside.wire.lines import Row, places

_ALIGNED_ON = 100
_SAME_ROUGHNESS = 1.0


class Structs:
    def __init__(self, notation: str, sync: str | None) -> None:
        self._sync = bytes.fromhex(sync or "")
        self._record = struct.Struct(f"{notation[0]}{len(self._sync)}x{notation[1:]}")
        blank = self._record.unpack(bytes(self._record.size))
        self._names = places(len(blank))
        full = self._record.unpack(b"\x7f" * self._record.size)
        self._long = np.array([isinstance(value, int) and value > 2**16 for value in full])
        self._rest = b""
        self._read_ends: list[int] = []
        self._aligned, self.may_slip = bool(sync), not sync

    def split(self, data: bytes, ends: bool) -> list[Row | None]:
        """None stands for bytes that were no record. `ends` says that the data is one datagram."""
        size = self._record.size
        if ends:
            if len(data) % size:
                return [None]
            self._aligned, self.may_slip = True, False
        self._rest += data
        rows: list[Row | None] = []
        if not self._aligned:
            self._read_ends.append(len(self._rest))
            if len(self._rest) < 2 * _ALIGNED_ON * size:
                return rows
            rows += [None] * self._align()
        stream, at = self._rest, 0
        while at + size <= len(stream):
            # The next record's sync vouches for this one's length, if it has come.
            if stream.startswith(self._sync, at) and self._sync.startswith(
                stream[at + size : at + size + len(self._sync)]
            ):
                rows.append((self._names, self._record.unpack_from(stream, at)))
                at += size
            else:
                rows.append(None)
                found = stream.find(self._sync, at + 1)
                at = found if found > 0 else len(stream) - len(self._sync) + 1
        self._rest = b"" if ends else stream[at:]
        return rows

    def _align(self) -> bool:
        """Drop what comes before the first record, and say if there was any. Out of step, values jump."""
        stream, read_ends, size = self._rest, self._read_ends, self._record.size
        self._rest, self._read_ends = b"", []
        roughness = np.array([self._roughness(stream, start) for start in range(size)])
        likely = np.flatnonzero(roughness < roughness.min() + _SAME_ROUGHNESS).tolist()
        if len(likely) > 1:
            # Firmware writes whole records, so most reads end where one does.
            start, votes = Counter(end % size for end in read_ends).most_common(1)[0]
            if start not in likely or 2 * votes <= len(read_ends):
                raise Unsettled("cannot tell where its records begin; check `struct`, or set `sync`", "sync")
            likely = [start]
        self._rest, self._aligned = stream[likely[0] :], True
        return bool(likely[0])

    def _roughness(self, stream: bytes, start: int) -> float:
        size = self._record.size
        # A banner comes first, so the later records are the ones to go by.
        end = len(stream) - (len(stream) - start) % size
        table = np.array(list(self._record.iter_unpack(stream[end - _ALIGNED_ON * size : end])), float)
        steps = np.diff(np.nan_to_num(table).clip(-1e20, 1e20), axis=0)
        rising = ((steps >= 0).mean(axis=0) > 0.9) & ((steps > 0).mean(axis=0) > 0.1)
        # A 32-bit whole number is a clock, most likely.
        return float(np.log1p(np.abs(steps).mean(axis=0)).sum() + 5 * (self._long & ~rising).sum())
