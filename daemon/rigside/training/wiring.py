"""Notices a dummy whose sensors are wired in another order than its zones."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from rigside.judges.strike.features import Window
from rigside.judges.strike.model import DUMMY_ZONES
from rigside.training.examples import Examples

_EARLY_S = 0.016
# How much louder, as the log of the energy, the other order must make each sensor that it moves.
_CONVINCING = 0.35


def find_wiring(examples: Examples) -> list[int] | None:
    """The sensor, from 1, that answers to each of the dummy's zones. None if all is in order, or no dummy."""
    names = [
        label.zone_name or (DUMMY_ZONES[label.zone - 1] if label.zone <= 9 else "")
        for label in examples.labels
    ]
    if set(names) != set(DUMMY_ZONES) or {len(each.whole.gravity) for each in examples.seen} != {27}:
        return None
    loudness = np.array([_loudness(window) for window in examples.windows("strike")])
    by_zone = np.array([loudness[np.array(names) == name].mean(axis=0) for name in DUMMY_ZONES])
    # A sensor that is always loud adds the same to every order, so its coupling does not matter.
    zones, sensors = linear_sum_assignment(by_zone, maximize=True)
    gain = by_zone[zones, sensors].sum() - by_zone.trace()
    return (sensors + 1).tolist() if gain > _CONVINCING * (sensors != zones).sum() > 0 else None


def wiring_notice(examples: Examples) -> str | None:
    if not (sensors := find_wiring(examples)):
        return None
    moved = [
        f"sensor {sensor} is at {DUMMY_ZONES[zone]}"
        for zone, sensor in enumerate(sensors)
        if sensor != zone + 1
    ]
    return (
        f"The sensors seem wired in another order: {', '.join(moved)}. The taught model allows for that,"
        " but the shipped one does not."
    )


def _loudness(window: Window) -> list[float]:
    onset = int(window.onset)
    early = window.samples[max(onset - 1, 0) : onset + 2 + round(_EARLY_S * window.rate_hz)]
    energies = (np.diff(early, axis=0) ** 2).reshape(-1, len(DUMMY_ZONES), 3).sum(axis=(0, 2))
    return list(np.log(energies + 1e-3))
