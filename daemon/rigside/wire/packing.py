"""Gathers numbered frames into packets, one for each unbroken run."""

from array import array
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from rigside.wire.target import Packet, Stream

_LONGEST_S = 0.25
_GREATEST_F32 = 1e38


class Packer:
    def __init__(self, stream: Stream, zero_counts: float, deliver: Callable[[Packet], None]) -> None:
        self._stream, self._zero, self._deliver = stream, zero_counts, deliver
        self._most_frames = round(_LONGEST_S * stream[2])
        self._first, self._readings, self._times_s = 0, list[float](), list[float]()

    def add(self, number: int, time_s: float, readings: Sequence[float]) -> None:
        if number != self._first + len(self._times_s) or len(self._times_s) >= self._most_frames:
            self.flush()
            self._first = number
        self._readings += [each - self._zero for each in readings] if self._zero else readings
        self._times_s.append(time_s)

    def add_run(self, first: int, times_s: list[float], readings: NDArray[np.float64]) -> None:
        self.flush()
        words = (readings - self._zero).clip(-_GREATEST_F32, _GREATEST_F32).astype("<f4").tobytes()
        self._deliver(Packet(None, self._stream, first, len(times_s), words, times_s))

    def flush(self) -> None:
        if self._times_s:
            words = array("f", self._readings).tobytes()
            packet = Packet(None, self._stream, self._first, len(self._times_s), words, self._times_s)
            self._first, self._readings, self._times_s = self._first + packet.frames, [], []
            self._deliver(packet)
