"""Judges files through the same core as the daemon."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import Path

from rigside.changes import SourceTrouble
from rigside.config import Config, Target, host_and_port, is_serial, parse_settings, with_keys
from rigside.core import Admitted, Core
from rigside.errors import InputError
from rigside.events import Event
from rigside.files.batch import Batch, Header
from rigside.files.inputs import find_files, new_run_id, open_input
from rigside.files.log import Log
from rigside.judges.strike.model import ZoneModel
from rigside.judges.strike.rig import Seen
from rigside.loadout import Loadout, load_calibrations, load_models, parse_model
from rigside.wire.intake import Intake
from rigside.wire.target import Packet

log = logging.getLogger(__name__)
# A rig keeps the very same model while another's changes, as it did live.
_recorded_model = lru_cache(16)(parse_model)


@dataclass(frozen=True)
class Overrides:
    """What to judge with in place of a recording's own configuration, models and calibrations."""

    config: Config | None = None
    settings: Sequence[str] = ()
    model: ZoneModel | None = None

    def configuration(self, header: Header) -> Config:
        return with_keys(self.config or _distrusted(header), parse_settings(self.settings))

    def loadout(self, path: Path, header: Header) -> Loadout:
        config, changed = self.configuration(header), parse_settings(self.settings)
        afresh, taught = self.config is not None or not header.config, self.config is not None
        models: dict[str, ZoneModel] = {}
        if not (afresh or self.model or "model" in changed):
            trusted = changed.get("trust_pickle") is True
            models = {
                name: _recorded_model(content, f"{name} in {path}", trusted)
                for name, content in header.models.items()
            }
        loadout = Loadout(config, {})
        if not afresh:
            loadout = Loadout(_distrusted(header), models, header.calibrations).changed_to(config)
        if afresh or "calibration" in changed:
            loadout = replace(loadout, calibrations=load_calibrations(config, taught))
        if self.model:
            models = {table.name: self.model for table in config.target}
            return replace(loadout, config=with_keys(config, {"model": "(given)"}), models=models)
        return loadout if models else replace(loadout, models=load_models(config, taught))

    def table_for_log(self, path: Path) -> Target:
        """The only table that could take it, or the one whose name begins the file's."""
        tables = self.configuration(Header("")).target
        named = [table for table in tables if path.name.casefold().startswith(table.name.casefold())]
        if len(tables) > 1 and not named:
            names = ", ".join(table.name for table in tables)
            raise InputError(f"{path} could be of any rig; begin its name with one of {names}")
        return max(named or tables, key=lambda table: len(table.name))


class Replay:
    """Publishes as it plays. A run's files, played in order, continue in one core as they did live."""

    def __init__(
        self,
        overrides: Overrides,
        publish: Callable[[Event], None],
        collect: Callable[[Seen], None] | None = None,
        admitted: Admitted | None = None,
    ) -> None:
        self._overrides, self._publish, self._collect, self._admitted = overrides, publish, collect, admitted
        self._core: Core | None = None
        self._messages, self._rejected, self._judged = 0, Counter[str](), False
        self._trouble: InputError | None = None
        self.path, self.header = Path(), Header("", part=-1)
        """Of the file being played."""

    def play(self, paths: Iterable[Path], progress: Callable[[int], None] | None = None) -> None:
        """A damaged file does not keep the others from being judged; its error is raised at the end."""
        troubles = []
        for path in find_files(paths):
            try:
                with open_input(path, self._overrides.table_for_log, progress) as (header, batches):
                    self.play_batches(path, header, batches)
            except InputError as trouble:
                troubles.append(trouble)
        if troubles:
            raise troubles[0]
        self.finish()

    def play_batches(self, path: Path, header: Header, batches: Iterable[Batch]) -> None:
        if (header.run, header.part - 1) != (self.header.run, self.header.part):
            self._end_run()
        self.path, self.header = path, header
        for batch in batches:
            core = self._core or self._start(batch.seq, batches if isinstance(batches, Log) else None)
            core.utc_offset_s = batch.utc_offset_s
            intake = self._intake
            for arrival in batch.arrivals:
                if type(data := arrival.data) is bytes:
                    intake(arrival.source).receive(arrival.time_s, data)
                elif isinstance(data, Packet):
                    intake(arrival.source).receive_decoded(arrival.time_s, data)
            core.tick(batch.tick_s, batch.last)
            if isinstance(batch.change, SourceTrouble):
                core.review.troubles[batch.change.source] = batch.change.cause
            elif batch.change:
                self.header = self.header.after(batch.change)
                core.equip(self._overrides.loadout(path, self.header))

    def finish(self) -> None:
        """Say what was rejected. If that was everything, fail."""
        self._end_run()
        reasons = ", ".join(f"{reason} ({count})" for reason, count in self._rejected.most_common())
        if self._messages and self._rejected and not self._judged:
            raise self._trouble or InputError(f"every packet was rejected: {reasons}")
        if self._rejected:
            skipped = self._rejected.total()
            log.warning("%d of %d packets or lines were rejected: %s", skipped, self._messages, reasons)

    def _start(self, seq: int, from_log: Log | None) -> Core:
        loadout = self._overrides.loadout(self.path, self.header)
        # Judgments made in another way must not pass for the live ones.
        run = self.header.run if self._overrides == Overrides() else new_run_id()
        listening = self.header.config is not None
        self._core = core = Core(loadout, run, self._publish, self._collect, listening=listening)
        core.seq, core.admitted = seq, self._admitted
        core.review.troubles.update(self.header.troubles)
        if from_log:
            core.read_log(from_log.table, from_log.intake, from_log.to_utc)
        self._intake = cache(partial(_intake_for, core))
        return core

    def _end_run(self) -> None:
        if self._core:
            core, self._core = self._core, None
            heartbeat = core.heartbeat()
            self._messages += heartbeat.packets
            self._rejected.update(heartbeat.rejected_for)
            self._judged |= bool(core.rigs)
            for rows in filter(None, (intake.rows for intake in core.intakes.values())):
                if rows.trouble and rows.trouble.key != "format":
                    self._trouble = rows.trouble


def _distrusted(header: Header) -> Config:
    """Anyone can make a recording, so what its configuration trusts counts for nothing."""
    return with_keys(header.config or Config(), {"trust_pickle": False})


def _intake_for(core: Core, recorded: str) -> Intake:
    """Of the configured source that stands for a recorded one."""
    sources = list(core.intakes)
    place = _place(recorded)
    matches = [recorded] if recorded in sources else [each for each in sources if _place(each) == place]
    if len(matches or sources) != 1:
        raise InputError(f"packets came to {place}, and no one `source` in the configuration has that")
    intake = core.intakes[(matches or sources)[0]]
    intake.expect(serial=is_serial(recorded))
    return intake


def _place(source: str) -> str:
    return source.partition("?")[0] if is_serial(source) else f"port {host_and_port(source, 'udp')[1]}"
