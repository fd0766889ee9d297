"""A round's figures, and how they compare with an earlier round's.

A zone that gives more takes more speed from the same blow, so strength is only ever compared within a zone.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, harmonic_mean, median, median_high
from typing import Any, Literal, NamedTuple

import msgspec

from rigside.coaching.activity import Deed
from rigside.coaching.vigil import JUDGED_WITHIN_S, Span
from rigside.events import Measure, Repetition, Round, Strength, Strike, ZoneReport

_SHORTEST_RATED_S = 1.0
_FEWEST_FOR_FADE = 3


class _Change(NamedTuple):
    ratio: float
    counts: tuple[int, int]


class Comparison(msgspec.Struct):
    """Each change is a share of the earlier figure."""

    earlier: Round
    rate_change: float | None
    measure: Measure | None
    strength_change: float | None
    zone_changes: list[float | None]
    """For each of the later round's zones."""


@dataclass(frozen=True)
class Tally:
    """Times are from the round's start."""

    duration_s: float
    outages: Sequence[Span]
    deeds: Sequence[tuple[float, Deed]]

    def flags(self) -> list[str]:
        met = {flag for _, deed in self.deeds for flag in deed.flags}
        return ["outage"] * bool(self.outages) + sorted(met & {"untaught", "clipped", "sensor_fault"})

    def heard_s(self, from_s: float = 0.0, to_s: float = math.inf) -> float:
        to_s = min(to_s, self.duration_s)
        lost_s = sum(max(min(to_s, ended_s) - max(from_s, began_s), 0) for began_s, ended_s in self.outages)
        return to_s - from_s - lost_s

    def rate_per_min(self) -> float | None:
        heard_s = self.heard_s()
        return round(60 * self._count(0, math.inf) / heard_s, 1) if heard_s >= _SHORTEST_RATED_S else None

    def rate_fade(self) -> float | None:
        (early, early_s), (late, late_s) = ((self._count(*each), self.heard_s(*each)) for each in self._ends)
        if early < _FEWEST_FOR_FADE or min(early_s, late_s) < self.duration_s / 6:
            return None
        return round(1 - (late / late_s) / (early / early_s), 3) + 0.0

    def of_repetitions(self) -> dict[str, Any]:
        return {
            "repetitions": Counter(deed.exercise for _, deed in self.deeds if isinstance(deed, Repetition))
        }

    def of_strikes(self) -> dict[str, Any]:
        strikes = [deed for _, deed in self.deeds if isinstance(deed, Strike)]
        whole = self._whole_strikes(0, math.inf)
        is_taught = 2 * sum(strike.force_n is not None for strike in whole) > len(whole)
        measure: Measure = "force_n" if is_taught else "delta_v_m_s"
        placed = _by_zone(whole)
        zones = [
            ZoneReport(
                zone,
                name,
                len(members),
                sum("unsure" in strike.flags for strike in members),
                _strength(placed[zone, name], "force_n"),
                _strength(placed[zone, name], "delta_v_m_s"),
            )
            for (zone, name), members in _by_zone(strikes, even_unsure=True).items()
        ]
        return {
            "strikes": len(strikes),
            "measure": measure if whole else None,
            "strength": _strength(whole, measure),
            "zones": sorted(zones, key=lambda each: each.zone or 0),
            "fade": self._fade(measure),
        }

    @property
    def _ends(self) -> tuple[Span, Span]:
        """The first third and the last."""
        return (0, self.duration_s / 3), (self.duration_s * 2 / 3, self.duration_s)

    def _is_heard(self, from_s: float, to_s: float) -> bool:
        return not any(began_s <= to_s and from_s < ended_s for began_s, ended_s in self.outages)

    def _count(self, from_s: float, to_s: float) -> int:
        return sum(from_s <= at_s < to_s and self._is_heard(at_s, at_s) for at_s, _ in self.deeds)

    def _whole_strikes(self, from_s: float, to_s: float) -> list[Strike]:
        """One that met an outage may have lost its peak."""
        return [
            deed
            for at_s, deed in self.deeds
            if isinstance(deed, Strike)
            and from_s <= at_s < to_s
            and ("gap" not in deed.flags or self._is_heard(at_s, at_s + JUDGED_WITHIN_S))
        ]

    def _fade(self, measure: Measure) -> float | None:
        early, late = (_by_zone(self._whole_strikes(*span)) for span in self._ends)
        changes = [
            _Change(ratio, (len(early[zone]), len(late[zone])))
            for zone in early
            if (ratio := _ratio(_strength(late[zone], measure), _strength(early[zone], measure)))
        ]
        if sum(min(each.counts) for each in changes) < _FEWEST_FOR_FADE:
            return None
        return round(1 - _pooled(changes), 3) + 0.0


def compare(later: Round, earlier: Round) -> Comparison:
    measure: Measure | None = later.measure and earlier.measure
    if measure and later.measure != earlier.measure:
        measure = "delta_v_m_s"
    before = {(each.zone, each.zone_name): each for each in earlier.zones}
    changes = [_zone_change(each, before.get((each.zone, each.zone_name)), measure) for each in later.zones]
    known = [each for each in changes if each]
    rates = later.rate_per_min, earlier.rate_per_min
    is_alike = (later.repetitions or {}).keys() == (earlier.repetitions or {}).keys()
    return Comparison(
        earlier,
        _share(rates[0] / rates[1]) if rates[0] is not None and rates[1] and is_alike else None,
        measure,
        _share(_pooled(known)) if known else None,
        [each and _share(each.ratio) for each in changes],
    )


def last_time(later: Round, earlier: Sequence[Round]) -> Round | None:
    """The same round of the bout before, or else the nearest thing to that. `earlier` is oldest first."""
    rated = [each for each in earlier if each.rate_per_min]
    rated = [each for each in rated if "stopped" not in each.flags] or rated
    others = [each for each in rated if (each.run, each.bout) != (later.run, later.bout)]
    if not others:
        return rated[-1] if rated else None
    bout = [each for each in others if (each.run, each.bout) == (others[-1].run, others[-1].bout)]
    return min(bout, key=lambda each: abs(each.round - later.round))


def _zone_change(later: ZoneReport, earlier: ZoneReport | None, measure: Measure | None) -> _Change | None:
    if earlier and measure and (ratio := _ratio(getattr(later, measure), getattr(earlier, measure))):
        return _Change(ratio, (later.strikes - later.unsure, earlier.strikes - earlier.unsure))
    return None


def _by_zone(
    strikes: Iterable[Strike], *, even_unsure: bool = False
) -> dict[tuple[int | None, str | None], list[Strike]]:
    zones = defaultdict(list)
    for strike in strikes:
        if even_unsure or "unsure" not in strike.flags:
            zones[strike.zone, strike.zone_name].append(strike)
    return zones


def _strength(strikes: Iterable[Strike], measure: Measure) -> Strength | None:
    told = [(getattr(strike, measure), "clipped" in strike.flags) for strike in strikes]
    if not (values := [value for value, _ in told if value is not None]):
        return None
    clipped = [value for value, is_clipped in told if is_clipped and value is not None]
    at_least: list[Literal["best", "median"]] = ["best"] if clipped else []
    # Those above the middle would leave it where it is, however hard they really were.
    if clipped and min(clipped) <= median_high(values):
        at_least.append("median")
    return Strength(max(values), round(median(values), 4), at_least)


def _ratio(later: Strength | None, earlier: Strength | None) -> float | None:
    if later and earlier and earlier.median > 0 and "median" not in later.at_least + earlier.at_least:
        return later.median / earlier.median
    return None


def _pooled(changes: Sequence[_Change]) -> float:
    """A zone weighs by how many strikes it has on both sides."""
    weights = [harmonic_mean(each.counts) for each in changes]
    return math.exp(fmean([math.log(each.ratio) for each in changes], weights))


def _share(ratio: float) -> float:
    return round(ratio - 1, 3) + 0.0
