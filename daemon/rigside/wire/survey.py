"""Works out, from the first rows of a stream or a log, all that its table leaves unsaid."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rigside.config import MOST_SENSORS, Target
from rigside.errors import Unsettled
from rigside.wire import gravity
from rigside.wire.assembly import Assembler
from rigside.wire.gravity import Floats
from rigside.wire.layout import Layout, find_layout, named
from rigside.wire.lines import WRITTEN_TIMES, Names, Row, header
from rigside.wire.timing import Timing, find_timing, is_clock, words_of

_FEWEST_LIVE, _FEWEST_LOGGED = 10, 2
_AXIS = re.compile(r"(?:a|g|m|acc[a-z]*?|gyro?|mag|raw)?([xyz])(?:acc[a-z]*|g|gyro|mag|raw)?")
_OTHER_INSTRUMENT = re.compile(r"(g|gy|m)x|x?(gyr|mag|rot|ang|euler|quat|orient|vel|pos|grav|lin).*")


@dataclass(frozen=True)
class Plan:
    layout: Layout
    axes: Names
    timing: Timing
    counts_per_g: float
    titles: dict[str, str]
    """A header's name for each plain column."""
    rested: bool
    """Whether the scale can be trusted: it was stated, or the target was seen still."""


def survey(
    rows: Sequence[Row], arrivals_s: Sequence[float] | None, other_lines: Sequence[bytes], table: Target
) -> Plan:
    """`other_lines` may hold a header. Raises Unsettled."""
    titles = _titles(rows, other_lines)
    layout = find_layout(rows, table, titles)
    columns, frames_arrived_s = _tabulate(rows, arrivals_s, layout)
    titles = {name: titles.get(name.rpartition("/")[2], name) for name in columns}
    axes, clocks = _roles(columns, titles, layout, table)
    counts_per_g, rested = _scale(np.column_stack([columns[name] for name in axes]), axes, titles, table)
    timing = find_timing({name: columns[name] for name in clocks}, titles, frames_arrived_s, table)
    return Plan(layout, axes, timing, counts_per_g, titles, rested)


def _titles(rows: Sequence[Row], lines: Sequence[bytes]) -> dict[str, str]:
    names = rows[len(rows) // 2][0]
    if not names[-1].isdigit():
        return {}
    headers = [titles for line in lines if (titles := header(line, len(names)))]
    # A banner may have as many words as there are columns, but it does not name axes.
    fitting = [titles for titles in headers if {"x", "y", "z"} <= set(map(_axis_of, titles))]
    return dict(zip(names, fitting[0], strict=True)) if fitting else {}


def _tabulate(
    rows: Sequence[Row], arrivals_s: Sequence[float] | None, layout: Layout
) -> tuple[dict[str, Floats], Floats | None]:
    frames: list[Sequence[float]] = []
    arrived_s: list[float] = []
    assembler = Assembler(layout, None, layout.columns, frames.append)
    for index, row in enumerate(rows):
        assembler.add(row)
        if arrivals_s:
            arrived_s += [arrivals_s[index]] * (len(frames) - len(arrived_s))
    if len(frames) < (_FEWEST_LIVE if arrivals_s else _FEWEST_LOGGED) or len(layout.columns) < 3:
        raise Unsettled("it has too few like rows of three numbers or more", "format")
    table = np.nan_to_num(np.array(frames, float)).clip(-1e20, 1e20)
    return dict(zip(layout.columns, table.T, strict=True)), np.array(arrived_s) if arrivals_s else None


def _roles(
    columns: dict[str, Floats], titles: dict[str, str], layout: Layout, table: Target
) -> tuple[Names, list[str]]:
    """The axes, and the columns that may be clocks."""
    axes = _stated_axes(titles, layout, table)
    clocks = [name for name in columns if name not in axes and is_clock(columns[name])]
    # A sensor that is absent has the columns of the others' clocks too.
    timed = {name.rpartition("/")[2] for name in clocks}
    rest = [
        name for name in columns if name.rpartition("/")[2] not in timed and not name.endswith(WRITTEN_TIMES)
    ]
    axes = axes or _labelled_axes(titles, clocks) or _plain_axes(rest, columns, titles, table)
    clocks = [name for name in clocks if name not in axes]
    if table.sensors:
        if len(axes) < 3 * table.sensors:
            raise Unsettled(f"`sensors` is {table.sensors}, but its rows hold {len(axes) // 3}", "sensors")
        axes = axes[: 3 * table.sensors]
    if len(axes) > 3 * MOST_SENSORS:
        raise Unsettled(
            f"it has {len(axes) // 3} sensors; set `sensors` to {MOST_SENSORS} or less", "sensors"
        )

    if isinstance(table.time_column, bool):
        return axes, clocks if table.time_column else []
    if table.time_column is None:
        return axes, clocks
    clock = _resolved(table.time_column, titles, layout, "time_column")[0]
    if not is_clock(columns[clock]):
        raise Unsettled(f"`time_column` names {titles[clock]}, which does not rise steadily", "time_column")
    return axes, [clock]


def _resolved(column: str | int, titles: dict[str, str], layout: Layout, key: str) -> list[str]:
    """One column, or where each sensor has rows of its own, that column of each."""
    if not layout.sensor_column:
        return [named(column, layout.columns, titles, key)]
    found = [name for name in titles if str(column) in {name.rpartition("/")[2], titles[name]}]
    return found or [named(str(column), layout.columns, titles, key)]


def _stated_axes(titles: dict[str, str], layout: Layout, table: Target) -> Names:
    found = [_resolved(column, titles, layout, "axis_columns") for column in table.axis_columns]
    return tuple(name for sensor in zip(*found, strict=False) for name in sensor)


def _axis_of(title: str) -> str | None:
    return next((match[1] for word in reversed(words_of(title)) if (match := _AXIS.fullmatch(word))), None)


def _is_another_instrument(title: str) -> bool:
    words = words_of(title)
    return any(map(_OTHER_INSTRUMENT.fullmatch, [*words, "".join(words[-2:])]))


def _labelled_axes(titles: dict[str, str], clocks: list[str]) -> Names:
    """The first x goes with the first y and z, and so on."""
    by_axis = [[name for name, title in titles.items() if _axis_of(title) == axis] for axis in "xyz"]
    if len(set(map(len, by_axis))) > 1:
        return ()
    triples = [triple for triple in zip(*by_axis, strict=True) if not set(triple) <= set(clocks)]
    accelerations = [triple for triple in triples if not _is_another_instrument(titles[triple[0]])]
    return tuple(name for triple in accelerations or triples for name in triple)


def _plain_axes(names: list[str], columns: dict[str, Floats], titles: dict[str, str], table: Target) -> Names:
    """With columns to spare, those in a row that read a usual gravity: the only such, or the first."""
    width = 3 * (table.sensors or len(names) // 3)
    if 0 < len(names) <= width:
        return tuple(names[: len(names) // 3 * 3])
    runs = [names[start : start + width] for start in range(len(names) - width + 1) if width]
    fitting = [run for run in runs if _reads_gravity(np.column_stack([columns[name] for name in run]), table)]
    if len(fitting) == 1 or (
        table.sensors and fitting and fitting[0] == runs[0] and np.ptp(columns[names[0]])
    ):
        return tuple(fitting[0])
    raise Unsettled(
        f"cannot tell which of the columns {_listed(names, titles)} are x, y and z; set `axis_columns`, or"
        " `sensor_column` if one of them numbers the sensors",
        "axis_columns",
    )


def _reads_gravity(readings: Floats, table: Target) -> bool:
    found, _ = gravity.levels(readings.reshape(len(readings), -1, 3) - table.zero_counts)
    scale = table.counts_per_g or gravity.usual_scale(gravity.typical(found))
    return bool(scale and (np.abs(found / scale - 1) < 0.2).mean() > 0.8)


def _scale(readings: Floats, axes: Names, titles: dict[str, str], table: Target) -> tuple[float, bool]:
    if table.counts_per_g:
        return table.counts_per_g, True
    found, rested = gravity.levels(readings.reshape(len(readings), -1, 3) - table.zero_counts)
    level = gravity.typical(found)
    if level < 0.5:
        raise Unsettled(
            "its readings show no gravity to take the scale from; set `counts_per_g`", "counts_per_g"
        )
    if not table.zero_counts:
        _refuse_analog(np.median(readings, axis=0), level)
    agreeing = np.abs(found / level - 1) < 0.35
    dead = np.ptp(readings.reshape(len(readings), -1, 3), axis=(0, 2)) == 0
    if (agreeing | dead).mean() <= 0.5 and not (table.sensors or table.axis_columns):
        raise Unsettled(
            f"columns {_listed(axes, titles)} do not all read one gravity (by threes:"
            f" {', '.join(f'{each:.4g}' for each in found[:12])}); set `sensors` or `axis_columns`",
            "axis_columns",
        )
    level = float(np.median(found[agreeing]))
    return gravity.usual_scale(level) or float(f"{level:.3g}"), rested


def _refuse_analog(middles: Floats, level: float) -> None:
    """A digital sensor reads so only if it stands on a corner, and then its gravity is a usual one."""
    if middles.min() > 0.6 * middles.max() > 0 and abs((gravity.usual_scale(level) or 0) / level - 1) > 0.04:
        raise Unsettled(
            f"every axis reads about {np.median(middles):.4g}, as an analog sensor's do; set `zero_counts` to"
            " what they read at 0 g. If that is 0, set `counts_per_g`",
            "zero_counts",
        )


def _listed(names: Sequence[str], titles: dict[str, str]) -> str:
    shown = [titles[name] for name in names]
    return ", ".join(shown if len(shown) <= 12 else [*shown[:9], "...", shown[-1]])
