"""Gives a running rig a new model or calibration, and keeps it for the next start."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from rigside.config import Target
from rigside.driver import Driver
from rigside.errors import InputError, NeedsConsent
from rigside.judges.strike.calibration import Calibration
from rigside.judges.strike.model import ZoneModel
from rigside.judges.strike.rig import TargetRig
from rigside.loadout import kept_path
from rigside.warmup import warm_up
from rigside_models.saving import save


@dataclass(frozen=True)
class Installed:
    path: str
    previous: str | None
    """Where the file that it replaced was kept."""


async def install_model(driver: Driver, rig: TargetRig, content: bytes, *, force: bool) -> Installed:
    """Raises NeedsConsent, unless forced, for a model that would work but seems not to be meant."""
    path = home_of("model", driver, rig)
    model = await asyncio.to_thread(_loaded, content)
    if model.details.sensors != rig.sensors.count:
        raise InputError(
            f"the model is for {model.details.sensors} sensors, and {rig.name} has {rig.sensors.count}"
        )
    if not force and (objection := _objection(model, rig)):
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
    if not (named := getattr(table, key)):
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
    warm_up([model])
    return model


def _objection(model: ZoneModel, rig: TargetRig) -> str | None:
    if model.details.mounts and not model.knows(rig.sensors.gravity()):
        return f"the model was taught on sensors that lie otherwise than those of {rig.name} do now"
    if rig.kit.chosen and rig.kit.model:
        lost = [name for name in _zone_names(rig.kit.model) if name not in _zone_names(model)]
        if lost:
            return f"the model lacks zones that the one in use has: {', '.join(lost)}"
    return None


def _zone_names(model: ZoneModel) -> list[str]:
    return [model.details.zone_names[zone - 1] or str(zone) for zone in model.details.zones]
