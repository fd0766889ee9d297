"""OpenPose's files, a frame in each."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path

from rigside.names import naturally
from rigside.wire import openpose
from rigside.wire.pose_times import FileName, parse_name

_TELLING_BYTES, _TELLING_FILES = 4096, 20


def holds_frames(path: Path) -> bool:
    """Whether it is such a file, or a folder with some directly in it."""
    if path.is_dir():
        return any(map(holds_frames, islice(_json_files(path), _TELLING_FILES)))
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        return path.name.endswith("_keypoints.json") or openpose.seems_a_frame(file.read(_TELLING_BYTES))


def sequences(paths: Sequence[Path]) -> list[list[Path]]:
    """The frames in these files and folders, by the video that they are of and in its order."""
    files = [file for path in paths for file in (_json_files(path) if path.is_dir() else [path])]
    named = sorted(((parse_name(file.name), file) for file in files), key=_order)
    groups = groupby(named, lambda each: (each[0].series, each[0].number is None and each[1]))
    return [[file for _, file in group] for _, group in groups]


def read_frame(path: Path) -> bytes:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        return openpose.named(path.name, file.read(min(size, openpose.LARGEST_BYTES + 1)))


def _order(each: tuple[FileName, Path]) -> tuple[str, str, int]:
    name, _ = each
    return naturally(name.series), name.series, -1 if name.number is None else name.number


def _json_files(folder: Path) -> Iterator[Path]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.lower().endswith(".json") and not entry.name.startswith(".") and entry.is_file():
                yield folder / entry.name
