"""An event's JSON with its place in the sequence, which can be read even of a kind that is not known."""

import msgspec

UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class Message(msgspec.Struct):
    kind: str
    rig: str | None
    run: str
    seq: int
    payload: bytes = b""

    @staticmethod
    def of(payload: bytes) -> "Message":
        message = _decode(payload)
        message.payload = payload
        return message

    @property
    def before(self) -> int:
        """The seq of the event before it. A heartbeat repeats that."""
        return self.seq - (self.kind != "heartbeat")


_decode = msgspec.json.Decoder(Message).decode
