"""Model definitions: the names that frames leave out."""

from dataclasses import dataclass, field

from rigside.errors import BadPacket
from rigside.wire.natnet.messages import Version, text

_LAYOUTS = 401, 400, 300, 205
_MARKER_SET, _BODY, _SKELETON, _FORCE_PLATE, _DEVICE, _CAMERA = range(6)
_POINT, _ROTATION = 12, 16
_PLATE_GEOMETRY = 8 + _POINT + 144 * 4 + 4 * _POINT


@dataclass
class Definitions:
    """Each by its name, which a body or skeleton shares with its marker set."""

    marker_sets: dict[str, list[str]] = field(default_factory=dict)
    bodies: dict[str, int] = field(default_factory=dict)
    skeletons: dict[str, int] = field(default_factory=dict)


def parse_definitions(payload: bytes, announced: Version | None) -> Definitions:
    """In the layout that was announced or, since a server may announce another, any that fits exactly."""
    partly = None
    for layout in (announced, *_LAYOUTS) if announced else _LAYOUTS:
        reader = _Reader(payload, layout)
        try:
            if reader.read_all():
                return reader.found
        except BadPacket:
            continue
        if layout == announced:
            partly = partly or reader.found
    if partly is None:
        raise BadPacket(_Reader.MISFIT)
    return partly


class _Reader:
    MISFIT = "NatNet definitions fit no known layout"

    def __init__(self, payload: bytes, layout: Version) -> None:
        self._payload, self._layout, self._at = payload, layout, 0
        self.found = Definitions()

    def read_all(self) -> bool:
        """False if it stopped at an unknown kind of entry, which before 4.1 has no size to be skipped by."""
        for _ in range(self._number()):
            kind = self._number()
            if self._layout >= 401:
                end = self._number() + self._at
                self._note(kind)
                self._skip(end - self._at)
            elif kind > _CAMERA:
                return False
            else:
                self._note(kind)
                self._skip_rest(kind)
        if self._at != len(self._payload):
            raise BadPacket(self.MISFIT)
        return True

    def _note(self, kind: int) -> None:
        if kind <= _SKELETON:
            name = self._name()
            if kind == _MARKER_SET:
                self.found.marker_sets[name] = self._names(self._number())
            else:
                (self.found.bodies if kind == _BODY else self.found.skeletons)[name] = self._number()

    def _skip_rest(self, kind: int) -> None:
        if kind == _BODY:
            self._skip_rest_of_body()
        elif kind == _SKELETON:
            for _ in range(self._number()):
                self._name()
                self._number()
                self._skip_rest_of_body()
        elif kind == _CAMERA:
            self._name()
            self._skip(_POINT + _ROTATION)
        elif kind in {_FORCE_PLATE, _DEVICE}:
            self._number()
            self._names(1 if kind == _FORCE_PLATE else 2)
            self._skip(8 + (_PLATE_GEOMETRY if kind == _FORCE_PLATE else 0))
            self._names(self._number())

    def _skip_rest_of_body(self) -> None:
        self._skip(4 + _POINT)
        markers = self._number() if self._layout >= 300 else 0
        self._skip(markers * (_POINT + 4))
        self._names(markers if self._layout >= 400 else 0)

    def _skip(self, count: int) -> bytes:
        if not 0 <= count <= len(self._payload) - self._at:
            raise BadPacket(self.MISFIT)
        self._at += count
        return self._payload[self._at - count : self._at]

    def _number(self) -> int:
        return int.from_bytes(self._skip(4), "little")

    def _name(self) -> str:
        return text(self._skip(self._payload.find(b"\0", self._at) + 1 - self._at))

    def _names(self, count: int) -> list[str]:
        return [self._name() for _ in range(count)]
