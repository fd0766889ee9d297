"""Watches one athlete, and judges each attempt once it is over."""

import math
from collections import defaultdict
from collections.abc import Iterable, Set
from dataclasses import dataclass

import numpy as np

from rigside.events import Label, Outcome, Vault
from rigside.judges.mocap.judge import MarkerJudge, Post
from rigside.judges.mocap.motion import Motion, Trail
from rigside.judges.vault import takeoff
from rigside.judges.vault.advice import MOST_REMEMBERED, advise
from rigside.judges.vault.bar import Bar, has_fallen, marked_ends
from rigside.judges.vault.features import FEATURES, MARGINS, Measures, clearance_m, elevation_deg, measure
from rigside.judges.vault.flight import HIGHER_THAN_A_JUMP_M, LONGEST_FALL_S, Flight
from rigside.judges.vault.model import VaultModel
from rigside.judges.vault.tracks import NEEDED, STEP_S, Tracks, is_seen
from rigside.roles import Role

_REMEMBERED_S, _BREAK_S = 15, 1.5
_CLIMBING_M, _FORGETTING_M_S = 0.45, 0.2
_BAR_FALLS_WITHIN_S, _GLANCE_S = 2.0, 0.2
_NEAR_BAR_M = 0.5
_AROUND_S = 0.1, 0.4
_UNSURE = 0.25, 0.75
_MOST_ATTEMPTS = 4 * MOST_REMEMBERED
_PATH_STEPS = round(0.05 / STEP_S)


@dataclass
class _Attempt:
    vault: Vault
    measures: Measures
    label: bool | None = None

    @property
    def is_cleared(self) -> bool:
        return (self.vault.observed or self.vault.verdict) == "cleared" if self.label is None else self.label


class VaultJudge(MarkerJudge[VaultModel]):
    """Until the hips climb it only keeps the frames, so that waiting costs next to nothing."""

    MODEL = VaultModel
    _now_s: float

    def __init__(self, post: Post[VaultModel]) -> None:
        super().__init__(post)
        self._attempts: dict[str | None, list[_Attempt]] = defaultdict(list)
        """By athlete."""
        self._next_post = post
        self._begin()

    @staticmethod
    def lacks(found: Set[Role]) -> list[Role]:
        return [role for role in NEEDED if role not in found]

    def feed(self, motion: Motion) -> None:
        if not len(motion.times_s):
            return
        now_s = motion.times_s.item(-1)
        if now_s - self._now_s > _BREAK_S:
            motion = self._after_break(motion)
        self._trail.add(motion)
        elapsed_s, self._now_s = now_s - self._now_s, now_s
        if self._climbing_s is None:
            self._watch(motion.points[-1, :2, 2].tolist(), elapsed_s)
        elif now_s >= self._due_s:
            self._look(is_last=False)

    def brief(self, post: Post[VaultModel]) -> None:
        """An attempt keeps the athlete and the bar that it began with."""
        self._next_post = post
        if self._climbing_s is None:
            self.post = post

    def heed(self, label: Label) -> None:
        for attempt in self._attempts.get(label.athlete, ()):
            if attempt.vault.time_s == label.time_s:
                attempt.label = label.cleared

    def settle(self) -> None:
        if self._climbing_s is not None:
            self._look(is_last=True)
        self._begin()

    def _after_break(self, motion: Motion) -> Motion:
        """No flight goes on across it, so judge what came before."""
        if first := int(motion.times_s.searchsorted(motion.times_s[-1] - _BREAK_S)):
            self._trail.add(Motion._make(part[:first] for part in motion))
        self.settle()
        return Motion._make(part[first:] for part in motion)

    def _begin(self) -> None:
        self._trail = Trail(_REMEMBERED_S)
        self._now_s = -math.inf
        self._judged_s = -math.inf
        self._rest()

    def _rest(self) -> None:
        self.post = self._next_post
        self._low_m, self._due_s = math.inf, math.inf
        self._climbing_s: float | None = None
        self._flight: Flight | None = None

    def _watch(self, hips_m: list[float], elapsed_s: float) -> None:
        self._low_m += _FORGETTING_M_S * elapsed_s
        height_m = min((each for each in hips_m if not math.isnan(each)), default=math.nan)
        if height_m < self._low_m:
            self._low_m = height_m
        elif height_m > self._low_m + _CLIMBING_M:
            self._climbing_s, self._due_s = self._now_s, self._now_s + LONGEST_FALL_S

    def _look(self, is_last: bool) -> None:
        """Wait for the landing, and then for the bar."""
        self._due_s = math.inf
        flight = self._flight = self._flight or self._landed(is_last)
        if flight and flight.is_off_a_pole():
            self._weigh(flight, is_last)
        if self._due_s == math.inf:
            self._rest()

    def _landed(self, is_last: bool) -> Flight | None:
        climbing_s = max(self._climbing_s or 0, self._now_s - 2 * takeoff.LONGEST_CLIMB_S)
        motion = self._trail.since(max(climbing_s - takeoff.LONGEST_CLIMB_S, self._judged_s))
        if len(motion.times_s) < 10:
            return None
        tracks = Tracks.of(motion)
        first = tracks.step(climbing_s - 0.1)
        if not is_seen(tracks.hips[first:]).any():
            return None
        top = first + int(np.nanargmax(tracks.hips[first:, 2]))
        if not is_last and (due_s := tracks.times_s[top] + LONGEST_FALL_S) > self._now_s:
            self._due_s = due_s
            return None
        return Flight(tracks, takeoff.find(tracks, top), top)

    def _weigh(self, flight: Flight, is_last: bool) -> None:
        motion, top_s = self._trail.since(self._now_s - _REMEMBERED_S), flight.tracks.times_s[flight.top]
        marked = marked_ends(motion, flight)
        ends = self.post.bar if marked is None else marked
        bar = None if ends is None else Bar.facing(ends, flight, self.post.bar_shift_m * (marked is None))
        if not (flight.is_swung_up() or (bar and _reaches(flight, bar))):
            return
        fell = None
        if bar and marked is not None:
            fell = has_fallen(motion, marked, flight)
            if not (fell or is_last) and self._now_s < top_s + _BAR_FALLS_WITHIN_S:
                self._due_s = min(self._now_s + _GLANCE_S, top_s + _BAR_FALLS_WITHIN_S)
                return
        self._judged_s = top_s
        self._publish(flight, bar, fell, [] if bar else ["no_bar" if ends is None else "bar_elsewhere"])

    def _publish(self, flight: Flight, bar: Bar | None, fell: bool | None, flags: list[str]) -> None:
        measures = {name: round(value, 3) for name, value in measure(flight, bar).items()}
        over_m, model = clearance_m(flight, bar) if bar else math.nan, self.post.model
        is_known = not math.isnan(measures["hips_over_bar_m"])
        chance = round(model.classifier.chance(measures), 3) if is_known else None
        verdict = None if chance is None else _outcome(chance > 0.5)
        # A bar that stays over an athlete who went under or short of it was not cleared.
        observed = (
            None if fell is None or (math.isnan(over_m) and not fell) else _outcome(not fell and over_m > 0)
        )
        further = {
            "never_crossed": over_m == -math.inf,
            "crossing_unseen": bar is not None and math.isnan(over_m),
            "legs_unseen": math.isnan(measures["tuck_knee_deg"])
            or (is_known and math.isnan(measures["legs_room_m"])),
            "unsure": chance is not None and _UNSURE[0] < chance < _UNSURE[1],
            "untaught": self.post.is_shipped,
        }
        attempts = self._attempts[self.post.athlete]
        cleared = model.cleared_by(self.post.subject, self.post.athlete)
        cleared = cleared + [each.measures for each in attempts if each.is_cleared]
        vault = Vault(
            time_s=round(flight.takeoff.time_s, 4),
            flags=flags + [flag for flag, holds in (_doubts(flight, over_m, bar) | further).items() if holds],
            model=model.credit,
            verdict=verdict,
            probability=chance,
            observed=observed,
            takeoff_speed_m_s=_told(np.linalg.norm(flight.launch_m_s), 2),
            takeoff_angle_deg=_told(elevation_deg(flight.launch_m_s), 1),
            peak_height_m=_told(flight.apex.position[2]) if flight.apex else None,
            clearance_m=_told(over_m),
            bar_height_m=_told(bar.point[2]) if bar else None,
            features=_all_told(measures, FEATURES),
            margins=_all_told(measures, MARGINS),
            advice=advise(measures, cleared[-MOST_REMEMBERED:], (observed or verdict) == "failed"),
            path_m=_seen_path(flight, bar),
        )
        self.post.emit(vault)
        attempts.append(_Attempt(vault, measures))
        del attempts[:-_MOST_ATTEMPTS]


def _seen_path(flight: Flight, bar: Bar | None) -> list[tuple[float, float] | None]:
    hips = flight.tracks.hips[flight.start : flight.followed : _PATH_STEPS]
    point, forward = bar or (flight.origin, flight.axes[0])
    places = np.column_stack([(hips - point) @ forward, hips[:, 2]]).round(2) + 0.0
    return [None if math.isnan(past_m) else (past_m, up_m) for past_m, up_m in places.tolist()]


def _reaches(flight: Flight, bar: Bar) -> bool:
    """Whatever the legs did or hid, one who goes over the bar, or high up to it, has tried."""
    is_near = abs(bar.room_m(flight.path)) < _NEAR_BAR_M
    return clearance_m(flight, bar) > 0 or bool(is_near and flight.rise_m > HIGHER_THAN_A_JUMP_M)


def _doubts(flight: Flight, over_m: float, bar: Bar | None) -> dict[str, bool]:
    tracks, (frames_s, _, unverified) = flight.tracks, flight.tracks.cleaned
    span_s = flight.takeoff.time_s - _AROUND_S[0], tracks.times_s[flight.top] + _AROUND_S[1]
    seen_path = tracks.hips[flight.start : flight.followed]
    crossed_unseen = (
        bar is not None and math.isfinite(over_m) and not math.isfinite(bar.clearance_m(seen_path))
    )
    is_cut = (flight.followed - flight.top) * STEP_S < _AROUND_S[1] or crossed_unseen
    return {
        "gap": not tracks.measured[slice(*map(tracks.step, span_s))].all(),
        "unverified": bool(unverified[frames_s.searchsorted(span_s[0]) :].any()),
        "takeoff_estimated": flight.takeoff.shown_by == "hips",
        "takeoff_unseen": math.isnan(flight.launch_m_s[0]),
        "apex_unseen": flight.apex is None,
        "cut_short": is_cut and flight.apex is not None,
    }


def _outcome(is_cleared: bool) -> Outcome:
    return "cleared" if is_cleared else "failed"


def _told(value: float | np.floating, digits: int = 3) -> float | None:
    return round(float(value), digits) if math.isfinite(value) else None


def _all_told(measures: Measures, names: Iterable[str]) -> dict[str, float | None]:
    return {name: _told(measures[name]) for name in names}
