"""NatNet's model definitions, which name what the frames hold."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from rigside_sim.mocap.natnet import (
    ORIGIN,
    UNTURNED,
    Id,
    Vector,
    Version,
    counted,
    floats,
    listed,
    message,
    sized,
    text,
    whole,
)


class Definition(ABC):
    TYPE: ClassVar[int]
    SINCE: ClassVar[Version] = 2, 5

    @abstractmethod
    def encode(self, version: Version) -> bytes:
        """What follows its type and size."""


def encode_definitions(definitions: Sequence[Definition], version: Version) -> bytes:
    """Those of a type that the bitstream lacks are left out."""
    known = [each for each in definitions if version >= each.SINCE]
    return message(
        Id.DEFINITIONS, listed(known, lambda each: sized(each.TYPE, each.encode(version), version))
    )


@dataclass(frozen=True)
class SetDef(Definition):
    TYPE = 0
    name: str
    markers: Sequence[str]

    def encode(self, version: Version) -> bytes:
        return text(self.name) + listed(self.markers, text)


@dataclass(frozen=True)
class BodyDef(Definition):
    TYPE = 1
    name: str
    id: int
    markers: Sequence[tuple[str, Vector]] = ()
    """Each one's name, and its place on the body."""
    parent: int = -1
    offset: Vector = ORIGIN

    def encode(self, version: Version) -> bytes:
        content = text(self.name) + whole(self.id, self.parent) + floats(self.offset)
        if version >= (4, 2):
            content += floats(UNTURNED)
        if version >= (3, 0):
            content += counted([place for _, place in self.markers]) + whole(0) * len(self.markers)
        if version >= (4, 0):
            content += b"".join(text(name) for name, _ in self.markers)
        return content


@dataclass(frozen=True)
class SkeletonDef(Definition):
    TYPE = 2
    name: str
    id: int
    bones: Sequence[BodyDef]

    def encode(self, version: Version) -> bytes:
        return text(self.name) + whole(self.id) + listed(self.bones, lambda bone: bone.encode(version))


@dataclass(frozen=True)
class ForcePlateDef(Definition):
    TYPE, SINCE = 3, (3, 0)
    id: int
    serial: str = "FP-1"
    channels: Sequence[str] = ("Fx", "Fy", "Fz", "Mx", "My", "Mz")

    def encode(self, version: Version) -> bytes:
        width_length_origin, calibration, corners = (0.4, 0.6, *ORIGIN), [0.0] * 144, [ORIGIN] * 4
        geometry = floats(width_length_origin) + floats(calibration) + floats(corners)
        return whole(self.id) + text(self.serial) + geometry + whole(2, 0) + listed(self.channels, text)


@dataclass(frozen=True)
class DeviceDef(Definition):
    TYPE, SINCE = 4, (3, 0)
    id: int
    name: str = "DAQ"
    serial: str = "D-1"
    channels: Sequence[str] = ("ai0", "ai1")

    def encode(self, version: Version) -> bytes:
        return (
            whole(self.id) + text(self.name) + text(self.serial) + whole(1, 0) + listed(self.channels, text)
        )


@dataclass(frozen=True)
class CameraDef(Definition):
    TYPE, SINCE = 5, (3, 0)
    name: str
    position: Vector = ORIGIN

    def encode(self, version: Version) -> bytes:
        return text(self.name) + floats(self.position) + floats(UNTURNED)


@dataclass(frozen=True)
class AssetDef(Definition):
    """A trained marker set."""

    TYPE, SINCE = 6, (4, 1)
    name: str
    id: int
    bodies: Sequence[BodyDef] = ()
    markers: Sequence[tuple[str, int]] = ()
    """Each one's name and id."""

    def encode(self, version: Version) -> bytes:
        bodies = listed(self.bodies, lambda body: body.encode(version))
        markers = listed(
            self.markers, lambda each: text(each[0]) + struct.pack("<i4fH", each[1], *ORIGIN, 0.014, 0)
        )
        return text(self.name) + whole(1, self.id) + bodies + markers


@dataclass(frozen=True)
class ImuDef(Definition):
    TYPE, SINCE = 7, (4, 5)
    name: str
    id: int
    body: int = 0

    def encode(self, version: Version) -> bytes:
        return text(self.name) + struct.pack("<i?i", self.id, bool(self.body), self.body)


@dataclass(frozen=True)
class GpioDef(Definition):
    TYPE, SINCE = 8, (4, 5)
    name: str
    id: int
    ports: Sequence[str] = ()

    def encode(self, version: Version) -> bytes:
        return (
            text(self.name) + struct.pack("<iB", self.id, len(self.ports)) + b"".join(map(text, self.ports))
        )


@dataclass(frozen=True)
class AnchorDef(Definition):
    TYPE, SINCE = 9, (4, 5)
    name: str
    id: int
    position: Vector = ORIGIN

    def encode(self, version: Version) -> bytes:
        return text(self.name) + floats(self.position) + whole(self.id)
