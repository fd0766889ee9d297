"""What a judge of motion capture is given, and what it must offer."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Set
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, ClassVar, Generic, Self, TypeVar

import msgspec

from rigside.config import Mocap
from rigside.errors import InputError
from rigside.events import MarkerJudgment, ModelCredit
from rigside.judges.mocap.motion import Motion
from rigside.roles import Role
from rigside.wire.markers import Points
from rigside_models import modelfile
from rigside_models.predictors import Predictor


class MarkerModel(ABC):
    """A model file of one kind."""

    KIND: ClassVar[str]

    def __init__(self, content: bytes, origin: str) -> None:
        """`origin` names the file in errors."""
        try:
            self.about, predictors = modelfile.loads(content)
            if self.about.kind != self.KIND:
                raise ValueError(f"it judges {self.about.kind}, not {self.KIND}")
            self._unpack(self.about.details, predictors)
        except (ValueError, msgspec.MsgspecError) as error:
            raise InputError(f"{origin} is not a usable model: {error}") from None
        self.content, self.credit = content, ModelCredit(self.about.name, self.about.trained_on)

    @classmethod
    def shipped(cls) -> Self:
        return cls((files("rigside_models") / "pretrained" / f"{cls.KIND}.npz").read_bytes(), "(shipped)")

    @abstractmethod
    def _unpack(self, details: dict[str, Any], predictors: dict[str, Predictor]) -> None:
        """Keep what the judge needs, or raise ValueError with the cause."""


Model = TypeVar("Model", bound=MarkerModel)


@dataclass(frozen=True)
class Post(Generic[Model]):
    """Where one judge stands: it watches one person on one rig."""

    table: Mocap
    subject: str | None
    """The prefix of that person's markers."""
    model: Model
    is_shipped: bool
    bar: Points | None
    """The table's `bar`, [end, axis], with z up."""
    emit: Callable[[MarkerJudgment], None]
    """Fills in `rig`, `subject`, `decided_s` and `occurred_at`, and publishes."""


class MarkerJudge(ABC, Generic[Model]):
    MODEL: ClassVar[type[MarkerModel]]

    def __init__(self, post: Post[Model]) -> None:
        self.post = post

    @staticmethod
    @abstractmethod
    def lacks(found: Set[Role]) -> list[Role]:
        """The markers that it cannot do without, and that are not among these."""

    @abstractmethod
    def feed(self, motion: Motion) -> None:
        """The next frames: about a tenth of a second of them."""

    @abstractmethod
    def settle(self) -> None:
        """The stream has ended or broken: judge what there is. Any later frames are on a new clock."""
