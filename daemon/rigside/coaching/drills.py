"""Cued drills: after a wait that cannot be foreseen, a zone or a combination is asked for, and scored."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf
from statistics import median

from rigside.coaching.activity import Activity, Deed, Venue
from rigside.coaching.commands import DrillPlan, Shown
from rigside.coaching.vigil import JUDGED_WITHIN_S, OVERDUE_S
from rigside.events import Answer, Cue, Drill, Score, Strike

_QUICKEST_REACTION_S = 0.1  # as at a sprint's start: anything quicker was begun before the cue
_EACH_FURTHER_BLOW_S = 0.75
_FOLLOW_THROUGH_S = 0.5  # a blow so soon after an answer belongs to it, and is no false start
_GIVE_UP_S = 300.0
_SHOWN_WITHIN_S = -0.05, 1.0
_ONSET_S = 0.02
_POSSIBLE = 0.1
_UNTIMED = {"missed", "false_start", "outage"}


@dataclass
class Prompt:
    number: int
    zones: list[int]
    armed_s: float
    due_s: float
    is_out: bool = False
    shown_s: float | None = None
    is_timed: bool = True
    blows: list[tuple[float, Strike]] = field(default_factory=list)


class Drilling(Activity):
    TIMED_WITHIN_S = 0.025

    def __init__(
        self, venue: Venue, athlete: str | None, plan: DrillPlan, seed: int, names: Mapping[int, str | None]
    ) -> None:
        super().__init__(venue, athlete)
        self.plan, self._names, self._luck = plan, names, random.Random(seed)
        self.prompt: Prompt | None = None
        """Chosen ahead of its time, so that a page can show it on the dot."""
        self.answers: list[Answer] = []
        self._prompts = 0
        self._began_s = self._ready_s = self._scored_s = inf

    @property
    def stint(self) -> object:
        return self.venue.number

    @property
    def taken(self) -> int:
        """A cue that met an outage is made up for."""
        return sum(answer.score != "outage" for answer in self.answers)

    def hear(self, deed_s: float, deed: Deed) -> None:
        if self.prompt and isinstance(deed, Strike) and deed_s >= self.prompt.armed_s:
            self.prompt.blows.append((deed_s, deed))

    def awaits(self, shown: Shown) -> bool:
        """Whether this is the first word, and a credible one, that the cue was on a screen."""
        prompt, (earliest_s, latest_s) = self.prompt, _SHOWN_WITHIN_S
        return bool(
            prompt
            and self.plan.on_page
            and (shown.drill, shown.cue, None) == (self.venue.number, prompt.number, prompt.shown_s)
            and earliest_s <= shown.shown_s - prompt.due_s <= latest_s
        )

    def note(self, shown: Shown) -> None:
        if self.prompt and self.awaits(shown):
            self.prompt.shown_s, self.prompt.is_timed = shown.shown_s, shown.is_timed

    def ring(self, now_s: float) -> None:
        if self.prompt and now_s >= self.due_s:
            self._call(self.prompt, now_s)

    def score(self, now_s: float) -> None:
        if self.prompt and self.prompt.is_out and self._is_decided(self.prompt, now_s):
            self._answer(self.prompt, now_s)
        if self.prompt or self.is_paused:
            return
        if self.taken == self.plan.cues:
            self._end()
        elif now_s - self._scored_s > _GIVE_UP_S:
            self.stop(now_s)
        elif self.vigil.is_hearing(now_s):
            self._choose(max(now_s, self._ready_s))

    def pause(self, now_s: float) -> None:
        self.is_paused, self.prompt, self.due_s = True, None, inf

    def resume(self, now_s: float) -> None:
        if self.is_paused or self._began_s == inf:
            self.is_paused, self._began_s = False, min(self._began_s, now_s)
            self._scored_s, self._ready_s = now_s, now_s + self.plan.countdown_s

    def stop(self, now_s: float) -> None:
        self._end("stopped")

    def _choose(self, armed_s: float) -> None:
        # Of all its methods, only random() is promised to give the same in every Python.
        plan, draw = self.plan, self._luck.random
        self.due_s = armed_s + plan.shortest_wait_s + draw() * (plan.longest_wait_s - plan.shortest_wait_s)
        self._prompts += 1
        zones = plan.combinations[int(draw() * len(plan.combinations))]
        self.prompt = Prompt(self._prompts, zones, armed_s, self.due_s)

    def _call(self, prompt: Prompt, now_s: float) -> None:
        prompt.is_out, self.due_s = True, inf
        if not self.plan.on_page:
            prompt.shown_s = now_s
        self.venue.emit(
            Cue(
                rig=self.venue.rig,
                athlete=self.athlete,
                drill=self.venue.number,
                cue=prompt.number,
                zones=prompt.zones,
                zone_names=[self._names.get(zone) for zone in prompt.zones],
            )
        )

    def _span(self, prompt: Prompt) -> tuple[float, float]:
        from_s = prompt.due_s if prompt.shown_s is None else prompt.shown_s
        return from_s, from_s + self.plan.limit_s + _EACH_FURTHER_BLOW_S * (len(prompt.zones) - 1)

    def _reply(self, prompt: Prompt) -> list[tuple[float, Strike]]:
        from_s, to_s = self._span(prompt)
        return [blow for blow in prompt.blows if from_s <= blow[0] <= to_s][: len(prompt.zones)]

    def _is_decided(self, prompt: Prompt, now_s: float) -> bool:
        judged_s = self._span(prompt)[1] + JUDGED_WITHIN_S
        reply = self._reply(prompt)
        needed_s = reply[-1][0] + _ONSET_S if len(reply) == len(prompt.zones) else judged_s
        return (
            self.vigil.heard_s >= needed_s and prompt.shown_s is not None
        ) or now_s >= judged_s + OVERDUE_S

    def _answer(self, prompt: Prompt, now_s: float) -> None:
        (from_s, to_s), reply = self._span(prompt), self._reply(prompt)
        first_s = prompt.blows[0][0] if prompt.blows else inf
        strikes = [strike for _, strike in reply]
        is_early = first_s < from_s + _QUICKEST_REACTION_S
        score = "false_start" if is_early else _score(prompt.zones, strikes)
        if len(reply) == len(prompt.zones):
            to_s = reply[-1][0]
        is_spoilt = self.vigil.outages(min(first_s, from_s), to_s + _ONSET_S) or (
            not is_early and any("gap" in strike.flags for _, strike in _astray(prompt.zones, strikes))
        )
        if prompt.shown_s is None or (is_spoilt and score != "right"):
            score = "outage"
        is_timed = prompt.is_timed and not (
            score in _UNTIMED or self.vigil.outages(from_s, first_s + _ONSET_S)
        )
        answer = Answer(
            rig=self.venue.rig,
            athlete=self.athlete,
            drill=self.venue.number,
            cue=prompt.number,
            zones=prompt.zones,
            struck=[strike.zone for strike in strikes],
            score=score,
            reaction_s=round(first_s - from_s, 3) if is_timed else None,
        )
        self.answers.append(answer)
        self.prompt, self._ready_s = None, now_s + _FOLLOW_THROUGH_S
        self._scored_s = self._scored_s if score == "outage" else now_s
        self.vigil.forget(now_s)
        self.venue.emit(answer)

    def _end(self, *flags: str) -> None:
        self.is_over, self.is_paused, self.prompt, self.due_s = True, False, None, inf
        scores = Counter(answer.score for answer in self.answers)
        scored = scores.total() - scores["outage"] - scores["unsure"]
        times_s = [each.reaction_s for each in self.answers if each.score == "right" and each.reaction_s]
        self.venue.emit(
            Drill(
                rig=self.venue.rig,
                athlete=self.athlete,
                drill=self.venue.number,
                began_at=self.venue.to_utc(self._began_s),
                flags=[*flags, *["outage"] * bool(scores["outage"])],
                scores=dict(scores),
                accuracy=round(scores["right"] / scored, 3) if scored else None,
                best_reaction_s=min(times_s, default=None),
                median_reaction_s=round(median(times_s), 3) if times_s else None,
            )
        )


def _astray(zones: Sequence[int], strikes: Sequence[Strike]) -> list[tuple[int, Strike]]:
    """Each strike that is not in its zone, with that zone."""
    return [(zone, strike) for zone, strike in zip(zones, strikes, strict=False) if strike.zone != zone]


def _score(zones: Sequence[int], strikes: Sequence[Strike]) -> Score:
    if len(strikes) < len(zones):
        return "incomplete" if strikes else "missed"
    if not (astray := _astray(zones, strikes)):
        return "right"
    if all(_may_be_in(zone, strike) for zone, strike in astray):
        return "unsure"
    return "wrong_order" if Counter(strike.zone for strike in strikes) == Counter(zones) else "wrong_zone"


def _may_be_in(zone: int, strike: Strike) -> bool:
    if strike.zone is None or "sensor_fault" in strike.flags:
        return True
    chances = dict(enumerate(strike.probabilities or (), 1))
    return "unsure" in strike.flags and chances.get(zone, 0) >= _POSSIBLE
