"""Strike labels: reading them, and giving each to the strike nearest in time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np

from rigside.errors import InputError
from rigside.judges.strike.model import DUMMY_ZONES
from rigside.judges.strike.rig import Seen
from rigside.training.table import Row, plain_name, read_table

MOST_ZONES = 32
FURTHEST_S = 0.5


@dataclass(frozen=True)
class Label:
    place: str
    time_s: float
    zone: int
    file: str | None = None
    rig: str | None = None
    boot: int | None = None
    simulated: bool = False
    zone_name: str | None = None
    force_n: float | None = None
    direction_deg: float | None = None


@dataclass(frozen=True)
class Found:
    """A strike that the detector found in a file."""

    seen: Seen
    file: Path
    simulated: bool


class _Stream(NamedTuple):
    """Strikes on one clock."""

    file: Path
    rig: str
    boot: int
    rig_id: int | None


def read_labels(path: Path, file: Path | None = None) -> list[Label]:
    """`file` is the recording that all these labels are for, if that is known."""
    labels = [_label(row, file) for row in read_table(path, ("time_s", "zone"))]
    if not labels:
        raise InputError(f"{path} has a header but no labels")
    return labels


def _label(row: Row, file: Path | None) -> Label:
    time_s, zone_text, boot = row.number("time_s"), row.text("zone"), row.whole_number("boot")
    if time_s is None or zone_text is None:
        raise row.error(f"{'time_s' if time_s is None else 'zone'} is empty")
    if plain_name(zone_text) in DUMMY_ZONES:
        zone = DUMMY_ZONES.index(plain_name(zone_text)) + 1
    elif zone_text[0].isdigit() and (number := row.number("zone")) in range(1, MOST_ZONES + 1):
        zone = int(number or 0)
    else:
        raise row.error(f"zone is {zone_text!r}; give 1 to {MOST_ZONES}, or one of {', '.join(DUMMY_ZONES)}")
    return Label(
        row.place,
        time_s,
        zone,
        file=str(file) if file else row.text("file"),
        rig=row.text("rig"),
        boot=boot,
        simulated=plain_name(row.text("origin") or "") == "simulation",
        zone_name=row.text("zone_name"),
        force_n=row.number("force_n"),
        direction_deg=row.number("direction_deg"),
    )


def match(
    labels: Sequence[Label], found: Sequence[Found], within_s: float = FURTHEST_S
) -> list[tuple[Label, Found]]:
    """Give each label its nearest strike, and each strike its nearest such label. Keeps the labels' order."""
    streams: dict[_Stream, list[Found]] = defaultdict(list)
    for each in sorted(found, key=lambda each: each.seen.strike.time_s):
        streams[_Stream(each.file, each.seen.strike.rig, each.seen.strike.boot, each.seen.rig_id)].append(
            each
        )
    groups: dict[tuple[str | None, str | None, int | None], list[int]] = defaultdict(list)
    for number, label in enumerate(labels):
        groups[label.file, label.rig, label.boot].append(number)

    homes: dict[int, _Stream] = {}
    claims: dict[tuple[_Stream, int], tuple[float, int]] = {}
    for stream, strikes in streams.items():
        times = np.array([each.seen.strike.time_s for each in strikes])
        halfway = (times[1:] + times[:-1]) / 2
        for number in (
            number for group in groups.values() if _fits(labels[group[0]], stream) for number in group
        ):
            nearest = int(halfway.searchsorted(labels[number].time_s))
            claim = abs(times[nearest] - labels[number].time_s), number
            if claim[0] <= within_s:
                _refuse_ambiguity(labels[number], homes.setdefault(number, stream), stream)
                claims[stream, nearest] = min(claim, claims.get((stream, nearest), claim))
    strike_of = {number: streams[stream][index] for (stream, index), (_, number) in claims.items()}
    return [(labels[number], strike_of[number]) for number in sorted(strike_of)]


def _fits(label: Label, stream: _Stream) -> bool:
    parts = PureWindowsPath(label.file or "").parts  # splits at either slash
    return (
        (label.rig is None or label.rig.casefold() in {stream.rig.casefold(), str(stream.rig_id)})
        and label.boot in {None, stream.boot}
        and (
            not parts
            or label.file == stream.file.stem
            or any(
                parts == PureWindowsPath(path).parts[-len(parts) :]
                for path in (stream.file, stream.file.resolve())
            )
        )
    )


def _refuse_ambiguity(label: Label, one: _Stream, other: _Stream) -> None:
    for column, first, second in zip(("file", "rig", "boot"), one, other, strict=False):
        if first != second:
            raise InputError(
                f"{label.place}: this could be of {column} {first} or {second}; add a `{column}` column"
            )
