"""Gives a running rig a new model or calibration, and keeps it for the next start."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from rigside.coaching import vetting
from rigside.config import RigTable
from rigside.driver import Driver
from rigside.errors import InputError, NeedsConsent
from rigside.judges.posture.rig import CameraRig
from rigside.judges.strike.calibration import Calibration
from rigside.judges.strike.rig import TargetRig
from rigside.loadout import kept_path
from rigside_models.saving import save

Rig = TargetRig | CameraRig


@dataclass(frozen=True)
class Installed:
    path: str
    previous: str | None
    """Where the file that it replaced was kept."""


async def install_model(
    driver: Driver,
    rig: Rig,
    content: bytes,
    *,
    force: bool,
    rival_accuracy: float | None = None,
    may_forget: bool = False,
) -> Installed:
    """Raises NeedsConsent, unless forced, for a model that would work but seems not to be meant.

    `rival_accuracy` is that of the model in use, on the same examples. Without it, their own scores compete.
    With `may_forget` it need not know all that the one in use does.
    """
    path = home_of("model", driver, rig)
    if isinstance(rig, CameraRig):
        _, is_shipped = driver.core.loadout.posture_model_for(rig.table)
        candidate = await vetting.for_camera(rig, content, is_shipped=is_shipped)
    else:
        candidate = await vetting.for_target(rig, content)
    if not force and (objection := candidate.objection(rival_accuracy, may_forget)):
        raise NeedsConsent(objection)
    previous = await asyncio.to_thread(save, path, content)
    driver.use_model(rig.name, candidate.model)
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


def home_of(key: str, driver: Driver, rig: Rig) -> Path:
    """The file from which the next start will read this rig's `model` or `calibration`."""
    table, kept = table_of(driver, rig), kept_path(driver.core.loadout.config, key, rig.name)
    named = getattr(table, key)
    path = Path(named or kept)
    for other in driver.core.loadout.config.tables:
        if (
            other is not table
            and (theirs := getattr(other, key, None))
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


def table_of(driver: Driver, rig: Rig) -> RigTable:
    table = driver.core.loadout.config.table_of(rig.name)
    assert table
    return table
