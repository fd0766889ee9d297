"""Examples from recordings and folders of frames, whose labels say when each posture was held."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rigside.errors import InputError
from rigside.files.take import Take
from rigside.judges.posture.features import poses_of
from rigside.judges.posture.model import PostureModel
from rigside.judges.posture.people import Tracked
from rigside.judges.posture.rig import CameraRig
from rigside.names import plain_name
from rigside.overrides import Overrides
from rigside.replay import Replay
from rigside.studio import Studio
from rigside.training.matching import Stream, labelled_files, labels_of, nearest, origins
from rigside.training.posture.examples import Examples
from rigside.training.posture.tables import label_of, spelt_alike
from rigside.training.table import Row, read_table

_MOST_FRAMES = 500_000
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hold:
    place: str
    time_s: float
    until_s: float
    posture: str
    person: int | None
    athlete: str
    file: str | None
    rig: str | None
    simulated: bool
    boot: None = None


class _Film(NamedTuple):
    times_s: list[float]
    people: list[Tracked]


def read_recorded(
    paths: Sequence[Path], labels: Path | None, overrides: Overrides
) -> tuple[Examples, PostureModel]:
    """With the model that judges the first of them."""
    files = labelled_files(paths, labels)
    if not (holds := labels_of(files, labels, _read_holds)):
        raise InputError(
            "no posture is labelled: give --labels, or put NAME.labels.csv beside each recording"
        )
    films, models = _watch(files, holds, overrides)
    parts = [part for hold in holds if (part := _examples(hold, holds, films))]
    if not parts:
        raise InputError("no camera shows the labelled people at the labelled times")
    if len(parts) < len(holds):
        log.warning(
            "%d of %d labels fit no frames that show their person", len(holds) - len(parts), len(holds)
        )
    return spelt_alike(Examples.joined(parts)), models[0]


def _read_holds(path: Path, file: Path | None) -> list[Hold]:
    return [
        _hold(row, file) for row in read_table(path, ("time_s", "until_s", "posture")) if row.text("posture")
    ]


def _hold(row: Row, file: Path | None) -> Hold:
    time_s, until_s = row.number("time_s"), row.number("until_s")
    if time_s is None or until_s is None or until_s < time_s:
        raise row.error("give time_s, and an until_s that is no earlier")
    return Hold(
        row.place,
        time_s,
        until_s,
        label_of(row, "posture"),
        row.whole_number("person"),
        plain_name(row.text("athlete") or ""),
        str(file) if file else row.text("file"),
        row.text("rig"),
        row.is_simulated,
    )


def _watch(
    files: list[Path], holds: list[Hold], overrides: Overrides
) -> tuple[dict[Stream, _Film], list[PostureModel]]:
    """The people whom each camera followed while anything was labelled, and each camera's model."""
    films: dict[Stream, _Film] = defaultdict(lambda: _Film([], []))
    models, seen = [], count(1)
    begins_s, ends_s = np.array([(hold.time_s, hold.until_s) for hold in holds]).T

    def see(rig: CameraRig, _: float, tracked: Tracked) -> None:
        if tracked.ids and ((begins_s <= (time_s := rig.times.time_s)) & (time_s <= ends_s)).any():
            if next(seen) > _MOST_FRAMES:
                raise InputError(f"the labels may cover {_MOST_FRAMES} frames at most")
            film = films[Stream(replay.path, rig.name)]
            film.times_s.append(time_s)
            film.people.append(Tracked([*tracked.ids], tracked.bodies.copy(), []))

    def opened(rig: Studio | CameraRig, _: Take | None) -> None:
        if isinstance(rig, CameraRig):
            rig.tap = partial(see, rig)
            models.append(rig.model)

    replay = Replay(overrides, lambda _: None, opened=opened)
    replay.play(files)
    return films, models


def _examples(hold: Hold, holds: list[Hold], films: dict[Stream, _Film]) -> Examples | None:
    def during(film: _Film) -> list[Tracked]:
        times_s = np.array(film.times_s)
        return [
            film.people[at] for at in np.flatnonzero((hold.time_s <= times_s) & (times_s <= hold.until_s))
        ]

    showing = [stream for stream, film in films.items() if during(film)]
    for _, stream in nearest([hold], showing, lambda each: (each, hold.time_s), 0):
        frames = during(films[stream])
        person = _person(hold, max(each.person or 1 for each in holds if each.file == hold.file), frames)
        if bodies := [each.bodies[each.ids.index(person)] for each in frames if person in each.ids]:
            labels, subjects, clips = np.tile([[hold.posture], [hold.athlete], [hold.place]], len(bodies))
            return Examples(poses_of(np.array(bodies)), labels, subjects, clips, origins([hold.simulated]))
    return None


def _person(hold: Hold, people: int, frames: list[Tracked]) -> int | None:
    """The one named, or else the largest and longest in view. The simulator counts its own from the left."""
    if hold.person is not None and not hold.simulated:
        return hold.person
    sizes, places = Counter[int](), {}
    for frame in frames:
        for person, body in zip(frame.ids, frame.bodies, strict=True):
            if len(joints := body[body[:, 2] > 0, :2]):
                sizes[person] += np.hypot(*np.ptp(joints, axis=0))
                places[person] = joints[:, 0].mean()
    largest = [person for person, _ in sizes.most_common(people if hold.person else 1)]
    return dict(enumerate(sorted(largest, key=places.__getitem__), 1)).get(hold.person or 1)
