"""The plain rules that name a failed sensor. They run within the detector, and their fields are in its state.

Twice a second they review what each sensor read, and at each strike how it moved.
"""

from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rigside.config import MOST_SENSORS

Samples = NDArray[np.float32]

SOUND, DEAD, FROZEN, NOISY, SCALED, GLITCHING, LOOSE = range(7)
# From here on, a sensor's readings are still worth more to the zone than none.
USABLE_FROM = GLITCHING

BLOCK_S, _DOUBTED_S = 0.5, 1.5
DOZE_FRAMES, _RIG_DOZE_FRAMES, _FROZEN_FRAMES, _KNOWN_AFTER_FRAMES = 16, 40, 100, 300
LONGEST_CLIP_S, _DEAD_AFTER_S = 0.080, 0.3
_NO_READING_G, _LOWEST_RAIL_G, _SETTLED_G = 0.04, 1.9, 1.5
_GLITCHING, _GLITCHES_FADE_S = 2.5, 30.0
_LOWEST_G, _HIGHEST_G, _WILD_SCALE, _CALM_SPREAD = 0.75, 1.3, 2.5, 0.12
# A calm block counts for more than one in which blows may have moved the mean.
_OFF_SCALE, _CALM_WEIGHT = 10, 5
# Squared kinks, as from 0.15 g of noise on each axis. Below this rate, blows themselves look like noise.
_NOISY_G2, _NOISE_FROM_HZ = 0.4, 190
_SHAKEN_G, _HARD_SHAKEN_G, _LAME_AFTER_STRIKES = 0.5, 2.0, 4
_SHARED_STRIKES, _FELT_ENERGY, _ROUNDING_G2, _BURST_S = 2, 0.003, 0.003, 0.030

FIELDS = [
    ("taken", "i8"),  # the next frame to put in the ring
    ("block", "i8"),  # frames in the sums
    ("miscaled", "i8"),  # calm blocks in a row in which most sensors agreed on another gravity
    ("rescaled", "f8"),  # the factor by which gravity has corrected the stated scale
    ("troubled", "i8"),  # whether any sensor is at fault or muted
    ("shared", "i8"),  # strikes that most sensors felt; negative once one was felt by a single sensor
    ("all_unchanged", "i8"),
    ("all_doze", "i8"),
    *((name, "f4", (3 * MOST_SENSORS,)) for name in ("offset", "gain", "sum", "squares")),
    *((name, "f4", (MOST_SENSORS,)) for name in ("kink_sum", "least_roughness", "glitches", "level")),
    *((name, "i4", (MOST_SENSORS,)) for name in ("unchanged", "off_scale", "doubted", "noisy", "lame")),
    # A sensor dozes if its noise is below its rounding, so that it can stand still and be sound.
    *((name, "i1", (MOST_SENSORS,)) for name in ("dozes", "stuck", "loose", "fault", "muted")),
    ("moved", "i1", (3 * MOST_SENSORS,)),
]


@njit()
def reading(ring: Samples, frame: int, sensor: int) -> Samples:
    return ring[frame & len(ring) - 2, 3 * sensor : 3 * sensor + 3]


@njit()
def apart(one: Samples, other: Samples) -> float:
    return float(np.sqrt((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2 + (one[2] - other[2]) ** 2))


@njit()
def is_filler(state: Any, values: Samples, sensor: int) -> bool:
    """Whether it is what a bus gives for a chip that does not answer: thrice zero, or thrice a word's end."""
    low, high = np.inf, -np.inf
    for axis in range(3):
        raw = values[axis] / state["gain"][3 * sensor + axis] + state["offset"][3 * sensor + axis]
        low, high = min(low, raw), max(high, raw)
    return bool(high - low < 0.002 and not 0.006 < abs(high) < _LOWEST_RAIL_G)


@njit()
def is_settled(ring: Samples, frame: int, sensor: int) -> bool:
    """Amid a hard blow, clipping and ringing can look like any fault."""
    return apart(reading(ring, frame, sensor), ring[-1, 3 * sensor : 3 * sensor + 3]) < _SETTLED_G


@njit()
def count_glitch(state: Any, ring: Samples, sensor: int) -> None:
    state["glitches"][sensor] = min(state["glitches"][sensor] + 1, 2 * _GLITCHING)
    _diagnose(state, ring)


@njit()
def doubt(state: Any, ring: Samples, sensor: int) -> None:
    """Mute a sensor that has changed, until the reviews have had time to judge it."""
    state["doubted"][sensor] = round(_DOUBTED_S / BLOCK_S)
    _diagnose(state, ring)


@njit()
def notice_step(state: Any, ring: Samples, sensor: int) -> None:
    """A step to 1 g is no fault of the sensor's: rows with no time were lost as the target came to rest."""
    now = reading(ring, state["frame"], sensor)
    if not _LOWEST_G**2 < now[0] ** 2 + now[1] ** 2 + now[2] ** 2 < _HIGHEST_G**2:
        doubt(state, ring, sensor)
        count_glitch(state, ring, sensor)  # so that one which keeps dropping out is named too


@njit()
def wake(state: Any, ring: Samples, sensor: int) -> None:
    """It has changed, after standing still for `DOZE_FRAMES` or more."""
    if state["stuck"][sensor] or state["fault"][sensor] == DEAD:
        state["stuck"][sensor] = False
        doubt(state, ring, sensor)
    else:
        state["dozes"][sensor] = True
        state["all_doze"] |= state["all_unchanged"] >= _RIG_DOZE_FRAMES


@njit()
def is_one_body(state: Any, ring: Samples) -> bool:
    """Whether a blow shows at several sensors, unlike on separate pads. Until one has, many suggest it."""
    return bool(state["shared"] >= (0 if ring.shape[1] > 12 else _SHARED_STRIKES))


@njit()
def vouches_for(state: Any, ring: Samples, onset: int) -> bool:
    """Whether the motion since the onset was a blow's, and not one sensor's failing."""
    if ring.shape[1] >= 9 and (_is_rescaling(state, ring) or _is_lone_fit(state, ring, onset)):
        return False
    _notice_stuck(state, ring, onset)
    return True


@njit()
def _energy(ring: Samples, sensor: int, first: int, end: int) -> float:
    total = 0.0
    for frame in range(first, end):
        total += apart(reading(ring, frame, sensor), reading(ring, frame - 1, sensor)) ** 2
    return total


@njit()
def _is_lone_fit(state: Any, ring: Samples, onset: int) -> bool:
    """One sensor alone leapt about, and stopped dead or never stopped. A struck pad rings down."""
    sensors, span = ring.shape[1] // 3, max(round(_BURST_S * state["rate"]), 3)
    energies, loudest = np.zeros(sensors), 0
    for sensor in range(sensors):
        energies[sensor] = 0 if state["muted"][sensor] else _energy(ring, sensor, onset, onset + span)
        loudest = sensor if energies[sensor] > energies[loudest] else loudest
    felt, lone = 0, True
    for sensor in range(sensors):
        rose = energies[sensor] > 3 * _energy(ring, sensor, onset - span, onset) + 1e-6
        stirred = rose and energies[sensor] > max(_FELT_ENERGY * energies[loudest], _ROUNDING_G2 * span)
        felt += stirred
        lone &= sensor == loudest or not (stirred or energies[sensor] > energies[loudest] / 12)
    if not lone or state["troubled"] > sensors // 2:
        state["shared"] += state["shared"] >= 0 and 2 * felt > sensors
        return False
    tail = _energy(ring, loudest, state["frame"] - span, state["frame"])
    before = _energy(ring, loudest, onset - span, onset)
    rings_down = max(3 * before, 0.002 * energies[loudest]) < tail < 0.4 * energies[loudest]
    if rings_down or not (state["shared"] >= _SHARED_STRIKES or _is_erratic(ring, loudest, onset, span)):
        state["shared"] = -1 if state["shared"] < _SHARED_STRIKES else state["shared"]
        return False
    if is_settled(ring, onset - 1, loudest):
        count_glitch(state, ring, loudest)
    return True


@njit()
def _is_erratic(ring: Samples, sensor: int, onset: int, span: int) -> bool:
    """A blow pushes along one line, to and fro. Wrong words point anywhere."""
    rest, frames = reading(ring, onset - 1, sensor), range(onset, onset + span)
    peak, along, whole = rest, 0.0, 1e-9
    for frame in frames:
        if apart(reading(ring, frame, sensor), rest) > apart(peak, rest):
            peak = reading(ring, frame, sensor)
    for frame in frames:
        now, projection = reading(ring, frame, sensor), 0.0
        for axis in range(3):
            projection += (now[axis] - rest[axis]) * (peak[axis] - rest[axis]) / (apart(peak, rest) + 1e-9)
        along, whole = along + projection**2, whole + apart(now, rest) ** 2
    return along < 0.85 * whole


@njit()
def _is_rescaling(state: Any, ring: Samples) -> bool:
    """Whether one sensor has begun to read many times its gravity, as when its chip falls back to ±2 g."""
    swollen = which = 0
    for sensor in range(ring.shape[1] // 3):
        gravity, throughout = ring[-1, 3 * sensor : 3 * sensor + 3], not state["muted"][sensor]
        for frame in range(state["frame"] - max(round(LONGEST_CLIP_S * state["rate"]), 3), state["frame"]):
            along = square = 0.0
            for axis in range(3):
                along += reading(ring, frame, sensor)[axis] * gravity[axis]
                square += gravity[axis] ** 2
            throughout &= along > _WILD_SCALE * max(square, 1)
        if throughout:
            swollen, which = swollen + 1, sensor
    if swollen == 1:
        doubt(state, ring, which)
    return swollen == 1


@njit()
def _notice_stuck(state: Any, ring: Samples, onset: int) -> None:
    """A sensor that has not moved through a blow that shook most others is stuck. So, in time, is an axis."""
    sensors, moved = ring.shape[1] // 3, state["moved"]
    swings, whole, shaken = np.zeros(sensors), np.zeros(sensors, np.bool_), 0
    for sensor in range(sensors):
        for frame in range(onset, state["frame"]):
            swings[sensor] = max(
                swings[sensor], apart(reading(ring, frame, sensor), reading(ring, onset - 1, sensor))
            )
        whole[sensor] = moved[3 * sensor] and moved[3 * sensor + 1] and moved[3 * sensor + 2]
        shaken += swings[sensor] > _SHAKEN_G
    if shaken < 2 or 2 * shaken <= sensors:
        return
    for sensor in range(sensors):
        state["stuck"][sensor] |= state["unchanged"][sensor] >= max(state["frame"] - onset, DOZE_FRAMES)
        if whole[sensor]:
            state["lame"][sensor] = moved[3 * sensor] = moved[3 * sensor + 1] = moved[3 * sensor + 2] = 0
        elif swings[sensor] > _HARD_SHAKEN_G and 3 * whole.sum() >= 2 * sensors:
            state["lame"][sensor] += 1
    _diagnose(state, ring)


@njit()
def review(state: Any, ring: Samples) -> None:
    """At the end of each block."""
    sensors = ring.shape[1] // 3
    levels, spreads = np.zeros(sensors), np.zeros(sensors)
    for sensor in range(sensors):
        for channel in range(3 * sensor, 3 * sensor + 3):
            mean = state["sum"][channel] / state["block"]
            if state["muted"][sensor] and state["fault"][sensor] < USABLE_FROM:
                ring[-1, channel] = mean  # so that it comes back with its true gravity
            levels[sensor] += mean * mean
            spreads[sensor] += state["squares"][channel] / state["block"] - mean * mean
            state["sum"][channel] = state["squares"][channel] = 0
        levels[sensor], spreads[sensor] = np.sqrt(levels[sensor]), np.sqrt(max(spreads[sensor], 0))
        state["glitches"][sensor] *= np.exp(-BLOCK_S / _GLITCHES_FADE_S)
    _follow_scale(state, ring, levels, spreads)
    _review_levels(state, levels, spreads)
    _review_noise(state, levels, spreads)
    _review_stillness(state, sensors)
    state["block"] = 0
    _diagnose(state, ring)


@njit()
def _follow_scale(state: Any, ring: Samples, levels: Any, spreads: Any) -> None:
    """Where the sensors agree that gravity is not 1 g, the stated scale is wrong."""
    telling = np.zeros(len(levels), np.bool_)
    for sensor in range(len(levels)):
        dead = is_filler(state, reading(ring, state["frame"], sensor), sensor)
        calm = (
            spreads[sensor] <= _CALM_SPREAD * levels[sensor]
            and levels[sensor] > _NO_READING_G * state["rescaled"]
        )
        telling[sensor] = calm and not (dead or _stopped_in_motion(state, sensor))
    agreeing, agreed = 0, 1.0
    for level in levels:
        like, total = 0, 0.0
        for other in range(len(levels)):
            if telling[other] and _LOWEST_G * level < levels[other] < _HIGHEST_G * level:
                like, total = like + 1, total + levels[other]
        if like > agreeing:
            agreeing, agreed = like, total / like
    wrong = 2 * agreeing > len(levels) and not _LOWEST_G < agreed < _HIGHEST_G
    state["miscaled"] = state["miscaled"] + 1 if wrong else 0
    if state["miscaled"] >= 2:
        # Back at the stated scale, the errors of the two measurements should not stay behind.
        agreed = state["rescaled"] if _LOWEST_G < state["rescaled"] / agreed < _HIGHEST_G else agreed
        state["rescaled"] /= agreed
        for channel in range(ring.shape[1]):
            state["gain"][channel] /= agreed
            for row in range(len(ring)):
                ring[row, channel] /= agreed


@njit()
def _review_levels(state: Any, levels: Any, spreads: Any) -> None:
    sound = 0
    for level in levels:
        sound += _LOWEST_G < level < _HIGHEST_G
    most_sound = len(levels) > 2 and 2 * sound > len(levels)
    for sensor, level in enumerate(levels):
        # Blows that clip can move a block's mean that far, but not twice as far.
        bound = _WILD_SCALE * (1 if spreads[sensor] < max(level, 1) / 2 else 2)
        wild = most_sound and not 1 / bound < level < bound
        far = 1 if _LOWEST_G**2 < level < _HIGHEST_G**2 else 3
        calm = spreads[sensor] <= _CALM_SPREAD * max(level, 1)
        evidence = _CALM_WEIGHT if wild or calm else most_sound * far
        if _LOWEST_G < level < _HIGHEST_G:
            state["off_scale"][sensor] = max(state["off_scale"][sensor] - 2 * evidence, 0)
        elif not (state["miscaled"] or _stopped_in_motion(state, sensor)):
            if state["off_scale"][sensor] < _OFF_SCALE and state["fault"][sensor] != SCALED:
                state["level"][sensor] = level
            state["off_scale"][sensor] = min(state["off_scale"][sensor] + evidence, _OFF_SCALE)
        state["doubted"][sensor] = max(state["doubted"][sensor] - 1, wild)


@njit()
def _review_noise(state: Any, levels: Any, spreads: Any) -> None:
    """Blows come and go, but noise is nearly as rough at its quietest as it is on the whole."""
    rough = np.zeros(len(spreads), np.bool_)
    for sensor, spread in enumerate(spreads):
        mean = state["kink_sum"][sensor] / state["block"]
        rough[sensor] = mean > _NOISY_G2 and state["least_roughness"][sensor] > mean / 10
        rough[sensor] &= levels[sensor] < _WILD_SCALE  # a wrong scale swells the rounding too
        # With no others to go by it must be white, whose squared kinks are six times its variance.
        if len(spreads) < 3:
            rough[sensor] &= state["rate"] >= _NOISE_FROM_HZ and 4.5 < mean / (spread**2 + 1e-9) < 7.5
        state["kink_sum"][sensor], state["least_roughness"][sensor] = 0, np.inf
    telling = len(spreads) < 3 or 2 * rough.sum() < len(spreads)
    for sensor in range(len(spreads)):
        change = 2 if rough[sensor] and telling else -1
        state["noisy"][sensor] = min(max(state["noisy"][sensor] + change, 0), 6)


@njit()
def _review_stillness(state: Any, sensors: int) -> None:
    long = max(state["rate"], _FROZEN_FRAMES)
    hung = not state["all_doze"] and 2 * long < state["all_unchanged"] < state["frame"] - _KNOWN_AFTER_FRAMES
    for sensor in range(sensors):
        stood = long < state["unchanged"][sensor] < state["frame"] - _KNOWN_AFTER_FRAMES
        state["stuck"][sensor] |= hung or (stood and not state["dozes"][sensor])


@njit()
def _stopped_in_motion(state: Any, sensor: int) -> bool:
    """It came to an odd level with no step, and has stood there since: frozen, and not wrongly scaled."""
    stands = BLOCK_S * state["rate"] <= state["unchanged"][sensor] < state["frame"] - _KNOWN_AFTER_FRAMES
    return bool(stands and not state["doubted"][sensor] and state["off_scale"][sensor] < _CALM_WEIGHT)


@njit()
def _diagnose(state: Any, ring: Samples) -> None:
    """Each fault takes more to raise than to keep."""
    sensors, muted = ring.shape[1] // 3, 0
    for sensor in range(sensors):
        was, fault = state["fault"][sensor], SOUND
        stands = state["unchanged"][sensor] >= max(DOZE_FRAMES, _DEAD_AFTER_S * state["rate"])
        if stands and is_filler(state, reading(ring, state["taken"] - 1, sensor), sensor):
            fault = DEAD
        elif state["stuck"][sensor] or state["lame"][sensor] >= _LAME_AFTER_STRIKES:
            fault = FROZEN
        elif state["noisy"][sensor] >= (1 if was == NOISY else 4):
            fault = NOISY
        elif state["off_scale"][sensor] >= (1 if was == SCALED else _OFF_SCALE):
            fault = SCALED
        elif state["loose"][sensor]:
            fault = LOOSE
        elif state["glitches"][sensor] >= _GLITCHING / (5 if was == GLITCHING else 1):
            fault = GLITCHING
        if SOUND < fault < SCALED:
            state["off_scale"][sensor] = 0
            state["glitches"][sensor] *= fault != NOISY
        state["fault"][sensor] = fault
        state["muted"][sensor] = fault != SOUND or state["doubted"][sensor] > 0
        muted += state["muted"][sensor]
    state["troubled"] = muted
    # With none left to trust, a doubtful judgment is better than none; but noise holds no judgment at all.
    if muted == sensors:
        for sensor in range(sensors):
            state["muted"][sensor] = state["fault"][sensor] == NOISY
