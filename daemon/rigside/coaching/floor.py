"""The coach's side of the core: each rig's setup, and the rounds or drill on it."""

from collections.abc import Callable, Mapping
from datetime import datetime
from math import inf

import msgspec

from rigside.coaching.activity import Activity, Deed, Venue
from rigside.coaching.commands import Command, DrillPlan, NewLabel, NewSetup, Shown, Start, Steer
from rigside.coaching.drills import Drilling
from rigside.coaching.rounds import Rounds
from rigside.events import Event
from rigside.judges.mocap.rig import MocapRig
from rigside.judges.posture.rig import CameraRig
from rigside.judges.report import Reading
from rigside.judges.setup import Setup
from rigside.judges.strike.rig import TargetRig
from rigside.wire.clock import SourceClock

AnyRig = TargetRig | MocapRig | CameraRig
_UNSET = Setup()


class Floor:
    """A command that makes no sense is passed over: a file from the middle of a run may hold such."""

    def __init__(
        self, rigs: Mapping[str, AnyRig], emit: Callable[[Event], None], to_utc: Callable[[float], datetime]
    ) -> None:
        self._rigs, self._emit, self._to_utc = rigs, emit, to_utc
        self.setups: dict[str, Setup] = {}
        self.running: dict[str, Activity] = {}
        self._deeds: list[tuple[Deed, SourceClock | float]] = []

    @property
    def due_s(self) -> float:
        """When a bell or a cue next needs a tick."""
        return min((activity.due_s for activity in self.running.values()), default=inf)

    def athlete_on(self, rig: str) -> str | None:
        return self.setups.get(rig, _UNSET).athlete

    def hear(self, deed: Deed, timed_by: SourceClock | float) -> None:
        """By its source's clock, or at this time. It waits for the tick, when a backlog has been read."""
        if deed.rig in self.running:
            self._deeds.append((deed, timed_by))

    def tick(self, now_s: float) -> None:
        deeds, self._deeds = self._deeds, []
        for name, activity in self.running.items():
            activity.vigil.look(self._reading(name), now_s)
            activity.ring(now_s)
        for deed, timed_by in deeds:
            activity = self.running[deed.rig]
            if isinstance(timed_by, SourceClock):
                timed_by = timed_by.host_s(deed.time_s) - activity.vigil.hidden_delay_s()
            activity.hear(timed_by, deed)
        for name, activity in list(self.running.items()):
            activity.score(now_s)
            if activity.is_over:
                del self.running[name]

    def finish(self, now_s: float) -> None:
        self.tick(now_s)
        for name in list(self.running):
            self._stop(name, now_s)

    def obey(self, command: Command, now_s: float) -> None:
        rig, activity = self._rigs.get(command.rig), self.running.get(command.rig)
        match command:
            case NewSetup(name, setup):
                self._set_up(name, setup, now_s)
            case NewLabel(name, label):
                if isinstance(rig, MocapRig):
                    rig.heed(label)
                self._emit(msgspec.structs.replace(label, rig=name))
            case Start():
                self._start(command, now_s)
            case Steer(name, "stop"):
                self._stop(name, now_s)
            case Steer(step="pause") if activity:
                activity.pause(now_s)
            case Steer(step="resume") if activity:
                activity.resume(now_s)
            case Shown() if isinstance(activity, Drilling):
                activity.note(command)

    def _reading(self, name: str) -> Reading | None:
        return None if isinstance(rig := self._rigs[name], MocapRig) else rig.reading()

    def _set_up(self, name: str, setup: Setup, now_s: float) -> None:
        rig = self._rigs.get(name)
        if (activity := self.running.get(name)) and activity.athlete != setup.athlete:
            # Naming the athlete late is no change, though what a camera saw until then may be anybody's.
            if activity.stint and activity.athlete:
                self._stop(name, now_s)
            elif activity.stint and isinstance(rig, CameraRig):
                activity.vigil.mark(-inf, now_s)
            activity.athlete = setup.athlete
        if isinstance(rig, MocapRig | CameraRig):
            rig.set_up(setup)
        self.setups[name] = setup

    def _start(self, start: Start, now_s: float) -> None:
        name, plan = start.rig, start.plan
        if not isinstance(rig := self._rigs.get(name), TargetRig | CameraRig):
            return
        self._stop(name, now_s)
        venue, athlete = Venue(name, start.number, self._emit, self._to_utc), self.athlete_on(name)
        if isinstance(plan, DrillPlan):
            names = rig.zone_names if isinstance(rig, TargetRig) else {}
            self.running[name] = Drilling(venue, athlete, plan, start.seed, names)
        else:
            self.running[name] = Rounds(venue, athlete, plan, of_strikes=isinstance(rig, TargetRig))
        self.running[name].vigil.look(rig.reading(), now_s)
        self.running[name].resume(now_s)

    def _stop(self, name: str, now_s: float) -> None:
        if activity := self.running.pop(name, None):
            activity.stop(now_s)
