"""Judges files through the same core as the daemon."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from rigside.config import Config, host_and_port, parse_settings, with_settings
from rigside.core import Core
from rigside.errors import InputError
from rigside.events import Event
from rigside.files.batch import Batch, Header
from rigside.files.inputs import find_files, new_run_id, open_input
from rigside.judges.strike.model import ZoneModel
from rigside.judges.strike.rig import Seen
from rigside.loadout import Loadout

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Overrides:
    """What to judge with in place of a recording's own configuration and models."""

    config: Config | None = None
    settings: Sequence[str] = ()
    model: ZoneModel | None = None

    def loadout(self, path: Path, header: Header) -> Loadout:
        recorded = header.config or Config()
        config = with_settings(self.config or recorded, self.settings)
        if self.model:
            return Loadout(config, {target.name: self.model for target in config.target})
        if self.config or not header.models or "model" in parse_settings(self.settings):
            return Loadout.load(config, taught=self.config is not None)
        models = {name: ZoneModel(content, f"{name} in {path}") for name, content in header.models.items()}
        return Loadout(recorded, models).changed_to(config)


class Replay:
    """Publishes as it plays. A run's files, played in order, continue in one core as they did live."""

    def __init__(
        self,
        overrides: Overrides,
        publish: Callable[[Event], None],
        collect: Callable[[Seen], None] | None = None,
    ) -> None:
        self._overrides, self._publish, self._collect = overrides, publish, collect
        self._core: Core | None = None
        self._packets, self._rejected = 0, Counter[str]()
        self.path, self.header = Path(), Header("", part=-1)
        """Of the file being played."""

    def play(self, paths: Iterable[Path]) -> None:
        """A damaged file does not keep the others from being judged; its error is raised at the end."""
        troubles = []
        for path in find_files(paths):
            try:
                with open_input(path) as (header, batches):
                    self._play_file(path, header, batches)
            except InputError as trouble:
                troubles.append(trouble)
        self._end_run()
        if troubles:
            raise troubles[0]
        self._report_rejections()

    def _play_file(self, path: Path, header: Header, batches: Iterator[Batch]) -> None:
        if (header.run, header.part - 1) != (self.header.run, self.header.part):
            self._end_run()
        self.path, self.header = path, header
        for batch in batches:
            core = self._core or self._start(batch.seq)
            core.utc_offset_s = batch.utc_offset_s
            receive, route = core.receive, self._route
            for arrival in batch.arrivals:
                receive(route(arrival.source), arrival.time_s, arrival.data)
            core.tick(batch.tick_s, batch.last)

    def _start(self, seq: int) -> Core:
        loadout = self._overrides.loadout(self.path, self.header)
        # Judgments made in another way must not pass for the live ones.
        run = self.header.run if self._overrides == Overrides() else new_run_id()
        self._route = cache(partial(_route, loadout.config.sources))
        self._core = Core(
            loadout, run, self._publish, self._collect, listening=self.header.config is not None
        )
        self._core.seq = seq
        return self._core

    def _end_run(self) -> None:
        if self._core:
            heartbeat, self._core = self._core.heartbeat(), None
            self._packets += heartbeat.packets
            self._rejected.update(heartbeat.rejected_for)

    def _report_rejections(self) -> None:
        reasons = ", ".join(f"{reason} ({count})" for reason, count in self._rejected.most_common())
        if 0 < self._packets == self._rejected.total():
            raise InputError(f"every packet was rejected: {reasons}")
        if self._rejected:
            log.warning("%d of %d packets were rejected: %s", self._rejected.total(), self._packets, reasons)


def _route(sources: list[str], recorded: str) -> str:
    """The configured source that stands for a recorded one."""
    port = host_and_port(recorded, "udp")[1]
    same_port = [source for source in sources if host_and_port(source, "udp")[1] == port]
    matches = [recorded] if recorded in sources else same_port or sources
    if len(matches) != 1:
        raise InputError(
            f"packets came to port {port}, and no one `source` in the configuration has that port"
        )
    return matches[0]
