"""One target through its life: power-ons, stalls and the state that it is in."""

from collections import deque
from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple

from rigside.errors import BadPacket
from rigside.events import Strike, ZoneJudgment
from rigside.judges.report import Reading, Report
from rigside.judges.strike.features import Window
from rigside.judges.strike.health import HealthWatch
from rigside.judges.strike.judge import StrikeJudge
from rigside.judges.strike.kit import Kit
from rigside.judges.strike.model import ZoneModel
from rigside.judges.strike.mounts import MountWatch
from rigside.judges.strike.scope import Scope
from rigside.judges.strike.sensors import Sensors
from rigside.wire.clock import FrameTimes, SourceClock
from rigside.wire.sequence import LinkCounts, Sequencer
from rigside.wire.target import Packet, Stream

_MOST_UNWATCHED = 64


class Seen(NamedTuple):
    """A strike with its frames, as they stood at its contact and at its close."""

    strike: Strike
    rig_id: int | None
    contact: Window
    whole: Window
    model: ZoneModel | None = None
    """That judged it."""


class TargetRig:
    def __init__(
        self,
        name: str,
        first: Packet,
        kit: Kit,
        *,
        emit: Callable[[ZoneJudgment], None],
        to_utc: Callable[[float], datetime | None],
        collect: Callable[[Seen], None] | None,
        from_log: bool = False,
    ) -> None:
        """The frames of a log did not arrive at any time, or in any packets."""
        self.name, self.id, self.kit = name, first.rig, kit
        self.counts = LinkCounts()
        self._emit, self._to_utc, self._collect, self.from_log = emit, to_utc, collect, from_log
        self._tap: Callable[[Packet], None] | None = None
        self._earlier_streams: deque[Stream] = deque(maxlen=16)
        self._mounts: MountWatch | None = None
        self._mounts_model: ZoneModel | None = None
        self.heard_s = self._settled_s = float("-inf")
        self._begin(first)

    @property
    def sensors(self) -> Sensors:
        return self._judge.sensors

    @property
    def pace(self) -> float:
        """Host seconds per second of the target's clock."""
        return self.clock.pace

    @property
    def zone_names(self) -> dict[int, str | None]:
        """Of the zones that it can tell apart."""
        details = self.kit.model.details if self.kit.model else None
        if not details or details.sensors != self.sensors.count:
            return {}
        return {zone: details.zone_names[zone - 1] for zone in details.zones}

    def reading(self) -> Reading | None:
        sequencer = self._sequencer
        if not sequencer.started:
            return None
        times_s = self._judge.alert_from_s, self._times.of(sequencer.next - 1), sequencer.advanced_s
        return Reading(self.clock, *times_s, sequencer.packet_frames / self.stream[2])

    def scope(self) -> Scope:
        return self._judge.scope()

    def receive(self, packet: Packet, now_s: float) -> None:
        if packet.stream != self.stream:
            if packet.stream in self._earlier_streams and not self._sequencer.has_stalled(now_s):
                self.counts.rival += 1
                raise BadPacket("from an earlier boot or another board")
            self._earlier_streams.append(self.stream)
            self._restart(packet)
        self.heard_s = now_s
        if packet.times_s:
            self._times.note(packet.counter, packet.times_s)
        if not self._sequencer.offer(packet, now_s):
            self._restart(packet)
            self.receive(packet, now_s)

    def tick(self, now_s: float) -> None:
        while self._unwatched:
            self._watch_mounts(*self._unwatched.popleft())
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

    def report(self, now_s: float) -> Report:
        return self._health.report(now_s, self.heard_s, self.pace, self.kit.mismatch(self.sensors.count))

    def equip(self, kit: Kit) -> None:
        self.kit = kit
        self._judge.equip(kit)

    def tap(self, tap: Callable[[Packet], None] | None) -> None:
        """Pass on the frames that are judged: in order, once each, with their times."""
        self._tap = tap
        self._sequencer.deliver = self._feed_tapped if tap else self._judge.feed

    def _feed_tapped(self, words: bytes, first: int) -> None:
        assert self._tap
        frames = len(words) // self._judge.frame_bytes
        times_s = [self._times.of(frame) for frame in range(first, first + frames)]
        self._tap(Packet(None, self.stream, first, frames, words, times_s))
        self._judge.feed(words, first)

    def _restart(self, packet: Packet) -> None:
        self.settle()
        if packet.stream[1:] != self.stream[1:]:
            self._mounts = None  # at another rate or range, its answers are not comparable
        self._begin(packet)
        if self._mounts:
            self.sensors.mark_loose(self._mounts.loose)

    def _begin(self, packet: Packet) -> None:
        """Forget all that was estimated from the stream."""
        self.stream = packet.stream
        self.clock: SourceClock = SourceClock()
        self._times: FrameTimes = FrameTimes(packet.stream[2])
        # Left for the next tick, as work done at once would hold up the strike on its way out.
        self._unwatched: deque[tuple[Window, ZoneModel | None]] = deque(maxlen=_MOST_UNWATCHED)
        self._judge: StrikeJudge = StrikeJudge(
            self.name,
            packet,
            self.kit,
            emit=self._emit,
            time_of=self._times.of,
            newest_frame=None if self.from_log else lambda: self._sequencer.newest,
            to_utc=self._to_utc if self.from_log else self._occurred_at,
            collect=self._closed,
        )
        self._sequencer: Sequencer = Sequencer(packet, self.counts, self._judge.feed)
        self._health: HealthWatch = HealthWatch(self._judge, self._sequencer, self.counts)
        self.tap(self._tap)

    def _closed(self, strike: Strike, contact: Window, whole: Window, model: ZoneModel | None) -> None:
        if "gap" not in strike.flags and self.sensors.all_usable:
            self._unwatched.append((whole, model))
        if self._collect:
            self._collect(Seen(strike, self.id, contact, whole, model))

    def _watch_mounts(self, window: Window, model: ZoneModel | None) -> None:
        # Teaching a rig anew declares it sound as it is.
        if not self._mounts or model is not self._mounts_model:
            earlier = model.responses_on(window) if model else None
            self._mounts, self._mounts_model = MountWatch(self.sensors.count, earlier), model
        self._mounts.observe(window)
        if self._mounts.loose or self.sensors.troubled:
            self.sensors.mark_loose(self._mounts.loose)

    def _read_clock(self) -> None:
        if self._sequencer.started:
            self.clock.observe(self._times.of(self._sequencer.next - 1), self._sequencer.advanced_s)

    def _occurred_at(self, time_s: float) -> datetime | None:
        self._read_clock()
        return self._to_utc(self.clock.host_s(time_s))
