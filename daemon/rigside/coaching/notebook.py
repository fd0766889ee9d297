"""A lesson's folder: its state, and what it took: recordings with their labels, or a table of postures."""

import csv
import io
import secrets
import time
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

import msgspec

from rigside.coaching.lesson import Lesson
from rigside.coaching.posture_lesson import PostureLesson
from rigside.config import Config, Target
from rigside.errors import InputError
from rigside.files.batch import TICK_S, Arrival, Batch, Header
from rigside.files.inputs import labels_beside, new_run_id
from rigside.judges.strike.rig import TargetRig
from rigside.outputs.recorder import Recorder
from rigside.skeleton import JOINT_NAMES
from rigside.wire.target import Packet
from rigside_models.saving import write_whole

AnyLesson = TypeVar("AnyLesson", bound=Lesson | PostureLesson)

MODEL, MODEL_IN_USE, TABLE = "model.npz", "before.npz", "postures.csv"
# A judge that starts on the recording needs this much rest before the first strike.
_SETTLING_S = 0.15


def new_folder(config: Config, rig: str) -> Path:
    name = f"{datetime.now(UTC):%Y%m%dT%H%M%S.%f}"[:-3] + f"Z-{secrets.token_hex(2)}"
    return Path(config.data_dir, "lessons", rig, name)


def unfinished(
    config: Config, rig: str, kind: type[AnyLesson], names: list[str] | None
) -> tuple[Path, AnyLesson] | None:
    """The latest lesson since the last that was finished, with these names if given. Empty ones come last."""
    folders = sorted(
        (path.parent for path in Path(config.data_dir, "lessons", rig).glob(f"*/{kind.FILE}")), reverse=True
    )
    recent = takewhile(lambda each: not each[1].finished, ((each, read(each, kind)) for each in folders))
    fitting = [(folder, lesson) for folder, lesson in recent if names in (None, lesson.names)]
    return min(fitting, key=lambda each: not any(each[1].counts), default=None)


def read(folder: Path, kind: type[AnyLesson]) -> AnyLesson:
    try:
        return msgspec.json.decode((folder / kind.FILE).read_bytes(), type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{folder / kind.FILE} is damaged ({error}); begin a fresh lesson") from None


def write_zones(folder: Path, lesson: Lesson, changed_takes: set[str]) -> None:
    """Other takes' labels are left alone, as their owner may have added to them."""
    for take in changed_takes:
        rows = [
            (each.time_s, each.zone, lesson.zones[each.zone - 1], each.boot)
            for each in lesson.strikes
            if each.take == take
        ]
        if rows:
            _write_table(labels_beside(folder / take), ("time_s", "zone", "zone_name", "boot"), rows)
        else:
            labels_beside(folder / take).unlink(missing_ok=True)
    write_whole(folder / lesson.FILE, msgspec.json.encode(lesson))


def write_postures(folder: Path, lesson: PostureLesson, model_in_use: bytes) -> None:
    joints = [f"{joint}_{part}" for joint in JOINT_NAMES for part in "xyc"]
    rows = (
        ("unknown", f"hold_{clip}", number, hold.posture, *frame)
        for clip, hold in enumerate(lesson.holds, 1)
        for number, frame in enumerate(hold.frames)
    )
    _write_table(folder / TABLE, ("subject", "clip", "frame", "label", *joints), rows)
    if not lesson.finished:
        write_whole(folder / MODEL_IN_USE, model_in_use)
    write_whole(folder / lesson.FILE, msgspec.json.encode(lesson))


def _write_table(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = io.StringIO()
    csv.writer(table, lineterminator="\n").writerows([header, *rows])
    write_whole(path, table.getvalue().encode())


class Take:
    """One sitting. It stores decoded frames, which keep their live times when the file is replayed alone."""

    def __init__(self, folder: Path, rig: TargetRig, source: str) -> None:
        self._rig, self._source = rig, source
        calibrations = {rig.name: rig.kit.calibration} if rig.kit.calibration else {}
        config = Config(str(folder), target=(Target(rig.name, source),))
        self._recorder = Recorder(
            folder, Header(new_run_id(), config=config, calibrations=calibrations), None
        )
        self.name = self._recorder.path.name
        self._utc_offset_s = time.time() - time.monotonic()
        self._arrivals: list[Arrival] = []
        self._spans_s: dict[int, tuple[float, float]] = {}

    def add(self, packet: Packet) -> None:
        assert packet.times_s
        boot, now_s = packet.stream[0], self._rig.heard_s
        self._spans_s[boot] = self._spans_s.get(boot, packet.times_s)[0], packet.times_s[-1]
        self._arrivals.append(Arrival(self._source, now_s, packet))
        if now_s - self._arrivals[0].time_s >= TICK_S:
            self._flush()

    def holds(self, boot: int, time_s: float) -> bool:
        first_s, last_s = self._spans_s.get(boot, (0, 0))
        return first_s + _SETTLING_S < time_s < last_s

    def close(self) -> None:
        """Waits for the disk."""
        self._flush(last=True)
        self._recorder.close()

    def _flush(self, last: bool = False) -> None:
        arrivals, self._arrivals = self._arrivals, []
        self._recorder.add(Batch(0, self._utc_offset_s, arrivals, self._rig.heard_s, last))
