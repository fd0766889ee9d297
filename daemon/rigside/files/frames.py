"""OpenPose's files, a frame in each."""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby, islice, pairwise
from pathlib import Path
from statistics import median

from rigside.names import naturally
from rigside.wire import openpose
from rigside.wire.pose_times import FileName, parse_name

_TELLING_BYTES, _TELLING_FILES = 4096, 20
_FEWEST_OF_A_VIDEO, _WIDEST_STEP = 10, 30


def holds_frames(path: Path) -> bool:
    """Whether it is such a file, or a folder with some directly in it."""
    if path.is_dir():
        return any(map(holds_frames, islice(_json_files(path), _TELLING_FILES)))
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        return path.name.endswith("_keypoints.json") or openpose.seems_a_frame(file.read(_TELLING_BYTES))


def sequences(paths: Sequence[Path]) -> list[list[Path]]:
    """The frames in these files and folders, video by video and in order. A still is alone."""
    files = [file for path in paths for file in (_json_files(path) if path.is_dir() else [path])]
    named = sorted(((parse_name(file.name), file) for file in files), key=_order)
    groups = groupby(named, lambda each: (each[0].series, each[0].number is None and each[1]))
    return [part for _, group in groups for part in _unless_stills(list(group))]


def read_frame(path: Path) -> bytes:
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        return openpose.named(path.name, file.read(min(size, openpose.LARGEST_BYTES + 1)))


def _unless_stills(series: list[tuple[FileName, Path]]) -> list[list[Path]]:
    """Pictures are numbered too, but few, or far apart."""
    files, numbers = [file for _, file in series], [name.number or 0 for name, _ in series]
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    is_video = len(files) >= _FEWEST_OF_A_VIDEO and median(steps) <= _WIDEST_STEP
    return [files] if is_video else [[file] for file in files]


def _order(each: tuple[FileName, Path]) -> tuple[str, str, int]:
    name, _ = each
    return naturally(name.series), name.series, -1 if name.number is None else name.number


def _json_files(folder: Path) -> Iterator[Path]:
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.lower().endswith(".json") and not entry.name.startswith(".") and entry.is_file():
                yield folder / entry.name
