"""Marker files: C3D, TRC and Motive's CSV."""

import json
import os
import struct
from contextlib import suppress
from pathlib import Path

import c3d
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from helpers import real
from rigside.errors import InputError
from rigside.files.takes import is_take, read_take
from rigside_sim.mocap.scene import Scene
from rigside_sim.mocap.trc import write_trc

INTEL, DEC, MIPS = 84, 85, 86
NAMES = "LASI", "RASI", "LKNE", "RKNE", "LHEE", "RHEE", "Zoë:LTOE"
MM = np.random.default_rng(0).integers(1, 1000, (12, len(NAMES), 3)) + 0.5
MM[3, 1] = MM[4, -1] = np.nan
one_folder = settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])


def read(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_take(Path(name))


def assert_usual(take, names=NAMES):
    assert (take.names, take.units, take.rate_hz) == (names, "mm", 120)
    np.testing.assert_allclose(take.positions, MM / 1000)
    np.testing.assert_allclose(take.times_s, np.arange(len(MM)) / 120, atol=1e-12)


def c3d_file(mm=MM, labels=NAMES, processor=INTEL, scale=-0.5, analog=6, header=(), changes=()):
    """`changes` sets parameters, or with None removes them. `header` sets words, counted from 1."""
    order = ">" if processor == MIPS else "<"

    def floats(values):
        if processor != DEC:
            return np.asarray(values, order + "f4").tobytes()
        return (np.asarray(values, "<f4") * 4).reshape(-1).view("<u2").reshape(-1, 2)[:, ::-1].tobytes()

    def value(given):
        if isinstance(given, float):
            return bytes([4, 0]) + floats([given])
        if isinstance(given, int):
            return bytes([2, 0]) + struct.pack(order + "H", given)
        if isinstance(given, np.ndarray):
            return bytes([2, 1, len(given)]) + given.astype(order + "u2").tobytes()
        texts = [each if isinstance(each, bytes) else each.encode() for each in given]
        width = max(map(len, texts))
        return bytes([255, 2, width, len(texts)]) + b"".join(each.ljust(width) for each in texts)

    def entry(group, name, body):
        return (
            struct.pack(f"{order}bb{len(name)}sH", len(name), group, name.encode(), len(body) + 3)
            + body
            + b"\0"
        )

    frames, points = mm.shape[:2]
    parameters = {
        "POINT:USED": points,
        "POINT:SCALE": scale,
        "POINT:RATE": 120.0,
        "POINT:DATA_START": 12,
        "POINT:FRAMES": min(frames, 65_535),
        "POINT:UNITS": ["mm"],
        "POINT:LABELS": labels[:255],
        "POINT:LABELS2": labels[255:] or None,
        "ANALOG:USED": analog // 2,
        "ANALOG:RATE": 240.0,
    } | dict(changes)
    groups = list(dict.fromkeys(key.split(":")[0] for key in parameters))
    section = b"".join(entry(-number, group, b"") for number, group in enumerate(groups, 1))
    for key, given_value in parameters.items():
        if given_value is not None:
            section += entry(
                groups.index(key.split(":")[0]) + 1, key.split(":")[1].strip(), value(given_value)
            )
    words = {2: points, 3: analog, 4: 1, 5: min(frames, 65_535), 6: 0, 9: 12, 10: 2} | dict(header)
    lead = [struct.pack(order + "H", words[number]) for number in sorted(words)]
    head = b"".join([b"\x02P", *lead[:5], floats([scale]), *lead[5:], floats([120])])
    residuals = np.where(np.isnan(mm[..., :1]), -1, 1)
    stored = np.concatenate([np.nan_to_num(mm, nan=7) / (scale if scale > 0 else 1), residuals], axis=2)
    rows = np.hstack([stored.reshape(frames, -1), np.full((frames, analog), 9)])
    data = floats(rows) if scale < 0 else rows.astype(order + "i2").tobytes()
    section = bytes([1, 80, 10, processor]) + section
    return head.ljust(512, b"\0") + section.ljust(5120, b"\0") + data + bytes(-len(data) % 512)


def trc_text():
    write_trc(Path("clean.trc"), Scene(120, NAMES, MM / 1000))
    return Path("clean.trc").read_text(encoding="utf-8")


def motive_text():
    """As format 1.25, with a solved twin before each measured marker."""
    kinds = "Bone Marker", "Marker"

    def row(lead, cell):
        return ",".join(
            [lead, *(cell(kind, name, axis) for name in NAMES for kind in kinds for axis in "XYZ")]
        )

    lines = [
        "Format Version,1.25,Take Name,a,Capture Frame Rate,240.000000,Export Frame Rate,120.000000,"
        "Length Units,Millimeters",
        "",
        row(",Type,", lambda kind, name, axis: kind),
        row(",Name,", lambda kind, name, axis: name),
        row(",ID,", lambda kind, name, axis: '"1A"'),
        row(",Parent,", lambda kind, name, axis: ""),
        row(",,", lambda kind, name, axis: "Position"),
        row("Frame,Time (Seconds),TimeCode", lambda kind, name, axis: axis),
    ]
    for frame, points in enumerate(MM):
        cells = ",".join(f"{each:.6f}" for point in points for each in (1, 2, 3, *point)).replace("nan", "")
        lines.append(f"{frame},{frame / 120:.3f}000,14:59:41:22.00,{cells}")
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("processor", [INTEL, DEC, MIPS])
@pytest.mark.parametrize("scale", [-0.5, 0.5])
@pytest.mark.filterwarnings("ignore:missing parameter")
def test_c3d_of_each_processor_and_number_type_reads_as_a_library_reads_it(processor, scale):
    take = read("a.c3d", c3d_file(processor=processor, scale=scale))
    assert_usual(take)
    with Path("a.c3d").open("rb") as file:
        theirs = np.array([points for _, points, _ in c3d.Reader(file).read_frames()])
    np.testing.assert_allclose(take.positions * 1000, np.where(theirs[..., 3:4] < 0, np.nan, theirs[..., :3]))


ODD_C3D = {
    "no analog channels": {"analog": 0, "changes": {"ANALOG:RATE": 0.0}},
    "a wrong analog rate": {"changes": {"ANALOG:RATE": 1000.0}},
    "a wrong analog count in the header": {"header": {3: 300}},
    "no parameters that the header repeats": {
        "changes": dict.fromkeys(["POINT:RATE", "POINT:SCALE", "POINT:USED"])
    },
    "too few frames in the header": {"header": {5: 1}},
    "a late first frame": {"header": {4: 301, 5: 312}},
    "a stale trial length": {"changes": {"TRIAL:ACTUAL_END_FIELD": np.array([900, 0])}},
    "broken force plates": {"changes": {"FORCE_PLATFORM:USED": 3, "FORCE_PLATFORM:TYPE": ["?"]}},
    "a repeated parameter": {"changes": {"ANALOG:RATE ": 240.0}},
    "no units": {"changes": {"POINT:UNITS": None}},
    "units in words": {"changes": {"POINT:UNITS": ["Millimetres\0x"]}},
    "Windows text": {"labels": [name.encode("cp1252") for name in NAMES]},
    "a prefix without a colon": {
        "labels": [name.replace(":", "_") for name in NAMES],
        "changes": {"SUBJECTS:LABEL_PREFIXES": ["Zoë_"]},
    },
    "spare labels": {"labels": [*NAMES, "Spare"]},
}


@pytest.mark.parametrize("oddity", ODD_C3D)
def test_c3d_reads_the_same_with(oddity):
    assert_usual(read("a.C3D", c3d_file(**ODD_C3D[oddity])))


def test_c3d_names_every_marker_and_leaves_out_model_outputs():
    labels = ["A", "A", "", "LHipAngles", *(f"M{number}" for number in range(295)), "LHipPower"]
    mm = np.ones((2, 300, 3))
    mm[:, 0] = 0
    outputs = {"POINT:ANGLES": ["LHipAngles"], "POINT:POWERS": ["LHipPower"]}
    take = read("a.c3d", c3d_file(mm, labels, changes=outputs))
    assert take.names == ("A (2)", "A", "Unnamed 3", *labels[4:-1])
    assert np.isnan(take.positions[:, 0]).all()


LONG = {
    "Vicon": {"TRIAL:ACTUAL_START_FIELD": np.array([1, 0]), "TRIAL:ACTUAL_END_FIELD": np.array([4464, 1])},
    "C-Motion": {"POINT:LONG_FRAMES": 70_000.0},
    "a float count": {"POINT:FRAMES": 70_000.0},
}


@pytest.mark.parametrize("writer", LONG)
def test_c3d_may_have_more_frames_than_its_header_counts(writer):
    assert (
        len(read("a.c3d", c3d_file(np.ones((70_000, 1, 3)), ["A"], changes=LONG[writer])).times_s) == 70_000
    )


def test_c3d_cut_short_gives_its_whole_frames_and_says_so(caplog):
    assert len(read("a.c3d", c3d_file()[: 11 * 512 + 5 * 34 * 4 + 9]).times_s) == 5
    assert "5 of its 12 frames" in caplog.text


def semicolons(text):
    return text.replace("\t", ";").replace(",", ";").replace(".", ",")


def quoted(text):
    mark = "\t" if "\t" in text else ","
    rows = (line.replace('"', "").split(mark) for line in text.splitlines())
    return "".join(mark.join(f'"{cell}"' for cell in row) + "\n" for row in rows)


RESAVED = {
    "as it is": lambda text: text,
    "semicolons and decimal commas": semicolons,
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "quotes": quoted,
    "a title and empty rows": lambda text: "Tuesday\n\n" + text.replace("\n", "\n\n"),
    "capitals": lambda text: (
        text.replace("Frame", "FRAME").replace("Marker", "MARKER").replace("Units", "UNITS")
    ),
    "no last line end": lambda text: text.rstrip("\n"),
    "a cut last line": lambda text: text + text.splitlines()[-1][:30],
    "no units": lambda text: text.replace("Millimeters", "").replace("\tmm", "\t"),
}


@pytest.mark.parametrize("change", RESAVED)
@pytest.mark.parametrize("text", [trc_text, motive_text])
def test_text_reads_the_same_however_it_was_saved(text, change):
    assert_usual(read("a.csv", RESAVED[change](text())))
    assert is_take(Path("a.csv"), Path("a.csv").read_bytes())


ODD_TRC = {
    "trailing tabs": lambda text: text.replace("\n", "\t\t\n"),
    "no trailing tabs": lambda text: text.replace("\t\t\t\n", "\n"),
    "wrong counts": lambda text: text.replace("\t12\t7\t", "\t900\t3\t"),
    "NaN for gaps": lambda text: text.replace("0\t\t\t", "0\tNaN\tNaN\tNaN"),
    "zeros for gaps": lambda text: text.replace("0\t\t\t", "0\t0\t0.0\t0"),
    "spaces": lambda text: text.replace("\t", " "),
    "aligned spaces": lambda text: text.replace("0\t\t\t", "0\tnan\tnan\tnan").replace("\t", "   "),
    "names side by side": lambda text: text.replace("I\t\t\t", "I\t"),
}


@pytest.mark.parametrize("oddity", ODD_TRC)
def test_trc_reads_the_same_with(oddity):
    assert_usual(read("a.trc", ODD_TRC[oddity](trc_text())))


def small_trc(*rows, rate=100, units="m"):
    head = f"DataRate\tUnits\n{rate}\t{units}\nFrame#\tTime\tA\n"
    return head + "".join(f"{frame}\t{time_s}\t1\t2\t3\n" for frame, time_s in rows)


@pytest.mark.parametrize(
    ("rate", "rows", "times_s", "rate_hz"),
    [
        (240, [(241, 1.0), (242, 1.0), (243, 1.01)], [1, 1 + 1 / 240, 1 + 2 / 240], 240),
        (100, [(1, 5.0), (2, 5.01), (5, 5.04)], [5, 5.01, 5.04], 100),
        (100, [(1, 0), (2, 0.01), (3, 0.02), (4, 0.04)], [0, 0.01, 0.02, 0.04], 100),
        (100, [(1, 0), (2, 0.02), (3, 0.04)], [0, 0.02, 0.04], 50),
        (100, [(1, ""), (2, "")], [0, 0.01], 100),
    ],
)
def test_trc_keeps_its_own_times_unless_they_are_only_rounded(rate, rows, times_s, rate_hz):
    take = read("a.trc", small_trc(*rows, rate=rate))
    assert [*take.times_s, take.rate_hz] == pytest.approx([*times_s, rate_hz])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.c3d", b"", "not a C3D"),
        ("a.c3d", c3d_file()[:5000], "no frames"),
        ("a.c3d", c3d_file(changes={"POINT:LABELS": None}), "POINT:LABELS"),
        ("a.trc", small_trc(), "no frames"),
        ("a.trc", small_trc((1, 0.5), (2, 0.1)), "frame 2 is at 0.1 s"),
        ("a.trc", small_trc((1, 0), units=""), "units"),
        ("a.trc", small_trc((1, 0), units="inches"), "inches"),
        ("a.trc", small_trc((1, "soon")), "line 4: 'soon' is not a number"),
        ("a.trc", small_trc((1, "0\t9")), "line 4 has 6 values"),
        ("a.csv", "0,0.000000,1.000000,2.000000,3.000000\n", "export it with its header"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_a_bad_file_gets_a_message_with_its_name_and_the_cause(name, content, cause):
    with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
        read(name, content)


def test_sizes_are_limited():
    Path("huge.trc").touch()
    os.truncate("huge.trc", 10**9 + 1)
    with pytest.raises(InputError, match="1 GB"):
        read_take(Path("huge.trc"))


@pytest.mark.parametrize(
    "log",
    [
        "frame,time,x,y,z\n" + "1,0.002500,0.010000,0.020000,1.000000\n" * 3,
        ("1,0.002500" + ",0.010000,0.020000,9.800000" * 9 + "\n") * 3,
        ("1,0.002500" + ",12,-40,1333" * 9 + "\n") * 3,
        "",
    ],
)
def test_an_accelerometer_log_is_not_a_take(log):
    assert not is_take(Path("log.csv"), log.encode())


@one_folder
@given(
    st.sampled_from([("a.c3d", c3d_file), ("a.trc", trc_text), ("a.csv", motive_text)]),
    st.lists(
        st.tuples(st.integers(0, 40) | st.integers(0, 900), st.binary(min_size=1, max_size=3)), max_size=6
    ),
    st.integers(0, 8000),
)
@pytest.mark.filterwarnings("error")
def test_a_damaged_file_gives_a_sound_take_or_a_message(kind, damage, cut):
    name, make = kind
    content = bytearray(made if isinstance(made := make(), bytes) else made.encode())
    for at, junk in damage:
        content[at : at + len(junk)] = junk
    content = bytes(content[: len(content) - cut % len(content)] if cut % 2 else content)
    is_take(Path(name), content)
    with suppress(InputError):
        take = read(name, content)
        assert take.positions.shape == (len(take.times_s), len(set(take.names)), 3)
        assert (np.diff(take.times_s) > 0).all()
        assert not np.isinf(take.positions).any()


def test_real_motive_exports_read_to_their_measured_markers():
    files = sorted(real("motive-csv").glob("*/*.csv"))
    assert files
    for path in files:
        expected, take = json.loads(path.with_suffix(".expected.json").read_text()), read_take(path)
        facts, markers = (
            expected["metadata"],
            [each for each in expected["objects"] if each["type"] == "Marker"],
        )
        metres = {"Meters": 1, "Centimeters": 0.01, "Millimeters": 0.001}[facts["Length Units"]]
        assert is_take(path, path.read_bytes()[:65_536])
        assert take.format == f"Motive CSV {facts['Format Version']}"
        assert take.rate_hz == float(facts["Export Frame Rate"])
        assert take.names == tuple(each["name"] for each in markers)
        assert take.times_s == pytest.approx(np.arange(expected["rows"]) / take.rate_hz)
        for marker, track in zip(markers, take.positions.transpose(1, 0, 2), strict=True):
            assert np.isfinite(track[:, 0]).sum() == marker["rows_with_position"]
            for end in filter(None, (marker.get("first"), marker.get("last"))):
                assert track[end["frame"]] / metres == pytest.approx(end["position"])


def test_a_real_export_without_its_header_is_known_and_refused():
    lines = real("motive-csv/motive-file-converter/test_markers_enabled.csv").read_text().splitlines(True)
    assert is_take(Path("a.csv"), "".join(lines[7:]).encode()[:65_536])
    with pytest.raises(InputError, match="with its header"):
        read("a.csv", "".join(lines[7:]))


def test_real_walks_read_as_expected_and_agree_with_the_labs_own_c3d():
    originals = 0
    for path in sorted(real("walking").glob("*/markers.trc")):
        expected, take = json.loads(path.with_name("expected.json").read_text()), read_take(path)
        sources = expected["markers_to_source_names"]
        assert (take.names, take.rate_hz, take.units) == (
            tuple(sources),
            expected["rate_hz"],
            expected["units"],
        )
        assert take.times_s == pytest.approx(np.arange(expected["frames"]) / take.rate_hz)
        assert np.isnan(take.positions).mean() == pytest.approx(expected["missing_sample_fraction"], abs=1e-3)
        if path.with_name("original.c3d").exists():
            original = read_take(path.with_name("original.c3d"))
            columns = [original.names.index(name) for name in sources.values()]
            np.testing.assert_allclose(original.positions[:, columns], take.positions, atol=6e-6)
            assert original.times_s == pytest.approx(take.times_s)
            originals += 1
    assert originals


def test_raw_counts_printed_as_floats_are_no_headless_export(tmp_path):
    rows = (f"{frame},{frame / 400:.6f}" + ",12.000000,-40.000000,2048.000000" * 9 for frame in range(30))
    assert not is_take(tmp_path / "log.csv", "\n".join(rows).encode())
