"""What rounds and drills have in common. Times are arguments, on the host's clock."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from math import inf
from typing import ClassVar

from rigside.coaching.vigil import Vigil
from rigside.events import Event, Repetition, Strike

Deed = Strike | Repetition


@dataclass(frozen=True)
class Venue:
    rig: str
    number: int
    """Of this bout or drill, from 1 within the run."""
    emit: Callable[[Event], None]
    to_utc: Callable[[float], datetime]


class Activity(ABC):
    TIMED_WITHIN_S: ClassVar[float]

    def __init__(self, venue: Venue, athlete: str | None) -> None:
        self.venue, self.athlete, self.vigil = venue, athlete, Vigil(self.TIMED_WITHIN_S)
        self.is_over = self.is_paused = False
        self.due_s = inf
        """When it next wants a tick."""

    @property
    @abstractmethod
    def stint(self) -> object:
        """Names the round or drill that is being scored, if one is."""

    @abstractmethod
    def ring(self, now_s: float) -> None:
        """Give the bells or cues that are due. At each tick comes this, then `hear`, then `score`."""

    @abstractmethod
    def hear(self, deed_s: float, deed: Deed) -> None: ...

    @abstractmethod
    def score(self, now_s: float) -> None: ...

    @abstractmethod
    def pause(self, now_s: float) -> None: ...

    @abstractmethod
    def resume(self, now_s: float) -> None:
        """Or begin."""

    @abstractmethod
    def stop(self, now_s: float) -> None:
        """Report what there is."""
