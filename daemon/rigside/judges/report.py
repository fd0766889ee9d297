"""How a rig fares."""

from typing import NamedTuple

from rigside.events import RigState

SILENT_AFTER_S = 2.0


class Report(NamedTuple):
    state: RigState
    causes: dict[int | None, str]
    """By sensor, from 1. None is the rig as a whole."""


class Stretch(NamedTuple):
    """The latest while in which nothing could have gone unjudged, on the host's clock."""

    key: object
    """Tells it from the one before, whatever the fit of the clocks does."""
    since_s: float
    until_s: float
