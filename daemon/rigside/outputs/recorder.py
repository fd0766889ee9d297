"""Writes the daemon's inputs to disk from a thread of its own, within a budget."""

import logging
import os
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO, NamedTuple

from rigside.errors import InputError
from rigside.files.batch import Batch, Header
from rigside.files.recording import RecordingWriter, encode_batch
from rigside.files.retention import prune

_MOST_QUEUED_BYTES = 32_000_000
_LARGEST_FILE_BYTES, _LONGEST_FILE_S = 100_000_000, 3600
_WRITE_EVERY_S = 0.5
log = logging.getLogger(__name__)


class _Entry(NamedTuple):
    number: int
    utc_s: float
    encoded: bytes
    header: Header
    """For a file that begins with this batch."""


class Recorder:
    """When the disk falls behind or fails, batches are dropped and counted; judging never waits."""

    def __init__(self, folder: Path, header: Header, budget_bytes: int | None) -> None:
        """With no budget it writes one file, `path`, and deletes none."""
        self._folder, self._header, self._budget_bytes = folder, header, budget_bytes
        self._file_bytes = min(_LARGEST_FILE_BYTES, (budget_bytes or 10**12) // 10)
        self._in_force = header
        self._prefix = f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{header.run}"
        self._queue: deque[_Entry] = deque()
        # Each of these is written by one thread only.
        self._batches = self._queued_bytes = self._overflowed = 0
        self._part = self._taken_bytes = self._unwritten = 0
        self._failing = False
        self._open: tuple[BinaryIO, RecordingWriter] | None = None
        self._closing = threading.Event()
        try:
            self._open_next()
        except OSError as error:
            raise InputError(f"`data_dir`: cannot record in {folder}: {error.strerror}") from None
        self._thread = threading.Thread(target=self._work, name="recorder")
        self._thread.start()

    @property
    def dropped(self) -> int:
        return self._overflowed + self._unwritten

    def add(self, batch: Batch) -> None:
        encoded = encode_batch(batch)
        self._batches += 1
        before = self._in_force
        if batch.change:
            self._in_force = before.after(batch.change)
        if self._queued_bytes - self._taken_bytes + len(encoded) > _MOST_QUEUED_BYTES and not batch.change:
            if not self._overflowed:
                log.warning("the disk cannot keep up, so the recording has holes")
            self._overflowed += 1
        else:
            self._queued_bytes += len(encoded)
            self._queue.append(_Entry(self._batches, batch.tick_s + batch.utc_offset_s, encoded, before))

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _work(self) -> None:
        while not self._closing.wait(_WRITE_EVERY_S):
            self._write_queued()
        self._write_queued()
        self._close_file()

    def _write_queued(self) -> None:
        taken = [self._queue.popleft() for _ in range(len(self._queue))]
        try:
            self._write(taken)
        except OSError as error:
            if not self._failing:
                log.error("cannot record in %s: %s; judging goes on", self._folder, error.strerror)
            self._failing = True
            self._unwritten += len(taken)
            self._close_file()
        self._taken_bytes += sum(len(entry.encoded) for entry in taken)

    def _write(self, batches: list[_Entry]) -> None:
        if self._open and not os.fstat(self._open[0].fileno()).st_nlink:
            self._close_file()  # somebody deleted it
        unsynced_bytes = 0
        for batch in batches:
            self._header = batch.header
            file, writer = self._open or self._open_next()
            writer.add(batch.number, batch.utc_s, batch.encoded)
            unsynced_bytes += len(batch.encoded)
            # In small steps, so that a backlog cannot carry a file far past its size.
            if batch is batches[-1] or unsynced_bytes > self._file_bytes // 10:
                unsynced_bytes = 0
                writer.flush()
                os.fdatasync(file.fileno())
                if self._failing:
                    self._failing = False
                    log.info("recording again; %d batches have been dropped in all", self.dropped)
                full = (
                    file.tell() - self._header_bytes > self._file_bytes or time.monotonic() > self._rotate_s
                )
                if full and self._budget_bytes:
                    self._close_file()

    def _open_next(self) -> tuple[BinaryIO, RecordingWriter]:
        self._folder.mkdir(parents=True, exist_ok=True)
        self._header_bytes = sum(map(len, self._header.models.values()))
        if self._budget_bytes:
            prune(self._folder, self._budget_bytes - self._file_bytes * 3 // 2 - self._header_bytes)
        self._part += 1
        self.path = path = self._folder / f"{self._prefix}-{self._part:04}.mcap"
        file = path.open("xb")
        try:
            writer = RecordingWriter(file, replace(self._header, part=self._part))
            writer.flush()
        except OSError:
            # Otherwise a full disk would gain an empty file at each try.
            path.unlink()
            with suppress(OSError):
                file.close()
            raise
        self._open, self._rotate_s = (file, writer), time.monotonic() + _LONGEST_FILE_S
        return self._open

    def _close_file(self) -> None:
        if self._open:
            (file, writer), self._open = self._open, None
            # Everything but the index is on disk already, and rigside reads a file without one.
            with suppress(OSError), file:
                writer.finish()
