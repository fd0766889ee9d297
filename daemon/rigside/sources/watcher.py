"""Reads each frame that is finished in a folder, on the kernel's notice. It blocks."""

import errno
import heapq
import logging
import os
import stat
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from inotify_simple import INotify, flags

from rigside.errors import BadPacket
from rigside.wire import openpose
from rigside.wire.pose_times import parse_name

MOST_WAITING = 1000
_CHECK_S = 0.5
_PATIENCE_S = 2.0  # for the rest of a file
_RECENT_S = 10.0  # of the frames that came unnoticed, older ones are no longer live
_FILE_CLOCK_LAG_S = 0.02
_FINISHED = flags.CLOSE_WRITE | flags.MOVED_TO
_GONE = flags.MOVE_SELF | flags.IGNORED
# The others only explain why the folder's own time has moved.
_NOTICES = _FINISHED | flags.MOVE_SELF | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.ONLYDIR
log = logging.getLogger(__name__)

_Version = tuple[int, int, int]
_T = TypeVar("_T")


class Watcher:
    def __init__(
        self,
        folder: Path,
        deliver: Callable[[bytes], None],
        report: Callable[[str | None], None],
        delete: bool,
    ) -> None:
        self._folder, self._deliver, self._report, self._delete = folder, deliver, report, delete
        self._started_s = time.time() - _FILE_CLOCK_LAG_S
        self._is_late = False
        self._waiting: OrderedDict[str, None] = OrderedDict()
        self._unfinished: OrderedDict[str, tuple[_Version, float]] = OrderedDict()
        self._delivered: OrderedDict[str, tuple[_Version, int]] = OrderedDict()
        self._trouble: str | None = None
        self._unnoticed_changes = self._dropped = 0
        self._quiet_until_s: dict[str, float] = {}

    def watch(self, stopped: threading.Event) -> None:
        """Until the path leads to another folder. Raises OSError if it leads to none."""
        is_late, self._is_late = self._is_late, True
        before, check_s = self._folder.stat(), 0.0
        with INotify() as notices:
            notices.add_watch(self._folder, _NOTICES)
            self._trouble, self._unnoticed_changes = None, 0
            if is_late:
                self._catch_up()
            while not stopped.is_set():
                if time.monotonic() >= check_s:
                    if not os.path.samestat(before, now := self._folder.stat()):
                        return
                    self._check(changed=now.st_mtime_ns != before.st_mtime_ns)
                    before, check_s = now, time.monotonic() + _CHECK_S
                for notice in notices.read(0 if self._waiting else 1000 * _CHECK_S):
                    if notice.mask & _GONE:
                        return
                    self._notice(notice.mask, notice.name)
                if self._waiting and not stopped.is_set():
                    self._take(self._waiting.popitem(last=False)[0])

    def _notice(self, mask: int, name: str) -> None:
        self._unnoticed_changes = 0
        if mask & flags.Q_OVERFLOW:
            self._warn("frames come into %s faster than the kernel can tell; some are lost")
            self._catch_up()
        elif mask & _FINISHED and _is_frame(name):
            self._dropped += _put(self._waiting, name, None)

    def _check(self, changed: bool) -> None:
        # One change may have been noticed just before the last check.
        self._unnoticed_changes += changed
        if self._unnoticed_changes > 1:
            self._report(
                f"{self._folder} changes without notice, as a network share does;"
                " run the script from `rigside forwarder` where the frames are written"
            )
        else:
            self._report(self._trouble)
        if self._dropped and self._warn("frames flood %s; the oldest %d were dropped", self._dropped):
            self._dropped = 0
        for name, (_, until_s) in list(self._unfinished.items()):
            if time.monotonic() > until_s:
                self._take(name)

    def _catch_up(self) -> None:
        newest = heapq.nlargest(
            MOST_WAITING, self._written_since(max(self._started_s, time.time() - _RECENT_S))
        )
        self._waiting = OrderedDict.fromkeys(name for *_, name in reversed(newest))

    def _written_since(self, since_s: float) -> Iterator[tuple[float, int, str]]:
        """To be sorted. Files may share a time, and their numbers may lack leading zeros."""
        with os.scandir(self._folder) as entries:
            for entry in entries:
                with suppress(OSError):
                    if (
                        _is_frame(entry.name)
                        and since_s <= (written_s := entry.stat().st_mtime) <= time.time()
                    ):
                        yield written_s, len(entry.name), entry.name

    def _take(self, name: str) -> None:
        path, earlier = self._folder / name, self._unfinished.pop(name, None)
        try:
            found = _read(path)
        except OSError as error:
            self._trouble = f"cannot read a frame in {self._folder}: {error.strerror}"
            return
        if not found:
            return
        version, content = found
        if self._delivered.get(name) == (mark := (version, hash(content))):
            return
        frame = openpose.named(name, content)
        if is_whole := _decodes(frame):
            self._trouble = None
        else:
            until_s = earlier[1] if earlier and earlier[0] == version else time.monotonic() + _PATIENCE_S
            if time.monotonic() < until_s:
                self._dropped += _put(self._unfinished, name, (version, until_s))
                return
        _put(self._delivered, name, mark)
        self._deliver(frame)
        if self._delete and is_whole and not parse_name(name).is_further_view:
            self._remove(path, version)

    def _remove(self, path: Path, version: _Version) -> None:
        try:
            if _version(path.lstat()) == version:
                path.unlink()
                self._delivered.pop(path.name)
        except FileNotFoundError:
            pass
        except OSError as error:
            self._warn("cannot delete frames in %s: %s", error.strerror)

    def _warn(self, message: str, *values: object) -> bool:
        """Once a minute at most."""
        if is_due := time.monotonic() >= self._quiet_until_s.get(message, 0):
            self._quiet_until_s[message] = time.monotonic() + 60
            log.warning(message, self._folder, *values)
        return is_due


def _is_frame(name: str) -> bool:
    return name.lower().endswith(".json") and not name.startswith(".")


def _put(latest: OrderedDict[str, _T], name: str, value: _T) -> bool:
    """Whether the oldest had to go."""
    latest[name] = value
    latest.move_to_end(name)
    return len(latest) > MOST_WAITING and bool(latest.popitem(last=False))


def _read(path: Path) -> tuple[_Version, bytes] | None:
    """None for what has gone, is no plain file, or was written to meanwhile, which brings a new notice."""
    try:
        if not stat.S_ISREG((before := path.lstat()).st_mode):
            return None
        if before.st_size > openpose.LARGEST_BYTES:
            raise OSError(errno.EFBIG, f"it is over {openpose.LARGEST_BYTES // 10**6} MB")
        descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOFOLLOW)
    except FileNotFoundError:
        return None
    try:
        content = os.read(descriptor, before.st_size)
        return (version, content) if (version := _version(os.fstat(descriptor))) == _version(before) else None
    finally:
        os.close(descriptor)


def _version(status: os.stat_result) -> _Version:
    return status.st_ino, status.st_mtime_ns, status.st_size


def _decodes(frame: bytes) -> bool:
    try:
        openpose.decode(frame)
    except BadPacket:
        return False
    return True
