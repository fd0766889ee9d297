"""One source of motion capture with its rigs: it keeps the frames in order, and says how each rig fares."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from math import inf

from rigside.addresses import natnet_server
from rigside.events import Event
from rigside.judges.mocap.rig import MocapRig
from rigside.judges.report import SILENT_AFTER_S, Report
from rigside.loadout import Loadout
from rigside.wire.clock import SourceClock
from rigside.wire.markers import MarkerFrame
from rigside.wire.natnet.intake import LATE_S, NatNetIntake
from rigside.wire.natnet.session import SILENCE_S
from rigside.wire.natnet.silence import why_no_frames, why_no_names
from rigside.wire.sequence import LinkCounts

_SHORTEST_STEP_S = 1 / 2500  # bounds what the judges keep
_FRAMES_OF_A_LEAP = 5
_LONGEST_OUTAGE_S, _MOST_MISSED = 60, 100_000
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
            MocapRig(table, loadout.judge_models_for(table), emit=self._publish, to_utc=self._occurred_at)
            for table in loadout.config.mocap
            if table.source == source
        ]
        self.tap: Callable[[MarkerFrame], None] | None = None
        """Is shown every frame, even one that is out of order."""
        self.frames, self.counts = 0, LinkCounts()
        self._emit, self._to_utc, self._clock = emit, to_utc, SourceClock()
        self._time_s, self._number, self._advanced_s = -inf, 0, -inf
        self._leap: list[tuple[MarkerFrame, int]] = []
        self._moving_unseen: set[str] = set()
        self._never_measured: set[str] = set()
        self._is_settled, self._is_losing, self._counted = True, False, (0, LinkCounts())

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
        shared, moving_unseen = self._fault_of_stream(now_s), self.intake.moving_unseen()
        self._never_measured, self._moving_unseen = moving_unseen & self._moving_unseen, moving_unseen
        causes = {rig.table.name: self.fault_of(rig) or shared for rig in self.rigs}
        return {
            name: Report("degraded", {None: cause}) if cause else Report("ok", {})
            for name, cause in causes.items()
        }

    def fault_of(self, rig: MocapRig) -> str | None:
        if not self.frames:
            return None
        hint = why_no_names(self.intake.session, self.intake.frame) if not rig.lineup.kinds else None
        if unmeasured := sorted(subject for subject in self._never_measured if subject in rig.lineup.kinds):
            hint = f"{unmeasured[0]} moves, but the labelled markers show none of its markers as seen"
        if hint and not rig.lineup.names:
            return hint
        return "; and ".join(filter(None, (hint, rig.fault()))) or None

    def _fault_of_stream(self, now_s: float) -> str | None:
        frames, recent = self.frames - self._counted[0], self.counts - self._counted[1]
        self._counted = self.frames, replace(self.counts)
        self._is_losing = recent.lost > (frames + recent.lost) * _HEAVY_LOSS / (1 + self._is_losing)
        if recent.late and now_s - self._advanced_s > SILENT_AFTER_S:
            return "frames arrive, but their time does not advance; is playback paused in Motive?"
        if self._is_losing:
            return "many frames are missing; check the network, or stream less so that each is smaller"
        return None

    def _take(self, frame: MarkerFrame, number: int, arrival_s: float) -> None:
        if self.tap:
            self.tap(frame)
        step_s = frame.time_s - self._time_s
        if _SHORTEST_STEP_S < step_s <= SILENCE_S or not self.frames:
            self._advance(frame, number, arrival_s)
        elif -LATE_S <= step_s <= _SHORTEST_STEP_S:
            self.counts.late += 1
        else:
            self._leap_to(frame, number, arrival_s)

    def _leap_to(self, frame: MarkerFrame, number: int, arrival_s: float) -> None:
        """After an outage or a restart, or as playback loops. A few such frames could be damaged or late."""
        if self._leap and not 0 < frame.time_s - self._leap[-1][0].time_s <= SILENCE_S:
            self._drop_leap()
        self._leap.append((frame, number))
        if len(self._leap) == _FRAMES_OF_A_LEAP:
            leap, self._leap, self._clock = self._leap, [], SourceClock()
            self._settle()
            if frame.time_s < self._time_s:
                for rig in self.rigs:
                    rig.forget_axes()
            for each in leap:
                self._advance(*each, arrival_s)
            self._counted = self.frames, replace(self.counts)  # one outage is not a state

    def _drop_leap(self) -> None:
        self.counts.late += len(self._leap)
        self._leap = []

    def _advance(self, frame: MarkerFrame, number: int, arrival_s: float) -> None:
        if self._leap:
            self._drop_leap()
        if 0 < frame.time_s - self._time_s < _LONGEST_OUTAGE_S:
            self.counts.lost += missed if 0 < (missed := number - self._number - 1) < _MOST_MISSED else 0
        self._time_s, self._number, self._advanced_s = frame.time_s, number, arrival_s
        self._is_settled, self.frames = False, self.frames + 1
        for rig in self.rigs:
            if rig.told_up != self.intake.session.up:
                rig.tell_up(self.intake.session.up)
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
