"""Between the readings and the detector: applies the calibration, mends glitches and hides steps.

Its fields are part of the detector's state. A frame waits here only if a sensor has jumped, and only until
the next frames show whether a blow did that.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rigside.config import MOST_SENSORS
from rigside.judges.strike import diagnosis
from rigside.judges.strike.diagnosis import Samples, apart, is_filler, is_settled, reading

WILD_G = 1000.0
# A jump is suspect if it is this many times the sensor's recent roughness, and more than rounding can make.
_OVER_ROUGHNESS, _LEAST_JUMP_G, _ROUGHNESS_S, _ROUNDING_G = 6.0, 0.4, 0.030, 0.12
# From this rate a blow spans two frames, and at any rate it outlasts this time.
_BLOWS_SHOW_FROM_HZ, _SHORTEST_BLOW_S = 190, 0.0026
_LONGEST_GLITCH_FRAMES = 2

FIELDS = [
    ("fading", "f8"),
    ("raw", "f4", (3 * MOST_SENSORS,)),
    *((name, "f4", (MOST_SENSORS,)) for name in ("kinks", "roughness")),
    *diagnosis.FIELDS,
]


def prepare(states: NDArray[np.void], rate_hz: float) -> None:
    states["gain"] = states["rescaled"] = 1
    states["fading"] = np.exp(-2 / (max(_ROUGHNESS_S * rate_hz, 4)))


@njit(inline="always")
def take(state: Any, ring: Samples, counts: Any, at: int) -> None:
    """Put the frame that starts at `counts[at]` in the ring, in g."""
    row, scale, any_changed = state["taken"] & len(ring) - 2, state["g_per_count"], False
    for sensor in range(ring.shape[1] // 3):
        changed = False
        for channel in range(3 * sensor, 3 * sensor + 3):
            raw = np.float32(counts[at + channel] * scale)
            if not abs(raw) < WILD_G:
                raw = np.float32(0)
            changed |= raw != state["raw"][channel]
            state["moved"][channel] |= raw != state["raw"][channel]
            state["raw"][channel] = raw
            ring[row, channel] = (raw - state["offset"][channel]) * state["gain"][channel]
        stood = state["unchanged"][sensor]
        state["unchanged"][sensor] = 0 if changed else min(stood + 1, 2**30)
        any_changed |= changed
        if stood >= diagnosis.DOZE_FRAMES and changed:
            diagnosis.wake(state, ring, sensor)
    state["all_unchanged"] = 0 if any_changed else state["all_unchanged"] + 1
    state["taken"] += 1


@njit(inline="always")
def clears(state: Any, ring: Samples) -> bool:
    """Whether the frame that is due may go to the detector. If not, it waits for the next to be taken."""
    frame, mask, sensors = state["frame"], len(ring) - 2, ring.shape[1] // 3
    if state["unbroken"] >= 2:
        for sensor in range(sensors):
            kink = _kink(ring, frame, sensor)
            if kink > _LEAST_JUMP_G**2 and _is_suspect(state, ring, sensor, kink):
                if not _explain(state, ring, sensor):
                    return False
                kink = _kink(ring, frame, sensor)
            # Held back until every sensor has cleared, since this may run again for the same frame.
            state["kinks"][sensor] = kink
        for sensor in range(sensors):
            roughness = max(state["kinks"][sensor], state["roughness"][sensor] * state["fading"], 1e-9)
            state["roughness"][sensor] = roughness
            state["least_roughness"][sensor] = min(state["least_roughness"][sensor], roughness)
            state["kink_sum"][sensor] += state["kinks"][sensor]
    for channel in range(ring.shape[1]):
        value = ring[frame & mask, channel]
        state["sum"][channel] += value
        state["squares"][channel] += value * value
    state["block"] += 1
    if state["block"] >= diagnosis.BLOCK_S * state["rate"]:
        diagnosis.review(state, ring)
    return True


@njit()
def outlasts_gap(state: Any, ring: Samples, words: bytes) -> bool:
    """Whether the jump that waits still shows in these frames, which follow a gap.

    If not, it goes with the gap: what loses frames often damages the last one.
    """
    frame, mask, jump, left = state["frame"], len(ring) - 2, 0.0, 0.0
    for channel in range(ring.shape[1]):
        narrow = state["word_bytes"] == 2
        count = (
            np.frombuffer(words, np.int16)[channel] if narrow else np.frombuffer(words, np.float32)[channel]
        )
        after = (count * state["g_per_count"] - state["offset"][channel]) * state["gain"][channel]
        jump += (ring[frame & mask, channel] - ring[frame - 1 & mask, channel]) ** 2
        left += (after - ring[frame - 1 & mask, channel]) ** 2
    return left * _OVER_ROUGHNESS**2 > jump


@njit(inline="always")
def _kink(ring: Samples, frame: int, sensor: int) -> float:
    """The square of the distance from where the two frames before were heading."""
    mask, kink = len(ring) - 2, np.float32(0)
    for channel in range(3 * sensor, 3 * sensor + 3):
        near = ring[frame - 1 & mask, channel]
        off = ring[frame & mask, channel] - near - near + ring[frame - 2 & mask, channel]
        kink += off * off
    return float(kink)


@njit()
def _is_suspect(state: Any, ring: Samples, sensor: int, kink: float) -> bool:
    now = reading(ring, state["frame"], sensor)
    # A sensor may die amid ringing too, and then reads zero.
    died = abs(now[0]) < 1 and is_filler(state, now, sensor)
    return bool(died or kink > _OVER_ROUGHNESS**2 * state["roughness"][sensor])


@njit()
def _explain(state: Any, ring: Samples, sensor: int) -> bool:
    """Follow a jump. A blow moves on; a glitch comes straight back; a failure stays. False if too soon."""
    frame, rate = state["frame"], state["rate"]
    before, jumped = reading(ring, frame - 1, sensor), reading(ring, frame, sensor)
    near, level = apart(jumped, before) / _OVER_ROUGHNESS, True
    # A blow that clips stays too, but not for long.
    for later in range(frame + 1, frame + max(3, round(diagnosis.LONGEST_CLIP_S * rate))):
        if later >= state["taken"]:
            return False
        now, last = reading(ring, later, sensor), reading(ring, later - 1, sensor)
        if apart(now, before) <= 2 * near < apart(now, last):
            if _is_no_blow(state, ring, sensor, later - frame, level):
                return _mend_if_calm(state, ring, sensor, later, near)
            return True
        level &= apart(now, last) <= max(near * min(rate / 200, 1), _ROUNDING_G)
        if not level and later - frame >= max(_LONGEST_GLITCH_FRAMES, _SHORTEST_BLOW_S * rate):
            return True
    if is_settled(ring, frame - 1, sensor) or (abs(jumped[0]) < 1 and is_filler(state, jumped, sensor)):
        _step(state, ring, sensor)
    return True


@njit()
def _is_no_blow(state: Any, ring: Samples, sensor: int, frames: int, level: bool) -> bool:
    """Of a jump that came back after so many frames."""
    frame, rate = state["frame"], state["rate"]
    before, jumped = reading(ring, frame - 1, sensor), reading(ring, frame, sensor)
    # A quick blow can fall almost wholly on one frame, but leaves something on the next.
    trace = apart(reading(ring, frame + 1, sensor), before)
    clean = trace <= max(apart(jumped, before) / _OVER_ROUGHNESS**2, 2 * _ROUNDING_G)
    if frames <= _SHORTEST_BLOW_S * rate or (clean and rate >= _BLOWS_SHOW_FROM_HZ):
        return True
    doubled = 0.0
    for axis in range(3):
        doubled += (jumped[axis] - 2 * before[axis]) ** 2
    if level and (doubled < 2 * _ROUNDING_G**2 or is_filler(state, jumped, sensor)):
        return True
    # On one body, a blow this short would show at other sensors too.
    least = max(_kink(ring, frame, sensor) / 400, _LEAST_JUMP_G**2)
    for other in range(ring.shape[1] // 3):
        if other != sensor and _kink(ring, frame + 1, other) > least:
            return False
    return frames <= (_LONGEST_GLITCH_FRAMES if rate > 300 else 1) and diagnosis.is_one_body(state, ring)


@njit()
def _mend_if_calm(state: Any, ring: Samples, sensor: int, back: int, near: float) -> bool:
    """Ringing passes through rest too, but goes on. One more glitch may follow. False if too soon."""
    calm, strays = back, 0
    for later in range(back + 1, back + 5):
        if later >= state["taken"]:
            return False
        if apart(reading(ring, later, sensor), reading(ring, calm, sensor)) <= near:
            calm = later
        else:
            strays += 1
        if strays > 1:
            return True
        if calm == back + 2 and not strays:
            break
    # From the frames before alone, as the one that came back may be a smaller glitch.
    frame, mask = state["frame"], len(ring) - 2
    for channel in range(3 * sensor, 3 * sensor + 3):
        slope = (ring[frame - 1 & mask, channel] - ring[frame - 3 & mask, channel]) / 2
        for each in range(frame, back):
            ring[each & mask, channel] = ring[each - 1 & mask, channel] + slope
    if is_settled(ring, frame - 1, sensor):
        diagnosis.count_glitch(state, ring, sensor)
    return True


@njit()
def _step(state: Any, ring: Samples, sensor: int) -> None:
    """Move the sensor's past, and its gravity, to the new level, so that the detector sees no jump."""
    frame, mask = state["frame"], len(ring) - 2
    for channel in range(3 * sensor, 3 * sensor + 3):
        step = ring[frame & mask, channel] - ring[frame - 1 & mask, channel]
        for past in range(state["taken"] - mask - 1, frame):
            ring[past & mask, channel] += step
        ring[-1, channel] = ring[frame & mask, channel]
    diagnosis.notice_step(state, ring, sensor)
