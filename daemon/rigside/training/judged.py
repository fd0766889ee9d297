"""The judgments that files or a simulated scene of motion capture give, by the same rig as live."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rigside.config import DEFAULT_NATNET, Config, Mocap
from rigside.events import Event, Label, MarkerJudgment, Vault
from rigside.files.take import Take
from rigside.judges.model import JudgeModel
from rigside.overrides import Overrides
from rigside.replay import Replay
from rigside.settings import with_keys
from rigside_sim.mocap.scene import Scene

_SAME_TAKEOFF_S = 0.5


class Judged(NamedTuple):
    event: MarkerJudgment
    file: Path
    simulated: bool
    run: str
    """As recorded, whatever run the replay is."""
    cleared: bool | None = None
    """What the coach said of it on the page."""


def of_files(
    files: Iterable[Path], overrides: Overrides, progress: Callable[[int], None] | None = None
) -> list[Judged]:
    """`progress` takes bytes read."""
    found: list[Judged] = []

    def keep(event: Event) -> None:
        if isinstance(event, MarkerJudgment):
            found.append(Judged(event, replay.path, replay.header.simulated, replay.header.run))
        elif isinstance(event, Label):
            for index in reversed(range(len(found))):
                if found[index].run == event.vault_run and _is_about(event, found[index].event):
                    found[index] = found[index]._replace(cleared=event.cleared)
                    break

    replay = Replay(overrides, keep)
    replay.play(files, progress)
    return found


def _is_about(label: Label, event: Event) -> bool:
    """Not by `seq`, which other settings may change."""
    is_alike = isinstance(event, Vault) and abs(event.time_s - label.time_s) < _SAME_TAKEOFF_S
    return is_alike and event.rig == label.rig


def of_scene(scene: Scene, kind: str, model: JudgeModel | None = None, **keys: Any) -> list[MarkerJudgment]:
    """`keys` are those of a `[[mocap]]` table."""
    # With no folder of data, no model that a user has taught can stand in for the shipped one.
    config = Config(os.devnull, target=(), mocap=(Mocap(kind, DEFAULT_NATNET),))
    table = with_keys(config, {"up": scene.up} | keys)
    times_s = np.arange(len(scene.positions)) / scene.rate_hz
    found: list[Any] = []
    replay = Replay(Overrides(table, model=model, kind=kind), found.append)
    replay.play_take(
        Path("the scene"), Take("scene", "m", scene.rate_hz, scene.names, times_s, scene.positions)
    )
    return found
