"""A model file as a judge of markers or of a camera holds it."""

from abc import ABC, abstractmethod
from importlib.resources import files
from typing import Any, ClassVar, Self

import msgspec

from rigside.errors import InputError
from rigside.events import ModelCredit
from rigside_models import modelfile
from rigside_models.predictors import Predictor


class JudgeModel(ABC):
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
