"""Timed rounds: a bell at each change, and a report on each round."""

from dataclasses import dataclass, field
from math import inf

from rigside.coaching import scoring
from rigside.coaching.activity import Activity, Deed, Venue
from rigside.coaching.commands import RoundsPlan
from rigside.coaching.vigil import JUDGED_WITHIN_S, OVERDUE_S, Span
from rigside.events import Bell, Phase, Round


@dataclass
class _Work:
    """One round. Its own clock stands still between its spans."""

    number: int
    athlete: str | None
    spans: list[Span]
    deeds: list[tuple[float, Deed]] = field(default_factory=list)

    def own_s(self, host_s: float) -> float:
        return sum(max(min(host_s, to_s) - from_s, 0) for from_s, to_s in self.spans)

    def cut(self, host_s: float) -> None:
        from_s, to_s = self.spans[-1]
        self.spans[-1] = from_s, max(min(to_s, host_s), from_s)


class Rounds(Activity):
    TIMED_WITHIN_S = 0.25

    def __init__(self, venue: Venue, athlete: str | None, plan: RoundsPlan, *, of_strikes: bool) -> None:
        super().__init__(venue, athlete)
        self.plan, self._of_strikes = plan, of_strikes
        self.round = 1
        """The one in progress, or the next."""
        self.phase: Phase = "countdown"
        self.left_s = plan.countdown_s
        """Of this phase, at the last bell."""
        self._work: _Work | None = None
        self._awaited: list[_Work] = []
        """Ended, but their last blows may still be on the way."""

    @property
    def stint(self) -> object:
        return self._work and (self.venue.number, self.round)

    def hear(self, deed_s: float, deed: Deed) -> None:
        for work in filter(None, (*self._awaited, self._work)):
            if any(from_s <= deed_s < to_s for from_s, to_s in work.spans):
                work.deeds.append((work.own_s(deed_s), deed))

    def ring(self, now_s: float) -> None:
        while now_s >= self.due_s:
            self._go_on(self.due_s)

    def score(self, now_s: float) -> None:
        while self._awaited and self._has_caught_up(now_s, self._awaited[0].spans[-1][1]):
            self._report(self._awaited.pop(0))
        if not (self._work or self._awaited):
            self.vigil.forget(now_s)
            self.is_over = self.phase == "over"

    def pause(self, now_s: float) -> None:
        if self.is_paused or self.phase == "over":
            return
        if self._work:
            self._work.cut(now_s)
        self.is_paused, self.left_s, self.due_s = True, self.due_s - now_s, inf
        self._announce("paused")

    def resume(self, now_s: float) -> None:
        if self.due_s == inf and self.phase != "over":
            self.is_paused = False
            self._enter(self.phase, now_s, self.left_s)

    def stop(self, now_s: float) -> None:
        # What is still on the way is left out, and is no outage.
        end_s = self.vigil.heard_s - JUDGED_WITHIN_S if self.vigil.is_hearing(now_s) else now_s
        for work in self._awaited:
            work.cut(end_s)
            self._report(work)
        if self._work:
            self._work.cut(end_s)
            self._work.athlete = self.athlete
            self._report(self._work, "stopped")
        self._work, self._awaited, self.is_over, self.is_paused = None, [], True, False
        if self.phase != "over":
            self._enter("over", inf, 0.0)

    def _go_on(self, now_s: float) -> None:
        if not self._work:
            self._enter("work", now_s, self.plan.work_s)
            return
        self._work.athlete = self.athlete
        self._awaited.append(self._work)
        self._work = None
        if self.round == self.plan.rounds:
            self._enter("over", inf, 0.0)
            return
        self.round += 1
        if self.plan.rest_s:
            self._enter("rest", now_s, self.plan.rest_s)

    def _enter(self, phase: Phase, now_s: float, length_s: float) -> None:
        self.phase, self.left_s, self.due_s = phase, length_s, now_s + length_s
        if phase == "work":
            self._work = self._work or _Work(self.round, self.athlete, [])
            self._work.spans.append((now_s, self.due_s))
        self._announce(phase)

    def _announce(self, phase: Phase) -> None:
        self.venue.emit(
            Bell(
                rig=self.venue.rig,
                athlete=self.athlete,
                bout=self.venue.number,
                round=self.round,
                rounds=self.plan.rounds,
                phase=phase,
                left_s=round(self.left_s, 3),
            )
        )

    def _has_caught_up(self, now_s: float, end_s: float) -> bool:
        return max(self.vigil.heard_s, now_s - OVERDUE_S) >= end_s + JUDGED_WITHIN_S

    def _report(self, work: _Work, *flags: str) -> None:
        outages = [
            (work.own_s(from_s), work.own_s(to_s))
            for span in work.spans
            for from_s, to_s in self.vigil.outages(*span)
        ]
        if not (duration_s := work.own_s(inf)):
            return
        # Among a camera's people, only the athlete counts.
        deeds = [
            (at_s, deed)
            for at_s, deed in work.deeds
            if at_s < duration_s and (self._of_strikes or work.athlete in {None, deed.athlete})
        ]
        tally = scoring.Tally(duration_s, outages, deeds)
        self.venue.emit(
            Round(
                rig=self.venue.rig,
                athlete=work.athlete,
                bout=self.venue.number,
                round=work.number,
                rounds=self.plan.rounds,
                began_at=self.venue.to_utc(work.spans[0][0]),
                duration_s=round(duration_s, 2),
                outage_s=round(duration_s - tally.heard_s(), 2) + 0.0,
                outages_s=[(round(from_s, 2), round(to_s, 2)) for from_s, to_s in outages],
                flags=[*flags, *tally.flags()],
                rate_per_min=tally.rate_per_min(),
                rate_fade=tally.rate_fade(),
                **(tally.of_strikes() if self._of_strikes else tally.of_repetitions()),
            )
        )
