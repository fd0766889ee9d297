"""Loads a model for a rig, and says why it might be a mistake to use it."""

import asyncio
from math import sqrt
from typing import NamedTuple

import msgspec

from rigside.errors import InputError
from rigside.judges.posture.model import PostureModel, spelling
from rigside.judges.posture.rig import CameraRig
from rigside.judges.strike.model import HeldOut, ZoneModel
from rigside.judges.strike.rig import TargetRig
from rigside.names import plain_name
from rigside.warmup import warm_up_camera, warm_up_strikes

_LEAST_ACCURACY = 0.6
_FRAMES_ALIKE = 45  # those of one hold are near copies, and count as one trial


class Candidate(NamedTuple):
    """It is compared with the model in use only if that was chosen for the rig."""

    model: ZoneModel | PostureModel
    misfit: str | None
    lost: list[str]
    accuracy: float | None
    trials: float
    accuracy_in_use: float | None

    def objection(self, rival_accuracy: float | None, may_forget: bool) -> str | None:
        if self.misfit:
            return self.misfit
        if self.lost and not may_forget:
            return f"it lacks what the model in use has: {', '.join(self.lost)}"
        if rival_accuracy is None:
            rival_accuracy = self.accuracy_in_use or 0
        if (accuracy := self.accuracy) is None:
            return None
        # A miss or two in a short lesson says nothing, so it must be worse by more than its standard error.
        if accuracy + sqrt(accuracy * (1 - accuracy) / max(self.trials, 1)) < rival_accuracy:
            return "it is worse than the model in use"
        return "it is wrong too often" if accuracy < _LEAST_ACCURACY else None


async def for_target(rig: TargetRig, content: bytes) -> Candidate:
    model = await asyncio.to_thread(ZoneModel, content, "the file")
    await asyncio.to_thread(warm_up_strikes, [model])
    if model.details.sensors != rig.sensors.count:
        raise InputError(
            f"the model is for {model.details.sensors} sensors, and {rig.name} has {rig.sensors.count}"
        )
    in_use = rig.kit.model if rig.kit.chosen else None
    is_astray = model.details.mounts and not model.knows(rig.sensors.gravity())
    return Candidate(
        model,
        f"it was taught on sensors that lie otherwise than those of {rig.name} do now" if is_astray else None,
        [each for each in _abilities(in_use) if each not in _abilities(model)] if in_use else [],
        model.scores.held_out_accuracy,
        model.scores.held_out,
        in_use.scores.held_out_accuracy if in_use else None,
    )


async def for_camera(rig: CameraRig, content: bytes, *, is_shipped: bool) -> Candidate:
    model = await asyncio.to_thread(PostureModel, content, "the file")
    await asyncio.to_thread(warm_up_camera, model)
    known, scores = set(map(spelling, model.postures)), _scores(model)
    return Candidate(
        model,
        None,
        [] if is_shipped else [each for each in rig.model.postures if spelling(each) not in known],
        scores.held_out_accuracy,
        scores.held_out / _FRAMES_ALIKE,
        None,  # its own score is of other postures
    )


def _scores(model: PostureModel) -> HeldOut:
    try:
        return msgspec.convert(model.about.scores, HeldOut)
    except msgspec.ValidationError as error:
        raise InputError(f"the file is not a usable model: {error}") from None


def _abilities(model: ZoneModel) -> list[str]:
    details = model.details
    zones = [
        f"zone {plain_name(details.zone_names[zone - 1] or str(zone)).removeprefix('zone_')}"
        for zone in details.zones
    ]
    return zones + [each for each in ("force", "direction") if each in details.features]
