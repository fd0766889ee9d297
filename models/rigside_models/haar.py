"""The Haar wavelet summary of an impulse response."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

LEVELS = 5


def haar_peaks(signal: ArrayLike) -> NDArray[np.float64]:
    """[..., sample, axis] to [..., 6]: the longest coefficient of each level, finest first, then of the rest.

    Lengths are taken across the axes, so turning the sensor changes nothing.
    """
    smooth = np.asarray(signal, np.float64)
    if smooth.ndim < 2 or not smooth.shape[-2] or smooth.shape[-2] % 2**LEVELS:
        raise ValueError(f"expected [..., a multiple of {2**LEVELS} samples, axes], not {smooth.shape}")
    details = []
    for _ in range(LEVELS):
        even, odd = smooth[..., ::2, :], smooth[..., 1::2, :]
        details.append((even - odd) / np.sqrt(2))
        smooth = (even + odd) / np.sqrt(2)
    return np.stack([np.linalg.norm(level, axis=-1).max(axis=-1) for level in (*details, smooth)], axis=-1)
