"""What `inspect` says of a log."""

import json
import tomllib

import numpy as np
import pytest

from dialects import (
    DIALECTS,
    EXPECTED,
    WORDS,
    as_settings,
    assert_as_expected,
    joined,
    ms,
    printed,
    saved,
)
from helpers import of_kind, real, replayed, rigside


def test_damaged_rows_are_skipped_and_invent_nothing(tmp_path):
    lines = printed("ms and counts")
    for frame, damage in enumerate(
        [lambda row: row[2:], lambda row: row[:30], lambda row: b"99" + row, lambda row: row + row]
    ):
        lines[600 + 430 * frame] = 0, damage(lines[600 + 430 * frame][1])
    lines[100:100] = [(0, b"Accel timeout: 1"), (0, b"")]
    result = rigside("inspect", saved(tmp_path, lines), "--set", "time_unit=ms", "--json")
    [found] = json.loads(result.stdout)
    assert (found["frames"], sum(found["rejected"].values()), found["strikes"]) == (2796, 5, len(EXPECTED))


@pytest.mark.parametrize("rate_hz", [950, 1000, 1344])
def test_milliseconds_at_about_a_kilohertz_show_no_loss(rate_hz, tmp_path):
    log = saved(
        tmp_path, [(0, f"{int(n * 1000 / rate_hz)},{joined(w[0])}".encode()) for n, w in enumerate(WORDS)]
    )
    [found] = json.loads(rigside("inspect", log, "--set", "time_unit=ms", "--json").stdout)
    assert (found["rate_hz"], found["lost_frames"]) == (pytest.approx(rate_hz, rel=0.005), 0)


@pytest.mark.parametrize("dialect", ["ms and counts", "json lists", "a row for each sensor"])
def test_what_inspect_prints_is_a_configuration_that_reads_the_log(dialect, tmp_path):
    log = saved(tmp_path, printed(dialect))
    report = rigside("inspect", log, *as_settings(DIALECTS[dialect][1])).stdout
    (tmp_path / "rigside.toml").write_text(report)
    assert tomllib.loads(report)["target"][0].items() >= {"sensors": 9, "counts_per_g": 1333}.items()
    assert_as_expected(of_kind("strike", replayed(log, "--config", tmp_path / "rigside.toml")))


def test_inspect_prints_frames_and_does_not_guess_their_times(tmp_path):
    log = saved(tmp_path, printed("ms and counts"))
    unknown, known = (
        [json.loads(line) for line in rigside("inspect", log, "--frames", *more).stdout.splitlines()]
        for more in ([], ["--set", "time_unit=ms"])
    )
    assert {each["time_s"] for each in unknown} == {None}
    assert [each["time_s"] for each in known] == [ms(frame) / 1000 for frame in range(len(WORDS))]
    assert np.array([each["sensors_g"] for each in known]) == pytest.approx(WORDS / 1333, abs=1e-4)
    assert "time_unit" not in tomllib.loads(report := rigside("inspect", log).stdout)["target"][0]
    assert "`time_unit`" in report


@pytest.mark.parametrize(
    ("name", "frames", "rate_hz", "counts_per_g", "unsettled"),
    [
        ("lis3dh-wrist.csv", 39268, 458, 8000, []),
        ("lis3dh-pocket.csv", 3514, 37.5, 8000, []),
        ("speed-bag-77-hits.txt", 20528, None, 512, ["time_unit"]),
        ("speed-bag-93-hits.txt", 17983, None, 512, ["time_unit"]),
        ("calibration-poses.txt", 178, None, 1, ["rate_hz"]),
    ],
)
def test_every_real_log_opens_as_it_was_saved(name, frames, rate_hz, counts_per_g, unsettled):
    [found] = json.loads(rigside("inspect", real(f"accelerometer/{name}"), "--json").stdout)
    assert (found["frames"], found["counts_per_g"], list(found["unsettled"])) == (
        frames,
        counts_per_g,
        unsettled,
    )
    assert found["rate_hz"] == (rate_hz and pytest.approx(rate_hz, rel=0.01))
    assert [sensor["fault"] for sensor in found["sensors"]] == [None]
