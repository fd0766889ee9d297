"""What a recorded NatNet server answered to its clients, so that the simulator can answer the same."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from rigside_sim.link import Datagram
from rigside_sim.mocap.natnet import Id, id_of, up_axis_reply

_WITHIN_MESSAGES = 20_000
_SHORTEST_INFO = 268


@dataclass
class Opening:
    info: bytes = b""
    definitions: bytes = b""
    replies: dict[str, bytes] = field(default_factory=dict)
    """By the text of the request."""


def is_server_info(data: bytes) -> bool:
    return id_of(data) == Id.SERVER_INFO and len(data) >= _SHORTEST_INFO


def opening_of(datagrams: Iterable[Datagram], up: str | None = None) -> Opening:
    """The first answer of each kind, though frames may have come before it. `up` overrides the axis."""
    opening, request = Opening(replies={"UpAxis": up_axis_reply(up)} if up else {}), None
    for _, data in islice(datagrams, _WITHIN_MESSAGES):
        if is_server_info(data):
            opening.info = opening.info or data
        elif id_of(data) == Id.DEFINITIONS:
            opening.definitions = opening.definitions or data
        elif id_of(data) == Id.REQUEST:
            request = data[4:].partition(b"\0")[0].decode(errors="replace")
        elif id_of(data) in {Id.RESPONSE, Id.UNRECOGNISED} and request:
            opening.replies.setdefault(request, data)
            request = None
    return opening
