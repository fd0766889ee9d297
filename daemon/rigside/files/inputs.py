"""Opens recordings and captures alike, singly or by the folder."""

import logging
import re
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from rigside.errors import InputError
from rigside.files.batch import Batch, Header, with_ticks
from rigside.files.recording import MAGIC, RecordingReader

_SUFFIXES = {".mcap", ".pcap", ".pcapng"}
log = logging.getLogger(__name__)


def new_run_id() -> str:
    return secrets.token_hex(6)


def labels_beside(recording: Path) -> Path:
    return recording.with_suffix(".labels.csv")


def find_files(paths: Iterable[Path]) -> list[Path]:
    """The files named, and those under the folders named in the order of their names, each once."""
    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found.append(path)
        elif inside := [
            each for each in path.rglob("*") if each.suffix.lower() in _SUFFIXES and each.is_file()
        ]:
            found += sorted(
                inside, key=lambda each: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(each))
            )
        else:
            raise InputError(f"{path} holds no .mcap, .pcap or .pcapng file")
    return list({path.resolve(): path for path in found}.values())


@contextmanager
def open_input(path: Path) -> Iterator[tuple[Header, Iterator[Batch]]]:
    with path.open("rb") as file:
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
        else:
            from rigside.files.capture import read_capture  # dpkt is slow to import

            yield Header(new_run_id()), with_ticks(read_capture(path, file))
