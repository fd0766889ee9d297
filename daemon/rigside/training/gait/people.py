"""Reads tables with one row of mean gait measures for each person."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rigside.errors import InputError
from rigside.judges.gait.norms import Values
from rigside.names import plain_name
from rigside.training.table import Row, read_table

MOST_ROWS = 5000
TYPICAL = ("control", "controls", "ctrl", "typical", "td", "healthy", "hc", "normal")

_LEG_PER_HEIGHT = 0.52
_RANGES = {
    "age_years": (0.5, 120),
    "height_m": (0.5, 2.6),
    "leg_length_m": (0.2, 1.4),
    "stride_length_m": (0.02, 3),
    "cadence_steps_min": (10, 300),
    "speed_m_s": (0.01, 4),
}


class People(NamedTuple):
    values: Values
    ages_years: NDArray[np.float64]
    legs_m: NDArray[np.float64]
    """NaN for all of them, if the table gives no sizes."""
    atypical: NDArray[np.bool_]

    def chosen(self, which: NDArray[np.bool_ | np.int64]) -> "People":
        return People._make(part[which] for part in self)

    def each(self) -> list[tuple[Values, float, float | None]]:
        legs_m = [leg_m if leg_m > 0 else None for leg_m in self.legs_m.tolist()]
        return list(zip(self.values, self.ages_years.tolist(), legs_m, strict=True))


def read_people(paths: Sequence[Path], typical: Sequence[str] = ()) -> tuple[People, int]:
    """And how many rows lack a cell that is needed. In a table with no `group`, everyone is typical."""
    rows = [row for path in paths for row in read_table(path, ("age_years", "cadence_steps_min"))]
    if len(rows) > MOST_ROWS:
        raise InputError(f"the tables may have {MOST_ROWS} rows at most")
    numbers = np.array([_numbers(row) for row in rows], float).reshape(-1, 4)
    groups = [_group(row) for row in rows]
    known = ~np.isnan(numbers)
    has_sizes = 2 * known[:, 3].sum() >= len(rows)
    if not has_sizes:
        numbers[:, 3] = np.nan
    whole = known[:, : 3 + has_sizes].all(axis=1) & np.array([group is not None for group in groups], bool)
    if not whole.any():
        raise InputError(
            f"{paths[0]}: no row has all of group, age_years, cadence_steps_min, and stride_length_m"
            " or speed_m_s"
        )
    named = {plain_name(name) or name for name in typical}
    if unknown := sorted(named - set(groups)):
        raise InputError(f"--typical: no row has the group {unknown[0]!r}; {_listing(groups)}")
    named = named or set(TYPICAL)
    atypical = np.array([group not in {"", *named} for group in groups])
    if atypical[whole].all() and not typical and len(set(groups) - {None}) > 1:
        raise InputError(f"name the typical group with --typical; {_listing(groups)}")
    people = People(numbers[:, :2], numbers[:, 2], numbers[:, 3], atypical)
    return people.chosen(whole), int((~whole).sum())


def _group(row: Row) -> str | None:
    if "group" not in row.decimal_marks:
        return ""
    return (text := row.text("group")) and (plain_name(text) or text)


def _listing(groups: list[str | None]) -> str:
    return f"the groups are {', '.join(sorted(set(filter(None, groups)))[:20]) or 'not given'}"


def _numbers(row: Row) -> tuple[float | None, ...]:
    cells = {column: row.number(column) for column in _RANGES}
    for column, (least, most) in _RANGES.items():
        if (number := cells[column]) is not None and not least <= number <= most:
            raise row.error(f"{column} is {number:g}, and must be from {least} to {most}; check its unit")
    age_years, height_m, leg_m, length_m, cadence, speed_m_s = cells.values()
    length_m = length_m or (speed_m_s and cadence and speed_m_s * 120 / cadence)
    return length_m, cadence, age_years, leg_m or (height_m and height_m * _LEG_PER_HEIGHT)
