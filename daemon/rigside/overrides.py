"""What to judge a file with, in place of the configuration, models and calibrations that it holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec

from rigside.coaching.commands import Command, NewSetup
from rigside.config import TABLE_KINDS, Camera, Config, Mocap, MocapJudge, RigTable, Target
from rigside.errors import InputError
from rigside.files.batch import Header
from rigside.judges.model import JudgeModel
from rigside.judges.strike.model import ZoneModel
from rigside.loadout import Loadout, judge_keys, kind_of_model, parse_judge_model, parse_model
from rigside.settings import parse_settings, with_keys, with_only, with_tables

# A rig keeps the very same model while another's changes, as it did live.
_recorded_model = lru_cache(16)(parse_model)
_recorded_judge_model = lru_cache(16)(parse_judge_model)
_TABLE_OF = {"strike": "target", "posture": "camera"} | dict.fromkeys(get_args(MocapJudge), "mocap")
_OF_THE_ATHLETE, _OF_THE_BAR = ("age_years", "leg_length_m"), ("bar_height_m", "standards_m")
Table = TypeVar("Table", Target, Mocap, Camera)


@dataclass(frozen=True)
class Overrides:
    config: Config | None = None
    settings: Sequence[str] = ()
    model: ZoneModel | JudgeModel | None = None
    kind: str | None = None
    """The one judge that matters. The settings and the model are for its tables."""
    is_for_several: bool = False
    """Files, so that a setting may be meant for another kind of rig than this one has."""

    def configuration(self, header: Header) -> Config:
        """Where the given one has no table for a kind of rig that the file holds, the file's stand in."""
        own = _distrusted(header)
        config = self.config or own
        config = with_tables(
            config, **{kind: getattr(own, kind) for kind in TABLE_KINDS if not getattr(config, kind)}
        )
        only = self.kind and _TABLE_OF[self.kind]
        if only == "mocap":
            wanted = self._suited(config.mocap)
            config = with_keys(config, {f"{table.name}.judge": self.kind for table in wanted})
        return with_keys(config, self._changes(config), only)

    def loadout(self, path: Path, header: Header) -> Loadout:
        """Files are read only for what the recording does not hold, or is not to be judged with."""
        config = self.configuration(header)
        changes, afresh = self._changes(config), self.config is not None or not header.config
        given = {table.name for table in config.tables if self.model and self.model.KIND in table.judges}

        recorded_keys = [] if afresh else ["calibration", "model"] if header.models else ["calibration"]

        def without_needless_files(table: RigTable) -> dict[str, Any]:
            keys = [key for key in recorded_keys if hasattr(table, key) and not _sets(key, changes, table)]
            return dict.fromkeys([*keys, "model"] if table.name in given else keys)

        loadout = Loadout.load(config.with_each(without_needless_files), taught=self.config is not None)
        if not afresh:
            outdated = given | {table.name for table in config.tables if _sets("model", changes, table)}
            recorded = _recorded(path, header, config, outdated, changes.get("trust_pickle") is True)
            if any(_sets("calibration", changes, table) for table in config.target):
                recorded = replace(recorded, calibrations={})
            loadout = loadout.under(recorded)
        config = config.with_each(lambda table: {"model": "(given)"} if table.name in given else {})
        loadout = replace(loadout, config=config)
        return loadout.with_model_for(given, self.model) if self.model else loadout

    def command(self, command: Command, header: Header) -> Command:
        """For the rig by the name that it has now, and without what a setting outranks."""
        if self.config is None and not self.settings:
            return command
        config, changes = self.configuration(header), parse_settings(self.settings)
        command = msgspec.structs.replace(command, rig=_renamed(command.rig, _distrusted(header), config))
        if not isinstance(command, NewSetup):
            return command
        setup, rig = command.setup, command.rig
        for table in (each for each in config.mocap if each.name == rig):
            outranked = {key: getattr(table, key) for key in _OF_THE_ATHLETE if _sets(key, changes, table)}
            outranked |= dict.fromkeys(_OF_THE_BAR) if _sets("bar", changes, table) else {}
            setup = msgspec.structs.replace(setup, **outranked)
        return NewSetup(rig, setup)

    def table_for_log(self, path: Path) -> Target:
        return _table_for(path, self.configuration(Header("")).target)

    def for_file(self, path: Path, kind: str) -> "Overrides":
        """With only the table, of this kind, that is to judge a marker file or a folder of frames."""
        if not (self.config and (tables := getattr(self.config, kind))):
            return replace(self, config=None)
        config = with_only(self.config, kind, (_table_for(path, self._suited(tables)),))
        others = tuple(f"{table.name}." for table in self.config.tables if table not in config.tables)
        return replace(
            self, config=config, settings=[each for each in self.settings if not each.startswith(others)]
        )

    def _suited(self, tables: Sequence[Table]) -> Sequence[Table]:
        return [table for table in tables if self.kind in table.judges] or tables

    def _changes(self, config: Config) -> dict[str, Any]:
        """Among several kinds of rig, a model is for those of its own."""
        changes = parse_settings(self.settings)
        if self.is_for_several:
            own = {key for table in config.tables for key in table.__struct_fields__}
            foreign = {key for table in TABLE_KINDS.values() for key in table.__struct_fields__} - own
            changes = {key: value for key, value in changes.items() if key.partition(".")[0] not in foreign}
        if isinstance(model := changes.get("model"), str):
            kind = self.kind or kind_of_model(Path(model)) or "strike"
            if suited := [table for table in config.tables if kind in table.judges]:
                changes |= dict.fromkeys((f"{table.name}.model" for table in suited), changes.pop("model"))
        return changes


def _recorded(path: Path, header: Header, config: Config, outdated: set[str], trusted: bool) -> Loadout:
    """What it holds for `config`, but for the models of the outdated tables."""
    own = _distrusted(header)
    passed_over = [old for old, new in zip(own.tables, config.tables, strict=True) if new.name in outdated]
    of_judges = judge_keys(own)
    loadout = Loadout(own, {}, header.calibrations)
    for name, content in header.models.items():
        if any(table.name == name or table.names(name) for table in passed_over):
            continue
        if name in of_judges:
            loadout.judge_models[name] = _recorded_judge_model(content, f"{name} in {path}")
        else:
            loadout.models[name] = _recorded_model(content, f"{name} in {path}", trusted)
    return loadout.changed_to(config)


def _renamed(rig: str, recorded: Config, config: Config) -> str:
    """If no table has its name, it goes to the one that has its source, or to the only one of its kind."""
    old = recorded.table_of(rig)
    if old is None or config.table_of(rig):
        return rig
    kin = [table for table in config.tables if type(table) is type(old)]
    heirs = [table for table in kin if table.source == old.source] or kin
    if len(heirs) != 1:
        return rig
    if isinstance(old, Target) and isinstance(heir := heirs[0], Target):
        rig_id = old.id if rig == old.name else int(rig.rpartition("-")[2])
        return heir.rig_name(rig_id) if heir.id in {None, rig_id} else rig
    return heirs[0].name


def _sets(key: str, changes: dict[str, Any], table: RigTable) -> bool:
    return key in changes or f"{table.name}.{key}" in changes


def _distrusted(header: Header) -> Config:
    """Anyone can make a recording, so what its configuration trusts counts for nothing."""
    return with_keys(header.config or header.assumed, {"trust_pickle": False}, "target")


def _table_for(path: Path, tables: Sequence[Table]) -> Table:
    """The only table that could take it, or the one whose name begins the file's."""
    named = [table for table in tables if path.name.casefold().startswith(table.name.casefold())]
    if len(tables) > 1 and not named:
        names = ", ".join(table.name for table in tables)
        raise InputError(f"{path} could be of any rig; begin its name with one of {names}")
    return max(named or tables, key=lambda table: len(table.name))
