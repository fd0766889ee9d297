"""Labelled attempts, out of files or straight from the simulator, as the live judge measured them."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

from rigside.errors import InputError
from rigside.events import Vault
from rigside.files.inputs import labels_beside
from rigside.files.retention import keep
from rigside.judges.vault.features import Measures
from rigside.overrides import Overrides
from rigside.training import judged
from rigside.training.matching import Stream, labels_of, nearest, origins
from rigside.training.table import Row, read_table
from rigside_sim.mocap.vault import Truth, Vaulting

_FURTHEST_S = 3.0
# A scorer's sheet has O for a clearance and X for a failure.
_YES = "yes y true t o ok cleared clear success made \N{CHECK MARK} \N{HEAVY CHECK MARK} \N{WHITE CIRCLE}"
_NO = "no n false f x failed fail failure miss missed \N{BALLOT X} \N{MULTIPLICATION SIGN}"
_ANSWERS = dict.fromkeys(_YES.split(), True) | dict.fromkeys(_NO.split(), False)
_NUMBERS = {1.0: True, 0.0: False, -1.0: False}


class Label(NamedTuple):
    place: str
    time_s: float
    cleared: bool
    athlete: str | None = None
    file: str | None = None
    rig: str | None = None
    boot: int | None = None
    simulated: bool = False


class Attempt(NamedTuple):
    vault: Vault
    cleared: bool
    athlete: str

    @property
    def measures(self) -> Measures:
        told = self.vault.features | self.vault.margins
        return {name: math.nan if value is None else value for name, value in told.items()}


@dataclass(frozen=True)
class Attempts:
    judged: list[Attempt]
    unjudged: int
    """Labelled, but with no verdict."""
    missed: int
    """Labels with no attempt."""
    unlabelled: int
    trained_on: str

    @classmethod
    def from_files(
        cls,
        files: Sequence[Path],
        labels_path: Path | None,
        overrides: Overrides,
        progress: Callable[[int], None] | None = None,
    ) -> Self:
        """Without `labels_path`, an attempt with no label takes the coach's word, or else the bar's."""
        labels = labels_of(files, labels_path, read_labels)
        found = [
            each for each in judged.of_files(files, overrides, progress) if isinstance(each.event, Vault)
        ]
        pairs = nearest(
            labels, found, lambda each: (Stream(each.file, each.event.rig), each.event.time_s), _FURTHEST_S
        )
        if not found or (labels and not pairs):
            raise InputError(_none_matched([each.event.time_s for each in found]))
        label_of = {id(each): label for label, each in pairs}
        attempts, simulated = [], []
        for each in found:
            vault, label = each.event, label_of.get(id(each))
            assert isinstance(vault, Vault)
            cleared = label.cleared if label else None if labels_path else _recorded_outcome(each)
            if cleared is not None:
                athlete = (label and label.athlete) or vault.athlete or vault.subject or ""
                attempts.append(Attempt(vault, cleared, athlete))
                simulated.append(each.simulated or bool(label and label.simulated))
        if not attempts:
            raise InputError(
                "there are no labels, and no markers show what the bar did: give --labels, or save them as"
                f" {labels_beside(files[0])}"
            )
        if not (usable := [each for each in attempts if each.vault.verdict]):
            raise InputError(_none_judged(attempts))
        if labels_path:
            for file in {each.file for _, each in pairs}:
                keep(file, labels_path)
        counts = len(attempts) - len(usable), len(labels) - len(pairs), len(found) - len(attempts)
        return cls(usable, *counts, origins(simulated))

    def counts(self) -> dict[str, Any]:
        found = len(self.judged) + self.unjudged
        return {
            "labels": found + self.missed,
            "found": found,
            "unjudged": self.unjudged,
            "unlabelled": self.unlabelled,
            "scored_on": self.trained_on,
        }


def _recorded_outcome(found: judged.Judged) -> bool | None:
    if found.cleared is None and isinstance(found.event, Vault) and found.event.observed:
        return found.event.observed == "cleared"
    return found.cleared


def read_labels(path: Path, file: Path | None = None) -> list[Label]:
    """`file` is the one that all these labels are for, if that is known. A pass, `-`, is no attempt."""
    rows = read_table(path, ("time_s", "cleared"))
    if not (labels := [_label(row, file) for row in rows if row.text("cleared")]):
        raise InputError(f"{path} has a header but no labels")
    return labels


def _label(row: Row, file: Path | None) -> Label:
    time_s, text = row.number("time_s"), row.text("cleared") or ""
    if time_s is None:
        raise row.error("time_s is empty")
    cleared = (
        _NUMBERS.get(row.number("cleared") or 0.0) if text[-1].isdigit() else _ANSWERS.get(text.casefold())
    )
    if cleared is None:
        raise row.error(f"cleared is {text!r}; give yes or no, 1 or 0, true or false, or O or X")
    source = str(file) if file else row.text("file")
    simulated = row.is_simulated
    return Label(
        row.place, time_s, cleared, row.text("athlete"), source, row.text("rig"), simulated=simulated
    )


def from_simulation(vaulting: Vaulting) -> list[tuple[Truth, Attempt]]:
    """Those that were found and given a verdict."""
    truths = {truth.time_s: truth for truth in vaulting.truth()}
    labels = [Label("the simulator", time_s, not truth.failure) for time_s, truth in truths.items()]
    found = judged.of_scene(vaulting.scene(), "vault", **vaulting.table)
    return [
        (truths[label.time_s], Attempt(vault, label.cleared, vaulting.athlete.name))
        for label, vault in nearest(
            labels, found, lambda each: (Stream(Path(), ""), each.time_s), _FURTHEST_S
        )
        if isinstance(vault, Vault) and vault.verdict
    ]


def _none_matched(times_s: Sequence[float]) -> str:
    if not times_s:
        return "the files hold no vault"
    return (
        f"no label is within {_FURTHEST_S:g} s of a take-off of its file and rig. The files hold"
        f" {len(times_s)} vaults, from {min(times_s):.1f} to {max(times_s):.1f} s; see `rigside replay`"
    )


def _none_judged(attempts: Iterable[Attempt]) -> str:
    flags = {flag for each in attempts for flag in each.vault.flags}
    if "bar_elsewhere" in flags:
        return "the bar does not stand across these attempts; give `bar` in metres and the markers' axes"
    if "no_bar" in flags:
        return (
            "no bar is known: give its ends in metres, as in --set 'bar=[[0.5, 4.2, -2.2], [0.5, 4.2, 2.2]]'"
        )
    return "the top of no attempt was seen, so none has a verdict"
