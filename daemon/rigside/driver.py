"""Gives the core its inputs, and the recorder the same ones in the same order."""

import asyncio
import logging
import time
from collections.abc import Callable

from rigside.changes import Change, Greeting, NewCalibration, NewModel, Order, SourceTrouble
from rigside.core import Core
from rigside.errors import InputError
from rigside.events import Event, Health, Heartbeat, Strike
from rigside.files.batch import TICK_S, Arrival, Batch
from rigside.judges.model import JudgeModel
from rigside.judges.strike.calibration import Calibration
from rigside.judges.strike.model import ZoneModel
from rigside.judges.strike.rig import Seen
from rigside.loadout import Loadout
from rigside.outputs.publisher import Publisher
from rigside.outputs.recorder import Recorder

_HELD_UP_S, _TIMER_STEP_S = 0.2, 0.001
_TICK_WITHOUT_TARGETS_S = 0.2  # waking costs more than the work, and only a target's holes are in a hurry
log = logging.getLogger(__name__)


class Driver:
    def __init__(self, loadout: Loadout, run: str, publisher: Publisher) -> None:
        self._publisher = publisher
        self._recorder: Recorder | None = None
        self._timer: asyncio.TimerHandle | None = None
        self.core = Core(loadout, run, self._publish, self._collect)
        self.core.utc_offset_s = time.time() - time.monotonic()
        self.followers: dict[str | None, Callable[[Event], None]] = {}
        """By rig: each is given that rig's events once they have been published."""
        self.outputs: list[Callable[[Event, bytes], None]] = []
        """Each is given every event, with its JSON, once it has been published. None may take long."""
        self.after_strike: Callable[[Strike], None] | None = None
        """Before the rig judges another frame, but not so soon as to hold the strike up on its way out."""
        self.after_tick: Callable[[], None] | None = None
        self._arrivals: list[Arrival] = []
        self._seq = 0
        self._greetings: dict[str, list[bytes]] = {}
        self._heard: set[str] = set()

    def start(self, recorder: Recorder | None) -> None:
        """Only once everything is bound, so that a daemon which cannot start leaves no recording."""
        self._recorder = recorder
        self._schedule()

    def receive(self, source: str, now_s: float, data: bytes) -> None:
        self._arrivals.append(Arrival(source, now_s, data))
        self.core.inlets[source].receive(now_s, data)

    def use_model(self, rig: str, model: ZoneModel | JudgeModel) -> None:
        self._tick(NewModel(rig, model.content))
        self.core.equip(self.core.loadout.with_model(rig, model))
        log.info("%s now uses the model %s", rig, model.credit.name)

    def use_calibration(self, rig: str, calibration: Calibration) -> None:
        self._tick(NewCalibration(rig, calibration))
        self.core.equip(self.core.loadout.with_calibration(rig, calibration))
        log.info("%s now uses a new calibration", rig)

    def obey(self, command: Order) -> None:
        if self._timer is None:
            raise InputError("the daemon is not running")
        self._tick(command)
        self._timer.cancel()
        self._schedule()

    def report(self, source: str, trouble: str | None) -> None:
        # A port that stays missing is reported again and again, so one told before the start is not lost.
        if self._timer and trouble != self.core.review.troubles.get(source):
            self._tick(SourceTrouble(source, trouble))
            self.core.review.troubles[source] = trouble
            log.log(logging.WARNING if trouble else logging.INFO, "%s", trouble or f"opened {source}")

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self._tick(last=True)
        if self._recorder:
            self._recorder.close()

    def _schedule(self) -> None:
        wait_s = TICK_S if self.core.intakes else _TICK_WITHOUT_TARGETS_S
        # A bell or a cue is rung on time. The loop counts whole milliseconds, and might wake just too early.
        wait_s = min(wait_s, max(self.core.floor.due_s - time.monotonic(), 0) + _TIMER_STEP_S)
        self._timer = asyncio.get_running_loop().call_later(wait_s, self._on_timer, time.monotonic() + wait_s)

    def _on_timer(self, due_s: float) -> None:
        try:
            # If this process was held up, packets are waiting unread, and the rigs would seem stalled.
            if time.monotonic() - due_s < _HELD_UP_S:
                self._tick(self._new_greeting())
        finally:
            self._schedule()

    def _new_greeting(self) -> Greeting | None:
        for source, studio in self.core.studios.items():
            if (messages := list(studio.intake.session.greeting.values())) != self._greetings.get(source, []):
                self._greetings[source] = messages
                return Greeting(source, messages)
        return None

    def _tick(self, change: Change | None = None, last: bool = False) -> None:
        batch = Batch(self._seq, self.core.utc_offset_s, self._arrivals, time.monotonic(), last, change)
        self._arrivals = []
        if self._recorder:
            self._recorder.add(batch)
        self.core.tick(batch.tick_s, last)
        if isinstance(change, Order):
            self.core.obey(change)
        self._seq, self.core.utc_offset_s = self.core.seq, time.time() - time.monotonic()
        if self.after_tick:
            self.after_tick()

    def _collect(self, seen: Seen) -> None:
        if self.after_strike:
            self.after_strike(seen.strike)

    def _publish(self, event: Event) -> None:
        payload = self._publisher.publish(event)
        for output in self.outputs:
            output(event, payload)
        if follower := self.followers.get(event.rig):
            follower(event)
        if isinstance(event, Health):
            level = logging.INFO if event.state == "ok" else logging.WARNING
            log.log(level, "%s is %s%s", event.rig, event.state, f": {event.cause}" if event.cause else "")
        elif isinstance(event, Heartbeat):
            for rig, state in event.rigs.items():
                if state != "silent" and rig not in self._heard:
                    self._heard.add(rig)
                    log.info("hearing %s", rig)
