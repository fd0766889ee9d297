"""Gives each person before a camera an id that lasts, and joints that can be judged."""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rigside.config import Camera
from rigside.judges.posture.matching import fits
from rigside.judges.posture.mending import mend
from rigside.judges.posture.sightings import are_one, sight
from rigside.judges.posture.smoothing import smooth
from rigside.judges.posture.tracks import JOINTS, SIGHTING, TRACK, Records, Sighting, Track
from rigside.skeleton import Bodies
from rigside.wire.openpose import MOST_PEOPLE

MOST_TRACKS = 2 * MOST_PEOPLE
_EVERYWHERE = (-math.inf, -math.inf, math.inf, math.inf)
_CONFIRM_S, _CONFIRM_FRAMES = 0.14, 3
_ABSENCE_COST, _DEEPEST_DEBT_S = 1.5, 0.35
"""Time away counts against a newcomer, so what flickers is never confirmed."""
_SET_S = 6.0
_KEEP_S, _KEEP_NEW_S = 2.5, 1.0

_Numbers = NDArray[np.int64]


class Tracked(NamedTuple):
    ids: list[int]
    """Of the confirmed people who were seen in this frame."""
    bodies: Bodies
    gone: list[int]
    swapped: Collection[int] = ()
    """Those whose sides are being swapped back, which is wrong if they have really turned round."""


class People:
    def __init__(self, table: Camera) -> None:
        from scipy.optimize import linear_sum_assignment  # half a second, which only a camera should cost

        self._assign = linear_sum_assignment
        self._area = tuple(map(float, table.area or _EVERYWHERE))
        self._smallest = float(table.smallest)
        self._sightings = np.zeros(MOST_PEOPLE, SIGHTING)
        self._tracks = np.zeros(MOST_TRACKS, TRACK)
        self._count = 0
        self._last_id = 0
        self._before_s = -math.inf

    def follow(self, time_s: float, bodies: Bodies) -> Tracked:
        time_s = float(time_s)
        before_s, self._before_s = self._before_s, time_s
        self._count, gone = _give_up(self._tracks[: self._count], time_s, before_s)
        sightings = self._sightings[: sight(bodies, self._area, self._smallest, self._sightings)]
        table = fits(self._tracks[: self._count], sightings, time_s, before_s)
        rows, columns = self._assign(table, maximize=True)
        mended = np.empty((len(sightings), JOINTS, 3), np.float32)
        self._count, self._last_id, ids, swapped = _advance(
            self._tracks, sightings, table, rows, columns, time_s, before_s, self._last_id, mended
        )
        return Tracked(ids.tolist(), mended[: len(ids)], gone.tolist(), swapped.tolist())

    def note_floor_work(self, person: int) -> None:
        """For a while, whoever suddenly stands on this person's mat is somebody else."""
        tracks = self._tracks[: self._count]
        tracks["on_the_floor_until_s"][tracks["id"] == person] = self._before_s + _SET_S

    def forget(self) -> list[int]:
        """Gives everybody up, and says who they were."""
        self._count, gone = _give_up(self._tracks[: self._count], math.inf, math.inf)
        self._before_s = -math.inf
        ids: list[int] = gone.tolist()
        return ids


@njit(cache=True)
def _give_up(tracks: Records, time_s: float, before_s: float) -> tuple[int, _Numbers]:
    """Moves the tracks that stay to the front. Returns their count, and the ids of the others."""
    ids = np.empty(len(tracks), np.int64)
    kept = gone = 0
    for row in range(len(tracks)):
        track: Track = tracks[row]
        if track.seen_s == before_s or time_s - track.seen_s <= (_KEEP_S if track.id else _KEEP_NEW_S):
            if kept < row:
                tracks[kept] = track
            kept += 1
        elif track.id:
            ids[gone] = track.id
            gone += 1
    return kept, ids[:gone]


@njit(cache=True)
def _advance(
    tracks: Records,
    sightings: Records,
    table: NDArray[np.float64],
    rows: _Numbers,
    columns: _Numbers,
    time_s: float,
    before_s: float,
    last_id: int,
    mended: Bodies,
) -> tuple[int, int, _Numbers, _Numbers]:
    """Returns the new count of tracks, the last id given, whose bodies are in `mended`, and whose swapped."""
    ids, swapped = np.empty(len(sightings), np.int64), np.empty(len(sightings), np.int64)
    count, shown, swaps = len(table), 0, 0
    for pair in range(len(rows)):
        if table[rows[pair], columns[pair]] > 0:
            track: Track = tracks[rows[pair]]
            body: Sighting = sightings[columns[pair]]
            if not track.id and _is_proven(track, body, time_s, before_s):
                track.id = last_id = last_id + 1
            was_swapped = mend(track, body, time_s)
            smooth(track, mended[shown])
            body.taken = True
            if track.id:
                ids[shown] = swapped[swaps] = track.id
                shown += 1
                swaps += was_swapped
    for column in range(len(sightings)):
        body = sightings[column]
        if body.credible and count < len(tracks) and not _is_taken(body, sightings):
            body.taken = True
            _begin(tracks[count], body, time_s)
            count += 1
    return count, last_id, ids[:shown], swapped[:swaps]


@njit(cache=True)
def _is_taken(body: Sighting, sightings: Records) -> bool:
    """Whether a track has this sighting, or a duplicate of it."""
    for column in range(len(sightings)):
        other: Sighting = sightings[column]
        if body.taken or (other.taken and are_one(other, body)):
            return True
    return False


@njit(cache=True)
def _begin(track: Track, body: Sighting, time_s: float) -> None:
    track.id, track.frames, track.credit_s, track.seen_s = 0, 1, 0.0, time_s
    track.size, track.centre, track.velocity = body.size, body.centre, 0j
    track.trail_s[0], track.leaper, track.on_the_floor_until_s = -math.inf, -1, -math.inf
    for part in range(len(track.swapped_s)):
        track.swapped_s[part] = 0.0
    for joint in range(JOINTS):
        track.places[joint], track.confidences[joint] = body.places[joint], body.confidences[joint]
        track.joints_seen_s[joint] = time_s if body.confidences[joint] > 0 else -math.inf
        track.joint_velocities[joint] = 0j


@njit(cache=True)
def _is_proven(track: Track, body: Sighting, time_s: float, before_s: float) -> bool:
    """Enters one more sighting of a newcomer."""
    away_s = before_s - track.seen_s
    track.credit_s = max(track.credit_s - _ABSENCE_COST * away_s, -_DEEPEST_DEBT_S)
    if body.credible:
        track.credit_s += time_s - before_s
        track.frames = 1 if away_s else track.frames + 1
    return bool(track.credit_s >= _CONFIRM_S and track.frames >= _CONFIRM_FRAMES)
