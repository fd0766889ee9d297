"""How a coach has set a rig up: who is on it, and where the bar is."""

from typing import Annotated

import msgspec
from msgspec import Meta

from rigside.config import Standards

BarHeight = Annotated[float, Meta(ge=0.5, le=7)]


class Setup(msgspec.Struct, frozen=True, omit_defaults=True):
    athlete: str | None = None
    age_years: float | None = None
    leg_length_m: float | None = None
    person: int | None = None
    """Which of a camera's people is the athlete."""
    subject: str | None = None
    """Which of the marker sets is."""
    bar_height_m: BarHeight | None = None
    standards_m: Standards | None = None
    measured_standards_m: Standards | None = None
    """Where they stood when the table's `bar` was measured."""

    @property
    def bar_shift_m(self) -> float:
        """Towards the pit."""
        if self.standards_m is None or self.measured_standards_m is None:
            return 0.0
        return self.standards_m - self.measured_standards_m
