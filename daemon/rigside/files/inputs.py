"""Finds and opens recordings, captures and logs alike, singly or by the folder."""

import io
import logging
import os
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

from rigside.config import Target
from rigside.errors import InputError
from rigside.files.batch import Arrival, Batch, Header, header_of, with_ticks
from rigside.files.frames import holds_frames
from rigside.files.log import Log
from rigside.files.recording import MAGIC, RecordingReader
from rigside.files.take import TAKE_SUFFIXES
from rigside.names import naturally

RECORDING_SUFFIXES = {".mcap", ".pcap", ".pcapng"}
_LOG_SUFFIXES = {".txt", ".csv", ".tsv", ".log", ".jsonl", ".ndjson"}
_KNOWN_SUFFIXES = (*RECORDING_SUFFIXES, *_LOG_SUFFIXES, *TAKE_SUFFIXES)
_READ_BYTES = 65_536
_TELLING_ARRIVALS = 10_000
_NOTES = ".labels.csv", ".keep.txt"
_CAPTURE_MAGICS = {"0a0d0d0a", "a1b2c3d4", "d4c3b2a1", "a1b23c4d", "4d3cb2a1", "a1b2cd34", "34cdb2a1"}
log = logging.getLogger(__name__)


def new_run_id() -> str:
    """It begins with a letter, or a spreadsheet might take it for a number."""
    return secrets.choice("abcdef") + secrets.token_hex(6)[1:]


def labels_beside(recording: Path) -> Path:
    return recording.with_suffix(".labels.csv")


def holds_markers(path: Path) -> bool:
    if path.suffix.lower() in RECORDING_SUFFIXES or not path.is_file():  # a pipe can be read only once
        return False
    from rigside.files.takes import is_take  # the daemon has no need of the readers

    with path.open("rb") as file:
        return is_take(path, file.read(_READ_BYTES))


def find_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and those under the folders named in the order of their names, each once.

    A folder of frames counts as one file.
    """
    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
        elif inside := _inputs_under(path):
            found += sorted(inside, key=lambda each: naturally(str(each)))
        else:
            raise InputError(
                f"{path} holds no .mcap, .pcap or .pcapng file, no marker file, no frames and no log"
            )
    return list({path.resolve(): path for path in found}.values())


def _inputs_under(folder: Path) -> list[Path]:
    """Text beside recordings is labels or notes, unless it has labels of its own."""
    files, of_frames = [], []
    for parent, _, names in os.walk(folder):
        of_frames += [Path(parent)] if holds_frames(Path(parent)) else []
        known = (name for name in names if name.lower().endswith(_KNOWN_SUFFIXES))
        files += [Path(parent, name) for name in known if not name.lower().endswith(_NOTES)]
    files = list(filter(Path.is_file, files))
    recordings = of_frames + [
        each for each in files if each.suffix.lower() in RECORDING_SUFFIXES or holds_markers(each)
    ]
    stems = {each.with_suffix("") for each in recordings}
    logs = [
        each for each in files if each.suffix.lower() in _LOG_SUFFIXES and each.with_suffix("") not in stems
    ]
    return recordings + [each for each in logs if not recordings or labels_beside(each).exists()]


class _Reporting(io.FileIO):
    def __init__(self, path: Path, progress: Callable[[int], None] | None) -> None:
        super().__init__(os.fspath(path))
        self._progress = progress

    def readinto(self, buffer: Any) -> int | None:
        count = super().readinto(buffer)
        if count and self._progress:
            self._progress(count)
        return count


def _refuse_log(path: Path) -> Target:
    raise InputError(f"{path} is not a recording or a capture; `rigside replay` judges a log")


@contextmanager
def open_input(
    path: Path,
    table_for_log: Callable[[Path], Target] = _refuse_log,
    progress: Callable[[int], None] | None = None,
) -> Iterator[tuple[Header, Iterable[Batch]]]:
    """`progress` is told the number of bytes each time that some are read."""
    with io.BufferedReader(_Reporting(path, progress), _READ_BYTES) as file:
        start = file.peek(len(MAGIC))[: len(MAGIC)]
        # A daemon killed as it opened a file leaves less than the magic.
        if start == MAGIC or (path.suffix == ".mcap" and MAGIC.startswith(start)):
            reader = RecordingReader(path, file)
            yield reader.header, reader.batches()
            if reader.dropped:
                log.warning(
                    "%s: the recorder dropped %d batches, so judgments near them may differ",
                    path,
                    reader.dropped,
                )
        elif start[:4].hex() not in _CAPTURE_MAGICS and path.suffix.lower() not in RECORDING_SUFFIXES:
            yield Header(new_run_id()), Log(path, file, table_for_log(path))
        else:
            from rigside.files.capture import read_capture  # dpkt is slow to import

            first, arrivals = _with_first(read_capture(path, file))
            yield header_of(new_run_id(), first), with_ticks(arrivals)


def _with_first(arrivals: Iterator[Arrival]) -> tuple[list[Arrival], Iterator[Arrival]]:
    """Damage that is met in looking ahead waits its turn, so that what precedes it is still judged."""
    first: list[Arrival] = []
    try:
        first.extend(islice(arrivals, _TELLING_ARRIVALS))
    except InputError as damage:
        if not first:
            raise
        arrivals = _failing(damage)
    return first, chain(first, arrivals)


def _failing(error: InputError) -> Iterator[Arrival]:
    yield from ()
    raise error
