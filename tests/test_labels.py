from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigside.errors import InputError
from rigside.training.labels import Found, Label, match, read_labels


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("labels") / "labels.csv"

    def read(text, encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return [(label.time_s, label.zone) for label in read_labels(path)]

    return read


def found(time_s, file="day/a.mcap", rig="dummy-1", boot=1):
    seen = SimpleNamespace(strike=SimpleNamespace(time_s=time_s, rig=rig, boot=boot), rig_id=int(rig[-1]))
    return Found(seen, Path(file), simulated=True)


def matched(labels, strikes):
    return [(label.time_s, strikes.index(strike)) for label, strike in match(labels, strikes)]


@pytest.mark.parametrize(
    "text",
    [
        "time_s,zone\n1.125,2\n1200.5,9\n",
        "time_s;zone\r\n1,125;2\r\n1.200,5;9\r\n",
        'Time (s),Zone\n"1.125",Jaw left\n"1,200.5",ABDOMEN',
        "Tuesday, pads\n\nzone\ttime_s\tnote\n\n2.0\t1.125\n\t\t\n9\t1200.5\tgood\n",
        "sep=;\ntime_s ; zone;\n# warm-up\n1.125 ; 2;\ntime_s ; zone;\n1.2005E+03;9;\n",
        "time_s zone\n1.125   2\n1200.5  9\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_labels_as_people_save_them(read, text, encoding):
    assert read(text, encoding) == [(1.125, 2), (1200.5, 9)]


@pytest.mark.parametrize("name", ["Vaë Bâbô-Duçbüté", "Bufa ✅", "头", "Голова"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_own_zone_names_are_kept_and_numbered_as_they_appear(name, encoding, tmp_path):
    (tmp_path / "own.csv").write_text(f"time_s,zone\n1,{name}\n2,Low pad\n3,low_pad\n", encoding)
    labels = read_labels(tmp_path / "own.csv")
    assert [(each.zone, each.zone_name) for each in labels] == [(1, name), (2, "Low pad"), (2, "Low pad")]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("", "no header row"),
        ("t,zone\n1,2", "time_s and zone"),
        ("time_s,zone\n", "no labels"),
        ("time_s,zone,zone\n1,2,3", "two columns"),
        ("time_s,zone\n1,2\nsoon,2", "line 3: time_s is 'soon'"),
        ("time_s,zone\n#VALUE!,2\n1,2", "line 2: time_s is '#VALUE!'"),
        ("time_s,zone\n1,", "zone is empty"),
        ("time_s,zone\n1,0", "zone is '0'"),
        ("time_s,zone\n1,2\n2,hed", "name all the zones or none"),
        ("time_s,zone\n1,=A1", "starts with a letter"),
        ("time_s,zone,force_n\n1,2,-5", "positive"),
        ("time_s,zone\n1,2.5", "zone is '2.5'"),
        ("time_s,zone\n1,5,2", "decimal comma"),
        ("time_s;zone\n5.123;2\n7,5;2", "decimals or thousands"),
        ('time_s,zone,athlete\n1,2,"Bob\n3,4,Ann', "line 2: check its quotes"),
        ("time_s,zone\n1 5,2", "not a number"),
    ],
)
def test_a_bad_table_names_its_cause(read, text, named):
    with pytest.raises(InputError, match=named):
        read(text)


@given(
    st.lists(st.tuples(st.integers(0, 10**10), st.integers(1, 32)), min_size=1),
    st.sampled_from([",.", ";,", "\t.", "\t,"]),
)
def test_any_labels_come_back(read, rows, marks):
    lines = [f"{ticks / 1e4:.4f}".replace(".", marks[1]) + f"{marks[0]}{zone}" for ticks, zone in rows]
    assert read("\n".join([f"time_s{marks[0]}zone", *lines])) == [(ticks / 1e4, zone) for ticks, zone in rows]


@given(st.text(' ,;."\n\r-e#0129²\0z'))
def test_junk_is_read_or_refused_clearly(read, junk):
    with suppress(InputError):
        assert all(1 <= zone <= 32 for _, zone in read("time_s,zone,boot\n" + junk))


def test_a_label_takes_the_nearest_strike_and_a_strike_one_label():
    labels = [Label("", time_s, 1) for time_s in (1.2, 1.02, 2.3, 9.0)]
    assert matched(labels, [found(1.0), found(2.0), found(2.5)]) == [(1.02, 0), (2.3, 2)]


@pytest.mark.parametrize(
    ("column", "other", "value"),
    [
        ("file", "day/b.mcap", "b.mcap"),
        ("file", "night/a.mcap", "night\\a.mcap"),
        ("rig", "dummy-2", "2"),
        ("rig", "dummy-2", "Dummy-2"),
        ("boot", 2, 2),
    ],
)
def test_a_time_that_two_clocks_share_needs_a_column(column, other, value):
    strikes = [found(1.0), found(1.1, **{column: other})]
    with pytest.raises(InputError, match=f"add a `{column}` column"):
        match([Label("", 1.0, 1)], strikes)
    assert matched([Label("", 1.0, 1, **{column: value})], strikes) == [(1.0, 1)]
