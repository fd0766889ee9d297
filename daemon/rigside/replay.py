"""Judges files through the same core as the daemon."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from pathlib import Path

from rigside.addresses import host_and_port, is_folder, is_natnet, is_serial, natnet_server
from rigside.changes import NewCalibration, NewModel, SourceTrouble
from rigside.coaching.commands import Command, NewSetup
from rigside.config import DEFAULT_CAMERA, DEFAULT_NATNET
from rigside.core import Admitted, Core, Inlet
from rigside.errors import InputError, Unjudged
from rigside.events import Event
from rigside.files.batch import Batch, Header, header_for
from rigside.files.frames import holds_frames, read_frame, sequences
from rigside.files.inputs import find_files, holds_markers, new_run_id, open_input
from rigside.files.log import Log
from rigside.files.take import Take
from rigside.files.takes import read_take
from rigside.judges.posture.rig import CameraRig
from rigside.judges.strike.rig import Seen
from rigside.overrides import Overrides
from rigside.studio import Studio
from rigside.wire.intake import Intake
from rigside.wire.natnet.intake import NatNetIntake
from rigside.wire.target import Packet

log = logging.getLogger(__name__)

Opened = Callable[[Studio | CameraRig, Take | None], None]
"""Is told of each studio and camera before its first frame, and of the marker file if it is one."""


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
        troubles, inputs = [], list(_with_frames_together(find_files(paths)))
        if len(inputs) > 1 and self._overrides.settings:
            self._overrides = replace(self._overrides, is_for_several=True)
        for path, frames in inputs:
            try:
                if frames:
                    self.play_frames(path, frames)
                elif holds_markers(path):
                    self.play_take(path, read_take(path))
                    if progress:
                        progress(path.stat().st_size)
                else:
                    with open_input(path, self._overrides.table_for_log, progress) as (header, batches):
                        self.play_batches(path, header, batches)
            except InputError as trouble:
                troubles.append(trouble)
        if troubles:
            raise troubles[0]
        self.finish()

    def play_frames(self, path: Path, frames: Sequence[Path]) -> None:
        """Each video is a run of its own, and so is each picture that is of none."""
        for files in sequences(frames):
            header = header_for(new_run_id(), [], [DEFAULT_CAMERA])
            self._core = core = self._core_for_file(path, header, "camera")
            [camera] = core.cameras.values()
            if self._opened:
                self._opened(camera, None)
            for file in files:
                camera.receive(None, read_frame(file), still=len(files) == 1)
            self._end_run()

    def play_take(self, path: Path, take: Take) -> None:
        core = self._core_for_file(path, header_for(new_run_id(), [DEFAULT_NATNET]), "mocap")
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
            elif isinstance(batch.change, Command):
                core.obey(self._overrides.command(batch.change, self.header))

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
            log.warning(
                "%d of %d packets, lines or frames were rejected: %s", skipped, self._messages, reasons
            )

    def _core_for_file(self, path: Path, header: Header, kind: str) -> Core:
        self._end_run()
        self.path, self.header = path, header
        loadout = self._overrides.for_file(path, kind).loadout(path, header)
        core = Core(loadout, header.run, self._publish, listening=False)
        core.utc_offset_s = time.time()
        return core

    def _start(self, first: Batch, from_log: Log | None) -> Core:
        loadout = self._overrides.loadout(self.path, self.header)
        # Judgments made in another way must not pass for the live ones.
        run = self.header.run if self._overrides == Overrides() else new_run_id()
        listening = self.header.config is not None
        self._core = core = Core(loadout, run, self._publish, self._collect, listening=listening)
        core.seq, core.admitted = first.seq, self._admitted
        core.review.troubles.update(self.header.troubles)
        for rig, setup in self.header.setups.items():
            core.obey(self._overrides.command(NewSetup(rig, setup), self.header))
        if from_log:
            core.read_log(from_log.table, from_log.intake, from_log.to_utc)
        self._intake = cache(partial(_intake_for, core, self.header))
        if self._opened:
            for studio in core.studios.values():
                self._opened(studio, None)
            for camera in core.cameras.values():
                self._opened(camera, None)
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
            for camera in core.cameras.values():
                self._judged |= camera.frames > 0
                self._review_camera(camera)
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
            if fault:
                self._blame(rig.table.name, fault, is_wrong=bool(rig.fault_of_axes() or is_chosen))

    def _review_camera(self, camera: CameraRig) -> None:
        """What the daemon lived with is no error now, unless it was to be read in another way."""
        as_recorded = self.header.config and any(
            (each.layout, each.rate_hz) == (camera.table.layout, camera.table.rate_hz)
            for each in self.header.config.camera
        )
        if fault := camera.fault():
            self._blame(camera.name, fault, is_wrong=not as_recorded)
        elif camera.has_seen and not camera.has_followed:
            why = "nobody stays in view, and in any `area`, for long enough to be followed"
            self._blame(camera.name, why, is_wrong=False)

    def _blame(self, rig: str, fault: str, is_wrong: bool) -> None:
        if is_wrong:
            self._contradiction = Unjudged(f"{self.path}: {fault}")
        elif not self._opened:
            log.warning("%s: %s", rig, fault)


def _with_frames_together(paths: Iterable[Path]) -> Iterator[tuple[Path, list[Path]]]:
    """Each input, with where its frames are if it has any. Frames named one by one count as their folder."""
    for (path, has_frames), group in groupby(paths, _input_of):
        members = list(group)
        yield members[0] if len(members) == 1 else path, members * has_frames


def _input_of(path: Path) -> tuple[Path, bool]:
    has_frames = holds_frames(path)
    return path.parent if has_frames and path.is_file() else path, has_frames


def _intake_for(core: Core, header: Header, recorded: str) -> Inlet | None:
    """Of the configured source that stands for a recorded one."""
    if is_natnet(recorded):
        return _server_for(core, header, recorded)
    if any(table.source == recorded for table in (header.config or header.assumed).camera):
        return _camera_for(core, header, recorded)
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


def _camera_for(core: Core, header: Header, recorded: str) -> CameraRig | None:
    """That of the same source, name or port or, if each has just one camera, that."""
    in_file, cameras = (header.config or header.assumed).camera, list(core.cameras.values())
    name = next(table.name for table in in_file if table.source == recorded)
    matches = (
        [each for each in cameras if each.table.source == recorded]
        or [each for each in cameras if each.name == name]
        or [each for each in cameras if _place(each.table.source) == _place(recorded)]
        or cameras * (len(in_file) == 1)
    )
    if len(matches) == 1:
        return matches[0]
    log.warning("passing over the frames from %s, which is no [[camera]] table's `source`", recorded)
    return None


def _place(source: str) -> str:
    if is_folder(source):
        return source
    return source.partition("?")[0] if is_serial(source) else f"port {host_and_port(source, 'udp')[1]}"
