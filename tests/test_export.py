import codecs
import csv
import io
import json
import re
from contextlib import closing
from datetime import datetime
from pathlib import Path

import aiohttp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import rigside
from histories import NOON, add, cue, served, store
from rigside import events
from rigside.coaching.athletes import Athlete
from rigside.history import queries
from rigside.history.export import Csv
from rigside.history.store import History, Unavailable

CAPTURED = [
    line
    for path in sorted(Path(__file__).with_name("captures").glob("*.jsonl"))
    for line in path.read_bytes().splitlines()
]


@pytest.fixture
async def history(tmp_path):
    with closing(History(tmp_path / "state" / "rigside", "a")) as history:
        for athlete_id, name in ("a1", "Zoë 李"), ("a2", "Bo"), ("a3", "bo"):
            await history.save_athlete(athlete_id, Athlete(name))
        add(history, [cue(1, athlete="a1"), cue(2, athlete="a2"), cue(3, rig="rob")])
        await history.catch_up()
        yield history


def table(payloads, kinds=(), athletes=None):
    layout = Csv(kinds)
    return layout.header + b"".join(layout.pieces(b"\n".join(payloads), athletes or {}))


def rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))


def leaves(values, prefix=""):
    for key, value in values.items():
        yield from leaves(value, f"{prefix}{key}_") if isinstance(value, dict) else [(prefix + key, value)]


def test_every_value_of_real_events_has_a_cell():
    seen = set()
    for payload, row in zip(CAPTURED, rows(table(CAPTURED)), strict=True):
        seen.add(row["kind"])
        for column, value in leaves(json.loads(payload)):
            if isinstance(value, str | int | float):
                assert row[column] == str(value)
            elif value:
                assert row[column]
    assert seen >= {"strike", "gait", "posture"}


def test_the_header_depends_on_the_kinds_alone():
    header = table([], ["round", "drill"])
    assert header == table([], ["drill", "round", "drill"])
    assert header.startswith(codecs.BOM_UTF8 + b"local_time,kind,rig,athlete_name,athlete,")
    assert {b"strength_best", b"repetitions_squat", b"scores_right"} <= set(header.split(b","))
    assert b"peak_g" not in header
    assert {b"features_tuck_knee_deg", b"margins_hips_room_m"} <= set(table([], ["vault"]).split(b","))


def test_a_negative_number_stays_a_number():
    answer = events.Answer(
        rig="-1", at=NOON, drill=1, cue=1, zones=[1, 2], struck=[None], score="false_start", reaction_s=-0.25
    )
    content = table([events.encode(answer)], ["answer"])
    assert content.endswith(b',"[1,2]","[null]","false_start",-0.25\r\n')
    assert rows(content)[0]["rig"] == "'-1"
    assert datetime.fromisoformat(rows(content)[0]["local_time"]).astimezone() == NOON


@given(st.text("=+-@\uff1d \t\r\n;,\"'a1é", min_size=1, max_size=8))
def test_no_text_becomes_a_formula(text):
    event, name = cue(1, rig=text, athlete="a1", zone_names=[text, text]), " ".join([*text.split(), "x"])
    content = table([events.encode(event)], ["cue"], {"a1": Athlete(name)})
    [row] = rows(content)
    assert row["rig"].replace("'", "") == text.replace("'", "")
    for separator in ",;\t":
        for cells in csv.reader(io.StringIO(content.decode(), newline=""), delimiter=separator):
            assert not any(re.match(r"\s*[-=+@\uff1d]", cell) for cell in cells)


async def test_the_command_and_the_download_agree(history):
    async with served(history) as url, aiohttp.ClientSession(url) as session:
        for name in "csv", "jsonl":
            for key, value in ("rig", "bob"), ("rig", "none"):
                response = await session.get("/api/export", params={"format": name, key: value})
                assert re.fullmatch(
                    rf'attachment; filename="rigside-[\d-]+\.{name}"', response.headers["Content-Disposition"]
                )
                rigside("export", f"--{key}", value, "--out", f"{value}.{name}")
                assert await response.read() == Path(f"{value}.{name}").read_bytes()
        response = await session.get("/api/export?format=xlsx")
        assert (response.status, "`format`" in await response.text()) == (400, True)
    assert [row["athlete_name"] for row in rows(Path("bob.csv").read_bytes())] == ["Zoë 李", "Bo"]


@pytest.mark.parametrize(
    ("arguments", "seqs"),
    [
        (["--athlete", "ZOE\u0308  李"], [1]),
        (["--athlete", "a2"], [2]),
        (["--kind", "round,cue", "--since", "2026-03-14T12:00:02Z", "--until", "today"], [2, 3]),
        (["--since", "yesterday"], []),
    ],
)
def test_the_command_selects_with_the_daemon_stopped(history, arguments, seqs):
    history.close()
    lines = rigside("export", "--format", "jsonl", *arguments).stdout_bytes.splitlines()
    assert [events.decode(line).seq for line in lines] == seqs


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--athlete", "Bo"], "give one of the ids a2, a3"),
        (["--athlete", "Al"], "nobody is called 'Al'"),
        (["--since", "3/4/26"], "is not a time such as"),
        (["--out", "all.xlsx"], "give --format"),
        (["--out", "all.csv", "--format", "jsonl"], "--out ends in .csv"),
        (["--out", "state/rigside/history.sqlite", "--format", "csv"], "is not a .csv file"),
    ],
)
def test_the_command_names_a_mistake(history, arguments, message):
    assert message in rigside("export", *arguments, fails=True).output


def test_the_command_says_where_it_found_no_history(tmp_path):
    assert f"no history in {tmp_path}/state/rigside" in rigside("export", fails=True).output
    assert not list(tmp_path.iterdir())


def test_a_failed_export_spares_the_earlier_one(tmp_path, monkeypatch):
    def failing(*_):
        yield events.encode(cue(1)) + b"\n"
        raise Unavailable("damaged")

    store(tmp_path / "state" / "rigside", [])
    monkeypatch.setattr(queries, "pages", failing)
    Path("all.csv").write_text("earlier")
    rigside("export", "--out", "all.csv", fails=True)
    assert (Path("all.csv").read_text(), len(list(tmp_path.iterdir()))) == ("earlier", 2)
