"""Our own packets on a serial line: COBS-encoded, each ended by a zero byte."""

from cobs import cobs

from rigside.wire.target import MAGIC

_LONGEST = 66_000
_START = MAGIC + b"\x01"


class CobsFrames:
    def __init__(self) -> None:
        self._rest = b""

    def split(self, data: bytes) -> list[bytes]:
        """Each packet that has ended. One that cannot be decoded is given as it came."""
        *frames, rest = (self._rest + data).split(b"\0")
        self._rest = rest[-_LONGEST:]
        return [packet for frame in frames if frame for packet in _decoded(frame)]


def _decoded(frame: bytes) -> list[bytes]:
    # A boot's chatter has no zero after it, and so runs into the first packet.
    start = max(frame.find(_START) - 1, 0)
    chatter, frame = frame[:start], frame[start:]
    try:
        packet: bytes = cobs.decode(frame)
    except cobs.DecodeError:
        packet = frame
    return [chatter, packet] if chatter else [packet]
