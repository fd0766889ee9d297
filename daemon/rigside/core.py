"""The one way from datagrams to events. The daemon, replay and training all drive it.

Times are arguments, in seconds on a clock that never steps; `utc_offset_s` turns them into UTC.
"""

from collections import Counter
from collections.abc import Callable
from datetime import UTC, datetime
from math import inf

from rigside.config import Target, host_and_port
from rigside.errors import BadPacket
from rigside.events import Event, Health, Heartbeat, RigState
from rigside.judges.strike.rig import Seen, TargetRig
from rigside.loadout import Loadout
from rigside.wire.target import Packet, decode

MOST_RIGS_PER_SOURCE = 256
_FIRST_PACKET_WITHIN_S = 3.0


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
        """`listening` says that the sources are, or were, real sockets, whose silence is worth reporting."""
        self._listening = listening
        self._loadout, self.run, self._publish, self._collect = loadout, run, publish, collect
        self._tables = {(target.source, target.id): target for target in loadout.config.target}
        self._rigs: dict[str, dict[int, TargetRig]] = {source: {} for source in loadout.config.sources}
        self._states: dict[str, tuple[RigState, str | None]] = {}
        self._shown: dict[str, RigState] = {}
        self._rejected: Counter[str] = Counter()
        self._rejected_s: dict[str, float] = {}
        self._packets = 0
        self._now_s = 0.0
        self._started_s: float | None = None
        self._second: int | None = None
        self.seq = 0
        self.utc_offset_s = 0.0

    def receive(self, source: str, now_s: float, data: bytes) -> None:
        self._now_s = now_s
        self._packets += 1
        try:
            packet = decode(data)
            rig = self._rigs[source].get(packet.rig) or self._admit(source, packet)
            rig.receive(packet, now_s)
        except BadPacket as reason:
            self._rejected[str(reason)] += 1
            self._rejected_s[source] = now_s

    def tick(self, now_s: float, last: bool = False) -> None:
        """Let time pass. Call it about twenty times a second."""
        self._now_s = now_s
        for rig in self._all_rigs():
            rig.tick(now_s)
        if int(now_s) != self._second:
            self._second = int(now_s)
            self._review(now_s)
        if last:
            self.finish()

    def finish(self) -> None:
        """The input has ended: judge the strikes in progress."""
        for rig in self._all_rigs():
            rig.settle()

    def heartbeat(self) -> Heartbeat:
        return Heartbeat(
            run=self.run,
            seq=self.seq,
            at=self._utc(self._now_s),
            rigs=self._shown,
            packets=self._packets,
            rejected=self._rejected.total(),
            rejected_for=dict(self._rejected),
            lost=sum(rig.counts.lost for rig in self._all_rigs()),
            late=sum(rig.counts.late for rig in self._all_rigs()),
        )

    def _all_rigs(self) -> list[TargetRig]:
        return [rig for rigs in self._rigs.values() for rig in rigs.values()]

    def _admit(self, source: str, packet: Packet) -> TargetRig:
        table = self._tables.get((source, packet.rig)) or self._tables.get((source, None))
        if table is None:
            raise BadPacket("rig id not in the configuration")
        if table.id is None and len(self._rigs[source]) >= MOST_RIGS_PER_SOURCE:
            raise BadPacket(f"over {MOST_RIGS_PER_SOURCE} rigs on one source")
        name = table.rig_name(packet.rig)
        model, chosen = self._loadout.model_for(table, name)
        self._rigs[source][packet.rig] = rig = TargetRig(
            name,
            packet,
            model,
            chosen=chosen,
            emit=self._emit,
            to_utc=self._utc,
            collect=self._collect,
        )
        return rig

    def _review(self, now_s: float) -> None:
        """Report each change of state, then send the heartbeat."""
        if self._started_s is None:
            self._started_s = now_s
        states = {
            rig.name: self._state_of(rig, source)
            for source, rigs in self._rigs.items()
            for rig in rigs.values()
        }
        self._shown = {name: state for name, (state, _) in states.items()}
        for table in self._tables.values():
            heard = any(map(table.names, states)) if table.id is None else table.name in states
            if heard:
                states.setdefault(table.name, ("ok", None))
            else:
                self._shown[table.name] = "silent"
                if self._listening and now_s - self._started_s >= _FIRST_PACKET_WITHIN_S:
                    states[table.name] = "silent", self._why_unheard(table)
        for name, (state, cause) in states.items():
            if (state, cause) != self._states.get(name, ("ok", None)):
                self._states[name] = state, cause
                self._emit(Health(rig=name, state=state, cause=cause))
        self._publish(self.heartbeat())

    def _state_of(self, rig: TargetRig, source: str) -> tuple[RigState, str | None]:
        state, cause = rig.state(self._now_s)
        if state == "silent" and self._rejected_s.get(source, -inf) > rig.heard_s + 1:
            return state, f"{cause}, or are among those rejected on {source}: {self._commonest_rejection()}"
        return state, cause

    def _why_unheard(self, table: Target) -> str:
        host, port = host_and_port(table.source, "udp")
        if table.source in self._rejected_s:
            return f"nothing usable on {table.source}; packets are rejected: {self._commonest_rejection()}"
        if self._rigs[table.source]:
            return (
                f"other rigs are heard on {table.source}, but not id {table.id}; check `id` in its [[target]]"
            )
        if host in {"localhost", "::1"} or host.startswith("127."):
            return (
                f"nothing heard on {table.source}, which only this machine can reach;"
                f' for a rig on the network set source = "udp://0.0.0.0:{port}" in its [[target]]'
            )
        return (
            f"nothing heard on {table.source}; check the firewall, the board and `source` in its [[target]]"
        )

    def _commonest_rejection(self) -> str:
        return self._rejected.most_common(1)[0][0]

    def _emit(self, event: Event) -> None:
        self.seq += 1
        event.run, event.seq, event.at = self.run, self.seq, self._utc(self._now_s)
        self._publish(event)

    def _utc(self, time_s: float) -> datetime:
        return datetime.fromtimestamp(time_s + self.utc_offset_s, UTC)
