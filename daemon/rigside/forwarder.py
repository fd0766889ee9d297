"""Sends each frame that OpenPose writes into a folder (--write_json) to rigside, over UDP.

    python forwarder.py FOLDER HOST:PORT

It needs Python 3.8 or later, and nothing else. Any other estimator can send what `datagram` makes.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import socket
import stat
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

LAYOUTS = ["coco17", "coco18", "coco17neck", "body25", "body25b", "halpe26", "mpi15"]
BODY_KEYS = ["pose_keypoints_2d", "pose_keypoints", "body_parts"]
OTHER_KEYS = ["time_s", "stamped", "layout", "canvas_width", "canvas_height"]
IS_FRAME = re.compile(r"[^.].*\.json", re.IGNORECASE)
NUMBERED = re.compile(r"(.*?)([0-9]+)((?:_keypoints_[0-9]+)?[^0-9]*)")
NOT_FINITE = re.compile(r"(?<=[\[,:\s])[-+]?(nan(\(\w*\))?|inf(inity)?)(?=[\s,\]}])", re.IGNORECASE)
LARGEST_FILE_BYTES = 4_000_000
MOST_AT_ONCE = 1000
POLL_S, IDLE_POLL_S = 0.01, 0.05
PATIENCE_S = 2.0  # for the rest of a file, and for the next frame
SLACK_S = 5.0  # a file that is so much older than the newest is old


def datagram(name: str, text: str, written_s: float, rate: float | None, layout: str | None) -> bytes:
    """One frame. Faces and hands are left out, so that a crowd fits."""
    found = json.loads(NOT_FINITE.sub("null", text))
    if isinstance(found, list):  # ControlNet's list of one
        (found,) = found
    people = [{key: person[key] for key in BODY_KEYS if key in person} for person in found["people"]]
    frame = {key: found[key] for key in OTHER_KEYS if found.get(key) is not None}
    if "time_s" not in frame:
        numbered = NUMBERED.fullmatch(name)
        if rate and numbered:
            frame["time_s"] = int(numbered[2]) / rate
        else:
            frame.update(time_s=written_s, stamped=True)  # when it was processed, which may be long after
    if layout:
        frame["layout"] = layout
    frame.update(file=name.encode(errors="replace").decode(), people=people)
    return json.dumps(frame, separators=(",", ":")).encode()


def guesses_after(name: str) -> list[str]:
    """The next few names, since numbers may be skipped, and those of a run that begins again."""
    names = [name, "000000000000_keypoints.json"]
    if numbered := NUMBERED.fullmatch(name):
        start, digits, end = numbered.groups()
        numbers = [0, *range(int(digits) + 1, int(digits) + 9)]
        names += [start + str(number).zfill(len(digits)) + end for number in numbers]
    return names


class File(NamedTuple):
    """Sorts in order of writing."""

    arrived_s: float  # later than `written_s`, if it was moved or copied here
    length: int  # of the name, whose number may lack leading zeros
    name: str
    written_s: float
    size: int

    @property
    def mark(self) -> int:
        """It outlasts a change of owner or permissions, which `arrived_s` does not."""
        return hash((self.name, self.written_s, self.size))

    def is_same(self, other: File | None) -> bool:
        return other is not None and (self.written_s, self.size) == (other.written_s, other.size)


class Folder:
    """Finds new frames by guessing their names, as a scan of 100,000 files takes half a second."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._prefix = f"{path}{os.sep}"
        self._old_before_s = time.time()
        self._known: dict[str, File] = {}
        self._at_start: set[int] = set()
        self._waiting: set[str] = set()
        self._guesses = guesses_after("0_keypoints.json")
        self._guessed_s = -math.inf
        self._scan(first=True)

    def new_files(self) -> list[File]:
        """In order of writing. Each comes again until it is `done`."""
        if new := self._new({*self._guesses, *self._waiting}):
            self._guesses = guesses_after(new[-1].name)
        if any(file.name not in self._waiting for file in new):
            self._guessed_s = time.monotonic()
        elif self._is_scan_due():
            self._scan()
            # A scan may miss files that are made meanwhile.
            new = self._new({guess for name in self._waiting for guess in guesses_after(name)})
        if time.monotonic() > self._tidied_s + SLACK_S:
            self._remember([])
        self._waiting = {file.name for file in new}
        return new

    def done(self, file: File) -> None:
        self._known[file.name] = file
        self._waiting.discard(file.name)

    def look_at(self, name: str) -> File | None:
        try:
            status = os.lstat(self._prefix + name)
        except OSError:
            return None
        file = File(max(status.st_mtime, status.st_ctime), len(name), name, status.st_mtime, status.st_size)
        return file if stat.S_ISREG(status.st_mode) else None

    def _new(self, names: set[str]) -> list[File]:
        # The last first, so that none is found without those before it.
        return sorted(filter(self._is_new, filter(None, map(self.look_at, sorted(names, reverse=True)))))

    def _is_new(self, file: File) -> bool:
        is_recent = file.arrived_s >= self._old_before_s or file.name in self._waiting
        return is_recent and not file.is_same(self._known.get(file.name)) and file.mark not in self._at_start

    def _is_scan_due(self) -> bool:
        """Never while guesses come true. A tenth of the time at most, and less if no file has been added."""
        rest_s = self._scan_cost_s * (10 if self._changed_s() != self._scanned_change_s else 200)
        quiet_s = min(100 * self._scan_cost_s, PATIENCE_S)
        return time.monotonic() >= max(self._scanned_s + rest_s, self._guessed_s + quiet_s)

    def _scan(self, first: bool = False) -> None:
        began_s, self._scanned_change_s, names = time.monotonic(), self._changed_s(), []
        with suppress(OSError):
            names = [name for name in os.listdir(self.path) if IS_FRAME.fullmatch(name)]  # noqa: PTH208
        files = list(filter(None, map(self.look_at, names)))
        if first:
            self._at_start = {file.mark for file in files if file.arrived_s < self._old_before_s}
        until_s = time.time() if first else math.inf
        new = sorted(file for file in files if self._is_new(file) and file.arrived_s <= until_s)
        if len(new) > MOST_AT_ONCE:
            say("Too many frames came at once", f"skipping the oldest {len(new) - MOST_AT_ONCE}")
        self._waiting = {file.name for file in new[-MOST_AT_ONCE:]}
        if files and (new or first):
            self._guesses = guesses_after(max(files).name)
        self._remember([file for file in files if file.name not in self._waiting])
        self._scanned_s = time.monotonic()
        self._scan_cost_s = self._scanned_s - began_s

    def _remember(self, files: list[File]) -> None:
        """Only the latest. The others are told by their age, on the folder's clock if that is behind ours."""
        files = [*self._known.values(), *files]
        newest_s = max((file.arrived_s for file in files), default=math.inf)
        self._old_before_s = min(newest_s, time.time()) - SLACK_S
        self._known = {file.name: file for file in files if file.arrived_s >= self._old_before_s}
        self._tidied_s = time.monotonic()

    def _changed_s(self) -> float | None:
        with suppress(OSError):
            return self.path.stat().st_mtime
        return None


def forward(folder: Folder, udp: socket.socket, address: tuple[Any, ...], how: argparse.Namespace) -> None:
    unfinished_s: dict[File, float] = {}
    busy_s = -math.inf
    while True:
        since_s, unfinished_s, files = unfinished_s, {}, folder.new_files()
        for file in files:
            path = folder.path / file.name
            try:
                if file.size > LARGEST_FILE_BYTES:
                    raise ValueError("it is too large")
                data = datagram(file.name, path.read_text("utf-8-sig"), file.written_s, how.rate, how.layout)
            except (OSError, ValueError, TypeError, KeyError, RecursionError) as error:
                unfinished_s[file] = since_s.get(file, time.monotonic())
                if time.monotonic() > unfinished_s[file] + PATIENCE_S:
                    say("Skipping a file that is no readable frame", f"{file.name}: {error}")
                    folder.done(file)
                continue
            if file.is_same(folder.look_at(file.name)):
                folder.done(file)
                busy_s = time.monotonic()
                try:
                    udp.sendto(data, address)
                    if how.delete and file.is_same(folder.look_at(file.name)):
                        path.unlink()
                except OSError as error:
                    say("Cannot delete a frame" if error.filename else "Cannot send a frame", error)
        if len(files) == len(unfinished_s):
            time.sleep(POLL_S if time.monotonic() < busy_s + PATIENCE_S else IDLE_POLL_S)


_said_s: dict[str, float] = {}


def say(what: str, detail: object) -> None:
    """Once a minute at most."""
    if time.monotonic() > _said_s.get(what, -math.inf) + 60:
        _said_s[what] = time.monotonic()
        print(f"{what}: {detail}", file=sys.stderr, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", metavar="FOLDER", type=Path, help="it need not exist yet")
    parser.add_argument("to", metavar="HOST:PORT", help="where the camera's `source` listens")
    parser.add_argument("--rate", type=float, help="the video's frames a second, to time frames by number")
    parser.add_argument("--layout", choices=LAYOUTS, help="the order of the joints")
    parser.add_argument("--delete", action="store_true", help="delete each frame once it has been sent")
    how = parser.parse_args()
    if how.rate is not None and not 0.001 <= how.rate < math.inf:
        parser.error("--rate must be a number above 0")
    if how.folder.is_file():
        parser.error(f"{how.folder} is not a folder")
    try:
        url = urlsplit(how.to if "://" in how.to else f"udp://{how.to}")
        if url.scheme != "udp" or not url.hostname or not url.port:
            raise ValueError("it is not of the form HOST:PORT")
        found = socket.getaddrinfo(url.hostname, url.port, type=socket.SOCK_DGRAM)
    except (OSError, ValueError) as error:
        parser.error(f"cannot send to {how.to}: {error}")
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    # Not connected, so a receiver that is down causes no error.
    with socket.socket(family, socket.SOCK_DGRAM) as udp, suppress(KeyboardInterrupt):
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 2**20)
        folder = Folder(how.folder)
        missing = "" if how.folder.exists() else ", once that folder exists"
        say("Forwarding", f"new frames to {how.to} from {how.folder}{missing}")
        forward(folder, udp, address, how)


if __name__ == "__main__":
    main()
