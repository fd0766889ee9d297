"""All that a judgment depends on besides the packets: the configuration and the models."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from rigside.config import Config, Target
from rigside.errors import InputError
from rigside.judges.strike.model import SHIPPED, ZoneModel
from rigside_models.modelfile import LARGEST_BYTES

_SHIPPED_KEY = "(shipped)"  # no rig can have this name


@dataclass(frozen=True)
class Loadout:
    config: Config
    models: dict[str, ZoneModel]
    """By the name of a table or of a rig."""

    @classmethod
    def load(cls, config: Config, *, taught: bool = True) -> Self:
        """Read the models that the tables name and, with `taught`, those kept for their rigs."""
        kept = sorted(Path(config.data_dir, "models").glob("*.npz")) if taught else []
        paths: dict[str, Path] = {}
        for target in config.target:
            if target.model:
                paths[target.name] = Path(target.model)
            else:
                paths |= {path.stem: path for path in kept if target.names(path.stem)}
        read = {path: read_model(path) for path in set(paths.values())}
        shipped = ZoneModel(SHIPPED.read_bytes(), "the shipped model")
        return cls(config, {_SHIPPED_KEY: shipped} | {name: read[path] for name, path in paths.items()})

    def changed_to(self, config: Config) -> Self:
        """The same models for the same rigs, whatever the changed tables now call them."""
        models = {key: model for key, model in self.models.items() if key == _SHIPPED_KEY}
        for old, new in zip(self.config.target, config.target, strict=True):
            for key, model in self.models.items():
                if key == old.name:
                    models[new.name] = model
                elif old.names(key) and new.id in {None, rig_id := int(key.rpartition("-")[2])}:
                    models[new.rig_name(rig_id)] = model
        return type(self)(config, models)

    def model_for(self, table: Target, rig: str) -> tuple[ZoneModel | None, bool]:
        """The rig's model, and whether it is the user's own."""
        own = self.models.get(table.name) or self.models.get(rig)
        return own or self.models.get(_SHIPPED_KEY), own is not None


def read_model(path: Path) -> ZoneModel:
    if not path.is_file():
        raise InputError(f"`model`: there is no file {path}")
    with path.open("rb") as file:
        return ZoneModel(file.read(LARGEST_BYTES + 1), str(path))
