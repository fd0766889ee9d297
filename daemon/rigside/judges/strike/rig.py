"""One target through its life: power-ons, stalls and the state that it is in."""

from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from rigside.errors import BadPacket
from rigside.events import Event, RigState, Strike
from rigside.judges.strike.features import Window
from rigside.judges.strike.judge import StrikeJudge
from rigside.judges.strike.model import ZoneModel
from rigside.wire.clock import SourceClock
from rigside.wire.sequence import LinkCounts, Sequencer
from rigside.wire.target import Packet

SILENT_AFTER_S = 2.0
_RIVAL_PACKETS = 20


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
        counts: LinkCounts,
        emit: Callable[[Event], None],
        to_utc: Callable[[float], datetime],
        collect: Callable[[Seen], None] | None,
    ) -> None:
        """`chosen` says that the model is the user's, so that one which does not fit is a fault."""
        self.name = name
        self._model, self._chosen, self._counts = model, chosen, counts
        self._emit, self._to_utc, rig_id = emit, to_utc, first.rig
        self._collect = (
            (lambda strike, *windows: collect(Seen(strike, rig_id, *windows))) if collect else None
        )
        self._earlier_streams: deque[tuple[int, int, int, int]] = deque(maxlen=16)
        self._heard_s = self._rival_heard_s = self._settled_s = float("-inf")
        self._rival_packets = 0
        self._clipping = False
        self._begin(first)

    def receive(self, packet: Packet, now_s: float) -> None:
        if packet.stream != self._stream:
            if packet.stream in self._earlier_streams and not self._sequencer.has_stalled(now_s):
                self._rival_packets += 1
                self._rival_heard_s = now_s
                raise BadPacket("from an earlier boot or another board")
            self._earlier_streams.append(self._stream)
            self._restart(packet)
        self._heard_s = now_s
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
        if now_s - self._heard_s > SILENT_AFTER_S and self._sequencer.has_stalled(now_s):
            return "silent", "its packets have stopped"
        if now_s - self._rival_heard_s > SILENT_AFTER_S:
            self._rival_packets = 0
        if self._rival_packets > _RIVAL_PACKETS:
            return "degraded", "two boards send this rig id and only one is judged; give each its own"
        sensors = self._stream[1]
        if self._chosen and self._model and self._model.details.sensors != sensors:
            return (
                "degraded",
                f"it has {sensors} sensors and its model {self._model.details.sensors}, so no zones",
            )
        # It takes five clipped strikes in twenty to raise this, and twenty clean ones to clear it.
        self._clipping = sum(self._judge.clipped) >= (1 if self._clipping else 5)
        if self._clipping and self._judge.range_g < 15:
            return "degraded", f"strikes often clip at ±{self._judge.range_g:.0f} g; set the range to ±16 g"
        return "ok", None

    def _restart(self, packet: Packet) -> None:
        self.settle()
        self._begin(packet)

    def _begin(self, packet: Packet) -> None:
        """Forget all that was estimated from the stream."""
        self._stream = packet.stream
        self._clock = SourceClock()
        self._clipping = False
        self._judge: StrikeJudge = StrikeJudge(
            self.name,
            packet.stream,
            self._model,
            emit=self._emit,
            newest_frame=lambda: self._sequencer.newest,
            to_utc=self._occurred_at,
            collect=self._collect,
        )
        self._sequencer: Sequencer = Sequencer(packet, self._counts, self._judge.feed)

    def _read_clock(self) -> None:
        if self._sequencer.started:
            self._clock.observe((self._sequencer.next - 1) / self._stream[2], self._sequencer.advanced_s)

    def _occurred_at(self, time_s: float) -> datetime:
        self._read_clock()
        return self._to_utc(self._clock.host_s(time_s))
