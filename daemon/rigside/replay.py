"""Judges files through the same core as the daemon."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path

from rigside.addresses import host_and_port, is_natnet, is_serial, natnet_server
from rigside.changes import NewCalibration, NewModel, SourceTrouble
from rigside.config import DEFAULT_NATNET
from rigside.core import Admitted, Core
from rigside.errors import InputError, Unjudged
from rigside.events import Event
from rigside.files.batch import Batch, Header, header_for
from rigside.files.inputs import find_files, holds_markers, new_run_id, open_input
from rigside.files.log import Log
from rigside.files.take import Take
from rigside.files.takes import read_take
from rigside.judges.strike.rig import Seen
from rigside.overrides import Overrides
from rigside.studio import Studio
from rigside.wire.intake import Intake
from rigside.wire.natnet.intake import NatNetIntake
from rigside.wire.target import Packet

log = logging.getLogger(__name__)

Opened = Callable[[Studio, Take | None], None]
"""Is told of each source of motion capture before its first frame, and of the marker file if it is one."""


class Replay:
    """Publishes as it plays. A run's files, played in order, continue in one core as they did live."""

    def __init__(
        self,
        overrides: Overrides,
        publish: Callable[[Event], None],
        collect: Callable[[Seen], None] | None = None,
        admitted: Admitted | None = None,
        opened: Opened | None = None,
    ) -> None:
        self._overrides, self._publish, self._collect, self._admitted = overrides, publish, collect, admitted
        self._opened = opened
        self._core: Core | None = None
        self._messages, self._rejected, self._judged = 0, Counter[str](), False
        self._trouble: InputError | None = None
        self._contradiction: Unjudged | None = None
        self.path, self.header = Path(), Header("", part=-1)
        """Of the file being played."""

    def play(self, paths: Iterable[Path], progress: Callable[[int], None] | None = None) -> None:
        """A damaged file does not keep the others from being judged; its error is raised at the end."""
        troubles = []
        for path in find_files(paths):
            try:
                if holds_markers(path):
                    self.play_take(path, read_take(path))
                    if progress:
                        progress(path.stat().st_size)
                    continue
                with open_input(path, self._overrides.table_for_log, progress) as (header, batches):
                    self.play_batches(path, header, batches)
            except InputError as trouble:
                troubles.append(trouble)
        if troubles:
            raise troubles[0]
        self.finish()

    def play_take(self, path: Path, take: Take) -> None:
        self._end_run()
        self.path, self.header = path, header_for(new_run_id(), [DEFAULT_NATNET])
        loadout = self._overrides.for_take(path).loadout(path, self.header)
        core = Core(loadout, self.header.run, self._publish, listening=False)
        core.utc_offset_s = time.time()
        [studio] = core.studios.values()
        if self._opened:
            self._opened(studio, take)
        studio.read(take.frames())
        studio.finish()
        if fault := studio.rigs[0].fault():
            raise Unjudged(f"{path}: {fault}")

    def play_batches(self, path: Path, header: Header, batches: Iterable[Batch]) -> None:
        if (header.run, header.part - 1) != (self.header.run, self.header.part):
            self._end_run()
        self.path, self.header = path, header
        for batch in batches:
            core = self._core or self._start(batch, batches if isinstance(batches, Log) else None)
            core.utc_offset_s = batch.utc_offset_s
            intake = self._intake
            for arrival in batch.arrivals:
                if type(data := arrival.data) is bytes:
                    if inlet := intake(arrival.source):
                        inlet.receive(arrival.time_s, data)
                elif isinstance(data, Packet) and isinstance(inlet := intake(arrival.source), Intake):
                    inlet.receive_decoded(arrival.time_s, data)
            core.tick(batch.tick_s, batch.last)
            if isinstance(batch.change, SourceTrouble):
                core.review.troubles[batch.change.source] = batch.change.cause
            elif isinstance(batch.change, NewModel | NewCalibration):
                self.header = self.header.after(batch.change)
                core.equip(self._overrides.loadout(path, self.header))

    def finish(self) -> None:
        """Say what was rejected. If that was everything, fail."""
        self._end_run()
        reasons = ", ".join(f"{reason} ({count})" for reason, count in self._rejected.most_common())
        if self._messages and self._rejected and not self._judged:
            raise self._trouble or InputError(f"every packet was rejected: {reasons}")
        if self._contradiction:
            raise self._contradiction
        if self._rejected:
            skipped = self._rejected.total()
            log.warning("%d of %d packets or lines were rejected: %s", skipped, self._messages, reasons)

    def _start(self, first: Batch, from_log: Log | None) -> Core:
        loadout = self._overrides.loadout(self.path, self.header)
        # Judgments made in another way must not pass for the live ones.
        run = self.header.run if self._overrides == Overrides() else new_run_id()
        listening = self.header.config is not None
        self._core = core = Core(loadout, run, self._publish, self._collect, listening=listening)
        core.seq, core.admitted = first.seq, self._admitted
        core.review.troubles.update(self.header.troubles)
        if from_log:
            core.read_log(from_log.table, from_log.intake, from_log.to_utc)
        self._intake = cache(partial(_intake_for, core, self.header))
        if self._opened:
            for studio in core.studios.values():
                self._opened(studio, None)
        began_s = first.arrivals[0].time_s if first.arrivals else first.tick_s
        for source, messages in self.header.greetings.items():
            if intake := self._intake(source):
                for message in messages:
                    intake.receive(began_s, message)
        return core

    def _end_run(self) -> None:
        if self._core:
            core, self._core = self._core, None
            heartbeat = core.heartbeat()
            self._messages += heartbeat.packets
            self._rejected.update(heartbeat.rejected_for)
            self._judged |= bool(core.rigs) or any(studio.frames for studio in core.studios.values())
            for studio in core.studios.values():
                self._review(studio)
            for rows in filter(None, (intake.rows for intake in core.intakes.values())):
                if rows.trouble and rows.trouble.key != "format":
                    self._trouble = rows.trouble

    def _review(self, studio: Studio) -> None:
        """A stream's markers may be nobody's, as they were live. But a setting that it belies is wrong."""
        if studio.intake.tally.messages and not (studio.frames or self.header.config):
            log.warning("%s: a NatNet server answers in it, but sends no frames", self.path)
        for rig in studio.rigs:
            fault = studio.fault_of(rig)
            is_chosen = self._overrides != Overrides() and (rig.table.markers or rig.table.subject)
            if fault and (rig.fault_of_axes() or is_chosen):
                self._contradiction = Unjudged(f"{self.path}: {fault}")
            elif fault and not self._opened:
                log.warning("%s: %s", rig.table.name, fault)


def _intake_for(core: Core, header: Header, recorded: str) -> Intake | NatNetIntake | None:
    """Of the configured source that stands for a recorded one."""
    if is_natnet(recorded):
        return _server_for(core, header, recorded)
    sources = list(core.intakes)
    if not sources:
        log.warning("passing over what came to %s, which began long after the rest", recorded)
        return None
    place = _place(recorded)
    matches = [recorded] if recorded in sources else [each for each in sources if _place(each) == place]
    if len(matches or sources) != 1:
        raise InputError(f"packets came to {place}, and no one `source` in the configuration has that")
    intake = core.intakes[(matches or sources)[0]]
    intake.expect(serial=is_serial(recorded))
    return intake


def _server_for(core: Core, header: Header, recorded: str) -> NatNetIntake | None:
    """The same server or, if there is just one in the file and one in the configuration, that."""
    if recorded in core.studios:
        return core.studios[recorded].intake
    sources, server = list(core.studios), natnet_server(recorded)
    in_file = {table.source for table in (header.config or header.assumed).mocap}
    # A capture does not show the command port.
    matches = [
        source
        for source in sources
        if natnet_server(source).host == server.host
        and (natnet_server(source).port == server.port or not header.config)
    ]
    if len(matches or sources) == 1 and (matches or in_file == {recorded}):
        return core.studios[(matches or sources)[0]].intake
    log.warning("passing over the frames from %s, which is no [[mocap]] table's `source`", recorded)
    return None


def _place(source: str) -> str:
    return source.partition("?")[0] if is_serial(source) else f"port {host_and_port(source, 'udp')[1]}"
