"""What `inspect` says of each rig: its figures, and the table that would read it."""

from typing import Any

import msgspec
import numpy as np

from rigside.config import Target
from rigside.inspection import Heard, Inspection
from rigside.judges.strike.detector import Samples
from rigside.judges.strike.sensors import AT_RAIL, BEYOND_RAIL, rails
from rigside.wire import gravity
from rigside.wire.survey import Plan
from rigside.wire.timing import steady_rate

_USUAL_RATES_HZ = 25, 50, 100, 104, 200, 208, 250, 400, 416, 500, 800, 833, 1000, 1344, 1600, 2000


class SensorFindings(msgspec.Struct):
    sensor: int
    columns: list[str] | None
    gravity_g: float
    noise_mg: float | None
    """Root mean square on one axis, at its stillest. None if it was never still."""
    greatest_g: float
    clipped: int
    """Frames at the end of its range."""
    fault: str | None


class Findings(msgspec.Struct):
    rig: str
    format: str
    clock: str | None
    frames: int
    power_ons: int
    rate_hz: float | None
    """By its own clock, or as its packets state."""
    arriving_hz: float | None
    """By this machine's clock."""
    counts_per_g: float
    gravity_counts: float
    lost_frames: int | None
    """None where frames have no time or number by which to miss one."""
    messages: int
    rejected: dict[str, int]
    strikes: int | None
    fault: str | None
    sensors: list[SensorFindings]
    table: dict[str, Any]
    unsettled: dict[str, str]
    """Keys that must be set, and why."""


def findings(inspection: Inspection) -> list[Findings]:
    return [_of_rig(heard, inspection) for heard in inspection.rigs if heard.kept]


def _of_rig(heard: Heard, inspection: Inspection) -> Findings:
    rig, plan, unsettled = heard.rig, heard.plan, inspection.unsettled
    readings, stated = np.concatenate(heard.kept), rig.stream[3]
    levels, _ = gravity.levels(readings)
    timed = not plan or plan.timing.column is not None
    return Findings(
        rig.name,
        format=_format(heard),
        clock=plan.titles[plan.timing.column] if plan and plan.timing.column else None,
        frames=heard.frames,
        power_ons=len(heard.boots),
        rate_hz=None if unsettled else round(plan.timing.rate_hz if plan else rig.stream[2], 1),
        arriving_hz=None if inspection.from_log else _arriving_hz(heard.arrivals),
        counts_per_g=stated,
        gravity_counts=float(f"{gravity.typical(levels) * stated:.4g}"),
        lost_frames=rig.counts.lost_frames if timed else None,
        messages=heard.intake.tally.messages,
        rejected=dict(heard.intake.tally.rejected),
        strikes=None if unsettled else heard.strikes,
        fault=heard.causes.get(None),
        sensors=[_of_sensor(heard, readings, sensor, level) for sensor, level in enumerate(levels)],
        table=_table(heard, unsettled.key if unsettled else None),
        unsettled={unsettled.key: str(unsettled.__cause__ or unsettled)} if unsettled else {},
    )


def _format(heard: Heard) -> str:
    if not (heard.plan and heard.intake.rows):
        return "packets"
    return "packed structs" if heard.table.struct else heard.intake.rows.style


def _of_sensor(heard: Heard, readings: Samples, sensor: int, level: float) -> SensorFindings:
    own, plan, counts_per_g = readings[:, sensor], heard.plan, heard.rig.stream[3]
    _, spreads = gravity.stretches(own, min(len(own), max(heard.rig.stream[2] // 4, 10)))
    noise_g = float(np.percentile(spreads, 2)) / np.sqrt(3)
    greatest = np.abs(own).max(axis=1) * counts_per_g
    rail = next(
        rail for rail in rails(counts_per_g) if np.abs(readings).max() * counts_per_g <= BEYOND_RAIL * rail
    )
    return SensorFindings(
        sensor + 1,
        [plan.titles[name] for name in plan.axes[3 * sensor : 3 * sensor + 3]] if plan else None,
        gravity_g=round(float(level), 3),
        noise_mg=round(1000 * float(noise_g), 1) if noise_g < 0.1 else None,
        greatest_g=round(float(greatest.max() / counts_per_g), 2),
        clipped=int((greatest >= AT_RAIL * rail).sum()),
        fault=heard.causes.get(sensor + 1),
    )


def _arriving_hz(arrivals: list[tuple[int, float]]) -> float | None:
    numbers, times_s = np.array(arrivals).T
    return round(steady_rate(numbers, times_s), 1) if times_s[-1] - times_s[0] >= 0.5 else None


def _table(heard: Heard, unsettled_key: str | None) -> dict[str, Any]:
    rig, table = heard.rig, heard.table
    keys: dict[str, Any] = {"name": rig.name, "source": table.source}
    if not heard.plan:
        return keys | ({} if rig.id is None else {"id": rig.id})
    keys |= _stated(table) | {"format": "struct" if table.struct else "text", "sensors": rig.sensors.count}
    return {key: value for key, value in (keys | _measured(heard.plan)).items() if key != unsettled_key}


def _stated(table: Target) -> dict[str, Any]:
    keys = "struct", "sync", "axis_columns", "sensor_column", "time_column", "zero_counts"
    return {key: value for key, value in msgspec.to_builtins(table).items() if key in keys}


def _measured(plan: Plan) -> dict[str, Any]:
    timing = plan.timing
    keys: dict[str, Any] = {"time_unit": timing.unit} if timing.unit else {}
    if timing.unit in {None, "frames"}:
        usual = min(_USUAL_RATES_HZ, key=lambda rate_hz: abs(timing.rate_hz - rate_hz))
        keys["rate_hz"] = usual if abs(timing.rate_hz / usual - 1) < 0.015 else round(timing.rate_hz, 1)
    whole = float(plan.counts_per_g).is_integer()
    return keys | {"counts_per_g": int(plan.counts_per_g) if whole else plan.counts_per_g}
