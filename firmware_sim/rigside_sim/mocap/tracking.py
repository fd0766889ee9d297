"""A scene as Motive would track it: each person a skeleton, and the bar a rigid body."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rigside_sim.link import Datagram
from rigside_sim.mocap import natnet
from rigside_sim.mocap.definitions import (
    BodyDef,
    CameraDef,
    Definition,
    SetDef,
    SkeletonDef,
    encode_definitions,
)
from rigside_sim.mocap.natnet import Body, Frame, Marker, MarkerSet, Skeleton, Version
from rigside_sim.mocap.scene import Scene

_BAR, _NO_SUBJECT = "Bar", "Markers"
_LIMBS = {"Chest": ("Shoulder", "UArm", "FArm", "Hand"), "Hip": ("Thigh", "Shin", "Foot", "Toe")}
_CHAINS = [
    ("", "Hip", "Ab", "Chest", "Neck", "Head"),
    *((root, *(side + bone for bone in limb)) for root, limb in _LIMBS.items() for side in "LR"),
]
_PARENTS = {bone: parent for chain in _CHAINS for parent, bone in pairwise(chain)}
_BONE_IDS = {bone: number for number, bone in enumerate(["", *_PARENTS])}
_SEEN = natnet.MEASURED | natnet.IN_ASSET
_HIDDEN = natnet.OCCLUDED | natnet.MODEL_FILLED | natnet.IN_ASSET


class Tracking:
    def __init__(self, scene: Scene, labelled: bool = True) -> None:
        """Without labelled markers, a person's hidden marker is zeros and the bar's flag tells of its own."""
        members: dict[str, dict[int, str]] = defaultdict(dict)
        for column, name in enumerate(scene.names):
            subject, _, marker = name.rpartition(":")
            members[subject or _NO_SUBJECT][column] = marker
        order = [column for markers in members.values() for column in markers]
        positions = scene.positions[:, order].astype(np.float32)
        self._seen = np.isfinite(positions.sum(axis=2))
        self._positions = _filled(positions, self._seen)
        self._rate_hz, self._labelled = scene.rate_hz, labelled
        self._sets: list[tuple[int, str, slice]] = []
        self._ids: list[tuple[int, int]] = []
        self.definitions: list[Definition] = []
        for number, (name, markers) in enumerate(members.items(), 1):
            self._add(number, name, list(markers.values()))
        everything = [f"{name}_{each}" for name, markers in members.items() for each in markers.values()]
        self.definitions += [SetDef("all", everything), CameraDef("Prime 13 #1", (4.0, 3.0, 4.0))]

    def _add(self, number: int, name: str, markers: list[str]) -> None:
        first, count = len(self._ids), len(markers)
        span = slice(first, first + count)
        self._sets.append((number, name, span))
        model: Definition
        if name == _BAR:
            places = self._positions[:1, span].reshape(-1, 3)
            model = BodyDef(name, number, list(zip(markers, (places - places[:1]).tolist(), strict=False)))
            ids = range(1, count + 1)
        else:
            bones = [
                BodyDef(f"{name}_{bone}", _BONE_IDS[bone], parent=_BONE_IDS[parent])
                for bone, parent in _PARENTS.items()
            ]
            model = SkeletonDef(name, number, bones)
            ids = np.random.default_rng(number).permutation(range(5, count + 5)).tolist()
            if not self._labelled:
                self._positions[:, span][~self._seen[:, span]] = 0
        self._ids += sorted((number << 16 | member, column) for column, member in enumerate(ids, first))
        self.definitions += [model, SetDef(name, markers)]

    def frame(self, index: int, time_s: float, version: Version, flags: int = 0) -> Frame:
        positions, seen = self._positions[index], self._seen[index].tolist()
        points = positions.tolist()
        sets, bodies, skeletons = [], [], []
        for number, name, span in self._sets:
            sets.append(MarkerSet(name, positions[span]))
            own, visible = points[span], sum(seen[span])
            if name == _BAR:
                bodies.append(Body(number, own[0], tracked=visible >= min(3, len(own)), markers=own))
            else:
                skeletons.append(Skeleton(number, _bones(number, own, visible > 0, version)))
        return Frame(
            round(time_s * self._rate_hz) % 2**31,
            time_s,
            [*sets, MarkerSet("all", positions)],
            bodies=bodies,
            skeletons=skeletons,
            markers=list(self._markers(points, seen, version)) if self._labelled else (),
            flags=flags,
        )

    def _markers(self, points: list[list[float]], seen: list[bool], version: Version) -> Iterator[Marker]:
        """Motive leaves some hidden markers out, and flags others."""
        for number, column in self._ids:
            if seen[column]:
                yield Marker(number, points[column], _SEEN)
            elif column % 2 and version >= (2, 6):
                yield Marker(number, points[column], _HIDDEN)


def conversation(
    scene: Scene, version: Version = (4, 1), labelled: bool = True, multicast: bool = False
) -> Iterator[Datagram]:
    """What a client would record of the scene, from its handshake on."""
    tracking = Tracking(scene, labelled)
    yield 0.0, natnet.server_info(version, multicast=multicast)
    yield 0.0, natnet.message(natnet.Id.REQUEST, natnet.text("UpAxis"))
    yield 0.0, natnet.up_axis_reply(scene.up)
    yield 0.0, encode_definitions(tracking.definitions, version)
    for index in range(len(scene.positions)):
        time_s = index / scene.rate_hz
        yield time_s, natnet.encode_frame(tracking.frame(index, time_s, version), version)


def _bones(skeleton: int, points: list[list[float]], tracked: bool, version: Version) -> list[Body]:
    """They only fill their place in the frame, so each sits on a marker. Before 3.0 their flags are junk."""
    error, tracked = (0.0, tracked) if version >= (3, 0) else (math.nan, False)
    return [
        Body(skeleton << 16 | bone, points[bone % len(points)], natnet.UNTURNED, error, tracked)
        for bone in range(1, len(_PARENTS) + 1)
    ]


def _filled(positions: NDArray[np.float32], seen: NDArray[np.bool_]) -> NDArray[np.float32]:
    """A hidden marker stays where it was last seen, or waits where it will first be."""
    if not len(seen):
        return positions
    frames = np.where(seen, np.arange(len(seen))[:, None], seen.argmax(axis=0))
    held = np.take_along_axis(positions, np.maximum.accumulate(frames)[..., None], axis=0)
    return np.nan_to_num(held, copy=False, posinf=0, neginf=0)
