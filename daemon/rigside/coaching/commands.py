"""What a coach can ask of the core. Each is recorded, so a replay does the same."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from rigside.events import Label
from rigside.judges.setup import Setup
from rigside.judges.strike.model import MOST_ZONES

Zone = Annotated[int, Meta(ge=1, le=MOST_ZONES)]
Combination = Annotated[list[Zone], Meta(min_length=1, max_length=8)]
_Wait = Annotated[float, Meta(ge=0.5, le=30)]
Step = Literal["pause", "resume", "stop"]


class Plan(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    countdown_s: Annotated[float, Meta(ge=0, le=60)] = 5.0


class RoundsPlan(Plan, tag="rounds", frozen=True, kw_only=True):
    rounds: Annotated[int, Meta(ge=1, le=100)] = 3
    work_s: Annotated[float, Meta(ge=1, le=3600)] = 180.0
    rest_s: Annotated[float, Meta(ge=0, le=3600)] = 60.0


class DrillPlan(Plan, tag="drill", frozen=True, kw_only=True):
    combinations: Annotated[list[Combination], Meta(min_length=1, max_length=64)]
    """Each cue is one of these, by chance."""
    cues: Annotated[int, Meta(ge=1, le=500)] = 10
    shortest_wait_s: _Wait = 1.0
    longest_wait_s: _Wait = 3.0
    limit_s: Annotated[float, Meta(ge=0.5, le=10)] = 2.0
    """For the first blow."""
    on_page: bool = False
    """A cue counts only if a page has shown it, and from when it did."""

    def __post_init__(self) -> None:
        if self.shortest_wait_s > self.longest_wait_s:
            raise ValueError("the shortest wait is longer than the longest")


class Command(msgspec.Struct, frozen=True):
    rig: str


class NewSetup(Command, tag="setup", frozen=True):
    setup: Setup


class NewLabel(Command, tag="label", frozen=True):
    label: Label


class Start(Command, tag="start", frozen=True):
    plan: RoundsPlan | DrillPlan
    seed: int
    number: int = 1
    """Within the run."""


class Steer(Command, tag="steer", frozen=True):
    step: Step


class Shown(Command, tag="shown", frozen=True):
    drill: int
    cue: int
    shown_s: float
    is_timed: bool = True
    """Whether the page knew the host's clock well enough for a reaction time."""
