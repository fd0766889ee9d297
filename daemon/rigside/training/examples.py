"""Labelled strikes, out of recordings or straight from the simulator."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rigside.config import DEFAULT_SOURCE, Config
from rigside.core import Core
from rigside.errors import InputError
from rigside.files.inputs import labels_beside
from rigside.files.retention import keep
from rigside.judges.strike.detector import Samples
from rigside.judges.strike.features import FEATURES, Window
from rigside.judges.strike.model import DUMMY_ZONES
from rigside.judges.strike.rig import Seen
from rigside.loadout import Loadout
from rigside.overrides import Overrides
from rigside.replay import Replay
from rigside.training.labels import FURTHEST_S, Found, Label, match, numbered, read_labels
from rigside.training.matching import labelled_files, labels_of, origins
from rigside_sim.link import Datagram
from rigside_sim.target.firmware import Target


@dataclass(frozen=True)
class Examples:
    seen: list[Seen]
    labels: list[Label]
    """One for each of `seen`."""
    missed: int
    """Labels with no strike."""
    unlabelled: int
    """Strikes with no label."""
    trained_on: str
    files: set[Path]

    @classmethod
    def pair(cls, labels: Sequence[Label], found: Sequence[Found], within_s: float = FURTHEST_S) -> Self:
        pairs = match(labels, found, within_s)
        return cls(
            [each.seen for _, each in pairs],
            [label for label, _ in pairs],
            missed=len(labels) - len(pairs),
            unlabelled=len(found) - len(pairs),
            trained_on=origins(label.simulated or each.simulated for label, each in pairs),
            files={each.file for _, each in pairs},
        )

    @property
    def zones(self) -> NDArray[np.int64]:
        return np.array([label.zone for label in self.labels], np.int64)

    @property
    def zone_names(self) -> list[str | None]:
        """From zone 1. Nine sensors with no other names given are the dummy."""
        given = {label.zone: label.zone_name for label in self.labels if label.zone_name}
        dummy = dict(enumerate(DUMMY_ZONES, 1))
        if (
            len(self.seen[0].whole.gravity) == 3 * len(dummy) >= 3 * self.zones.max()
            and given.items() <= dummy.items()
        ):
            return [*DUMMY_ZONES]
        return [given.get(zone) for zone in range(1, self.zones.max() + 1)]

    def check_one_layout(self) -> None:
        if len(sensors := sorted({len(each.whole.gravity) // 3 for each in self.seen})) > 1:
            raise InputError(f"one model cannot serve targets of {sensors[0]} and of {sensors[1]} sensors")

    def windows(self, stage: str) -> list[Window]:
        return [each.contact if stage == "contact" else each.whole for each in self.seen]

    def features(self, stage: str, name: str) -> Samples:
        return np.array([FEATURES[name](window) for window in self.windows(stage)])


def from_files(
    paths: Iterable[Path],
    labels_path: Path | None,
    overrides: Overrides,
    progress: Callable[[int], None] | None = None,
) -> Examples:
    """Without `labels_path`, each recording's labels are those beside it. `progress` takes bytes read."""
    files = labelled_files(paths, labels_path)
    if not (labels := labels_of(files, labels_path, read_labels)):
        raise InputError(f"there are no labels: give --labels, or save them as {labels_beside(files[0])}")

    found: list[Found] = []
    replay: Replay = Replay(
        overrides,
        lambda event: None,
        lambda seen: found.append(Found(seen, replay.path, replay.header.simulated)),
    )
    replay.play(files, progress)
    examples = Examples.pair(numbered(labels), found)
    if not examples.seen:
        times = [each.seen.strike.time_s for each in found]
        strikes = (
            f"{len(found)} strikes, from {min(times):.1f} to {max(times):.1f} s" if found else "no strikes"
        )
        raise InputError(
            f"no label is within {FURTHEST_S} s of a strike of its file, rig and boot. The recordings hold"
            f" {strikes}; `rigside replay` prints their times"
        )
    if labels_path:
        for file in examples.files:
            keep(file, labels_path)
    return examples


def detected(datagrams: Iterable[Datagram], loadout: Loadout | None = None) -> list[Found]:
    found: list[Found] = []
    core = Core(
        loadout or Loadout(Config(), {}),
        "",
        lambda event: None,
        lambda seen: found.append(Found(seen, Path(), True)),
    )
    for time_s, data in datagrams:
        core.receive(DEFAULT_SOURCE, time_s, data)
    core.finish()
    return found


def from_simulation(target: Target, loadout: Loadout | None = None) -> Examples:
    """The simulator's times are exact, so a strike must be close to count as found."""
    found = detected(target.datagrams(), loadout)
    labels = [
        Label(
            "the simulator",
            truth.time_s,
            truth.zone,
            boot=truth.boot,
            force_n=truth.force_n,
            direction_deg=truth.direction_deg,
        )
        for truth in target.truth()
    ]
    return Examples.pair(labels, found, within_s=0.075)
