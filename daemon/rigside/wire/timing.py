"""Finds a table's clock, its unit and the real rate."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rigside.config import HIGHEST_RATE_HZ, LOWEST_RATE_HZ, Target, TimeUnit
from rigside.errors import Unsettled
from rigside.wire.lines import LOCAL_DATE, WRITTEN_TIMES

Floats = NDArray[np.float64]

SECONDS: dict[TimeUnit, float] = {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_UNIT_WORDS: dict[TimeUnit, str] = {
    "s": "s|secs?|seconds?",
    "ms": "ms|msec|millis|milliseconds?",
    "us": "[uµμ]s|usec|micros|microseconds?",
    "ns": "ns|nanos|nanoseconds?",
}
_LONGEST_DELAY_S = 0.3
_UNIX_S = 1.2e9, 4e9


@dataclass(frozen=True)
class Timing:
    rate_hz: float
    column: str | None = None
    unit: TimeUnit | None = None
    longest_step: float | None = None
    """In the column's unit, from one frame to the next."""
    in_bursts: bool = False
    """The column tells only when each burst of frames arrived."""
    by_arrival: bool = False
    """The rate was measured from arrivals, as there is no clock and none was stated."""
    utc_offset_s: float | None = None
    """From the clock to Unix time, where another column, or the clock itself, gives that."""

    @property
    def unit_s(self) -> float:
        return SECONDS.get(self.unit or "frames", 1 / self.rate_hz)


@dataclass(frozen=True)
class _Steps:
    mean: float
    longest: float
    spread: float

    @property
    def counts(self) -> bool:
        return self.mean == 1 and not self.spread


def is_clock(column: Floats) -> bool:
    """Whether it rises steadily, over single rows or over many."""
    for lag in 1, max(len(column) // 16, 1), max(len(column) // 4, 1):
        low, high = np.percentile(column[lag:] - column[:-lag], [20, 80])
        if low > 0 and high <= 2 * low:
            return len(column) >= 5
    return False


def find_timing(
    clocks: dict[str, Floats], titles: dict[str, str], arrivals_s: Floats | None, table: Target
) -> Timing:
    """`clocks` are the columns that could be one. Of those whose unit is known, the steadiest wins."""
    steps = {name: _steps(column, may_count=True) for name, column in clocks.items()}
    ranked = sorted(clocks, key=lambda name: (steps[name].counts, steps[name].spread))
    units = {name: unit for name in ranked if (unit := _own_unit(name, titles.get(name, name), clocks[name]))}
    unix = next((name for name in units if name != LOCAL_DATE and _is_unix(clocks[name], units[name])), None)
    if table.time_unit and ranked:
        counters = [name for name in ranked if steps[name].counts and table.time_unit == "frames"]
        units[(counters or ranked)[0]] = table.time_unit

    rates = [1 / (steps[name].mean * SECONDS[unit]) for name, unit in units.items() if unit in SECONDS]
    arriving_hz = None
    if arrivals_s is not None:
        counter = next((clocks[name] for name in ranked if steps[name].counts), None)
        arriving_hz = _arrival_rate(arrivals_s, counter)
    rate_hz = next(iter(rates), None) or table.rate_hz or arriving_hz
    for name in ranked:
        if name not in units and rate_hz and (unit := _unit_at(steps[name], rate_hz)):
            units[name] = unit
    if ranked and not units:
        raise _no_unit(titles.get(ranked[0], ranked[0]), steps[ranked[0]])

    if timed := [name for name in ranked if units.get(name) in SECONDS]:
        name = min(timed, key=lambda name: steps[name].spread)
        unit_s, own = SECONDS[units[name]], _steps(clocks[name], may_count=False)
        offset_s = None
        if unix:
            offset_s = float(np.median(clocks[unix] * SECONDS[units[unix]] - clocks[name] * unit_s))
        rate_hz, in_bursts = _checked(1 / (own.mean * unit_s), "time_unit"), own.spread == np.inf
        longest = max(own.longest, _LONGEST_DELAY_S / unit_s) if in_bursts else own.longest
        return Timing(rate_hz, name, units[name], longest, in_bursts, utc_offset_s=offset_s)
    if rate_hz is None:
        raise Unsettled(
            "it has no times; set `rate_hz` to the frames that it has each second", "rate_hz", 100
        )
    if units:
        return Timing(
            _checked(rate_hz, "rate_hz"), next(iter(units)), "frames", 1.5, by_arrival=not table.rate_hz
        )
    return Timing(_checked(rate_hz, "rate_hz"), by_arrival=table.rate_hz is None)


def _steps(column: Floats, may_count: bool) -> _Steps:
    steps, lag = np.diff(column), max(min(len(column) // 4, 200), 1)
    forward = steps[steps > 0]
    # Where rows were lost or reordered, the commonest step is a low one.
    least, typical, most = np.percentile(forward, [1, 40, 99]).tolist()
    grain = next((10.0**-digits for digits in range(4) if _are_whole(steps * 10**digits)), 0)
    if may_count and typical == grain == 1 and (steps == 0).mean() < 0.05 and (steps == 2).mean() < 0.25:
        return _Steps(1, 1.5, 0)
    per_row = float(np.median(column[lag:] - column[:-lag])) / lag
    # Loss only makes steps longer. Jitter makes some as much shorter, and so shows its size.
    longest = 1.01 * max(1.5 * typical, typical + grain, per_row + 1.3 * (per_row - least))
    usual = steps[(steps >= 0) & (steps <= longest)]
    if per_row > 0 and (usual.mean() < 0.6 * per_row or typical > 3 * per_row):
        return _Steps(per_row, 3 * most, np.inf)
    mean = float(usual.mean())
    return _Steps(mean, longest, float(usual.std()) / mean)


def _are_whole(values: Floats) -> bool:
    return bool(np.allclose(values, np.rint(values), rtol=0, atol=1e-3))


def _own_unit(name: str, title: str, column: Floats) -> TimeUnit | None:
    """By its name, by being a date, or by steps so small that only seconds make sense."""
    if name.endswith(WRITTEN_TIMES):
        return "s"
    words = words_of(title)
    for unit, pattern in _UNIT_WORDS.items():
        if any(re.fullmatch(pattern, word) for word in (words[-1:] if unit == "s" else words)):
            return unit
    unix = next((unit for unit in SECONDS if _is_unix(column, unit) and column[0] > 2**32), None)
    return unix or ("s" if np.median(np.diff(column)) <= 0.1 and not _are_whole(column) else None)


def words_of(title: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower())


def _is_unix(column: Floats, unit: TimeUnit) -> bool:
    """A board's own 32-bit count of milliseconds or microseconds never comes this far."""
    return bool(_UNIX_S[0] < np.median(column) * SECONDS[unit] < _UNIX_S[1])


def _unit_at(steps: _Steps, rate_hz: float) -> TimeUnit | None:
    tolerance = 0.05 if steps.counts else 0.3
    for unit, seconds in SECONDS.items():
        if abs(steps.mean * seconds * rate_hz - 1) < tolerance:
            return unit
    return "frames" if steps.counts else None


def _no_unit(title: str, steps: _Steps) -> Unsettled:
    if steps.counts:
        return Unsettled(
            f'column {title} rises by one: set `rate_hz` if it counts frames, or `time_unit` to "ms"',
            "rate_hz",
            100,
        )
    guess = min(SECONDS, key=lambda unit: abs(np.log(steps.mean * SECONDS[unit] * 300)))
    return Unsettled(
        f"cannot tell the unit of the times in column {title}; set `time_unit` to s, ms or us"
        f" (with time_unit={guess} it has {1 / (steps.mean * SECONDS[guess]):.0f} frames a second)",
        "time_unit",
        guess,
    )


def _arrival_rate(arrivals_s: Floats, counter: Floats | None) -> float | None:
    """From the last frame of each delivery, which waited least. The first may hold a backlog."""
    last = np.flatnonzero(np.diff(arrivals_s, append=np.inf) > 0.3 * np.ptp(arrivals_s) / len(arrivals_s))
    if len(last) < 3:
        return None
    # A counter tells of the frames that were lost, too.
    steps = np.ones(len(arrivals_s)) if counter is None else np.diff(counter, prepend=counter[0])
    return steady_rate(np.where(np.abs(steps) < 100, steps, 1).cumsum()[last], arrivals_s[last])


def steady_rate(numbers: Floats, arrivals_s: Floats) -> float:
    """Frames a second, by the median over pairs that lie far apart, which a stall or a burst hardly moves."""
    lag = len(numbers) // 2
    return float(np.median((numbers[lag:] - numbers[:-lag]) / (arrivals_s[lag:] - arrivals_s[:-lag])))


def _checked(rate_hz: float, key: str) -> float:
    if not LOWEST_RATE_HZ <= round(rate_hz) <= 1.02 * HIGHEST_RATE_HZ:
        raise Unsettled(
            f"it seems to have {rate_hz:.3g} frames a second, and a target needs {LOWEST_RATE_HZ} to"
            f" {HIGHEST_RATE_HZ}; check `{key}`",
            key,
        )
    return rate_hz
