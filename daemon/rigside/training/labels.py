"""Strike labels: reading them, and giving each to the strike nearest in time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rigside.errors import InputError
from rigside.judges.strike.model import DUMMY_ZONES, MOST_ZONES, is_zone_name
from rigside.judges.strike.rig import Seen
from rigside.names import plain_name
from rigside.training.matching import Stream, nearest
from rigside.training.table import Row, read_table

FURTHEST_S = 0.5
_UNNUMBERED = 0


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


def read_labels(path: Path, file: Path | None = None) -> list[Label]:
    """`file` is the recording that all these labels are for, if that is known."""
    labels = [_label(row, file) for row in read_table(path, ("time_s", "zone"))]
    if not labels:
        raise InputError(f"{path} has a header but no labels")
    return numbered(labels)


def _label(row: Row, file: Path | None) -> Label:
    time_s, zone_text, boot = row.number("time_s"), row.text("zone"), row.whole_number("boot")
    if time_s is None or zone_text is None:
        raise row.error(f"{'time_s' if time_s is None else 'zone'} is empty")
    name = row.text("zone_name")
    if re.fullmatch(r"[-+\d., ]+", zone_text):
        if (number := row.number("zone")) not in range(1, MOST_ZONES + 1):
            raise row.error(f"zone is {zone_text!r}; give 1 to {MOST_ZONES}, or a name")
        zone = int(number or 0)
    else:
        zone, name = _UNNUMBERED, zone_text
    if name and not is_zone_name(name):
        raise row.error(
            f"zone is {name!r}; a name starts with a letter or digit, and has 64 characters at most"
        )
    if (force_n := row.number("force_n")) is not None and force_n < 0:
        raise row.error(f"force_n is {force_n:g}; give the peak force, which is positive")
    return Label(
        row.place,
        time_s,
        zone,
        file=str(file) if file else row.text("file"),
        rig=row.text("rig"),
        boot=boot,
        simulated=row.is_simulated,
        zone_name=plain_name(name) if name and plain_name(name) in DUMMY_ZONES else name,
        force_n=force_n,
        direction_deg=row.number("direction_deg"),
    )


def numbered(labels: Sequence[Label]) -> list[Label]:
    """Give each name one number and one spelling.

    Names keep the numbers given beside them, if those agree. Otherwise they get the dummy's, or else are
    numbered as they first appear.
    """
    spellings: dict[str, str] = {}
    for label in labels:
        if label.zone_name:
            spellings.setdefault(plain_name(label.zone_name), label.zone_name)
    pairs = {(plain_name(label.zone_name), label.zone) for label in labels if label.zone_name and label.zone}
    numbers = dict(pairs)
    if not len(pairs) == len(set(numbers.values())) == len(numbers) == len(spellings):
        bare = next((label for label in labels if not label.zone_name), None)
        if spellings.keys() <= set(DUMMY_ZONES):
            numbers = {name: zone for zone, name in enumerate(DUMMY_ZONES, 1)}
        elif bare:
            odd = next(name for plain, name in spellings.items() if plain not in DUMMY_ZONES)
            raise InputError(
                f"{bare.place}: zone is a number, and elsewhere {odd!r}; name all the zones or none"
            )
        elif len(spellings) > MOST_ZONES:
            raise InputError(f"the labels name {len(spellings)} zones, and a model has {MOST_ZONES} at most")
        else:
            numbers = {name: zone for zone, name in enumerate(spellings, 1)}
    return [
        replace(label, zone=numbers[name], zone_name=spellings[name])
        if label.zone_name and (name := plain_name(label.zone_name))
        else label
        for label in labels
    ]


def match(
    labels: Sequence[Label], found: Sequence[Found], within_s: float = FURTHEST_S
) -> list[tuple[Label, Found]]:
    return nearest(labels, found, _when, within_s)


def _when(found: Found) -> tuple[Stream, float]:
    strike = found.seen.strike
    return Stream(found.file, strike.rig, strike.boot, found.seen.rig_id), strike.time_s
