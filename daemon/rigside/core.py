"""The one way from what a source brings to events. The daemon, replay and training all drive it.

Times are arguments, in seconds on a clock that never steps; `utc_offset_s` turns them into UTC.
"""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from rigside.addresses import is_natnet, is_serial
from rigside.coaching.commands import Command
from rigside.coaching.floor import AnyRig, Floor
from rigside.config import Target
from rigside.errors import BadPacket
from rigside.events import Event, Heartbeat, Repetition, Strike, ZoneJudgment
from rigside.judges.posture.rig import CameraRig
from rigside.judges.strike.rig import Seen, TargetRig
from rigside.loadout import Loadout
from rigside.review import Review
from rigside.studio import Studio
from rigside.wire.intake import Intake
from rigside.wire.natnet.intake import NatNetIntake
from rigside.wire.target import Packet

MOST_RIGS_PER_SOURCE = 256

Inlet = Intake | NatNetIntake | CameraRig
Admitted = Callable[[TargetRig, Target, Intake], None]
"""Is told of each new rig, and of what decoded its frames."""


class _Log(NamedTuple):
    table: Target
    intake: Intake
    to_utc: Callable[[float], datetime | None]


class Core:
    def __init__(
        self,
        loadout: Loadout,
        run: str,
        publish: Callable[[Event], None],
        collect: Callable[[Seen], None] | None = None,
        *,
        listening: bool = True,
    ) -> None:
        """`listening` says that the sources are, or were, real ones, whose silence is worth reporting."""
        self.loadout, self.run, self._publish, self._collect = loadout, run, publish, collect
        config = loadout.config
        self._tables = {(target.source, target.id): target for target in config.target}
        self._rigs: dict[str, dict[int | None, TargetRig]] = {table.source: {} for table in config.target}
        self.intakes = {
            source: Intake(
                config.table_for_rows(source), partial(self._take, source), serial=is_serial(source)
            )
            for source in self._rigs
        }
        self.studios = {
            source: Studio(source, loadout, self._emit_at, self._utc)
            for source in filter(is_natnet, config.sources)
        }
        self.cameras = {
            table.source: CameraRig(table, loadout.posture_model_for(table), self._emit_at, self._utc)
            for table in config.camera
        }
        self.inlets: dict[str, Inlet] = {
            **self.intakes,
            **self.cameras,
            **{source: studio.intake for source, studio in self.studios.items()},
        }
        """Of every source."""
        self.named: dict[str, AnyRig] = {camera.name: camera for camera in self.cameras.values()}
        self.named |= {rig.table.name: rig for studio in self.studios.values() for rig in studio.rigs}
        """Every rig, but for targets that have not been heard."""
        self.floor = Floor(self.named, self._emit, self._utc)
        self.review = Review(
            config, self.intakes, self.studios, self.cameras, self._emit, listening=listening
        )
        self._now_s = 0.0
        self._second: int | None = None
        self.seq = 0
        self.utc_offset_s = 0.0
        self._log: _Log | None = None
        self.admitted: Admitted | None = None

    @property
    def rigs(self) -> list[TargetRig]:
        return [rig for rigs in self._rigs.values() for rig in rigs.values()]

    def receive(self, source: str, now_s: float, data: bytes) -> None:
        self.inlets[source].receive(now_s, data)

    def read_log(self, table: Target, intake: Intake, to_utc: Callable[[float], datetime | None]) -> None:
        """The frames will be this table's, decoded by that intake. `to_utc` takes the log's own times."""
        self._log = _Log(table, intake, to_utc)
        self.intakes[table.source].tally = intake.tally

    def tick(self, now_s: float, last: bool = False) -> None:
        """Let time pass. Call it about twenty times a second; five will do without targets."""
        self._now_s = now_s
        for intake in self.intakes.values():
            intake.tick(now_s)
        for rig in self.rigs:
            rig.tick(now_s)
        for studio in self.studios.values():
            studio.tick(now_s)
        self.floor.tick(now_s)
        if int(now_s) != self._second:
            self._second = int(now_s)
            self.review.look(now_s, self._rigs)
            self._publish(self.heartbeat())
        if last:
            self.finish()

    def finish(self) -> None:
        """The input has ended: judge what is in progress."""
        for intake in self.intakes.values():
            intake.finish()
        for rig in self.rigs:
            rig.settle()
        for studio in self.studios.values():
            studio.finish()
        self.floor.finish(self._now_s)

    def obey(self, command: Command) -> None:
        """At the time of the last tick."""
        self.floor.obey(command, self._now_s)

    def equip(self, loadout: Loadout) -> None:
        """Go on with other models or calibrations, for the same tables."""
        self.loadout = loadout
        for source, rigs in self._rigs.items():
            for rig in rigs.values():
                rig.equip(loadout.kit(self._table(source, rig.id), rig.name))
        for camera in self.cameras.values():
            camera.judge.equip(*loadout.posture_model_for(camera.table))

    def heartbeat(self) -> Heartbeat:
        rejected = sum((intake.tally.rejected for intake in self.inlets.values()), Counter[str]())
        links = [*(rig.counts for rig in self.rigs), *(studio.counts for studio in self.studios.values())]
        links += [camera.times.counts for camera in self.cameras.values()]
        return Heartbeat(
            run=self.run,
            seq=self.seq,
            at=self._utc(self._now_s),
            rigs=self.review.states,
            packets=sum(intake.tally.messages for intake in self.inlets.values()),
            rejected=rejected.total(),
            rejected_for=dict(rejected),
            lost=sum(link.lost for link in links),
            late=sum(link.late for link in links),
        )

    def _take(self, source: str, packet: Packet, now_s: float) -> None:
        self._now_s = now_s
        (self._rigs[source].get(packet.rig) or self._admit(source, packet)).receive(packet, now_s)

    def _table(self, source: str, rig_id: int | None) -> Target:
        if self._log:
            return next(table for table in self.loadout.config.target if table.name == self._log.table.name)
        table = self._tables.get((source, rig_id)) or self._tables.get((source, None))
        if rig_id is None:
            table = self.loadout.config.table_for_rows(source) or table
        if table is None:
            raise BadPacket("rig id not in the configuration")
        return table

    def _admit(self, source: str, packet: Packet) -> TargetRig:
        table, rigs = self._table(source, packet.rig), self._rigs[source]
        if table.id is None and len(rigs) >= MOST_RIGS_PER_SOURCE:
            raise BadPacket(f"over {MOST_RIGS_PER_SOURCE} rigs on one source")
        name = table.rig_name(packet.rig)
        # A board that was flashed anew may send packets where it sent text, or the reverse.
        for replaced in [rig for rig in rigs.values() if rig.name == name]:
            rigs.pop(replaced.id).settle()
        self.named[name] = rigs[packet.rig] = rig = TargetRig(
            name,
            packet,
            self.loadout.kit(table, name),
            emit=self._emit_blow,
            to_utc=self._log.to_utc if self._log else self._utc,
            collect=self._collect,
            from_log=self._log is not None,
        )
        if self.admitted:
            self.admitted(rig, table, self._log.intake if self._log else self.intakes[source])
        return rig

    def _emit_at(self, now_s: float, event: Event) -> None:
        self._now_s = max(self._now_s, now_s)
        self._emit(event)
        if isinstance(event, Repetition):
            self.floor.hear(event, now_s)

    def _emit_blow(self, event: ZoneJudgment) -> None:
        event.athlete = self.floor.athlete_on(event.rig)
        self._emit(event)
        if (
            self.floor.running
            and isinstance(event, Strike)
            and isinstance(rig := self.named[event.rig], TargetRig)
        ):
            self.floor.hear(event, rig.clock)

    def _emit(self, event: Event) -> None:
        self.seq += 1
        event.run, event.seq, event.at = self.run, self.seq, self._utc(self._now_s)
        self._publish(event)

    def _utc(self, time_s: float) -> datetime:
        return datetime.fromtimestamp(time_s + self.utc_offset_s, UTC)
