"""Other people's firmware, live, must be judged as our own packets of the same frames are."""

import struct
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dialects import (
    DIALECTS,
    EXPECTED,
    SESSION,
    WORDS,
    assert_as_expected,
    ms,
    printed,
    saved,
)
from helpers import health, judge, of_kind, strikes, with_table
from rigside.errors import InputError
from rigside.findings import findings
from rigside.inspection import inspect_file
from rigside.overrides import Overrides
from rigside_sim.link import Link
from rigside_sim.target.dialects import BANNER, framed

SERIAL = "serial:///dev/ttyACM0"


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_live_stream_needs_no_keys_but_for_spare_columns(dialect):
    keys = {key: value for key, value in DIALECTS[dialect][1].items() if key == "sensors"}
    published = judge([(0, BANNER), *printed(dialect)], with_table(**keys))
    assert_as_expected(of_kind("strike", published))
    assert health(published) == []
    assert of_kind("heartbeat", published)[-1].rejected == 3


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


def test_loss_does_not_lower_a_counters_rate():
    rng = np.random.default_rng(0)
    judged = strikes(each for each in printed("a counter that wraps") if rng.random() > 0.1)
    assert judged[4].time_s == pytest.approx(EXPECTED[4].time_s, rel=0.01)


def test_a_live_stream_that_cannot_be_read_names_the_key():
    [(_, state, cause)] = health(
        judge((time_s, row + b",1.5,0,0") for time_s, row in printed("ms and counts", WORDS[:, :1]))
    )
    assert state == "silent"
    assert "`axis_columns`" in cause


def test_a_row_cut_in_its_last_number_before_a_gap_is_no_strike():
    sent = [(n / 400, b"%d,20,-30,1333" % ms(n)) for n in range(1600)]
    sent[1000:1003] = [(2.5, sent[1000][1][:-2])]
    assert strikes(sent) == []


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
