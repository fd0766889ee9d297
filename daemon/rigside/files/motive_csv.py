"""Motive's CSV exports, formats 1.21 to 1.25."""

import re

import numpy as np

from rigside.errors import InputError
from rigside.files.sheet import Sheet
from rigside.files.take import Take
from rigside.files.tidying import tidied

_TYPES = {"type", "marker", "rigid body", "rigid body marker", "bone", "bone marker"}
_HEADER = re.compile(
    r"""^\W{0,99}(format\ version\W{1,9}\d
    | frame\W{1,9}time\ \(seconds\)\W{1,9}(timecode|x\W{1,9}y\W{1,9}z\W{1,9}[xw]\b)
    | (type\W{1,9})?((rigid\ body|bone|marker)\W{1,9}){3})""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_BARE_ROW = re.compile(r"\d{1,9},\d{1,9}\.\d{6}(,[\d:]+\.\d\d)?((,(-?\d{1,9}\.\d{6})?){3,})")
_GRAVITY = np.array([1, 9.81, 1000])


def is_motive_csv(start: str) -> bool:
    return bool(_HEADER.search(start)) or _is_bare_export(start.splitlines()[:20])


def _is_bare_export(lines: list[str]) -> bool:
    """Without its header only the style of the numbers tells, and that they are no counts or gravity."""
    rows = [_BARE_ROW.fullmatch(line) for line in lines[:-1]]
    if not rows or not all(rows) or not rows[0]:
        return False
    values = [float(cell or 0) for cell in rows[0][2].split(",")[1:]]
    lengths = np.linalg.norm(np.reshape(values[: len(values) // 3 * 3], (-1, 3)), axis=1)
    like_gravity = np.count_nonzero(abs(lengths[:, None] / _GRAVITY - 1) < 0.2)
    are_counts = all(value.is_integer() for value in values)
    return not are_counts and len(lengths) >= 3 and 4 * int(like_gravity) < len(lengths)


def read_motive_csv(sheet: Sheet) -> Take:
    """Only a `Marker` was measured: a `Rigid Body Marker` or `Bone Marker` is where the solver puts it."""
    width = max(len(sheet.heads), 2)
    rows = [[*row, *[""] * width] for row in sheet.above]
    top = next(
        (at for at, row in enumerate(rows[:-1]) if _TYPES & {cell.casefold() for cell in row[1:4]}), None
    )
    if top is None:
        raise InputError("its rows of types and names are missing; export it with its header")
    types, names = rows[top], next((row for row in rows if row[1].casefold() == "name"), rows[top + 1])
    axes = [cell.casefold() for cell in sheet.heads]
    columns = [
        at for at in range(width) if types[at].casefold() == "marker" and axes[at : at + 3] == ["x", "y", "z"]
    ]
    rate_hz, times_s, positions = sheet.read(
        width, columns, (sheet.stated(f"{kind}_frame_rate") for kind in ("export", "capture"))
    )
    kind = f"Motive CSV {sheet.stated('format_version').replace(',', '.')}".strip()
    return tidied(
        kind, sheet.stated("length_units"), rate_hz, [names[at] for at in columns], times_s, positions
    )
