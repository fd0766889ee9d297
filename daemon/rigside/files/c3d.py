"""The markers of a C3D file. Nothing else in it is looked at, so nothing else can make it unreadable."""

import logging
import math
import struct
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rigside.errors import InputError
from rigside.files.take import Take
from rigside.files.tidying import check_size, tidied

_BLOCK, _KEY, _LARGEST_WORD = 512, 0x50, 65_535
_DEC, _MIPS = 85, 86
_MODEL_OUTPUTS = "ANGLES", "FORCES", "MOMENTS", "POWERS", "REACTIONS", "SCALARS"
log = logging.getLogger(__name__)


class _Parameter(NamedTuple):
    kind: int
    """The bytes in an element, or -1 for text."""
    shape: bytes
    content: bytes


class _File:
    def __init__(self, content: bytes) -> None:
        start = (content[0] - 1) * _BLOCK if len(content) > _BLOCK and content[1] == _KEY else 0
        if not 0 < start < len(content) - 4:
            raise InputError("it is not a C3D file, or only the start of one")
        self.content, self._processor = content, content[start + 3]
        self.order = ">" if self._processor == _MIPS else "<"
        self._parameters = self._read_parameters(start + 4)

    def _read_parameters(self, at: int) -> dict[str, _Parameter]:
        """Follow the chain as far as it holds: writers misstate its length, and leave rubbish after it."""
        content = self.content[: at + 4096 * _BLOCK]
        groups: dict[int, str] = {}
        found: dict[tuple[int, str], _Parameter] = {}
        with suppress(struct.error):
            while all(lead := struct.unpack_from("bb", content, at)):
                link, group = at + 2 + abs(lead[0]), lead[1]
                name = content[at + 2 : link].decode("latin-1").strip().upper()
                step, kind, rank = struct.unpack_from(self.order + "HbB", content, link)
                if group < 0:
                    groups.setdefault(-group, name)
                elif rank <= 2:
                    shape, first = content[link + 4 : link + 4 + rank], link + 4 + rank
                    last = min(first + abs(kind) * math.prod(shape), link + (step or _LARGEST_WORD))
                    found.setdefault((group, name), _Parameter(kind, shape, content[first:last]))
                if not step:
                    break
                at = link + step
        return {f"{groups.get(group)}:{name}": each for (group, name), each in reversed(found.items())}

    def floats(self, words: NDArray[Any]) -> NDArray[np.float32]:
        """From their four bytes each, as unsigned integers."""
        if self._processor == _DEC:
            return np.asarray((words << 16 | words >> 16).view(np.float32) / 4)
        return words.view(self.order + "f4")

    def header_word(self, number: int) -> int:
        return int(np.frombuffer(self.content, self.order + "u2", 1, 2 * number - 2)[0])

    def header_float(self, number: int) -> float:
        return float(self.floats(np.frombuffer(self.content, self.order + "u4", 1, 2 * number - 2))[0])

    def number(self, name: str) -> float:
        """0 if it is missing. Two words are the halves of a long number, low first."""
        kind, _, content = self._parameters.get(name, (0, b"", b""))
        if kind not in {1, 2, 4} or len(content) < kind:
            return 0
        words = np.frombuffer(content, f"{self.order}u{kind}", min(2, len(content) // kind))
        values = (self.floats(words) if kind == 4 else words).tolist()
        number = values[0] + (65_536 * sum(values[1:]) if kind == 2 else 0)
        return number if math.isfinite(number) else 0

    def texts(self, name: str) -> list[str]:
        """A list of more than 255 goes on in NAME2, NAME3 and so on."""
        parts = (self._parameters.get(f"{name}{number if number > 1 else ''}") for number in count(1))
        return [text for part in takewhile(bool, parts) if part for text in _texts(part)]


def read_c3d(path: Path) -> Take:
    file = _File(path.read_bytes())
    with np.errstate(all="ignore"):  # any bits may stand where a float should
        rate_hz = file.number("POINT:RATE") or file.header_float(11)
        scale = file.number("POINT:SCALE") or file.header_float(7)
        if not (0.01 < rate_hz < 1e6 and 0 < abs(scale) < math.inf):
            raise InputError(f"its header is damaged: the rate is {rate_hz:g} and the scale {scale:g}")
        words = _points(path, file, np.dtype(file.order + ("u4" if scale < 0 else "i2")))
        names = _markers(file, words.shape[1])
        check_size(len(words), len(names))
        words = words.take(list(names), axis=1)
        points = file.floats(words) if scale < 0 else words
        positions = np.multiply(points[..., :3], 1 if scale < 0 else scale, dtype=np.float64)
        positions[points[..., 3] < 0] = np.nan
    rate_hz = float(f"{rate_hz:.7g}")  # what a 32-bit float was meant to hold
    units = "".join(file.texts("POINT:UNITS")[:1])
    return tidied("C3D", units, rate_hz, list(names.values()), np.arange(len(words)) / rate_hz, positions)


def _points(path: Path, file: _File, word: np.dtype[Any]) -> NDArray[Any]:
    """[frame, point, x y z and residual], as stored."""
    block = file.header_word(9) or int(file.number("POINT:DATA_START"))
    if block < 2:
        raise InputError("its header is damaged: it does not say where the frames start")
    data = memoryview(file.content)[(block - 1) * _BLOCK :]
    stored = np.frombuffer(data, word, len(data) // word.itemsize)
    stated = _stated_frames(file)
    points, stride = _layout(file, stated, len(stored), _BLOCK // word.itemsize)
    if not points or len(stored) < stride:
        raise InputError("it holds no frames of markers")
    whole = len(stored) // stride
    if whole < stated:
        log.warning("%s is cut short: it holds %d of its %d frames", path, whole, stated)
    elif 0 < stated < (counted := int(file.number("POINT:FRAMES"))) <= whole:
        stated = counted
    frames = min(stated or whole, whole)
    return stored[: frames * stride].reshape(frames, stride)[:, : 4 * points].reshape(frames, points, 4)


def _stated_frames(file: _File) -> int:
    """The header counts to 65535 only, and writers differ in where they put more. 0 if none says."""
    first, last = file.header_word(4), file.header_word(5)
    short = max(last - first + 1, 0)
    span = file.number("TRIAL:ACTUAL_END_FIELD") - file.number("TRIAL:ACTUAL_START_FIELD") + 1
    for frames in (file.number("POINT:LONG_FRAMES"), span, file.number("POINT:FRAMES")):
        overflows = first + frames - 1 > _LARGEST_WORD
        if overflows and (last == _LARGEST_WORD or (first + frames - 1 - last) % 65_536 == 0):
            return int(frames)
    return 0 if last == _LARGEST_WORD else short


def _layout(file: _File, frames: int, words: int, padding: int) -> tuple[int, int]:
    """The points and words in a frame. Where header and parameters differ, the file's length decides."""
    channels = file.number("ANALOG:USED")
    ratio = round(file.number("ANALOG:RATE") / (file.number("POINT:RATE") or math.inf))
    layouts = [
        (points, 4 * points + analog)
        for points in (file.header_word(2), int(file.number("POINT:USED")))
        for analog in (file.header_word(3), int(channels * ratio))
        if min(points, analog) >= 0
    ]
    return next((each for each in layouts if 0 <= words - frames * each[1] <= padding), layouts[0])


def _markers(file: _File, points: int) -> dict[int, str]:
    """By their place among the points, which also hold what a model has computed."""
    if not (labels := file.texts("POINT:LABELS")):
        raise InputError("it does not name its points (POINT:LABELS)")
    outputs = {name for kind in _MODEL_OUTPUTS for name in file.texts(f"POINT:{kind}")} - {""}
    prefixes = file.texts("SUBJECTS:LABEL_PREFIXES")[:255]
    subjects = sorted((prefix.rstrip("_:") for prefix in prefixes), key=len, reverse=True)
    labels = (labels + [""] * points)[:points]
    return {
        place: _with_subject(label, subjects) for place, label in enumerate(labels) if label not in outputs
    }


def _with_subject(label: str, subjects: list[str]) -> str:
    subject = next((each for each in subjects if label.startswith(f"{each}_")), None)
    return f"{subject}:{label[len(subject) + 1 :]}" if subject and ":" not in label else label


def _texts(parameter: _Parameter) -> list[str]:
    kind, shape, content = parameter
    width = shape[0] if shape else 1
    if abs(kind) != 1 or not width:
        return [""] * math.prod(shape[1:])
    return [_decoded(content[at : at + width].partition(b"\0")[0]) for at in range(0, len(content), width)]


def _decoded(label: bytes) -> str:
    try:
        return label.decode().strip()
    except UnicodeDecodeError:
        return label.decode("cp1252", errors="replace").strip()
