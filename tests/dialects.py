"""One session as other people's firmware would print it, and what must be judged of it."""

import json
from itertools import islice

import numpy as np
import pytest

from helpers import strikes
from rigside_sim.target.firmware import Target

SESSION = Target(7, seed=100)
WORDS = np.concatenate(list(islice(SESSION.frames(), 7)))[:2800]
EXPECTED = strikes(SESSION.datagrams())


def joined(words, separator=",", scale=None):
    return separator.join(f"{word / scale:.4f}" if scale else str(word) for word in words.ravel())


def labelled(words, pattern, separator):
    return separator.join(
        pattern.format(axis=axis, sensor=sensor, g=word / 1333)
        for sensor, own in enumerate(words, 1)
        for axis, word in zip("xyz", own, strict=True)
    )


def ms(frame):
    return int(frame * 2.5)


# Each takes a frame's number and its words. Then come the keys that a log of it needs.
DIALECTS = {
    "ms and counts": (lambda n, w: f"{ms(n)},{joined(w)}", {"time_unit": "ms"}),
    "us and m/s2": (lambda n, w: f"{2500 * n}\t{joined(w, chr(9), 135.9)}", {"time_unit": "us"}),
    "seconds and g": (lambda n, w: f"{n / 400:.4f} {joined(w, ' ', 1333)}", {}),
    "decimal commas": (lambda n, w: f"{n / 400:.4f};{joined(w, ';', 1333)};".replace(".", ","), {}),
    "no time": (lambda n, w: joined(w, ", "), {"rate_hz": 400}),
    "time last": (lambda n, w: f"{joined(w)},{ms(n)}", {"time_unit": "ms"}),
    "a counter that wraps": (lambda n, w: f"{n % 256},{joined(w)}", {"rate_hz": 400}),
    "an id, a counter and a time": (lambda n, w: f"7,{n},{ms(n)},{joined(w)}", {"time_unit": "ms"}),
    "a temperature": (lambda n, w: f"{ms(n)},{joined(w)},21.5", {"time_unit": "ms", "sensors": 9}),
    "a checksum": (lambda n, w: f"$ACC,{ms(n)},{joined(w)}*{n % 256:02X}", {"time_unit": "ms"}),
    "a jittery clock": (lambda n, w: f"{2500 * n + 700 * (n % 2)},{joined(w)}", {"time_unit": "us"}),
    "a time for each burst": (lambda n, w: f"{ms(n // 4 * 4 + 3)},{joined(w)}", {"time_unit": "ms"}),
    "teleplot with times": (
        lambda n, w: labelled(w, f">S{{sensor}}_{{axis}}:{ms(n)}:{{g:.4f}}", "\n"),
        {"time_unit": "ms"},
    ),
    "a tag": (lambda n, w: f"$ACC,{ms(n)},{joined(w)}", {"time_unit": "ms"}),
    "plotter": (lambda n, w: labelled(w, "{axis}{sensor}:{g:.3f}", "\t"), {"rate_hz": 400}),
    "teleplot": (lambda n, w: labelled(w, ">S{sensor}_{axis}:{g:.4f}", "\n"), {"rate_hz": 400}),
    "with a gyroscope": (
        lambda n, w: f"millis:{ms(n)} {labelled(w, 'a{axis}{sensor}:{g:.3f}', ' ')} gx:0.1 gy:{n % 7} gz:0",
        {},
    ),
    "json lists": (lambda n, w: json.dumps({"t_ms": ms(n), "accel": w.tolist()}), {}),
    "a row for each sensor": (
        lambda n, w: "\n".join(f"{ms(n)},{sensor},{joined(own)}" for sensor, own in enumerate(w)),
        {"time_unit": "ms"},
    ),
    "json for each sensor": (
        lambda n, w: "\n".join(
            json.dumps({"id": f"s{sensor}", **dict(zip("xyz", own.tolist(), strict=True))})
            for sensor, own in enumerate(w, 1)
        ),
        {"rate_hz": 400},
    ),
}


def printed(dialect, words=WORDS):
    return [(frame / 400, DIALECTS[dialect][0](frame, own).encode()) for frame, own in enumerate(words)]


def saved(folder, lines, start="", end="\r\n", encoding="utf-8"):
    (folder / "log.txt").write_bytes((start + end.join(data.decode() for _, data in lines)).encode(encoding))
    return folder / "log.txt"


def as_settings(keys):
    return [f"--set={key}={value}" for key, value in keys.items()]


def assert_as_expected(judged, expected=EXPECTED, shift_s=0.0):
    assert [each.time_s - shift_s for each in judged] == pytest.approx(
        [each.time_s for each in expected], abs=0.012
    )
    assert [each.zone for each in judged] == [each.zone for each in expected]
    assert [each.peak_g for each in judged] == pytest.approx([each.peak_g for each in expected], rel=0.02)
    assert {each.rig for each in judged} == {"dummy"}
