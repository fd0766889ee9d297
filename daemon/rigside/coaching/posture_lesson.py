"""What a camera has been shown of its postures so far."""

from collections import Counter
from typing import Annotated, ClassVar

import msgspec
from msgspec import Meta

from rigside.judges.posture.model import LONGEST_NAME, is_teachable, spelling

FORMAT = 1
FEWEST_HOLDS, MOST_TAUGHT = 2, 20
PerPosture = Annotated[int, Meta(ge=FEWEST_HOLDS, le=20)]
HoldSeconds = Annotated[float, Meta(ge=1, le=10)]
CountdownSeconds = Annotated[float, Meta(ge=0, le=60)]
_BLANK_IN_A_TABLE = {"na", "nan", "none", "null"}


class Hold(msgspec.Struct, frozen=True):
    posture: str
    frames: list[list[float]]
    """Each has x, y and confidence, joint by joint."""


class PostureOutcome(msgspec.Struct, tag=True):
    """What training gave."""

    model: str
    table: str
    holds: int
    accuracy: float
    """On the frames of one hold of each posture, by a fit that left them out."""
    accuracy_before: float
    """Of the model in use, on the same frames."""
    kept: list[str]
    """The postures that it has from the model in use."""
    displaced: dict[str, str]
    """Those of them that it now mostly takes for a taught one, and for which."""


class PostureLesson(msgspec.Struct):
    FILE: ClassVar = "posture-lesson.json"

    postures: Annotated[list[str], Meta(min_length=1)]
    per_posture: PerPosture = 3
    hold_s: HoldSeconds = 3.0
    countdown_s: CountdownSeconds = 8.0
    only: bool = False
    """Whether the new model is to know no other postures."""
    holds: list[Hold] = []
    finished: bool = False
    format: Annotated[int, Meta(ge=FORMAT, le=FORMAT)] = FORMAT

    def __post_init__(self) -> None:
        if not 1 <= len(self.postures) <= MOST_TAUGHT:
            raise ValueError(f"name the postures to teach: 1 to {MOST_TAUGHT} of them")
        for name in self.postures:
            if not is_teachable(name) or name in _BLANK_IN_A_TABLE:
                raise ValueError(
                    f"a posture cannot be called {name[:80]!r}: give 1 to {LONGEST_NAME} letters or digits,"
                    " and no word for nothing, such as `unknown` or `none`"
                )
        if len(set(map(spelling, self.postures))) < len(self.postures):
            raise ValueError("each posture needs a name of its own")

    @property
    def names(self) -> list[str]:
        return self.postures

    @property
    def counts(self) -> list[int]:
        counts = Counter(hold.posture for hold in self.holds)
        return [counts[posture] for posture in self.postures]

    @property
    def due(self) -> int | None:
        """The posture to hold now, from 1. None when each has its holds."""
        return next((place for place, count in enumerate(self.counts, 1) if count < self.per_posture), None)
