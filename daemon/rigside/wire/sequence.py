"""Puts one stream's packets in order, and unwraps their counter."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import sub

from rigside.wire.target import Packet

_WRAP = 2**32
# A hole is given up once this many packets and this much device time lie behind it...
_PATIENCE_PACKETS, _PATIENCE_S = 4, 0.025
# ...or when nothing has come for this long, besides the time that two packets take.
_STALL_S = 0.5
# No network delays a packet this long. A counter further back than this has started again.
_OLDEST_S = 5.0
# A packet this far from where the stream goes on was not merely reordered.
_ASTRAY_S = 1.0


def frames_apart(counter: float, earlier: int) -> float:
    """The shorter way round, as counters wrap."""
    return (counter - earlier + _WRAP // 2) % _WRAP - _WRAP // 2


@dataclass
class LinkCounts:
    lost: int = 0
    """Packets that never came, taking each to be as long as the one after its hole."""
    late: int = 0
    """Copies, and packets whose hole had been given up."""
    rival: int = 0
    """Packets that seem to come from another board."""
    overlapping: int = 0
    """Packets that repeat some frames."""
    holes: int = 0
    lost_frames: int = 0

    def __sub__(self, earlier: "LinkCounts") -> "LinkCounts":
        return LinkCounts(*map(sub, vars(self).values(), vars(earlier).values()))


class Sequencer:
    """Calls `deliver` with each run of new frames and the number of its first. Only a hole waits."""

    def __init__(self, first: Packet, counts: LinkCounts, deliver: Callable[[bytes, int], None]) -> None:
        self._rate_hz = first.stream[2]
        self._counts = counts
        self.deliver = deliver
        # The very first packet may have overtaken another, so the stream opens as if with a hole.
        self.started = False
        self.next = first.counter
        """The number of the frame that is due."""
        self._held: dict[int, Packet] = {}
        self._late_end = -1
        self.packet_frames = first.frames
        self.newest = first.counter
        """The number of the last frame that has arrived."""
        self.advanced_s = 0.0
        """When a packet last brought something new."""

    def offer(self, packet: Packet, now_s: float) -> bool:
        """Take a packet. False means that it belongs to no later part of this stream, but to a new one."""
        if (first := packet.counter) != self.next:
            first = int(self.next + frames_apart(first, self.next))
        end, self.packet_frames = first + packet.frames, packet.frames
        if first == self.next and self.started and not self._held:
            self.next, self.newest, self.advanced_s = end, end - 1, now_s
            self.deliver(packet.words, first)
            return True
        if self.started and end <= self.next:
            return self._drop_late(first, end, now_s)
        if first == self.next and self.started:
            self._forget_strays()
        if first in self._held:
            self._counts.late += 1
            if self._held[first].frames >= packet.frames:
                return True
        self._held[first] = packet
        self.newest, self.advanced_s = max(self.newest, end - 1), now_s
        self._release(patient=True)
        return True

    def has_stalled(self, now_s: float) -> bool:
        return now_s - self.advanced_s > _STALL_S + 2 * self.packet_frames / self._rate_hz

    def flush(self) -> None:
        """Give up every hole."""
        self._release(patient=False)

    def _drop_late(self, first: int, end: int, now_s: float) -> bool:
        follows_on, self._late_end = first <= self._late_end < end, end
        behind_s = (self.next - end) / self._rate_hz
        # Less far back it may be a resend, until the stream has stood still for too long.
        if follows_on and self.has_stalled(now_s) and max(behind_s, now_s - self.advanced_s) > _OLDEST_S:
            return False
        self._counts.late += 1
        self._counts.rival += follows_on and behind_s > _OLDEST_S
        return True

    def _forget_strays(self) -> None:
        """The stream goes on where it was, so packets from far ahead were no sign of a hole."""
        reach = self.next + _ASTRAY_S * self._rate_hz + _PATIENCE_PACKETS * self.packet_frames
        if self.newest > reach:
            self._held = {first: packet for first, packet in self._held.items() if first < reach}
            self.newest = max((first + each.frames - 1 for first, each in self._held.items()), default=0)

    def _release(self, patient: bool) -> None:
        while self._held:
            first = min(self._held)
            packet = self._held[first]
            if first > self.next or not self.started:
                waited_s = (self.newest + 1 - first) / self._rate_hz
                if patient and (len(self._held) < _PATIENCE_PACKETS or waited_s < _PATIENCE_S):
                    return
                if not self.started:
                    self._start(first)
                    continue
                self._counts.lost += -((self.next - first) // packet.frames)
                self._counts.lost_frames += first - self.next
                self._counts.holes += 1
                self.next = first
            del self._held[first]
            if (repeated := self.next - first) < packet.frames:
                self._counts.overlapping += repeated > 0
                self.next = first + packet.frames
                self.deliver(packet.words[len(packet.words) // packet.frames * repeated :], first + repeated)

    def _start(self, first: int) -> None:
        shift = first % _WRAP - first
        self._held = {number + shift: packet for number, packet in self._held.items()}
        self.started, self.next = True, first + shift
        self.newest += shift
