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
from rigside.judges.setup import Setup
from rigside.judges.strike.rig import TargetRig

AnyRig = TargetRig | MocapRig | CameraRig


class Floor:
    """A command that makes no sense is passed over: a file from the middle of a run may hold such."""

    def __init__(
        self, rigs: Mapping[str, AnyRig], emit: Callable[[Event], None], to_utc: Callable[[float], datetime]
    ) -> None:
        self._rigs, self._emit, self._to_utc = rigs, emit, to_utc
        self.setups: dict[str, Setup] = {}
        self.athletes: dict[str, str | None] = {}
        self.running: dict[str, Activity] = {}
        self._started = 0

    @property
    def due_s(self) -> float:
        """When a bell or a cue next needs a tick."""
        return min((activity.due_s for activity in self.running.values()), default=inf)

    def hear(self, deed: Deed, now_s: float) -> None:
        """A blow counts from its onset, and a repetition once it is complete."""
        if activity := self.running.get(deed.rig):
            rig = self._rigs[deed.rig]
            activity.hear(rig.host_s(deed.time_s) if isinstance(rig, TargetRig) else now_s, deed)

    def tick(self, now_s: float) -> None:
        for name, activity in list(self.running.items()):
            rig = self._rigs[name]
            assert not isinstance(rig, MocapRig)
            activity.vigil.look(rig.stretch())
            activity.tick(now_s)
            if activity.is_over:
                del self.running[name]

    def finish(self, now_s: float) -> None:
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

    def _set_up(self, name: str, setup: Setup, now_s: float) -> None:
        if activity := self.running.get(name):
            # Naming the athlete late is no change of athlete.
            if activity.stint and activity.athlete not in {None, setup.athlete}:
                self._stop(name, now_s)
            activity.athlete = setup.athlete
        if isinstance(rig := self._rigs.get(name), MocapRig | CameraRig):
            rig.set_up(setup)
        self.setups[name], self.athletes[name] = setup, setup.athlete

    def _start(self, start: Start, now_s: float) -> None:
        name, plan = start.rig, start.plan
        if not isinstance(rig := self._rigs.get(name), TargetRig | CameraRig):
            return
        self._stop(name, now_s)
        self._started += 1
        venue, athlete = Venue(name, self._started, self._emit, self._to_utc), self.athletes.get(name)
        if isinstance(plan, DrillPlan):
            names = rig.zone_names if isinstance(rig, TargetRig) else {}
            self.running[name] = Drilling(venue, athlete, plan, start.seed, names)
        else:
            self.running[name] = Rounds(venue, athlete, plan, of_strikes=isinstance(rig, TargetRig))
        self.running[name].vigil.look(rig.stretch())
        self.running[name].resume(now_s)

    def _stop(self, name: str, now_s: float) -> None:
        if activity := self.running.pop(name, None):
            activity.stop(now_s)
