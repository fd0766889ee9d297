"""What a judge of motion capture is given, and what it must offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Set
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

from rigside.config import Mocap
from rigside.events import Label, MarkerJudgment
from rigside.judges.mocap.motion import Motion
from rigside.judges.model import JudgeModel
from rigside.roles import Role
from rigside.wire.markers import Points

Model = TypeVar("Model", bound=JudgeModel)


@dataclass(frozen=True)
class Post(Generic[Model]):
    """Where one judge stands: it watches one person on one rig."""

    table: Mocap
    """With the athlete's age and leg."""
    subject: str | None
    """The prefix of that person's markers."""
    model: Model
    is_shipped: bool
    bar: Points | None
    """The table's `bar`, [end, axis], with z up."""
    emit: Callable[[MarkerJudgment], None]
    """Fills in `rig`, `athlete`, `subject`, `decided_s` and `occurred_at`, and publishes."""
    athlete: str | None = None
    bar_shift_m: float = 0.0
    """Towards the pit, which only a flight shows the way to."""


class MarkerJudge(ABC, Generic[Model]):
    MODEL: ClassVar[type[JudgeModel]]

    def __init__(self, post: Post[Model]) -> None:
        self.post = post

    @staticmethod
    @abstractmethod
    def lacks(found: Set[Role]) -> list[Role]:
        """The markers that it cannot do without, and that are not among these."""

    @abstractmethod
    def feed(self, motion: Motion) -> None:
        """The next frames: about a tenth of a second of them."""

    def brief(self, post: Post[Model]) -> None:
        """The rig has been set up anew. What is under way belongs to whoever was on it."""
        if post.athlete != self.post.athlete:
            self.settle()
        self.post = post

    def heed(self, label: Label) -> None:
        """The coach's word on an earlier judgment, which may not have been this judge's."""

    @abstractmethod
    def settle(self) -> None:
        """The stream has ended or broken: judge what there is. Any later frames are on a new clock."""
