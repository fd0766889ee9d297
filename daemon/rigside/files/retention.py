"""Which of the daemon's recordings may be deleted."""

import logging
import os
import re
from collections.abc import Iterable
from pathlib import Path

_RAW_NAME = re.compile(r"\d{8}T\d{6}Z-[0-9a-f]+-\d{4,}\.mcap")
_RUN_UP_S, _WRITTEN_WITHIN_S = 15, 1
_NOTES = {".csv", ".tsv", ".txt"}
log = logging.getLogger(__name__)


def prune(folder: Path, keep_bytes: int) -> None:
    """Delete the oldest raw recordings beyond the budget. One that a note beside it names is not raw."""
    notes = [path for path in folder.iterdir() if path.suffix.lower() in _NOTES and path.is_file()]
    # Dropping zero bytes finds a name in UTF-16 too.
    named = b" ".join(os.fsencode(path.name) + path.read_bytes().replace(b"\0", b"") for path in notes)
    raw = [
        path
        for path in folder.iterdir()
        if _RAW_NAME.fullmatch(path.name) and path.stem.encode() not in named
    ]
    for path in sorted(raw, key=lambda path: (path.stat().st_mtime, path.name), reverse=True):
        keep_bytes -= path.stat().st_size
        if keep_bytes < 0:
            path.unlink(missing_ok=True)
            log.info("deleted %s to stay within the recording budget", path.name)


def keep_labelled(folder: Path, moments: Iterable[tuple[str, float]]) -> None:
    """Spare the recordings of these moments, each a run and a Unix time, and of the seconds before them."""
    for run, at_s in moments:
        for path in sorted(path for path in folder.glob("*.mcap") if f"-{run}-" in path.name):
            # The file that is being written lags behind by a moment.
            if (written_s := path.stat().st_mtime) >= at_s - _RUN_UP_S:
                path.with_suffix(".keep.txt").write_text("Labelled on the coach's page\n")
            if written_s >= at_s + _WRITTEN_WITHIN_S:
                break


def keep(recording: Path, labels: Path) -> None:
    """Spare a recording whose labels are kept under another name or elsewhere."""
    if _RAW_NAME.fullmatch((recording := recording.resolve()).name):
        try:
            recording.with_suffix(".keep.txt").write_bytes(
                b"Labelled in %s\n" % os.fsencode(labels.resolve())
            )
        except OSError as error:
            log.warning(
                "cannot mark %s as labelled (%s); copy it before it is pruned", recording, error.strerror
            )
