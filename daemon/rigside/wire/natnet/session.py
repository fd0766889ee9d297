"""What is known of one server, and what to ask it next. Nothing that is asked changes Motive."""

import struct
from collections.abc import Iterator
from math import inf

from rigside.addresses import NatNetServer
from rigside.wire.natnet import messages
from rigside.wire.natnet.definitions import Definitions, parse_definitions
from rigside.wire.natnet.messages import HEADER_BYTES, ServerInfo, message

SILENCE_S = 1.0
"""After which the server may have restarted, and so forgotten this client."""
_UP_AXIS, _FRAME_RATE = message(messages.REQUEST, b"UpAxis\0"), message(messages.REQUEST, b"FrameRate\0")
_ASK_DEFINITIONS, _KEEP_ALIVE = message(messages.ASK_DEFINITIONS), message(messages.KEEP_ALIVE)
_REPEAT_S, _HURRIED_S = 1.0, 0.25
_REFRESH_S = 10.0  # the frame that tells of a change can be lost, like any other
_UP_AXIS_EVERY_S = 2.0  # no frame tells of that change
_MOST_TRIES = 3


class Session:
    def __init__(self, server: NatNetServer) -> None:
        self.server = server
        self.info: ServerInfo | None = None
        self.definitions = Definitions()
        self.up: str | None = None
        self.rate_hz: float | None = None
        self.greeting: dict[str, bytes] = {}
        """The messages that told all this, in an order in which they would tell it again."""
        self.frame_s = self.defined_s = self.answered_s = -inf
        """When the latest frame came, the latest definitions, and the latest answer of any kind."""
        self.has_news = False
        """`requests` may have something to say at once."""
        self.is_undefined = False
        """Frames hold something that the definitions lack."""
        self._question = b""
        self._unanswered: list[bytes] = []
        self._definition_tries = 0
        self._said_s: dict[bytes, float] = {}

    def hear(self, now_s: float, kind: int, data: bytes) -> None:
        """Any message but a frame. A request is one that was sent, since no response names its own."""
        payload = data[HEADER_BYTES:]
        if kind == messages.REQUEST:
            self._question = data
            return
        if kind == messages.SERVER_INFO:
            info, earlier = messages.server_info(payload), self.info
            self.info, self.greeting["info"] = info, data
            if info != earlier:
                self.doubt()
        elif kind == messages.DEFINITIONS:
            self.definitions = parse_definitions(payload, self.info.version if self.info else None)
            self.greeting["definitions"], self.defined_s, self._definition_tries = data, now_s, 0
        elif kind == messages.RESPONSE and len(payload) == 4:
            self._hear_response(data)
        self.answered_s, self.has_news = now_s, True

    def doubt(self) -> None:
        """The server's models or settings may have changed."""
        self._definition_tries, self.has_news = _MOST_TRIES, True
        self._unanswered = [_UP_AXIS, _FRAME_RATE] * _MOST_TRIES

    def requests(self, now_s: float) -> Iterator[bytes]:
        """What to send now. Ask a few times a second, and whenever it `has_news`."""
        self.has_news = False
        if not self.info or now_s - self.frame_s > SILENCE_S:
            yield from self._every(_REPEAT_S if self.info else _REPEAT_S / 2, now_s, messages.connect())
        if not self.info:
            return
        if not self.info.multicast:
            yield from self._every(_REPEAT_S / 2, now_s, _KEEP_ALIVE)
        if self._definition_tries:
            for request in self._every(_HURRIED_S, now_s, _ASK_DEFINITIONS):
                self._definition_tries -= 1
                yield request
        elif now_s - self.frame_s < SILENCE_S:
            yield from self._every(_REPEAT_S if self.is_undefined else _REFRESH_S, now_s, _ASK_DEFINITIONS)
        if self.up and not self._unanswered and now_s - self.frame_s < SILENCE_S:
            yield from self._every(_UP_AXIS_EVERY_S, now_s, _UP_AXIS)
        # One question at a time.
        if self._unanswered and now_s - self._said_s.get(self._question, -inf) >= _HURRIED_S:
            for _ in self._every(_HURRIED_S, now_s, self._unanswered[0]):
                yield self._unanswered.pop(0)

    @property
    def group(self) -> tuple[str, int] | None:
        """The multicast group and port to listen on, unless the server says that it uses none."""
        if not self.info or self.info.multicast is False:
            return None
        return self.info.group or self.server.group, self.info.data_port or self.server.data_port

    def _every(self, period_s: float, now_s: float, request: bytes) -> Iterator[bytes]:
        if now_s - self._said_s.get(request, -inf) >= period_s:
            self._said_s[request] = now_s
            yield request

    def _hear_response(self, data: bytes) -> None:
        """A late answer to the other question has a value that this one cannot."""
        (axis,), (rate_hz,) = struct.unpack("<I", data[-4:]), struct.unpack("<f", data[-4:])
        if self._question == _UP_AXIS and axis < 3:
            self.up = "xyz"[axis]
        elif self._question == _FRAME_RATE and 1 <= rate_hz <= 10_000:
            self.rate_hz = rate_hz
        else:
            return
        name = messages.text(self._question[HEADER_BYTES:])
        self.greeting |= {f"{name}?": self._question, name: data}
        self._unanswered = [each for each in self._unanswered if each != self._question]
        self._question = b""
