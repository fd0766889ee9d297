"""One target through its life: power-ons, stalls and the state that it is in."""

from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from rigside.errors import BadPacket
from rigside.events import Event, RigState, Strike
from rigside.judges.strike.features import Window
from rigside.judges.strike.health import HealthWatch
from rigside.judges.strike.judge import StrikeJudge
from rigside.judges.strike.model import ZoneModel
from rigside.wire.clock import SourceClock
from rigside.wire.sequence import LinkCounts, Sequencer
from rigside.wire.target import Packet


class Seen(NamedTuple):
    """A strike with its frames, as they stood at its contact and at its close."""

    strike: Strike
    rig_id: int
    contact: Window
    whole: Window


class TargetRig:
    def __init__(
        self,
        name: str,
        first: Packet,
        model: ZoneModel | None,
        *,
        chosen: bool,
        emit: Callable[[Event], None],
        to_utc: Callable[[float], datetime],
        collect: Callable[[Seen], None] | None,
    ) -> None:
        """`chosen` says that the model is the user's, so that one which does not fit is a fault."""
        self.name = name
        self._model, self._chosen = model, chosen
        self.counts = LinkCounts()
        self._emit, self._to_utc, rig_id = emit, to_utc, first.rig
        self._collect = (
            (lambda strike, *windows: collect(Seen(strike, rig_id, *windows))) if collect else None
        )
        self._earlier_streams: deque[tuple[int, int, int, int]] = deque(maxlen=16)
        self.heard_s = self._settled_s = float("-inf")
        self._begin(first)

    def receive(self, packet: Packet, now_s: float) -> None:
        if packet.stream != self._stream:
            if packet.stream in self._earlier_streams and not self._sequencer.has_stalled(now_s):
                self.counts.rival += 1
                raise BadPacket("from an earlier boot or another board")
            self._earlier_streams.append(self._stream)
            self._restart(packet)
        self.heard_s = now_s
        if not self._sequencer.offer(packet, now_s):
            self._restart(packet)
            self._sequencer.offer(packet, now_s)

    def tick(self, now_s: float) -> None:
        if self._sequencer.advanced_s == self._settled_s:
            return
        self._read_clock()
        if self._sequencer.has_stalled(now_s):
            self.settle()

    def settle(self) -> None:
        """Wait for no more frames: judge what there is."""
        self._sequencer.flush()
        self._judge.cut_short()
        self._settled_s = self._sequencer.advanced_s

    def state(self, now_s: float) -> tuple[RigState, str | None]:
        """The state, and its cause."""
        return self._health.state(now_s, self.heard_s, self._clock.pace)

    def _restart(self, packet: Packet) -> None:
        self.settle()
        self._begin(packet)

    def _begin(self, packet: Packet) -> None:
        """Forget all that was estimated from the stream."""
        self._stream = packet.stream
        self._clock: SourceClock = SourceClock()
        self._judge: StrikeJudge = StrikeJudge(
            self.name,
            packet.stream,
            self._model,
            emit=self._emit,
            newest_frame=lambda: self._sequencer.newest,
            to_utc=self._occurred_at,
            collect=self._collect,
        )
        self._sequencer: Sequencer = Sequencer(packet, self.counts, self._judge.feed)
        self._health: HealthWatch = HealthWatch(self._judge, self._sequencer, self.counts, self._mismatch())

    def _mismatch(self) -> str | None:
        if self._chosen and self._model and (sensors := self._model.details.sensors) != self._stream[1]:
            return f"it has {self._stream[1]} sensors and its model {sensors}, so it gets no zones"
        return None

    def _read_clock(self) -> None:
        if self._sequencer.started:
            self._clock.observe((self._sequencer.next - 1) / self._stream[2], self._sequencer.advanced_s)

    def _occurred_at(self, time_s: float) -> datetime:
        self._read_clock()
        return self._to_utc(self._clock.host_s(time_s))
