"""A motion-capture file, once read."""

from collections.abc import Iterator
from dataclasses import dataclass

from rigside.wire.markers import MarkerFrame, Points, Times

TAKE_SUFFIXES = {".c3d", ".trc"}


@dataclass(frozen=True)
class Take:
    format: str
    """Such as `C3D`, `TRC` or `Motive CSV 1.23`."""
    units: str
    """Those of the file: `m`, `cm` or `mm`."""
    rate_hz: float
    names: tuple[str, ...]
    """Each different; `Subject:Marker` where there is a subject."""
    times_s: Times
    """Rising. Frames that the file lacks are left out."""
    positions: Points
    """[frame, marker, axis], in metres and the file's own axes."""

    def frames(self) -> Iterator[MarkerFrame]:
        for time_s, positions in zip(self.times_s.tolist(), self.positions, strict=True):
            yield MarkerFrame(time_s, self.names, positions)
