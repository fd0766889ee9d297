"""The parsers of text, structs and serial frames."""

import json
import math
import struct
from contextlib import suppress
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigside.errors import Unsettled
from rigside.wire.cobs import CobsFrames
from rigside.wire.lines import LONGEST_LINE, Lines, parse
from rigside.wire.structs import Structs
from rigside_sim.target.dialects import BANNER, framed

NUMBERS = st.lists(st.integers(-(2**31), 2**32) | st.floats(-1e6, 1e6), min_size=3, max_size=30)
CUTS = st.lists(st.integers(0, 5000), max_size=20)


def pieces(data, cuts):
    return [data[start:end] for start, end in pairwise([0, *sorted(cuts), None])]


@pytest.mark.parametrize(
    ("line", "names", "values"),
    [
        ("192,-25,29,-508", "1|2|3|4", [192, -25, 29, -508]),
        ("007; +1.5;-.5 ;", "1|2|3", [7, 1.5, -0.5]),
        ("10;0,5;-1,25", "1|2|3", [10, 0.5, -1.25]),
        ('"10","0,5","-1,25"', "1|2|3", [10, 0.5, -1.25]),
        ("1,2,3;4,5,6", "1|2|3|4|5|6", [1, 2, 3, 4, 5, 6]),
        ("\ufeff1\t2\t\N{MINUS SIGN}3", "1|2|3", [1, 2, -3]),
        ("x1:0.1,y1:2\tz1:-3,", "x1|y1|z1", [0.1, 2, -3]),
        (">LIS_X:0.0660", "LIS_X", [0.066]),
        (">ax:1200:0.5§g", "ax|ax 2", [1200, 0.5]),
        ("X: 0.1 \tY: 0.2 \tZ: 9.8 m/s^2 ", "X|Y|Z", [0.1, 0.2, 9.8]),
        ("t=12ms x=1g y=2 g z=3g", "t|x|y|z", [12, 1, 2, 3]),
        (
            "head x:1 y:2 z:3 chest x:4 y:5 z:6",
            "head x|head y|head z|chest x|chest y|chest z",
            [1, 2, 3, 4, 5, 6],
        ),
        ("X:12Y:3Z:1333", "X|Y|Z", [12, 3, 1333]),
        ("$ACC,1,2,3*57", "ACC|ACC 2|ACC 3", [1, 2, 3]),
        ("01:00:02.500 -> 1,2,3", "(time of day)|1|2|3", [3602.5, 1, 2, 3]),
        ("1970-01-02T00:00:01Z,1,2,3", "(date)|1|2|3", [86401, 1, 2, 3]),
        ('{"t":5,"a":[[1,2,3]],"ok":true,"note":"HIT"}', "t|a.1.1|a.1.2|a.1.3", [5, 1, 2, 3]),
        ('{"sensor":"head","x":"1.5","y":2,"z":3},', "head x|head y|head z", [1.5, 2, 3]),
    ],
)
def test_lines_as_firmware_prints_them(line, names, values):
    assert parse(line.encode()) == (tuple(names.split("|")), values)


@pytest.mark.parametrize(
    "line", [b"LIS3DH found!", b'{"x":1,"y":2,"z":3', b"{" * 5000, b"1," * LONGEST_LINE, b"1 " * 500]
)
def test_a_line_without_usable_numbers_is_none(line):
    assert parse(line) is None


@pytest.mark.parametrize("line", [b"1,nan,3", b"1,,3", b"1,ovf,3", b'{"x":1,"y":NaN,"z":3}'])
def test_a_reading_that_failed_keeps_its_place(line):
    first, failed, last = parse(line)[1]
    assert (first, math.isnan(failed), last) == (1, True, 3)


@given(NUMBERS, st.sampled_from([",", ", ", ";", "\t", " ", "  ", "|"]), st.booleans())
def test_numbers_come_back_whatever_the_separator(numbers, separator, trailing):
    assert parse((separator.join(map(str, numbers)) + separator * trailing).encode())[1] == numbers


@given(NUMBERS, st.sampled_from([":", ": ", "=", " = "]), st.sampled_from([",", " ", "\t"]))
def test_labelled_numbers_come_back_with_their_names(numbers, sign, separator):
    fields = {f"s{index}_x": number for index, number in enumerate(numbers)}
    line = separator.join(f"{name}{sign}{number}" for name, number in fields.items())
    assert parse(line.encode()) == parse(json.dumps(fields).encode()) == (tuple(fields), numbers)


@given(st.binary(max_size=200) | st.text('0123456789,.:;-eE"{}[] xTZ', max_size=60).map(str.encode))
def test_any_line_is_a_row_or_none(line):
    names, values = parse(line) or ((), [])
    assert len(set(names)) == len(values)
    assert all(isinstance(value, float | int) for value in values)


@given(
    st.lists(st.from_regex(rb"[0-9]{1,40}", fullmatch=True)), st.sampled_from([b"\n", b"\r\n", b"\r"]), CUTS
)
def test_lines_do_not_depend_on_where_reads_end(lines, end, cuts):
    splitter, stream = Lines(), b"".join(line + end for line in lines)
    assert [line for piece in pieces(stream, cuts) for line in splitter.split(piece, ends=False)] == lines


@given(st.lists(st.binary(max_size=600).map(lambda body: b"RS\x01" + body), min_size=1, max_size=5), CUTS)
def test_cobs_frames_survive_chatter_and_any_cuts(packets, cuts):
    frames, stream = CobsFrames(), BANNER + b"".join(map(framed, packets))
    assert [frame for piece in pieces(stream, cuts) for frame in frames.split(piece)] == [BANNER, *packets]


def records(count, step=16):
    words = np.random.default_rng(0).normal([100, 300, 1400], 20, (count, 3)) // step * step
    return [(5000 + 2500 * index, *map(int, row)) for index, row in enumerate(words)]


@given(st.integers(0, 40), st.sampled_from([1, 16, 64, 256]), CUTS)
def test_structs_with_a_clock_are_found_after_any_banner(banner, step, cuts):
    splitter, sent = Structs("<I3h", None), records(400, step)
    stream = BANNER[:banner] + b"".join(struct.pack("<I3h", *record) for record in sent)
    rows = [row[1] for piece in pieces(stream, cuts) for row in splitter.split(piece, ends=False) if row]
    assert rows[-400:] == sent


@given(st.integers(0, 3900), st.integers(1, 11))
def test_with_a_sync_lost_bytes_cost_a_record_or_two(at, lost):
    sent = records(400)
    stream = b"".join(b"\xaa\x55" + struct.pack(">I3h", *record) for record in sent)
    rows = [
        row[1] for row in Structs(">I3h", "AA55").split(stream[:at] + stream[at + lost :], ends=False) if row
    ]
    assert set(rows) <= set(sent)
    assert len(rows) >= 397


def test_structs_that_could_begin_anywhere_ask_for_a_sync():
    stream = b"".join(struct.pack("<3h", *record[1:]) for record in records(400, 1))
    splitter = Structs("<3h", None)
    with pytest.raises(Unsettled, match="`sync`"):
        [splitter.split(stream[at : at + 7], ends=False) for at in range(0, len(stream), 7)]


@given(st.lists(st.binary(max_size=3000), max_size=4), st.sampled_from([None, "AA"]), st.booleans())
def test_any_bytes_are_records_or_rejected(chunks, sync, ends):
    splitter = Structs("<fffh", sync)
    with suppress(Unsettled):
        assert all(row is None or len(row[1]) == 4 for chunk in chunks for row in splitter.split(chunk, ends))
