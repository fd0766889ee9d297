"""Other people's firmware, live and as logs, must be judged as our own packets of the same frames are."""

import json
import struct
import tempfile
import tomllib
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import health, judge, of_kind, real, replayed, rigside, strikes, with_table
from rigside.errors import InputError
from rigside.findings import findings
from rigside.inspection import inspect_file
from rigside.overrides import Overrides
from rigside_sim.link import Link
from rigside_sim.target.dialects import BANNER, framed
from rigside_sim.target.firmware import Target

SESSION = Target(7, seed=100)
WORDS = np.concatenate(list(islice(SESSION.frames(), 7)))[:2800]
EXPECTED = strikes(SESSION.datagrams())
SERIAL = "serial:///dev/ttyACM0"
MONDAY = datetime(2026, 1, 5, 18, tzinfo=UTC)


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


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_live_stream_needs_no_keys_but_for_spare_columns(dialect):
    keys = {key: value for key, value in DIALECTS[dialect][1].items() if key == "sensors"}
    published = judge([(0, BANNER), *printed(dialect)], with_table(**keys))
    assert_as_expected(of_kind("strike", published))
    assert health(published) == []
    assert of_kind("heartbeat", published)[-1].rejected == 3


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_log_is_judged_alike(dialect, tmp_path):
    log = saved(tmp_path, printed(dialect), BANNER.decode())
    judged = of_kind("strike", replayed(log, *as_settings(DIALECTS[dialect][1])))
    assert_as_expected(judged)
    assert all(0.12 <= each.decided_s - each.time_s <= 0.15 and not each.occurred_at for each in judged)


@pytest.mark.parametrize("dialect", ["ms and counts", "no time", "teleplot", "a row for each sensor"])
def test_a_serial_line_may_be_joined_and_cut_anywhere(dialect):
    stream = b"".join(data + b"\r\n" for _, data in printed(dialect))
    size = len(stream) // 700
    reads = [(at / len(stream) * 7, stream[at : at + size]) for at in range(41, len(stream), size)]
    assert_as_expected(strikes(reads, with_table(source=SERIAL, **DIALECTS[dialect][1])))


@pytest.mark.parametrize("source", [SERIAL, "udp://127.0.0.1:5555"])
def test_packed_structs(source):
    sent = replace(SESSION, dialect="struct", frames_per_packet=10).datagrams()
    assert_as_expected(strikes(sent, with_table(source=source, struct="<I27h")))


def test_a_struct_for_each_sensor_in_bursts():
    sent = [
        ((first + 24) / 400, struct.pack("<fffh", *(own[sensor] / 1333), sensor + 1))
        for first in range(0, len(WORDS), 24)
        for sensor in range(9)
        for own in WORDS[first : first + 24]
    ]
    assert_as_expected(strikes(sent, with_table(struct="<fffh", rate_hz=400)))


def test_our_packets_on_a_serial_line_lose_nothing_to_chatter():
    sent = [(0, BANNER), *((time_s, framed(data)) for time_s, data in SESSION.datagrams())]
    judged = strikes(sent, with_table(source=SERIAL, id=1))
    assert [(each.time_s, each.probabilities) for each in judged] == [
        (each.time_s, each.probabilities) for each in EXPECTED
    ]


@pytest.mark.parametrize("dialect", ["numbers", "json"])
@pytest.mark.parametrize("link", [Link(duplicates=0.2), Link(swaps=0.2), Link(clump_ms=200)], ids=str)
def test_a_link_that_loses_nothing_changes_nothing(dialect, link):
    judged = strikes(replace(SESSION, dialect=dialect, link=link).datagrams())
    assert_as_expected(judged)
    assert not any("gap" in each.flags for each in judged)


def test_frames_without_a_time_keep_their_spacing_through_bursts():
    judged = strikes(replace(SESSION, dialect="labels", link=Link(clump_ms=200)).datagrams())
    assert_as_expected(judged, shift_s=judged[0].time_s - EXPECTED[0].time_s)
    assert judged[0].time_s == pytest.approx(EXPECTED[0].time_s, abs=0.02)


def test_lost_rows_are_counted_and_flagged():
    sent = printed("ms and counts")
    struck = round(EXPECTED[2].time_s * 400)
    published = judge(sent[: struck + 20] + sent[struck + 25 :])
    assert [index for index, each in enumerate(of_kind("strike", published)) if "gap" in each.flags] == [2]
    assert of_kind("heartbeat", published)[-1].lost >= 1


def test_a_wrap_of_the_microseconds_is_no_reboot():
    first = round(2**32 / 2500) - 1400
    judged = strikes(replace(SESSION, dialect="json", first_counter=first).datagrams())
    assert_as_expected(judged, shift_s=first / 400)
    assert {each.boot for each in judged} == {1}


@pytest.mark.parametrize("silence_s", [0.1, 3])
def test_a_reboot_into_another_range_is_surveyed_anew(silence_s):
    after = [(7 + silence_s + time_s, data) for time_s, data in printed("ms and counts", WORDS // 16)]
    judged = strikes([*printed("ms and counts"), (7, BANNER), *after])
    assert_as_expected([each for each in judged if each.boot == 1])
    assert_as_expected([each for each in judged if each.boot == 2])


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


@pytest.mark.parametrize(("failed", "from_s"), [(7, 2.5), (1, 2.5), (9, 0)])
def test_a_sensor_whose_rows_stop_is_named_and_the_rest_go_on(failed, from_s):
    sent = [
        (time_s, row)
        for time_s, rows in printed("a row for each sensor")
        for sensor, row in enumerate(rows.split(b"\n"), 1)
        if time_s < from_s or sensor != failed
    ]
    assert_goes_on_without(failed, judge(sent, with_table(sensors=9)))


def assert_goes_on_without(sensor, published):
    times_s = [each.time_s for each in of_kind("strike", published)]
    assert times_s == pytest.approx([each.time_s for each in EXPECTED], abs=0.012)
    assert {each.sensor for each in of_kind("health", published)} == {sensor}


@pytest.mark.parametrize(
    ("dialect", "failed"),
    [
        ("ms and counts", lambda row: row.rsplit(b",", 3)[0] + b",ERR,ERR,ERR"),
        ("plotter", lambda row: row.rsplit(b"\t", 3)[0]),
    ],
)
def test_a_sensor_that_a_row_gives_up_on_is_named(dialect, failed):
    sent = [(time_s, failed(row) if time_s > 2.5 else row) for time_s, row in printed(dialect)]
    assert_goes_on_without(9, judge(sent))


@pytest.mark.parametrize("lost_bytes", [1, 2, 3, 31])
def test_structs_that_slip_are_found_again_and_invent_nothing(lost_bytes):
    sent = list(replace(SESSION, dialect="struct", frames_per_packet=10).datagrams())
    sent[161] = sent[161][0], sent[161][1][:100] + sent[161][1][100 + lost_bytes :]
    assert_as_expected(strikes(sent, with_table(source=SERIAL, struct="<I27h")))


def test_a_second_board_on_the_port_is_reported_and_not_mixed():
    ours = list(replace(SESSION, dialect="numbers", frames_per_packet=8).datagrams())
    other = replace(SESSION, seed=101, dialect="numbers", frames_per_packet=8, first_counter=34_000)
    published = judge(sorted([*ours, *(each for each in other.datagrams() if each[0] > 2)]))
    assert_as_expected(of_kind("strike", published))
    assert "two boards" in health(published)[0][2]


@pytest.mark.parametrize("rate_hz", [950, 1000, 1344])
def test_milliseconds_at_about_a_kilohertz_show_no_loss(rate_hz, tmp_path):
    log = saved(
        tmp_path, [(0, f"{int(n * 1000 / rate_hz)},{joined(w[0])}".encode()) for n, w in enumerate(WORDS)]
    )
    [found] = json.loads(rigside("inspect", log, "--set", "time_unit=ms", "--json").stdout)
    assert (found["rate_hz"], found["lost_frames"]) == (pytest.approx(rate_hz, rel=0.005), 0)


def test_loss_does_not_lower_a_counters_rate():
    rng = np.random.default_rng(0)
    judged = strikes(each for each in printed("a counter that wraps") if rng.random() > 0.1)
    assert judged[4].time_s == pytest.approx(EXPECTED[4].time_s, rel=0.01)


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


def test_a_live_stream_that_cannot_be_read_names_the_key():
    [(_, state, cause)] = health(
        judge((time_s, row + b",1.5,0,0") for time_s, row in printed("ms and counts", WORDS[:, :1]))
    )
    assert state == "silent"
    assert "`axis_columns`" in cause


def test_an_analog_sensor_is_read_from_its_zero(tmp_path):
    log = saved(tmp_path, printed("ms and counts", WORDS // 16 + 2048))
    assert_as_expected(of_kind("strike", replayed(log, "--set=time_unit=ms", "--set=zero_counts=2048")))


def test_a_row_cut_in_its_last_number_before_a_gap_is_no_strike():
    sent = [(n / 400, b"%d,20,-30,1333" % ms(n)) for n in range(1600)]
    sent[1000:1003] = [(2.5, sent[1000][1][:-2])]
    assert strikes(sent) == []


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


@settings(max_examples=60)
@given(st.sampled_from(list(DIALECTS)), st.integers(0, 2**32), st.sampled_from([0.001, 0.02, 0.3]))
def test_a_mangled_stream_never_stops_the_rig(dialect, seed, share):
    rng = np.random.default_rng(seed)
    stream = np.frombuffer(b"\n".join(data for _, data in printed(dialect, WORDS[:600, :2])), np.uint8).copy()
    hit = rng.random(len(stream)) < share
    stream[hit] = rng.choice(list(b"0123456789e-.,:\n\0\xff"), hit.sum())
    reads = [(index / 10, piece.tobytes()) for index, piece in enumerate(np.array_split(stream, 50))]
    for strike in strikes(reads, with_table(source=SERIAL)):
        assert np.isfinite([strike.time_s, strike.peak_g, strike.delta_v_m_s]).all()


@pytest.mark.parametrize("hits", [77, 93])
def test_real_speed_bag_logs_count_within_3_percent(hits):
    judged = replayed(real(f"accelerometer/speed-bag-{hits}-hits.txt"), "--set", "time_unit=ms")
    assert len(of_kind("strike", judged)) == pytest.approx(hits, rel=0.03)
    assert not any(each.sensor for each in of_kind("health", judged))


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


COLUMNS = {
    "clock": lambda n, rng: 2.0 * n,
    "counter": lambda n, rng: n % 256,
    "falling": lambda n, rng: -n,
    "bursts": lambda n, rng: n // 50 * 100.0,
    "leaping": lambda n, rng: 10.0 ** (n % 40),
    "huge clock": lambda n, rng: 1e17 * n,
    "tiny clock": lambda n, rng: 1e-200 * n,
    "unix": lambda n, rng: 1.7e12 + n,
    "restarting": lambda n, rng: 5000.0 + 3 * (n % 130),
    "id": lambda n, rng: n % 3,
    "zero": lambda n, rng: 0 * n,
    "nan": lambda n, rng: np.where(rng.random(len(n)) < 0.5, np.nan, 1),
    "axis": lambda n, rng: rng.normal(rng.choice([0, 1, 1000]), 0.01, len(n)),
    "wild": lambda n, rng: rng.normal(0, 1e25, len(n)),
}
KEYS = st.fixed_dictionaries(
    {},
    optional={
        "sensors": st.integers(1, 3),
        "time_unit": st.sampled_from(["s", "ms", "frames"]),
        "rate_hz": st.just(400),
        "counts_per_g": st.just(1),
        "time_column": st.sampled_from([1, 2, False]),
        "sensor_column": st.just(1),
        "axis_columns": st.sampled_from([[1, 2, 3], [2, 2, 2], [4, 3, 2]]),
    },
)


@settings(max_examples=150)
@given(
    st.lists(st.sampled_from([*COLUMNS, *["axis"] * 9]), min_size=1, max_size=7),
    st.sampled_from([2, 6, 11, 600]),
    KEYS,
)
def test_any_table_is_judged_or_refused_clearly(kinds, length, keys):
    rng = np.random.default_rng(0)
    table = np.column_stack([COLUMNS[kind](np.arange(length), rng) for kind in kinds])
    lines = [(index / 100, ",".join(map(str, row)).encode()) for index, row in enumerate(table.tolist())]
    assert of_kind("heartbeat", judge([*lines, (9, b"")], with_table(**keys)))[-1].packets == length + 1
    with suppress(InputError), tempfile.TemporaryDirectory() as folder:
        overrides = Overrides(with_table(**keys).config)
        assert findings(inspect_file(saved(Path(folder), lines), overrides))
