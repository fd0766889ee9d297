"""The work done on every frame: filter, gravity and the stable, strike and recovery machine.

Frames are numbered from 0 at the start of the stream. The rings hold the latest ones, at the number
modulo their length.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from numba import njit, typeof
from numpy.typing import NDArray

from rigside.judges.strike import diagnosis, screen

Records = NDArray[np.void]
Samples = NDArray[np.float32]

WINDOW_S = 0.120
CONTACT_S = 0.020  # after the trigger
EARLY_S = 0.095  # after the onset: all that the measurements and the default models look at
LEAD_S = 0.030  # kept from before the onset
GAUSSIAN = (1 / 16, 4 / 16, 6 / 16, 4 / 16, 1 / 16)

STABLE, STRIKE, RECOVERY = range(3)
NOTHING, CONTACT, EARLY, CLOSED = range(4)

# A blow makes the bend jump within RISE_S above all that the look-back holds. Ringing only fades.
_RISE, _RISE_BESIDE_GAP, _RISE_S, _LOOK_BACK_S = 1.6, 3.0, 0.020, 0.040
_OVER_NOISE, _OVERRULES = 4.0, 4.0
_LEAST_JERK_G_S, _LEAST_SWING_G = 25.0, 0.5
# A blow is quick (jerk over swing is one over the time it took to build) or hard. A shove is neither.
_QUICK_PER_S, _HARD_BEND_G_S = 85.0, 70.0
_LONGEST_BLIND_S = 0.110
# On a target that rebounds, such as a speed bag, one swell of motion is one strike.
_REBOUND_RISE, _REBOUND_SHARE, _REBOUNDS_MOSTLY = 1.7, 0.15, 0.4
_SWELL_HOLD_S, _SWELL_RISE, _LEAST_SWELL, _SWELL_SHARE, _SWELL_FADE_S = 0.21, 1.2, 0.3, 0.7, 4.0
_GRAVITY_S = 2.0
_NEVER = 2**62

_STATE = np.dtype(
    [
        ("rate", "f8"),
        ("g_per_count", "f8"),
        ("word_bytes", "i8"),
        ("stride", "i8"),  # frames between the filter's taps
        ("frame", "i8"),  # the next to measure
        ("unbroken", "i8"),
        ("rested", "i8"),  # frames in gravity's mean
        ("noise", "f8"),  # the bend at rest
        ("phase", "i8"),
        ("armed_at", "i8"),  # no window opens before this frame
        ("trigger", "i8"),  # the frame that opened the latest window
        ("onset", "f8"),
        *((stage, "i8") for stage in ("contact_at", "early_at", "close_at")),
        ("strikes", "i8"),
        ("rebounded", "i8"),  # in this window
        ("rebounding", "f8"),  # the share of recent windows that did
        ("swell", "f8"),
        ("swell_high", "f8"),  # its crest since the trigger
        ("swell_low", "f8"),  # its trough since the crest
        *((scratch, "f4", (7,)) for scratch in ("slope_taps", "bend_taps")),
        *screen.FIELDS,
    ],
    align=True,
)
_TRACE = np.dtype(
    [
        ("jerk", "f4"),  # the smoothed difference, in g/s, at the sensor where it is longest
        ("bend", "f4"),  # the smoothed second difference over all sensors: sway hardly shows in it
        ("stir", "f4"),  # the root of the distance from rest, which weighs long motion over one spike
        ("unbroken", "i4"),  # frames in a row up to this one; 0 for one that never came
        ("phase", "i4"),
    ]
)


def new_detector(
    sensors: int, rate_hz: float, counts_per_g: float, word_bytes: int
) -> tuple[Records, Samples, Records]:
    """The state, the ring of samples in g with gravity as its last row, and the ring of levels."""
    state = np.zeros(1, _STATE)
    state["rate"], state["g_per_count"], state["word_bytes"] = rate_hz, 1 / counts_per_g, word_bytes
    screen.prepare(state, rate_hz)
    # Above 600 Hz the filter's taps are spread out, or it would pass little but noise.
    state["stride"] = max(1, round(rate_hz / 400))
    state["armed_at"] = round((_RISE_S + _LOOK_BACK_S) * rate_hz) + 8 * state["stride"]
    state["contact_at"] = state["early_at"] = state["close_at"] = _NEVER
    # Several sensors mean a dummy, most likely, so one rebound there is not enough to change its treatment.
    state["strikes"] = 0 if sensors == 1 else 2
    length = 1 << max(16, round(0.3 * rate_hz)).bit_length()
    return state, np.zeros((length + 1, sensors * 3), np.float32), np.zeros(length, _TRACE)


@cache
def compiled_advance() -> Callable[[Records, Samples, Records, bytes, int], int]:
    # numba's cache watches one file and a function's closure, so this makes it watch these too.
    version = crc32(b"".join(Path(module.__file__ or "").read_bytes() for module in (screen, diagnosis)))

    @njit(cache=True)
    def advance(states: Records, ring: Samples, trace: Records, words: bytes, first: int) -> int:
        """Take in the frames that start at number `first`, up to the next stage of a strike.

        Call again with the same frames until it returns NOTHING. Frames skipped before `first` are a gap.
        """
        state, channels, _ = states[0], ring.shape[1], version
        end = first + len(words) // (channels * state["word_bytes"])
        while True:
            stage = _due(state, ring, trace) if state["phase"] == STRIKE else NOTHING
            if stage != NOTHING:
                return stage
            taken = state["taken"]
            if state["frame"] < taken and (
                screen.clears(state, ring) or (taken < first and screen.outlasts_gap(state, ring, words))
            ):
                state["unbroken"] = min(state["unbroken"] + 1, len(trace))
                _measure(state, ring, trace)
                _step(state, ring, trace)
                trace[state["frame"] & len(trace) - 1]["phase"] = state["phase"]
                state["frame"] += 1
            elif taken >= end:
                return NOTHING
            elif taken < first:
                _miss(state, ring, trace, first)
            elif state["word_bytes"] == 2:
                screen.take(state, ring, np.frombuffer(words, np.int16), (taken - first) * channels)
            else:
                screen.take(state, ring, np.frombuffer(words, np.float32), (taken - first) * channels)

    # Called so, it skips numba's check of its arguments' types, which costs more than a frame's work.
    return advance.compile(tuple(map(typeof, (*new_detector(1, 400, 1, 2), b"", 0))))


def cut_short(states: Records) -> None:
    """Make the open window's remaining stages due now, as no more frames are coming."""
    state = states[0]
    if state["phase"] == STRIKE:
        state["close_at"] = state["frame"] - 1
        for stage in ("contact_at", "early_at"):
            if state[stage] != _NEVER:
                state[stage] = state["close_at"]


@njit(cache=True)
def cut_window(states: Records, ring: Samples, trace: Records) -> tuple[Samples, NDArray[np.bool_], float]:
    """The frames from just before the onset until now, which of them came, and the onset's place in them."""
    state = states[0]
    start = int(state["onset"]) - _frames(state, LEAD_S)
    samples = np.empty((state["frame"] - start, ring.shape[1]), np.float32)
    present = np.empty(len(samples), np.bool_)
    for index in range(len(samples)):
        row = start + index & len(trace) - 1
        present[index] = trace[row]["unbroken"] > 0
        for channel in range(ring.shape[1]):
            samples[index, channel] = ring[row, channel]
    return samples, present, state["onset"] - start


@njit()
def _frames(state: Any, seconds: float) -> int:
    return max(1, round(seconds * state["rate"]))


@njit()
def _highest(levels: Samples, first: int, last: int) -> float:
    highest = 0.0
    for frame in range(first, last + 1):
        highest = max(highest, levels[frame & len(levels) - 1])
    return highest


@njit()
def _miss(state: Any, ring: Samples, trace: Records, resumes: int) -> None:
    """Hold the samples and the envelope through a frame that never came."""
    frame, mask = state["frame"], len(trace) - 1
    if resumes - frame > _frames(state, _LONGEST_BLIND_S):
        # Ringing heard after so long a silence could come from any moment in it.
        state["armed_at"] = max(state["armed_at"], resumes + _frames(state, _RISE_S + _LOOK_BACK_S))
    if state["phase"] != STRIKE:
        frame += max(0, (resumes - frame) // len(trace) - 1) * len(trace)
    for channel in range(ring.shape[1]):
        ring[frame & mask, channel] = ring[frame - 1 & mask, channel]
    now, before = trace[frame & mask], trace[frame - 1 & mask]
    now["bend"] = _highest(trace["bend"], frame - _frames(state, 0.01), frame - 1)
    now["jerk"], now["unbroken"], now["phase"] = before["jerk"], 0, state["phase"]
    _stir(state, trace, before["stir"])
    state["unbroken"], state["frame"], state["taken"] = 0, frame + 1, frame + 1


@njit(fastmath=True)
def _measure(state: Any, ring: Samples, trace: Records) -> None:
    """Smooth the differences of successive frames. One that would span a gap counts as zero."""
    frame, stride, mask = state["frame"], state["stride"], len(trace) - 1
    now = trace[frame & mask]
    now["unbroken"] = state["unbroken"]
    slopes, bends = state["slope_taps"], state["bend_taps"]
    for tap in range(7):
        slopes[tap] = bends[tap] = 0
    for tap in range(5):
        unbroken, weight = trace[frame - tap * stride & mask]["unbroken"], GAUSSIAN[tap]
        if unbroken > stride:
            slopes[tap] += weight
            slopes[tap + 1] -= weight
        if unbroken > 2 * stride:
            bends[tap] += weight
            bends[tap + 1] -= 2 * weight
            bends[tap + 2] += weight

    gravity, resting = ring[-1], state["phase"] == STABLE
    if resting:
        state["rested"] = min(state["rested"] + 1, _frames(state, _GRAVITY_S))
    settle = 1 / state["rested"] if resting else 0.0
    jerk = bend = away = 0.0
    for sensor in range(0, ring.shape[1], 3):
        sensor_jerk = sensor_away = sensor_bend = 0.0
        for channel in range(sensor, sensor + 3):
            slope = curve = 0.0
            for tap in range(7):
                sample = ring[frame - tap * stride & mask, channel]
                slope += slopes[tap] * sample
                curve += bends[tap] * sample
            offset = ring[frame & mask, channel] - gravity[channel]
            gravity[channel] += settle * offset
            sensor_jerk += slope * slope
            sensor_away += offset * offset
            sensor_bend += curve * curve
        if not state["muted"][sensor // 3]:
            jerk, away, bend = max(jerk, sensor_jerk), max(away, sensor_away), bend + sensor_bend
    now["jerk"], now["bend"] = np.sqrt(jerk) * state["rate"] / stride, np.sqrt(bend)
    _stir(state, trace, np.sqrt(np.sqrt(away)) if frame else 0.0)


@njit()
def _stir(state: Any, trace: Records, stir: float) -> None:
    """Keep the swell, which is the mean stir over a window's length."""
    frame, mask, span = state["frame"], len(trace) - 1, _frames(state, WINDOW_S)
    trace[frame & mask]["stir"] = stir
    state["swell"] += (np.float64(trace[frame & mask]["stir"]) - trace[frame - span & mask]["stir"]) / span


@njit()
def _step(state: Any, ring: Samples, trace: Records) -> None:
    frame, rate = state["frame"], state["rate"]
    now = trace[frame & len(trace) - 1]
    since_s = (frame - state["trigger"]) / rate
    if since_s < _SWELL_HOLD_S and state["swell"] > state["swell_high"]:
        state["swell_high"] = state["swell_low"] = state["swell"]
    state["swell_low"] = min(state["swell_low"], state["swell"])
    whole = now["unbroken"] > 6 * state["stride"]

    if state["phase"] == STRIKE:
        if whole:
            _watch_window(state, trace)
        return

    # The noise follows the quiet moments: quickly down, slowly up.
    if frame < state["armed_at"] and not state["trigger"]:
        state["noise"] = now["bend"]
    elif whole:
        pull = now["bend"] - state["noise"]
        state["noise"] += min(pull / 0.3, min(pull, state["noise"] + 1e-3) / 2) / rate
    loud = now["jerk"] > _LEAST_JERK_G_S * _passed(state)
    if frame < state["armed_at"] or not loud:
        if state["phase"] == RECOVERY and (state["swell"] < _LEAST_SWELL or since_s > 1):
            state["phase"] = STABLE
        return

    if _rebounds(state):
        fading = _SWELL_SHARE * state["swell_high"] * np.exp(-since_s / _SWELL_FADE_S)
        least = max(_SWELL_RISE * state["swell_low"], _LEAST_SWELL, fading)
        struck = since_s > _SWELL_HOLD_S and state["swell"] > least
    else:
        ringing = (_RISE if whole else _RISE_BESIDE_GAP) * _look_back(state, trace, frame)
        struck = now["bend"] > max(ringing, _OVER_NOISE * state["noise"])
    if struck:
        _open_window(state)


@njit()
def _open_window(state: Any) -> None:
    state["phase"], state["trigger"], state["rebounded"] = STRIKE, state["frame"], 0
    state["contact_at"] = state["frame"] + _frames(state, CONTACT_S)
    state["early_at"] = state["close_at"] = _NEVER
    state["swell_high"] = state["swell_low"] = state["swell"]


@njit()
def _watch_window(state: Any, trace: Records) -> None:
    """Notice a rebound, or a blow so much harder that what opened the window was only a brush."""
    frame, bend = state["frame"], trace[state["frame"] & len(trace) - 1]["bend"]
    if frame - state["trigger"] < max(_frames(state, 0.040), 6):
        return
    last = frame - _frames(state, 0.010)
    highest = _highest(trace["bend"], state["trigger"], last)
    if bend > _OVERRULES * highest and state["early_at"] != _NEVER and not _rebounds(state):
        _open_window(state)
    elif bend > _REBOUND_SHARE * highest:
        before = _highest(trace["bend"], last - max(_frames(state, 0.020), 4), last)
        state["rebounded"] |= bend > _REBOUND_RISE * before


@njit()
def _rebounds(state: Any) -> bool:
    return bool(state["rebounding"] > _REBOUNDS_MOSTLY)


@njit()
def _passed(state: Any) -> float:
    """The share of a slow blow's jerk that the Gaussian lets through at this rate."""
    return float(1 / np.hypot(1, 170 * state["stride"] / state["rate"]))


@njit()
def _look_back(state: Any, trace: Records, frame: int) -> float:
    last = frame - max(_frames(state, _RISE_S), 3)
    return _highest(trace["bend"], last - max(_frames(state, _LOOK_BACK_S), 6), last)


@njit()
def _due(state: Any, ring: Samples, trace: Records) -> int:
    last = state["frame"] - 1
    if last >= state["contact_at"]:
        state["onset"] = max(_onset(state, ring, trace), state["onset"] + 1)
        state["armed_at"] = _first_peak(state, trace) + _frames(state, WINDOW_S)
        state["close_at"] = min(state["armed_at"], state["close_at"])
        state["early_at"] = min(int(state["onset"]) + _frames(state, EARLY_S) + 1, state["close_at"])
        state["contact_at"] = _NEVER
        return CONTACT
    if last >= state["early_at"]:
        state["early_at"] = _NEVER
        sharp = _rebounds(state) or _is_sharp(state, ring, trace)
        if sharp and diagnosis.vouches_for(state, ring, int(state["onset"])):
            return EARLY
        state["phase"], state["close_at"], state["armed_at"] = RECOVERY, _NEVER, 0
    if last >= state["close_at"]:
        state["phase"], state["close_at"] = RECOVERY, _NEVER
        state["strikes"] += 1
        state["rebounding"] += (state["rebounded"] - state["rebounding"]) / min(state["strikes"], 10)
        return CLOSED
    return NOTHING


@njit()
def _onset(state: Any, ring: Samples, trace: Records) -> float:
    """Where, between frames, the unsmoothed samples left their course."""
    trigger, stride, mask = state["trigger"], state["stride"], len(trace) - 1
    earliest = max(_frames(state, 0.015), 3)
    reach = max(_frames(state, 0.040 if _rebounds(state) else 0.015), 3)
    first = trigger - reach - earliest
    kinks = np.zeros(state["frame"] - first, np.float32)
    background = highest = 0.0
    for index in range(len(kinks)):
        frame = first + index
        if trace[frame & mask]["unbroken"] > 2 * stride:
            for channel in range(ring.shape[1]):
                near, far = ring[frame - stride & mask, channel], ring[frame - 2 * stride & mask, channel]
                if not state["muted"][channel // 3]:
                    kinks[index] += (ring[frame & mask, channel] - 2 * near + far) ** 2
            kinks[index] = np.sqrt(kinks[index])
        if index < earliest:
            background = max(background, kinks[index])
        else:
            highest = max(highest, kinks[index])

    bar = min(max(0.15 * highest, 1.4 * background), 0.8 * highest)
    index = earliest
    while kinks[index] < bar:
        index += 1
    frame = first + index
    if 0 < trace[frame & mask]["unbroken"] <= 2 * stride + 1:
        # It began in a gap, whose middle is the least wrong.
        after = before = frame - trace[frame & mask]["unbroken"]
        while trace[before & mask]["unbroken"] == 0 and after - before < _frames(state, _LONGEST_BLIND_S):
            before -= 1
        return float(after + before) / 2
    step = kinks[index] - kinks[index - 1]
    early = min(max((kinks[index] - bar) / step, 0.0), 1.0) if step > 0 else 1.0
    return float(frame - 0.5 * stride - early)


@njit()
def _first_peak(state: Any, trace: Records) -> int:
    """The frame at which the jerk first turned, less the Gaussian's delay."""
    frame, mask = state["trigger"], len(trace) - 1
    while frame + 1 < state["frame"] and trace[frame + 1 & mask]["jerk"] > trace[frame & mask]["jerk"]:
        frame += 1
    return max(int(frame - 2 * state["stride"]), int(state["onset"]) + 1)


@njit()
def _is_sharp(state: Any, ring: Samples, trace: Records) -> bool:
    """Whether it was a blow rather than a shove."""
    onset, mask = int(state["onset"]), len(trace) - 1
    swing = 0.0
    for frame in range(onset, state["frame"]):
        for sensor in range(0, ring.shape[1], 3):
            away = 0.0
            for channel in range(sensor, sensor + 3):
                away += (ring[frame & mask, channel] - ring[onset - 1 & mask, channel]) ** 2
            swing = swing if state["muted"][sensor // 3] else max(swing, away)
    swing = np.sqrt(swing)
    first, last = state["trigger"], min(state["trigger"] + _frames(state, 0.045), state["frame"] - 1)
    quick = _highest(trace["jerk"], first, last) > _QUICK_PER_S * swing * _passed(state)
    # Sway from an earlier blow swells the swing, but hardly the bend.
    bend = _highest(trace["bend"], first, last) * max(state["rate"] / state["stride"], 180)
    # The powers were fitted to simulated blows and shoves; the second allows for the number of sensors.
    hard = bend > _HARD_BEND_G_S * swing**0.3 * (ring.shape[1] / 27) ** 0.25
    return bool(swing > _LEAST_SWING_G and (quick or hard))
