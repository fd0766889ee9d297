"""What to judge a file with, in place of the configuration, models and calibrations that it holds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from rigside.config import Config, Mocap, Target
from rigside.errors import InputError
from rigside.files.batch import Header
from rigside.judges.mocap.kinds import JUDGES
from rigside.judges.model import JudgeModel
from rigside.judges.strike.model import ZoneModel
from rigside.loadout import (
    Loadout,
    kind_of_model,
    load_calibrations,
    load_judge_models,
    load_models,
    parse_judge_model,
    parse_model,
    shipped_judge_models,
    shipped_key,
)
from rigside.settings import parse_settings, with_keys

# A rig keeps the very same model while another's changes, as it did live.
_recorded_model = lru_cache(16)(parse_model)
_recorded_judge_model = lru_cache(16)(parse_judge_model)
Table = TypeVar("Table", Target, Mocap)


@dataclass(frozen=True)
class Overrides:
    config: Config | None = None
    settings: Sequence[str] = ()
    model: ZoneModel | JudgeModel | None = None
    kind: str | None = None
    """The one judge that matters. The settings and the model are for its tables."""

    def configuration(self, header: Header) -> Config:
        """Where the given one has no table for a kind of rig that the file holds, the file's stand in."""
        own = _distrusted(header)
        config = self.config or own
        config = msgspec.structs.replace(
            config, target=config.target or own.target, mocap=config.mocap or own.mocap
        )
        if self.kind in JUDGES:
            wanted = [table for table in config.mocap if table.judge in {None, self.kind}] or config.mocap
            config = with_keys(config, {f"{table.name}.judge": self.kind for table in wanted})
        only = self.kind and ("mocap" if self.kind in JUDGES else "target")
        return with_keys(config, self._changes(config), only)

    def loadout(self, path: Path, header: Header) -> Loadout:
        config = self.configuration(header)
        changes = self._changes(config)
        afresh, taught = self.config is not None or not header.config, self.config is not None
        loadout = Loadout(config, {})
        if not afresh:
            stored = {
                name: content
                for name, content in header.models.items()
                if not self._replaces(
                    changes, config.mocap if _is_of_markers(name, header) else config.target
                )
            }
            loadout = _recorded(path, replace(header, models=stored), changes.get("trust_pickle") is True)
            loadout = loadout.changed_to(config)
        if afresh or _sets("calibration", changes, config.target):
            loadout = replace(loadout, calibrations=load_calibrations(config, taught))
        return self._with_judge_models(self._with_zone_models(loadout, taught), taught)

    def table_for_log(self, path: Path) -> Target:
        return _table_for(path, self.configuration(Header("")).target)

    def for_take(self, path: Path) -> "Overrides":
        """With only the table that is to judge this marker file."""
        if not (self.config and self.config.mocap):
            return replace(self, config=None)
        suited = [table for table in self.config.mocap if not self.kind or table.judge in {None, self.kind}]
        table = _table_for(path, suited or self.config.mocap)
        return replace(self, config=msgspec.structs.replace(self.config, target=(), mocap=(table,)))

    def _changes(self, config: Config) -> dict[str, Any]:
        """Among several kinds of rig, a model is for those of its own."""
        changes = parse_settings(self.settings)
        if config.mocap and not self.kind and isinstance(model := changes.get("model"), str):
            kind = kind_of_model(Path(model))
            suited = (
                [table for table in config.mocap if table.judge in {None, kind}]
                if kind in JUDGES
                else config.target
            )
            if suited:
                changes |= dict.fromkeys((f"{table.name}.model" for table in suited), changes.pop("model"))
        return changes

    def _replaces(self, changes: dict[str, Any], tables: Sequence[Target | Mocap]) -> bool:
        """Whether the models stored for this kind of table give way."""
        is_given = isinstance(self.model, ZoneModel) and any(isinstance(table, Target) for table in tables)
        return is_given or _sets("model", changes, tables)

    def _with_zone_models(self, loadout: Loadout, taught: bool) -> Loadout:
        config = loadout.config
        if isinstance(self.model, ZoneModel):
            models = {table.name: self.model for table in config.target}
            return replace(loadout, config=with_keys(config, {"model": "(given)"}, "target"), models=models)
        return replace(loadout, models=loadout.models or load_models(config, taught))

    def _with_judge_models(self, loadout: Loadout, taught: bool) -> Loadout:
        config, models = loadout.config, loadout.judge_models
        if isinstance(self.model, JudgeModel):
            models = models | {table.name: self.model for table in config.mocap}
        models = models or load_judge_models(config, taught)
        return replace(loadout, judge_models=shipped_judge_models(config) | models)


def _recorded(path: Path, header: Header, trusted: bool) -> Loadout:
    config = _distrusted(header)
    loadout = Loadout(config, {}, header.calibrations)
    for name, content in header.models.items():
        if _is_of_markers(name, header):
            loadout.judge_models[name] = _recorded_judge_model(content, f"{name} in {path}")
        else:
            loadout.models[name] = _recorded_model(content, f"{name} in {path}", trusted)
    return loadout


def _is_of_markers(model: str, header: Header) -> bool:
    return model in {*map(shipped_key, JUDGES), *(table.name for table in (header.config or Config()).mocap)}


def _sets(key: str, changes: dict[str, Any], tables: Sequence[Target | Mocap]) -> bool:
    return key in changes or any(f"{table.name}.{key}" in changes for table in tables)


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
