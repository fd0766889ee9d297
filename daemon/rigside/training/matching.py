"""Finding the labels of some files, and giving each to the event nearest in time."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from rigside.errors import InputError
from rigside.files.inputs import find_files, labels_beside


class Stream(NamedTuple):
    """Events on one clock."""

    file: Path
    rig: str
    boot: int | None = None
    rig_id: int | None = None


class Timed(Protocol):
    """Any label. `place` names it in errors."""

    @property
    def place(self) -> str: ...
    @property
    def time_s(self) -> float: ...
    @property
    def file(self) -> str | None: ...
    @property
    def rig(self) -> str | None: ...
    @property
    def boot(self) -> int | None: ...


Label = TypeVar("Label", bound=Timed)
Found = TypeVar("Found")


def labelled_files(paths: Iterable[Path], labels_path: Path | None) -> list[Path]:
    """The labels may lie in a folder of logs, and are not one."""
    return [file for file in find_files(paths) if not (labels_path and file.samefile(labels_path))]


def labels_of(
    files: Iterable[Path], labels_path: Path | None, read: Callable[[Path, Path | None], list[Label]]
) -> list[Label]:
    """Without `labels_path`, those beside each file. `read` is also told which file they are for."""
    if labels_path:
        return read(labels_path, None)
    labelled = (file for file in files if labels_beside(file).exists())
    return [label for file in labelled for label in read(labels_beside(file), file)]


def nearest(
    labels: Sequence[Label],
    found: Sequence[Found],
    when: Callable[[Found], tuple[Stream, float]],
    within_s: float,
) -> list[tuple[Label, Found]]:
    """Give each label its nearest event, and each event its nearest such label. Keeps the labels' order."""
    streams: dict[Stream, list[Found]] = defaultdict(list)
    for each in sorted(found, key=lambda each: when(each)[1]):
        streams[when(each)[0]].append(each)
    groups: dict[tuple[str | None, str | None, int | None], list[int]] = defaultdict(list)
    for number, label in enumerate(labels):
        groups[label.file, label.rig, label.boot].append(number)

    homes: dict[int, Stream] = {}
    claims: dict[tuple[Stream, int], tuple[float, int]] = {}
    for stream, events in streams.items():
        times = np.array([when(each)[1] for each in events])
        halfway = (times[1:] + times[:-1]) / 2
        for number in (
            number for group in groups.values() if _fits(labels[group[0]], stream) for number in group
        ):
            index = int(halfway.searchsorted(labels[number].time_s))
            claim = abs(times[index] - labels[number].time_s), number
            if claim[0] <= within_s:
                _refuse_ambiguity(labels[number], homes.setdefault(number, stream), stream)
                claims[stream, index] = min(claim, claims.get((stream, index), claim))
    event_of = {number: streams[stream][index] for (stream, index), (_, number) in claims.items()}
    return [(labels[number], event_of[number]) for number in sorted(event_of)]


def origins(simulated: Iterable[bool]) -> str:
    """What a model is said to be trained on."""
    return " and ".join(sorted({"simulation" if each else "recordings" for each in simulated}, reverse=True))


def _fits(label: Timed, stream: Stream) -> bool:
    parts = PureWindowsPath(label.file or "").parts  # splits at either slash
    return (
        (label.rig is None or label.rig.casefold() in {stream.rig.casefold(), str(stream.rig_id)})
        and label.boot in {None, stream.boot}
        and (
            not parts
            or label.file == stream.file.stem
            or any(
                parts == PureWindowsPath(path).parts[-len(parts) :]
                for path in (stream.file, stream.file.resolve())
            )
        )
    )


def _refuse_ambiguity(label: Timed, one: Stream, other: Stream) -> None:
    for column, first, second in zip(("file", "rig", "boot"), one, other, strict=False):
        if first != second:
            raise InputError(
                f"{label.place}: this could be of {column} {first} or {second}; add a `{column}` column"
            )
