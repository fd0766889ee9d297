"""One frame of OpenPose's JSON, or of a look-alike."""

import codecs
import re
from itertools import chain
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from rigside.errors import BadPacket

LARGEST_BYTES = 4_000_000
MOST_PEOPLE = 100
_COUNTS = {45, 51, 54, 75, 78}
_NOT_FINITE = re.compile(rb"(?<=[\[,:\s])[-+]?(?:nan(?:\(\w*\))?|inf(?:inity)?)(?=[\s,\]}])", re.IGNORECASE)
_PEOPLE = re.compile(rb'"people"\s*:\s*\[')

_Numbers = list[float | None] | None


class _Person(msgspec.Struct, gc=False):
    pose_keypoints_2d: _Numbers = None
    pose_keypoints: _Numbers = None
    body_parts: _Numbers = None


class _Frame(msgspec.Struct, gc=False):
    people: list[_Person]
    time_s: float | None = None
    stamped: bool = False
    file: str = ""
    layout: str | None = None
    canvas_width: float | None = None
    canvas_height: float | None = None


class RawFrame(NamedTuple):
    points: NDArray[np.float64]
    """[person, joint, 3] as written, in the estimator's order, without the people who have no list."""
    listed: list[bool]
    """Of all the people, which have one."""
    time_s: float | None
    stamped: bool
    """Whether `time_s` is only when its file was written."""
    file: str
    layout: str | None
    aspect: float | None


_decode = msgspec.json.Decoder(_Frame).decode


def seems_a_frame(data: bytes) -> bool:
    """It may be only the start of one."""
    return _PEOPLE.search(data) is not None


def named(name: str, content: bytes) -> bytes:
    """A file's frame as a datagram would bring it. Its name tells its number."""
    content = content.removeprefix(codecs.BOM_UTF8).strip()
    if content.startswith(b"[") and content.endswith(b"]"):  # ControlNet's list of one
        content = content[1:-1].lstrip()
    label = msgspec.json.encode(name.encode(errors="replace").decode())
    return b'{"file":%b,%b' % (label, content[1:]) if content.startswith(b"{") else content


def decode(data: bytes) -> RawFrame:
    frame = _parse(data)
    if len(frame.people) > MOST_PEOPLE:
        raise BadPacket(f"over {MOST_PEOPLE} people")
    lists = [each.pose_keypoints_2d or each.pose_keypoints or each.body_parts for each in frame.people]
    filled = [each for each in lists if each]
    count = len(filled[0]) if filled else 45
    if count not in _COUNTS or any(len(each) != count for each in filled):
        raise BadPacket("not 15, 17, 18, 25 or 26 joints of three numbers for each person")
    points = np.fromiter(chain.from_iterable(filled), np.float64, count * len(filled))
    width, height = frame.canvas_width, frame.canvas_height
    return RawFrame(
        points.reshape(len(filled), count // 3, 3),
        list(map(bool, lists)),
        frame.time_s,
        frame.stamped,
        frame.file,
        frame.layout,
        width / height if width and height and 0.1 <= width / height <= 10 else None,
    )


def _parse(data: bytes) -> _Frame:
    if len(data) > LARGEST_BYTES:
        raise BadPacket(f"over {LARGEST_BYTES // 10**6} MB")
    try:
        try:
            return _decode(data)
        except msgspec.DecodeError:
            # OpenPose writes a bare -nan at times, and a sender in C its string's closing zero.
            return _decode(_NOT_FINITE.sub(b"null", data.rstrip(b"\0").removeprefix(codecs.BOM_UTF8)))
    except msgspec.ValidationError:
        raise BadPacket("JSON, but not a frame with a list of `people`") from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise BadPacket("not JSON, or cut short") from None
