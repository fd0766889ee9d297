"""Which events are wanted, and the words in which a request or a command says so."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Any, get_args

import msgspec
from msgspec import Meta

from rigside import events
from rigside.errors import InputError, plainly

KINDS: dict[str, type[events.Event]] = {
    kind.__struct_config__.tag: kind for kind in get_args(events.Judged | events.Coached | events.Health)
}
_Count = Annotated[int, Meta(ge=0, le=2**62)]
_DAYS_AGO = {"today": 0, "yesterday": 1}
_UNITS = {"m|mins?|minutes?": "minutes", "h|hours?": "hours", "d|days?": "days", "w|weeks?": "weeks"}


class Selection(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    kind: list[str] = []
    rig: str | None = None
    athlete: str | None = None
    run: str | None = None
    """Alone, only that run's events."""
    after: _Count | None = None
    """A seq of `run`: what was stored after that event, in later runs too."""
    before: _Count | None = None
    """A seq of `run`: what was stored before that event, in earlier runs too."""
    since: datetime | None = None
    until: datetime | None = None
    """Exclusive."""
    limit: _Count | None = None
    latest: bool = False
    """Whether `limit` takes the last events. They still come oldest first."""

    def __post_init__(self) -> None:
        if unknown := [kind for kind in self.kind if kind not in KINDS and kind != "heartbeat"]:
            raise InputError(f"`kind`: {unknown[0][:64]!r} is none of {', '.join(KINDS)}")
        for key in "after", "before":
            if getattr(self, key) is not None and self.run is None:
                raise InputError(f"`{key}` is a seq, so it needs `run`")
        if self.since and self.until and self.since > self.until:
            raise InputError("`since` is later than `until`")


def from_words(pairs: Iterable[tuple[str, str]]) -> Selection:
    """From a query string's keys and values."""
    given: dict[str, Any] = {"kind": []}
    for key, text in pairs:
        if key == "kind":
            given[key] += [kind.strip() for kind in text.split(",")]
        elif key in given:
            raise InputError(f"`{key}` is given twice")
        elif not text.isprintable():
            raise InputError(f"`{key}`: {text[:64]!r} is not plain text")
        else:
            given[key] = _moment(key, text) if key in {"since", "until"} else text
    try:
        return msgspec.convert(given, Selection, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(plainly(error)) from None


def _moment(key: str, text: str) -> datetime:
    try:
        return _read_moment(text.strip().lower(), end_of_day=key == "until").astimezone(UTC)
    except (ValueError, OverflowError):
        raise InputError(
            f"`{key}`: {text[:64]!r} is not a time such as 2026-03-14, '2026-03-14 18:30', "
            "2026-03-14T17:30Z, 18:30, today, yesterday, 2h or '7 days ago'"
        ) from None


def _read_moment(text: str, end_of_day: bool) -> datetime:
    """Local, unless it names a zone."""
    now = datetime.now(UTC).astimezone()
    if text == "now":
        return now
    for spellings, unit in _UNITS.items():
        if ago := re.fullmatch(rf"(\d+(?:\.\d+)?) ?(?:{spellings})(?: ago)?", text):
            return now - timedelta(**{unit: float(ago[1])})
    parts = re.fullmatch(r"(today|yesterday|\d{4}[-/.]\d\d?[-/.]\d\d?)?(?:(?:^|[t ]+)(\d\d?:.+))?", text)
    if not text or not parts:
        raise ValueError(text)
    named, clock = parts[1] or "today", parts[2]
    if named in _DAYS_AGO:
        day = now.date() - timedelta(_DAYS_AGO[named])
    else:
        day = date(*map(int, re.split("[-/.]", named)))
    if not clock:
        return datetime.combine(day + timedelta(end_of_day), time())
    clock = re.sub(" ?(utc|z)$", "Z", re.sub(r"^\d:", r"0\g<0>", clock))
    return datetime.combine(day, time.fromisoformat(clock))
