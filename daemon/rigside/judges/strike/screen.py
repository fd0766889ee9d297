"""Between the readings and the detector: applies the calibration, mends glitches, names failed sensors.

Its fields are part of the detector's state. A frame waits here only if one sensor has jumped, and only until
the next frames show whether a blow did that.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rigside.config import MOST_SENSORS

Samples = NDArray[np.float32]

SOUND, DEAD, FROZEN, SCALED, GLITCHING, LOOSE = range(6)
# From here on, a sensor's readings are still worth more to the zone than none.
USABLE_FROM = GLITCHING

_WILD_G = 1000.0
# A jump is suspect if it is this many times the sensor's recent roughness, and more than rounding can make.
_OVER_ROUGHNESS, _LEAST_JUMP_G, _ROUGHNESS_S = 6.0, 0.4, 0.030
_SHORTEST_BLOW_S, _LONGEST_CLIP_S = 0.0051, 0.080
_NO_READING_G, _ROUNDING_G = 0.04, 0.12
_GLITCHING, _GLITCHES_FADE_S = 2.5, 30.0
_BLOCK_S, _DOUBTED_S = 0.5, 1.5
_LOWEST_G, _HIGHEST_G, _CALM_SPREAD = 0.75, 1.3, 0.12
_WILD_SCALE = 2.5
# A calm block counts for more than one in which blows may have moved the mean.
_OFF_SCALE, _CALM_WEIGHT = 10, 5
_DOZE_FRAMES, _FROZEN_FRAMES, _KNOWN_AFTER_FRAMES = 16, 100, 300
_SHAKEN_G = 0.5

FIELDS = [
    ("taken", "i8"),  # the next frame to put in the ring
    ("block", "i8"),  # frames in the sums
    ("miscaled", "i8"),  # calm blocks in a row in which no sensor read 1 g
    ("rescaled", "f8"),  # the factor by which gravity has corrected the stated scale
    ("fading", "f8"),
    ("troubled", "i8"),  # whether any sensor is at fault or muted
    *((name, "f4", (3 * MOST_SENSORS,)) for name in ("offset", "gain", "raw", "sum", "squares")),
    *((name, "f4", (MOST_SENSORS,)) for name in ("kinks", "roughness", "glitches", "level")),
    *((name, "i4", (MOST_SENSORS,)) for name in ("unchanged", "off_scale", "doubted")),
    # A sensor dozes if its noise is below its rounding, so that it can stand still and be sound.
    *((name, "i1", (MOST_SENSORS,)) for name in ("dozes", "stuck", "loose", "fault", "muted")),
]


def prepare(states: NDArray[np.void], rate_hz: float) -> None:
    states["gain"] = states["rescaled"] = 1
    states["fading"] = np.exp(-2 / (max(_ROUGHNESS_S * rate_hz, 4)))


@njit(cache=True, inline="always")
def take(state: Any, ring: Samples, counts: Any, at: int) -> None:
    """Put the frame that starts at `counts[at]` in the ring, in g."""
    row, scale = state["taken"] & len(ring) - 2, state["g_per_count"]
    for sensor in range(ring.shape[1] // 3):
        changed = False
        for channel in range(3 * sensor, 3 * sensor + 3):
            raw = np.float32(counts[at + channel] * scale)
            if not abs(raw) < _WILD_G:
                raw = np.float32(0)
            changed |= raw != state["raw"][channel]
            state["raw"][channel] = raw
            ring[row, channel] = (raw - state["offset"][channel]) * state["gain"][channel]
        if changed:
            stood, state["unchanged"][sensor] = state["unchanged"][sensor], 0
            if stood >= _DOZE_FRAMES:
                _wake(state, ring, sensor)
        else:
            state["unchanged"][sensor] = min(state["unchanged"][sensor] + 1, 2**30)
    state["taken"] += 1


@njit(cache=True, inline="always")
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
            faded = state["roughness"][sensor] * state["fading"]
            state["roughness"][sensor] = max(state["kinks"][sensor], faded, 1e-9)
    for channel in range(ring.shape[1]):
        value = ring[frame & mask, channel]
        state["sum"][channel] += value
        state["squares"][channel] += value * value
    state["block"] += 1
    if state["block"] >= _BLOCK_S * state["rate"]:
        _review(state, ring)
    return True


@njit(cache=True, inline="always")
def _kink(ring: Samples, frame: int, sensor: int) -> float:
    """The square of the distance from where the two frames before were heading."""
    mask, kink = len(ring) - 2, np.float32(0)
    for channel in range(3 * sensor, 3 * sensor + 3):
        near = ring[frame - 1 & mask, channel]
        off = ring[frame & mask, channel] - near - near + ring[frame - 2 & mask, channel]
        kink += off * off
    return float(kink)


@njit(cache=True)
def _reading(ring: Samples, frame: int, sensor: int) -> Samples:
    return ring[frame & len(ring) - 2, 3 * sensor : 3 * sensor + 3]


@njit(cache=True)
def _apart(one: Samples, other: Samples) -> float:
    return float(np.sqrt((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2))


@njit(cache=True)
def _reads_nothing(state: Any, reading: Samples, sensor: int) -> bool:
    total = 0.0
    for axis in range(3):
        total += (reading[axis] / state["gain"][3 * sensor + axis] + state["offset"][3 * sensor + axis]) ** 2
    return bool(total * state["rescaled"] ** 2 < (_NO_READING_G / 4) ** 2)


@njit(cache=True)
def _is_suspect(state: Any, ring: Samples, sensor: int, kink: float) -> bool:
    sudden = kink > _OVER_ROUGHNESS**2 * state["roughness"][sensor]
    return bool(sudden or _reads_nothing(state, _reading(ring, state["frame"], sensor), sensor))


@njit(cache=True)
def _explain(state: Any, ring: Samples, sensor: int) -> bool:
    """Follow a jump. A blow moves on; a glitch comes straight back; a failure stays. False if too soon."""
    frame, rate = state["frame"], state["rate"]
    before, jumped = _reading(ring, frame - 1, sensor), _reading(ring, frame, sensor)
    near, level = _apart(jumped, before) / _OVER_ROUGHNESS, True
    # A blow that clips stays too, but not for long.
    for later in range(frame + 1, frame + max(3, round(_LONGEST_CLIP_S * rate))):
        if later >= state["taken"]:
            return False
        now, last = _reading(ring, later, sensor), _reading(ring, later - 1, sensor)
        brief = later - frame <= _SHORTEST_BLOW_S * rate
        if _apart(now, before) <= 2 * near < _apart(now, last):
            lone = later == frame + 1 and _is_alone(ring, frame, sensor)
            glitch = brief or lone or (level and _reads_nothing(state, jumped, sensor))
            return not glitch or _mend_if_calm(state, ring, sensor, later, near)
        level &= _apart(now, last) <= max(near * min(rate / 200, 1), _ROUNDING_G)
        if not level and later + 1 - frame > _SHORTEST_BLOW_S * rate:
            return True
    _step(state, ring, sensor)
    return True


@njit(cache=True)
def _mend_if_calm(state: Any, ring: Samples, sensor: int, back: int, near: float) -> bool:
    """Ringing passes through rest too, but goes on. One more glitch may follow. False if too soon."""
    calm, strays = back, 0
    for later in range(back + 1, back + 5):
        if later >= state["taken"]:
            return False
        if _apart(_reading(ring, later, sensor), _reading(ring, calm, sensor)) <= near:
            calm = later
        else:
            strays += 1
        if strays > 1:
            return True
        if calm == back + 2 and not strays:
            break
    _mend(state, ring, sensor, back)
    return True


@njit(cache=True)
def _is_alone(ring: Samples, frame: int, sensor: int) -> bool:
    """A blow short enough to fall on one frame would show at other sensors too."""
    least = _kink(ring, frame, sensor) / 400
    for other in range(ring.shape[1] // 3):
        if other != sensor and _kink(ring, frame + 1, other) > max(least, _LEAST_JUMP_G**2):
            return False
    return bool(ring.shape[1] > 3)


@njit(cache=True)
def _mend(state: Any, ring: Samples, sensor: int, back: int) -> None:
    """From the frames before alone, as the one that came back may be a smaller glitch."""
    frame, mask = state["frame"], len(ring) - 2
    for channel in range(3 * sensor, 3 * sensor + 3):
        slope = (ring[frame - 1 & mask, channel] - ring[frame - 3 & mask, channel]) / 2
        for each in range(frame, back):
            ring[each & mask, channel] = ring[each - 1 & mask, channel] + slope
    state["glitches"][sensor] = min(state["glitches"][sensor] + 1, 2 * _GLITCHING)
    _diagnose(state, ring)


@njit(cache=True)
def _step(state: Any, ring: Samples, sensor: int) -> None:
    """Move the sensor's past, and its gravity, to the new level, so that the detector sees no jump."""
    frame, mask = state["frame"], len(ring) - 2
    for channel in range(3 * sensor, 3 * sensor + 3):
        step = ring[frame & mask, channel] - ring[frame - 1 & mask, channel]
        for past in range(state["taken"] - mask - 1, frame):
            ring[past & mask, channel] += step
        ring[-1, channel] = ring[frame & mask, channel]
    _doubt(state, ring, sensor)


@njit(cache=True)
def _doubt(state: Any, ring: Samples, sensor: int) -> None:
    """Mute a sensor that has changed, until the reviews have had time to judge it."""
    state["doubted"][sensor] = round(_DOUBTED_S / _BLOCK_S)
    _diagnose(state, ring)


@njit(cache=True)
def _wake(state: Any, ring: Samples, sensor: int) -> None:
    if state["fault"][sensor] in (DEAD, FROZEN):
        state["stuck"][sensor] = False
        _doubt(state, ring, sensor)
    else:
        state["dozes"][sensor] = True


@njit(cache=True)
def notice_stuck(state: Any, ring: Samples, onset: int) -> None:
    """A sensor that has not moved at all, through a blow that shook most of the others, is stuck."""
    sensors, shaken = ring.shape[1] // 3, 0
    for sensor in range(sensors):
        swing = 0.0
        for frame in range(onset, state["frame"]):
            swing = max(swing, _apart(_reading(ring, frame, sensor), _reading(ring, onset - 1, sensor)))
        shaken += swing > _SHAKEN_G
    if shaken >= 2 and 2 * shaken > sensors:
        for sensor in range(sensors):
            state["stuck"][sensor] |= state["unchanged"][sensor] >= max(state["frame"] - onset, _DOZE_FRAMES)
        _diagnose(state, ring)


@njit(cache=True)
def is_rescaling(state: Any, ring: Samples) -> bool:
    """Whether one sensor has begun to read many times its gravity, as when its chip falls back to ±2 g."""
    sensors, swollen, which = ring.shape[1] // 3, 0, 0
    for sensor in range(sensors):
        gravity, throughout = ring[-1, 3 * sensor : 3 * sensor + 3], not state["muted"][sensor]
        for frame in range(state["frame"] - max(round(_LONGEST_CLIP_S * state["rate"]), 3), state["frame"]):
            along = square = 0.0
            for axis in range(3):
                along += _reading(ring, frame, sensor)[axis] * gravity[axis]
                square += gravity[axis] ** 2
            throughout &= along > _WILD_SCALE * max(square, 1)
        if throughout:
            swollen, which = swollen + 1, sensor
    if sensors < 3 or swollen != 1:
        return False
    _doubt(state, ring, which)
    return True


@njit(cache=True)
def _review(state: Any, ring: Samples) -> None:
    sensors = ring.shape[1] // 3
    levels, calm = np.zeros(sensors), np.zeros(sensors, np.bool_)
    for sensor in range(sensors):
        spread = 0.0
        for channel in range(3 * sensor, 3 * sensor + 3):
            mean = state["sum"][channel] / state["block"]
            if state["muted"][sensor] and state["fault"][sensor] < USABLE_FROM:
                ring[-1, channel] = mean  # so that it comes back with its true gravity
            levels[sensor] += mean * mean
            spread += state["squares"][channel] / state["block"] - mean * mean
            state["sum"][channel] = state["squares"][channel] = 0
        calm[sensor] = spread <= _CALM_SPREAD**2 * levels[sensor]
        levels[sensor] = np.sqrt(levels[sensor])
    state["block"] = 0

    most_sound = _follow_scale(state, ring, levels, calm)
    for sensor in range(sensors):
        wild = most_sound and not 1 / _WILD_SCALE < levels[sensor] < _WILD_SCALE
        evidence = _CALM_WEIGHT if calm[sensor] or wild else most_sound
        if _LOWEST_G < levels[sensor] < _HIGHEST_G:
            state["off_scale"][sensor] = max(state["off_scale"][sensor] - 2 * evidence, 0)
        elif not (state["miscaled"] or _stopped_in_motion(state, sensor)):
            state["off_scale"][sensor] = min(state["off_scale"][sensor] + evidence, _OFF_SCALE)
            if state["fault"][sensor] != SCALED:
                state["level"][sensor] = levels[sensor]
        unchanged = state["unchanged"][sensor]
        if not state["dozes"][sensor] and state["frame"] - unchanged > _KNOWN_AFTER_FRAMES:
            state["stuck"][sensor] |= unchanged > max(state["rate"], _FROZEN_FRAMES)
        state["glitches"][sensor] *= np.exp(-_BLOCK_S / _GLITCHES_FADE_S)
        state["doubted"][sensor] = max(state["doubted"][sensor] - 1, wild)
    _diagnose(state, ring)


@njit(cache=True)
def _stopped_in_motion(state: Any, sensor: int) -> bool:
    """It came to an odd level with no step, and has stood there since: frozen, and not wrongly scaled."""
    stands = _BLOCK_S * state["rate"] <= state["unchanged"][sensor] < state["frame"] - _KNOWN_AFTER_FRAMES
    return bool(stands and not state["doubted"][sensor] and state["off_scale"][sensor] < _CALM_WEIGHT)


@njit(cache=True)
def _follow_scale(state: Any, ring: Samples, levels: Any, calm: Any) -> bool:
    """Where the sensors agree that gravity is not 1 g, the stated scale is wrong. Says if most read 1 g."""
    sound = agreeing = 0
    agreed = 1.0
    for level in levels:
        sound += _LOWEST_G < level < _HIGHEST_G
        like, total = 0, 0.0
        for other in range(len(levels)):
            if calm[other] and level > _NO_READING_G and _LOWEST_G < levels[other] / level < _HIGHEST_G:
                like, total = like + 1, total + levels[other]
        if like > agreeing:
            agreeing, agreed = like, total / like
    wrong = 2 * agreeing > len(levels) and not _LOWEST_G < agreed < _HIGHEST_G
    state["miscaled"] = state["miscaled"] + 1 if wrong else 0
    if state["miscaled"] >= 2:
        state["rescaled"] /= agreed
        for channel in range(ring.shape[1]):
            state["gain"][channel] /= agreed
            for row in range(len(ring)):
                ring[row, channel] /= agreed
    return len(levels) > 2 and 2 * sound > len(levels)


@njit(cache=True)
def _diagnose(state: Any, ring: Samples) -> None:
    sensors, faulty = ring.shape[1] // 3, 0
    for sensor in range(sensors):
        was, fault = state["fault"][sensor], SOUND
        silent = state["unchanged"][sensor] >= _DOZE_FRAMES
        if silent and _reads_nothing(state, _reading(ring, state["taken"] - 1, sensor), sensor):
            fault = DEAD
        elif state["stuck"][sensor]:
            fault = FROZEN
        elif state["off_scale"][sensor] >= (1 if was == SCALED else _OFF_SCALE):
            fault = SCALED
        elif state["glitches"][sensor] >= _GLITCHING / (5 if was == GLITCHING else 1):
            fault = GLITCHING
        elif state["loose"][sensor]:
            fault = LOOSE
        if fault in (DEAD, FROZEN):
            state["off_scale"][sensor] = 0
        state["fault"][sensor] = fault
        state["muted"][sensor] = fault != SOUND or state["doubted"][sensor] > 0
        faulty += state["muted"][sensor]
    state["troubled"] = faulty > 0
    # With none left to trust, a doubtful judgment is better than none.
    if faulty == sensors:
        state["muted"][:] = False
