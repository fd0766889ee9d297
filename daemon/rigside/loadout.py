"""All that a judgment depends on besides the packets: the configuration, models and calibrations."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, reduce
from pathlib import Path
from typing import Self, TypeVar

from rigside.config import Camera, Config, Mocap, RigTable, Target
from rigside.errors import InputError
from rigside.judges.mocap.kinds import JUDGES
from rigside.judges.mocap.rig import Models
from rigside.judges.model import JudgeModel
from rigside.judges.posture.model import PostureModel
from rigside.judges.strike import calibration
from rigside.judges.strike.calibration import Calibration
from rigside.judges.strike.kit import Kit
from rigside.judges.strike.model import ZoneModel, shipped_model
from rigside.pickled import PickledModel
from rigside_models import modelfile
from rigside_models.modelfile import LARGEST_BYTES

SHIPPED_KEY = "(shipped)"  # no rig can have this name
_KEPT = {"model": ("models", ".npz"), "calibration": ("calibrations", ".json")}
_ZIP = b"PK"
_PICKLES = b"\x80", b"x", b"\x1f\x8b", b"BZ", b"\xfd7z", b"]"  # plain, and as joblib compresses them
_JUDGE_MODELS = {kind: judge.MODEL for kind, judge in JUDGES.items()} | {PostureModel.KIND: PostureModel}
Part = TypeVar("Part")


@dataclass(frozen=True)
class Loadout:
    """Each model and calibration goes by the name of its rig, or of the table that names its file."""

    config: Config
    models: dict[str, ZoneModel]
    calibrations: dict[str, Calibration] = field(default_factory=dict)
    judge_models: dict[str, JudgeModel] = field(default_factory=dict)

    @classmethod
    def load(cls, config: Config, *, taught: bool = True) -> Self:
        """Read the files that the tables name and, with `taught`, those kept for their rigs."""
        models, judge_models = load_models(config, taught), load_judge_models(config, taught)
        return cls(config, models, load_calibrations(config, taught), judge_models)

    def changed_to(self, config: Config) -> Self:
        """The same files for the same rigs, whatever the changed tables now call them."""
        names = {old.name: new.name for old, new in zip(self.config.tables, config.tables, strict=True)}
        return type(self)(
            config,
            self._renamed(self.models, config),
            self._renamed(self.calibrations, config),
            {names.get(key, key): model for key, model in self.judge_models.items()},
        )

    def under(self, other: Self) -> Self:
        """With all that the other has, and its own for the rest."""
        calibrations, judge_models = (
            self.calibrations | other.calibrations,
            self.judge_models | other.judge_models,
        )
        return type(self)(self.config, self.models | other.models, calibrations, judge_models)

    def with_model(self, rig: str, model: ZoneModel | JudgeModel) -> Self:
        if isinstance(model, JudgeModel):
            return replace(self, judge_models=self.judge_models | {rig: model})
        return replace(self, models=self.models | {rig: model})

    def with_model_for(self, tables: set[str], model: ZoneModel | JudgeModel) -> Self:
        """For every rig of these tables."""
        chosen = [table for table in self.config.tables if table.name in tables]
        rigs = tables | {rig for rig in self.models if any(table.names(rig) for table in chosen)}
        return reduce(lambda loadout, rig: loadout.with_model(rig, model), rigs, self)

    def with_calibration(self, rig: str, fitted: Calibration) -> Self:
        return replace(self, calibrations=self.calibrations | {rig: fitted})

    def kit(self, table: Target, rig: str) -> Kit:
        own = self.models.get(rig) or (self.models.get(table.name) if table.model else None)
        fitted = self.calibrations.get(rig) or (
            self.calibrations.get(table.name) if table.calibration else None
        )
        return Kit(own or self.models.get(SHIPPED_KEY), own is not None, fitted, table.onset_check)

    def judge_models_for(self, table: Mocap | Camera) -> Models:
        own = self.judge_models.get(table.name)
        return {
            kind: (own, False) if own and kind == own.KIND else (self.judge_models[shipped_key(kind)], True)
            for kind in table.judges
        }

    def posture_model_for(self, table: Camera) -> tuple[PostureModel, bool]:
        [(model, is_shipped)] = self.judge_models_for(table).values()
        assert isinstance(model, PostureModel)
        return model, is_shipped

    def _renamed(self, parts: dict[str, Part], config: Config) -> dict[str, Part]:
        renamed = {key: part for key, part in parts.items() if key == SHIPPED_KEY}
        for old, new in zip(self.config.target, config.target, strict=True):
            for key, part in parts.items():
                if key == old.name:
                    renamed[new.name] = part
                elif old.names(key) and new.id in {None, rig_id := int(key.rpartition("-")[2])}:
                    renamed[new.rig_name(rig_id)] = part
        return renamed


def kept_path(config: Config, key: str, rig: str) -> Path:
    """Where a rig's `model` or `calibration` is looked for, if its table names none."""
    folder, suffix = _KEPT[key]
    return Path(config.data_dir, folder, rig + suffix)


def load_models(config: Config, taught: bool) -> dict[str, ZoneModel]:
    own = _read_all(config, config.target, "model", read_model, taught)
    return {SHIPPED_KEY: shipped_model()} | own if config.target else {}


def load_judge_models(config: Config, taught: bool) -> dict[str, JudgeModel]:
    tables = _judged_tables(config)
    own = _read_all(config, tables, "model", lambda path, _: read_judge_model(path), taught)
    for table in tables:
        if table.name in own and (kind := own[table.name].KIND) not in table.judges:
            judges = " or ".join(table.judges)
            raise InputError(f"`model`: {table.name} judges {judges}, but its model judges {kind}")
    return {shipped_key(kind): _shipped(kind) for table in tables for kind in table.judges} | own


def shipped_key(kind: str) -> str:
    return f"(shipped {kind})"


def judge_keys(config: Config) -> set[str]:
    """The names that a model other than a target's may go by."""
    return {*map(shipped_key, _JUDGE_MODELS), *(table.name for table in _judged_tables(config))}


def load_calibrations(config: Config, taught: bool) -> dict[str, Calibration]:
    return _read_all(config, config.target, "calibration", lambda path, _: read_calibration(path), taught)


def read_model(path: Path, trust_pickle: bool = False) -> ZoneModel:
    return parse_model(_content(path, "model", LARGEST_BYTES), str(path), trust_pickle)


def parse_model(content: bytes, origin: str, trust_pickle: bool) -> ZoneModel:
    if content.startswith(_ZIP) or not (trust_pickle or content.startswith(_PICKLES)):
        return ZoneModel(content, origin)
    if not trust_pickle:
        raise InputError(
            f"{origin} seems to be a pickle, which can run any code as it loads. If you trust its maker,"
            " set trust_pickle = true in its [[target]], or give --set trust_pickle=true"
        )
    return PickledModel(content, origin)


def read_judge_model(path: Path, kind: str | None = None) -> JudgeModel:
    return parse_judge_model(_content(path, "model", LARGEST_BYTES), str(path), kind)


def parse_judge_model(content: bytes, origin: str, kind: str | None = None) -> JudgeModel:
    """With no `kind`, of whichever it is."""
    kind = kind or _kind_of(content)
    if kind and kind not in _JUDGE_MODELS:
        raise InputError(f"{origin} is not a usable model: it judges {kind}, not motion capture or postures")
    return _JUDGE_MODELS[kind or PostureModel.KIND](content, origin)  # which says why it cannot be read


def kind_of_model(path: Path) -> str | None:
    return _kind_of(_content(path, "model", LARGEST_BYTES))


def _kind_of(content: bytes) -> str | None:
    with suppress(ValueError):
        return modelfile.loads(content)[0].kind
    return None


def read_calibration(path: Path) -> Calibration:
    return calibration.loads(_content(path, "calibration", calibration.LARGEST_BYTES), str(path))


def _content(path: Path, key: str, largest_bytes: int) -> bytes:
    if not path.is_file():
        raise InputError(f"`{key}`: there is no file {path}")
    with path.open("rb") as file:
        return file.read(largest_bytes + 1)


def _judged_tables(config: Config) -> list[Mocap | Camera]:
    return [*config.mocap, *config.camera]


@cache
def _shipped(kind: str) -> JudgeModel:
    return _JUDGE_MODELS[kind].shipped()


def _read_all(
    config: Config,
    tables: Sequence[RigTable],
    key: str,
    read: Callable[[Path, bool], Part],
    taught: bool,
) -> dict[str, Part]:
    pattern = kept_path(config, key, "*")
    kept = sorted(pattern.parent.glob(pattern.name)) if taught else []
    files: dict[str, tuple[Path, bool]] = {}
    for table in tables:
        if named := getattr(table, key):
            files[table.name] = Path(named), isinstance(table, Target) and table.trust_pickle
        else:
            files |= {path.stem: (path, False) for path in kept if table.names(path.stem)}
    parts = {file: read(*file) for file in set(files.values())}
    return {name: parts[file] for name, file in files.items()}
