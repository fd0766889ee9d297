"""The people who train. Only the history knows more of them than an id."""

import secrets
from datetime import date
from typing import Annotated
from unicodedata import category

import msgspec
from msgspec import Meta

_DAYS_A_YEAR = 365.25


class Athlete(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: Annotated[str, Meta(min_length=1, max_length=80)]
    born: date | None = None
    leg_length_m: Annotated[float, Meta(ge=0.2, le=1.4)] | None = None

    def __post_init__(self) -> None:
        if not self.name.strip() or any(category(each) == "Cc" for each in self.name):
            raise ValueError("`name`: give one line of text")

    def age_years(self, today: date) -> float | None:
        """Coarse, as it goes into recordings."""
        return round((today - self.born).days / _DAYS_A_YEAR, 1) if self.born else None


def new_athlete_id() -> str:
    """It begins with a letter, or a spreadsheet might take it for a number."""
    return f"a{secrets.token_hex(5)}"
