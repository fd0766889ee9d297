"""Runs made-up input through each judge, so that the first real one waits for no compiler."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

import numpy as np

from rigside import events
from rigside.addresses import natnet_server
from rigside.config import DEFAULT_CAMERA, DEFAULT_NATNET, Camera
from rigside.judges.mocap.judge import MarkerJudge, Post
from rigside.judges.mocap.kinds import JUDGES
from rigside.judges.mocap.motion import Motion
from rigside.judges.posture.model import PostureModel
from rigside.judges.posture.rig import CameraRig
from rigside.judges.strike import mounts, onset_check
from rigside.judges.strike.judge import StrikeJudge
from rigside.judges.strike.kit import Kit
from rigside.judges.strike.model import ZoneModel
from rigside.loadout import Loadout
from rigside.roles import Role
from rigside.wire.natnet import messages
from rigside.wire.natnet.intake import NatNetIntake
from rigside.wire.target import Packet

_EMPTY_FRAME_BYTES = 122  # in NatNet 4.1
_LEFT_SIDE = (3, 10), (7, 12), (18, 35), (22, 65), (24, 90), (10, 90), (10, 130), (10, 170)  # eye to ankle
_STANDING = [(100, 14), *((100 + side * x, y) for x, y in _LEFT_SIDE for side in (1, -1))]
_REPEATS = 10  # Python specialises a function after eight calls


def warm_up(loadout: Loadout) -> None:
    if loadout.config.target:
        warm_up_strikes(set(loadout.models.values()))
    if loadout.config.mocap:
        warm_up_natnet()
    for table in loadout.config.mocap:
        for kind, (model, is_shipped) in loadout.judge_models_for(table).items():
            _stroll_past(JUDGES[kind](Post(table, None, model, is_shipped, None, _encode)))
    for model in {loadout.posture_model_for(table)[0] for table in loadout.config.camera}:
        warm_up_camera(model)


def warm_up_camera(model: PostureModel) -> None:
    rig = CameraRig(Camera("warm-up", DEFAULT_CAMERA), (model, False), lambda _, event: _encode(event), _utc)
    joints = [value for x, y in _STANDING for value in (x, y, 1)]
    for frame in range(3 * _REPEATS):
        rig.receive(frame / 30, json.dumps({"people": [{"pose_keypoints_2d": joints}]}).encode())


def _utc(time_s: float) -> datetime:
    return datetime.fromtimestamp(time_s, UTC)


def _stroll_past(judge: MarkerJudge[Any]) -> None:
    times_s = np.arange(100) / 100
    points = times_s[:, None, None] + np.zeros((len(Role), 3))
    judge.feed(Motion(times_s, points, np.zeros(len(times_s), np.bool_)))
    judge.settle()


def warm_up_natnet() -> None:
    intake = NatNetIntake(natnet_server(DEFAULT_NATNET), lambda *_: None)
    intake.receive(0.0, messages.message(messages.FRAME, bytes(_EMPTY_FRAME_BYTES)))
    intake.finish()


def warm_up_strikes(models: Iterable[ZoneModel]) -> None:
    mounts.warm_up()
    onset_check.network()
    for model in models:
        frames = np.zeros((200, model.details.sensors, 3), "<i2")
        frames[..., 2] = 1000
        frames[100:104, 0, 0] = 8000
        judge = StrikeJudge(
            "warm-up",
            Packet(None, (0, model.details.sensors, 400, 1000), 0, len(frames), frames.tobytes()),
            Kit(model),
            emit=_encode,
            time_of=lambda frame: frame / 400,
            newest_frame=lambda: 0,
            to_utc=_utc,
        )
        judge.feed(frames.tobytes() * _REPEATS, 0)


def _encode(event: events.Event) -> None:
    events.encode(event)
