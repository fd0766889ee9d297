"""All that one source brings, whatever its format, as packets."""

from collections.abc import Callable

from rigside.config import Target
from rigside.errors import BadPacket
from rigside.wire.cobs import CobsFrames
from rigside.wire.rows import RowStream, Tally
from rigside.wire.target import MAGIC, Packet, decode

_OURS_FOR_S = 10.0

Deliver = Callable[[Packet, float], None]
"""Takes the time of arrival too, and may raise BadPacket."""


class Intake:
    """Takes text, if a table would, except while sound packets show that the firmware is ours."""

    def __init__(
        self, row_table: Target | None, deliver: Deliver, *, serial: bool, live: bool = True
    ) -> None:
        self.tally = Tally()
        self.rejected_s: float | None = None
        """When something last was."""
        self._deliver, self._now_s, self._packet_s = deliver, 0.0, 0.0
        self.rows = RowStream(row_table, self.tally, self._deliver_rows, live=live) if row_table else None
        self._takes_packets = not row_table or row_table.takes_packets
        self._hears_packets = not row_table
        self._frames = CobsFrames()
        self.expect(serial=serial)

    def expect(self, *, serial: bool) -> None:
        """A serial line brings a stream of bytes, cut anywhere. A network brings whole datagrams."""
        self.receive = self._from_line if serial else self._from_datagram

    def receive_decoded(self, now_s: float, packet: Packet) -> None:
        """For the frames of a lesson or a log."""
        self._now_s = now_s
        self._deliver_rows(packet)

    def tick(self, now_s: float) -> None:
        self._now_s = now_s
        if self.rows:
            self._hears_packets &= now_s - self._packet_s < _OURS_FOR_S
            self.rows.tick(now_s)

    def finish(self) -> None:
        if self.rows:
            self.rows.finish()

    def _from_datagram(self, now_s: float, data: bytes) -> None:
        try:
            if self._hears_packets or (self._takes_packets and not _is_text(data)):
                self.tally.messages += 1
                packet = decode(data)
                self._hears_packets = True
                self._packet_s = now_s
                self._deliver(packet, now_s)
            else:
                self._from_rows(now_s, data, ends=True)
        except BadPacket as reason:
            self.tally.rejected[str(reason)] += 1
            self.rejected_s = now_s

    def _from_line(self, now_s: float, data: bytes) -> None:
        """No data at all says that the line was broken."""
        if not data:
            self._frames, self._hears_packets = CobsFrames(), not self.rows
            if self.rows:
                self.rows.resynchronise()
        for frame in self._frames.split(data) if self._takes_packets else ():
            if self._hears_packets or (frame.startswith(MAGIC) and not _is_text(frame)):
                self._from_datagram(now_s, frame)
        if data and not self._hears_packets:
            self._from_rows(now_s, data, ends=False)

    def _from_rows(self, now_s: float, data: bytes, ends: bool) -> None:
        assert self.rows
        self._now_s, rejected = now_s, self.tally.rejected.total()
        self.rows.feed(data, now_s, ends=ends)
        if self.tally.rejected.total() > rejected:
            self.rejected_s = now_s

    def _deliver_rows(self, packet: Packet) -> None:
        try:
            self._deliver(packet, self._now_s)
        except BadPacket as reason:
            self.tally.rejected[str(reason)] += 1


def _is_text(data: bytes) -> bool:
    """Firmware written in C may send a string's closing zero."""
    text = data.rstrip(b"\0").decode(errors="replace")
    return bool(text.strip()) and "\ufffd" not in text and "".join(text.split()).isprintable()
