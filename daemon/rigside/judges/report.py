"""How a rig fares."""

from typing import NamedTuple

from rigside.events import RigState

SILENT_AFTER_S = 2.0


class Report(NamedTuple):
    state: RigState
    causes: dict[int | None, str]
    """By sensor, from 1. None is the rig as a whole."""
