"""Runs a made-up strike through each model, so that the first real one waits for no compiler."""

from collections.abc import Iterable
from datetime import UTC, datetime

import numpy as np

from rigside import events
from rigside.judges.strike import mounts, onset_check
from rigside.judges.strike.judge import StrikeJudge
from rigside.judges.strike.kit import Kit
from rigside.judges.strike.model import ZoneModel
from rigside.wire.target import Packet

_REPEATS = 10  # Python specialises a function after eight calls


def warm_up(models: Iterable[ZoneModel]) -> None:
    mounts.warm_up()
    onset_check.network()
    for model in set(models):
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
            to_utc=lambda time_s: datetime.fromtimestamp(time_s, UTC),
        )
        judge.feed(frames.tobytes() * _REPEATS, 0)


def _encode(event: events.Event) -> None:
    events.encode(event)
