"""A saved log must be judged as our own packets of the same frames are."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from dialects import (
    DIALECTS,
    EXPECTED,
    SESSION,
    WORDS,
    as_settings,
    assert_as_expected,
    joined,
    ms,
    printed,
    saved,
)
from helpers import of_kind, real, replayed, rigside, strikes
from rigside_sim.target.dialects import BANNER

MONDAY = datetime(2026, 1, 5, 18, tzinfo=UTC)


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_log_is_judged_alike(dialect, tmp_path):
    log = saved(tmp_path, printed(dialect), BANNER.decode())
    judged = of_kind("strike", replayed(log, *as_settings(DIALECTS[dialect][1])))
    assert_as_expected(judged)
    assert all(0.12 <= each.decided_s - each.time_s <= 0.15 and not each.occurred_at for each in judged)


@pytest.mark.parametrize("title", ["Speed bag accelerometer log", "Let's start it", "one two three four"])
def test_a_title_is_not_a_header(title, tmp_path):
    lines = [(0, f"{ms(n)},{joined(w[3])}".encode()) for n, w in enumerate(WORDS)]
    plain, titled = (
        len(replayed(saved(tmp_path, lines, start), "--set", "time_unit=ms")) for start in ("", title + "\n")
    )
    assert titled == plain > 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_header_gives_the_unit_and_the_axes(encoding, tmp_path):
    axes = ",".join(f"Sensor {sensor} {axis}" for sensor in range(1, 10) for axis in "XYZ")
    lines = [(0, b"21,%b" % data) for _, data in printed("ms and counts")]
    log = saved(tmp_path, lines, f"Monday, bag 2\n\nTemp (°C),Time (ms),{axes}\n", encoding=encoding)
    assert_as_expected(of_kind("strike", replayed(log)))


@pytest.mark.parametrize(
    "stamp",
    [lambda at: f"{at.timestamp() * 1000:.0f},", lambda at: f"{at.isoformat(timespec='milliseconds')},"],
)
def test_a_hosts_clock_in_bursts_dates_the_strikes(stamp, tmp_path):
    lines = [
        (0, stamp(MONDAY + timedelta(seconds=-(-time_s // 0.05) * 0.05)).encode() + data)
        for time_s, data in printed("ms and counts")
    ]
    judged = of_kind("strike", replayed(saved(tmp_path, lines)))
    assert_as_expected(judged)
    assert [(each.occurred_at - MONDAY).total_seconds() for each in judged] == pytest.approx(
        [each.time_s for each in EXPECTED], abs=0.05
    )


@pytest.mark.parametrize(
    ("row", "key"),
    [
        (lambda n, w: f"{ms(n)},{joined(w[0])}", "time_unit"),
        (lambda n, w: joined(w[0]), "rate_hz"),
        (lambda n, w: f"{n / 400},{joined(w[0])},{w[0, 0]}", "axis_columns"),
        (lambda n, w: f"{n / 400},{joined(w[0])},{n * 7 % 5}.5,0.2,-3", "sensors"),
        (lambda n, w: f"{n / 400},{joined(w[0] // 20 + 338)}", "zero_counts"),
        (lambda n, w: f"{n / 400},0,0,0", "counts_per_g"),
    ],
)
def test_what_a_log_leaves_open_is_named(row, key, tmp_path):
    log = saved(tmp_path, [(0, row(frame, own).encode()) for frame, own in enumerate(WORDS)])
    [message] = rigside("replay", log, fails=True).stderr.splitlines()
    assert f"`{key}`" in message


def test_an_analog_sensor_is_read_from_its_zero(tmp_path):
    log = saved(tmp_path, printed("ms and counts", WORDS // 16 + 2048))
    assert_as_expected(of_kind("strike", replayed(log, "--set=time_unit=ms", "--set=zero_counts=2048")))


def test_stated_columns_are_taken_in_their_order(tmp_path):
    log = saved(tmp_path, printed("ms and counts", WORDS[:, ::-1]))
    columns = [2 + 3 * sensor + axis for sensor in reversed(range(9)) for axis in range(3)]
    assert_as_expected(
        of_kind("strike", replayed(log, "--set", "time_unit=ms", "--set", f"axis_columns={columns}"))
    )


@pytest.mark.parametrize(("sensors", "counts_per_g"), [(1, 83.3), (2, 1600), (32, 16384), (3, 256_000)])
def test_scale_comes_from_gravity(sensors, counts_per_g, tmp_path):
    words = np.rint(WORDS[:, np.arange(sensors) % 9] * (counts_per_g / 1333)).astype(int)
    judged = of_kind("strike", replayed(saved(tmp_path, printed("seconds and g", words * 1333))))
    ours = strikes(replace(SESSION, wiring=tuple(range(1, min(sensors, 9) + 1))).datagrams())
    assert [each.peak_g for each in judged] == pytest.approx([each.peak_g for each in ours], rel=0.07)


@pytest.mark.parametrize("hits", [77, 93])
def test_real_speed_bag_logs_count_within_3_percent(hits):
    judged = replayed(real(f"accelerometer/speed-bag-{hits}-hits.txt"), "--set", "time_unit=ms")
    assert len(of_kind("strike", judged)) == pytest.approx(hits, rel=0.03)
    assert not any(each.sensor for each in of_kind("health", judged))
