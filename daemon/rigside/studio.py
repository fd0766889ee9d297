"""One source of motion capture with its rigs: it keeps the frames in order, and says how each rig fares."""

from collections.abc import Callable, Iterable
from datetime import datetime
from math import inf

from rigside.config import natnet_server
from rigside.events import Event
from rigside.judges.mocap.rig import MocapRig
from rigside.judges.report import SILENT_AFTER_S, Report
from rigside.loadout import Loadout
from rigside.wire.clock import SourceClock
from rigside.wire.markers import MarkerFrame
from rigside.wire.natnet.intake import NatNetIntake
from rigside.wire.natnet.session import SILENCE_S
from rigside.wire.natnet.silence import why_no_frames, why_no_names
from rigside.wire.sequence import LinkCounts

_LATE_S, _JUMP_S = 0.5, 1.0
_HEAVY_LOSS = 0.25


class Studio:
    def __init__(
        self,
        source: str,
        loadout: Loadout,
        emit: Callable[[float, Event], None],
        to_utc: Callable[[float], datetime | None],
    ) -> None:
        """`emit` and `to_utc` take a time on the clock of arrivals."""
        self.intake = NatNetIntake(natnet_server(source), self._take)
        self.rigs = [
            MocapRig(table, loadout.marker_models_for(table), emit=self._publish, to_utc=self._occurred_at)
            for table in loadout.config.mocap
            if table.source == source
        ]
        self.tap: Callable[[MarkerFrame], None] | None = None
        """Is shown every frame, even one that is out of order."""
        self.frames, self.counts = 0, LinkCounts()
        self._emit, self._to_utc, self._clock = emit, to_utc, SourceClock()
        self._time_s, self._number, self._advanced_s = -inf, 0, -inf
        self._leap: tuple[MarkerFrame, int] | None = None
        self._is_settled, self._is_losing, self._counted = True, False, (0, 0)

    def read(self, frames: Iterable[MarkerFrame]) -> None:
        """A file's, which are in order."""
        for frame in frames:
            if self.tap:
                self.tap(frame)
            self.frames += 1
            for rig in self.rigs:
                rig.receive(frame)

    def tick(self, now_s: float) -> None:
        self.intake.tick(now_s)
        if not self._is_settled:
            self._clock.observe(self._time_s, self._advanced_s)
            if now_s - self._advanced_s > SILENCE_S:
                self._settle()

    def finish(self) -> None:
        self.intake.finish()
        self._settle()

    def reports(self, now_s: float, trouble: str | None) -> dict[str, Report]:
        """Once a second. `trouble` is what keeps the source from being opened."""
        session, rejected = self.intake.session, self.intake.rejected
        if now_s - session.frame_s > SILENT_AFTER_S:
            recent = rejected[1] if rejected and now_s - rejected[0] < SILENT_AFTER_S else None
            report = Report("silent", {None: trouble or why_no_frames(session, now_s, recent)})
            return {rig.table.name: report for rig in self.rigs}
        shared = self._fault_of_stream(now_s)
        causes = {rig.table.name: self.fault_of(rig) or shared for rig in self.rigs}
        return {
            name: Report("degraded", {None: cause}) if cause else Report("ok", {})
            for name, cause in causes.items()
        }

    def fault_of(self, rig: MocapRig) -> str | None:
        if not self.frames:
            return None
        hint = why_no_names(self.intake.session, self.intake.frame) if not rig.lineup.kinds else None
        return ". ".join(filter(None, (rig.fault(), hint))) or None

    def _fault_of_stream(self, now_s: float) -> str | None:
        frames, lost = self.frames - self._counted[0], self.counts.lost - self._counted[1]
        self._counted = self.frames, self.counts.lost
        self._is_losing = lost > (frames + lost) * _HEAVY_LOSS / (1 + self._is_losing)
        if self.frames and now_s - self._advanced_s > SILENT_AFTER_S:
            return "frames arrive, but their time does not advance; is playback paused in Motive?"
        if self._is_losing:
            return "many frames are missing; check the network, or stream less so that each is smaller"
        return None

    def _take(self, frame: MarkerFrame, number: int, arrival_s: float) -> None:
        if self.tap:
            self.tap(frame)
        step_s = frame.time_s - self._time_s
        if 0 < step_s <= _JUMP_S:
            self.counts.lost += missed if 0 < (missed := number - self._number - 1) < 10_000 else 0
        elif -_LATE_S <= step_s <= 0:
            self.counts.late += step_s < 0
            return
        elif self._leap and 0 < frame.time_s - self._leap[0].time_s <= _JUMP_S:
            # A restart, or playback that has looped. One frame alone could be damaged.
            self._settle()
            self._clock, leap, self._leap = SourceClock(), self._leap, None
            self._advance(*leap, arrival_s)
        elif self.frames:
            self._leap = frame, number
            return
        self._advance(frame, number, arrival_s)

    def _advance(self, frame: MarkerFrame, number: int, arrival_s: float) -> None:
        self._time_s, self._number, self._advanced_s = frame.time_s, number, arrival_s
        self._is_settled, self.frames = False, self.frames + 1
        for rig in self.rigs:
            rig.told_up = self.intake.session.up
            rig.receive(frame)

    def _settle(self) -> None:
        self._is_settled = True
        for rig in self.rigs:
            rig.settle()

    def _publish(self, event: Event) -> None:
        self._emit(self._advanced_s, event)

    def _occurred_at(self, time_s: float) -> datetime | None:
        """A file's frames did not arrive at any time."""
        if self._advanced_s == -inf:
            return None
        self._clock.observe(self._time_s, self._advanced_s)
        return self._to_utc(self._clock.host_s(time_s))
