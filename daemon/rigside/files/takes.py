"""Reads marker files of any kind. `docs/marker-files.md` describes them."""

import re
from pathlib import Path

from rigside.errors import InputError
from rigside.files.c3d import read_c3d
from rigside.files.motive_csv import is_motive_csv, read_motive_csv
from rigside.files.sheet import START_BYTES, encoding_of_start, open_sheet
from rigside.files.take import TAKE_SUFFIXES, Take
from rigside.files.trc import read_trc

_LARGEST_BYTES = 10**9
_TRC = re.compile(r"^\W{0,99}(pathfiletype|datarate\W+camerarate)", re.IGNORECASE | re.MULTILINE)


def is_take(path: Path, start: bytes) -> bool:
    """Whether a file that starts with these 64 KiB holds markers, rather than an accelerometer's log."""
    if path.suffix.lower() in TAKE_SUFFIXES:
        return True
    text = _text(start)
    return bool(_TRC.search(text)) or is_motive_csv(text)


def read_take(path: Path) -> Take:
    try:
        if path.stat().st_size > _LARGEST_BYTES:
            raise InputError(f"a marker file may be {_LARGEST_BYTES // 10**9} GB at most")
        if path.suffix.lower() == ".c3d":
            return read_c3d(path)
        with path.open("rb") as file:
            start = file.read(START_BYTES)
        with open_sheet(path, start) as sheet:
            is_trc = path.suffix.lower() == ".trc" or sheet.stated("datarate")
            return read_trc(sheet) if is_trc else read_motive_csv(sheet)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def _text(start: bytes) -> str:
    return start.decode(encoding_of_start(start), errors="replace")
