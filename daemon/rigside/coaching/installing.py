"""Gives a running rig a new model or calibration, and keeps it for the next start."""

import asyncio
import os
from dataclasses import dataclass
from math import sqrt
from pathlib import Path

from rigside.config import Target
from rigside.driver import Driver
from rigside.errors import InputError, NeedsConsent
from rigside.judges.strike.calibration import Calibration
from rigside.judges.strike.model import ZoneModel
from rigside.judges.strike.rig import TargetRig
from rigside.loadout import kept_path
from rigside.names import plain_name
from rigside.warmup import warm_up_strikes
from rigside_models.saving import save

_LEAST_ACCURACY = 0.6


@dataclass(frozen=True)
class Installed:
    path: str
    previous: str | None
    """Where the file that it replaced was kept."""


async def install_model(
    driver: Driver, rig: TargetRig, content: bytes, *, force: bool, rival_accuracy: float | None = None
) -> Installed:
    """Raises NeedsConsent, unless forced, for a model that would work but seems not to be meant.

    `rival_accuracy` is that of the model in use, on the same strikes. Without it, their own scores compete.
    """
    path = home_of("model", driver, rig)
    model = await asyncio.to_thread(_loaded, content)
    if model.details.sensors != rig.sensors.count:
        raise InputError(
            f"the model is for {model.details.sensors} sensors, and {rig.name} has {rig.sensors.count}"
        )
    if not force and (objection := _objection(model, rig, rival_accuracy)):
        raise NeedsConsent(objection)
    previous = await asyncio.to_thread(save, path, content)
    driver.use_model(rig.name, model)
    return Installed(str(path), str(previous) if previous else None)


async def install_calibration(driver: Driver, rig: TargetRig, calibration: Calibration) -> Installed:
    """A sensor that the new one leaves out keeps the fit that it has."""
    path = home_of("calibration", driver, rig)
    if len(calibration.sensors) != rig.sensors.count:
        raise InputError(
            f"it fits {len(calibration.sensors)} sensors, and {rig.name} has {rig.sensors.count}"
        )
    calibration = calibration.over(rig.kit.calibration)
    previous = await asyncio.to_thread(save, path, calibration.dumps())
    driver.use_calibration(rig.name, calibration)
    return Installed(str(path), str(previous) if previous else None)


def home_of(key: str, driver: Driver, rig: TargetRig) -> Path:
    """The file from which the next start will read this rig's `model` or `calibration`."""
    table, kept = table_of(driver, rig), kept_path(driver.core.loadout.config, key, rig.name)
    named = getattr(table, key)
    path = Path(named or kept)
    for other in driver.core.loadout.config.target:
        if (
            other is not table
            and (theirs := getattr(other, key))
            and Path(theirs).resolve() == path.resolve()
        ):
            raise InputError(
                f"the table {other.name} has {path} as its `{key}` too; give it a copy of its own"
            )
    if not os.access(next(folder for folder in path.parents if folder.exists()), os.W_OK):
        raise InputError(f"the daemon may not write {path}")
    if not named:
        return kept
    if table.name != rig.name or Path(named).suffix != kept.suffix:
        raise InputError(
            f"the table {table.name} sets `{key}`, which would overrule a new one at the next start;"
            " remove that key and start the daemon again"
        )
    return Path(named)


def table_of(driver: Driver, rig: TargetRig) -> Target:
    return next(table for table in driver.core.loadout.config.target if table.names(rig.name))


def _loaded(content: bytes) -> ZoneModel:
    model = ZoneModel(content, "the file")
    warm_up_strikes([model])
    return model


def _objection(model: ZoneModel, rig: TargetRig, rival_accuracy: float | None) -> str | None:
    in_use = rig.kit.model if rig.kit.chosen else None
    if model.details.mounts and not model.knows(rig.sensors.gravity()):
        return f"it was taught on sensors that lie otherwise than those of {rig.name} do now"
    if in_use and (lost := [each for each in _abilities(in_use) if each not in _abilities(model)]):
        return f"it lacks what the model in use has: {', '.join(lost)}"
    if rival_accuracy is None:
        rival_accuracy = (in_use.scores.held_out_accuracy if in_use else None) or 0
    if (accuracy := model.scores.held_out_accuracy) is None:
        return None
    # A strike or two in a short lesson says nothing, so it must be worse by more than its standard error.
    chance = sqrt(accuracy * (1 - accuracy) / max(model.scores.held_out, 1))
    if accuracy + chance < rival_accuracy:
        return "it is worse than the model in use"
    return "it is wrong too often" if accuracy < _LEAST_ACCURACY else None


def _abilities(model: ZoneModel) -> list[str]:
    details = model.details
    zones = [
        f"zone {plain_name(details.zone_names[zone - 1] or str(zone)).removeprefix('zone_')}"
        for zone in details.zones
    ]
    return zones + [each for each in ("force", "direction") if each in details.features]
