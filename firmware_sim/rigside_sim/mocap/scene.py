"""What the cameras saw."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Scene:
    rate_hz: float
    names: tuple[str, ...]
    """`Set:Marker`, with each set's markers together."""
    positions: NDArray[np.float64]
    """[frame, marker, axis] in metres, from time 0. A hidden marker is NaN."""
    up: str | None = "z"
    """`y` or `z`; None if it is not known."""
