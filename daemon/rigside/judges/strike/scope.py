"""One strike's waveform, with what came before and after it, read from the detector's rings."""

import msgspec
import numpy as np

from rigside.judges.strike.detector import Records, Samples

_BEFORE_S, _AFTER_S = 0.08, 0.5
_REST_S = 0.02
_MOST_POINTS = 300
_STATES = "stable", "strike", "recovery"


class Waveform(msgspec.Struct):
    """Times are from the onset."""

    times_s: list[float]
    sensors_g: list[list[float | None]]
    """How far each sensor is from where it stood before the blow. None for frames that never came."""
    states: list[tuple[float, str]]
    """When each began."""
    window_s: float


class Scope:
    """Made as the window closes. Until it is drawn it only copies rows, since most strikes never are."""

    def __init__(self, state: Records, ring: Samples, trace: Records) -> None:
        self._state, self._ring, self._trace = state, ring, trace
        self._rate_hz, self._onset = state["rate"].item(), state["onset"].item()
        self._closed = state["frame"].item()
        self._first = self._next = max(int(self._onset - _BEFORE_S * self._rate_hz), 0)
        self._end = int(self._onset + _AFTER_S * self._rate_hz)
        self._pieces: list[tuple[Samples, Records]] = []
        self.extend()

    @property
    def is_complete(self) -> bool:
        return self._next >= self._end

    def extend(self) -> None:
        """Take the frames that have come since."""
        frames = np.arange(self._next, min(self._state["frame"].item(), self._end))
        if not len(frames):
            return
        rows = frames % len(self._trace)
        trace = self._trace.take(rows)
        trace["unbroken"][frames < self._state["taken"].item() - len(self._trace)] = 0  # overwritten
        self._pieces.append((self._ring.take(rows, axis=0), trace))
        self._next += len(frames)

    def waveform(self) -> Waveform:
        samples, trace = (np.concatenate(parts) for parts in zip(*self._pieces, strict=True))
        times_s = (np.arange(self._first, self._next) - self._onset) / self._rate_hz
        came, onset = trace["unbroken"] > 0, int(self._onset) - self._first
        rest = samples[max(onset - 1 - int(_REST_S * self._rate_hz), 0) : max(onset, 1)].mean(axis=0)
        levels = np.linalg.norm((samples - rest).reshape(len(samples), -1, 3), axis=2).astype(float)
        levels[~came] = np.nan
        # The highest of each few, so that a fast rig keeps its peaks.
        starts = np.arange(0, len(levels), -(-len(levels) // _MOST_POINTS))
        phases, known_s = trace["phase"][came], times_s[came].round(4)
        changes = np.flatnonzero(np.diff(phases, prepend=-1))
        return Waveform(
            times_s[starts].round(4).tolist(),
            np.fmax.reduceat(levels, starts).T.round(2).tolist(),  # JSON has null for NaN
            [(known_s.item(at), _STATES[phases[at]]) for at in changes],
            round((self._closed - 1 - self._onset) / self._rate_hz, 4),
        )
