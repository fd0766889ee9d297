"""Motion capture through the core: axes, order, health, files and the daemon."""

import json
import tomllib
from dataclasses import replace
from functools import cache
from importlib.resources import files

import numpy as np
import pytest

from daemons import running
from helpers import health, judge, of_kind, real, replayed, rigside, verdicts
from motive import serving
from rigside.config import DEFAULT_NATNET, Config, Mocap, load
from rigside.errors import InputError
from rigside.events import Judgment
from rigside.files.batch import Arrival, Header, with_ticks
from rigside.files.inputs import open_input
from rigside.files.recording import write_recording
from rigside.judges.mocap.upright import turning_up
from rigside.loadout import Loadout
from rigside.overrides import Overrides
from rigside.settings import parse_settings, with_keys
from rigside_sim.mocap import natnet
from rigside_sim.mocap.cameras import Cameras
from rigside_sim.mocap.server import Server
from rigside_sim.mocap.tracking import Tracking, conversation
from rigside_sim.mocap.trc import write_trc
from rigside_sim.mocap.vault import Vaulting
from rigside_sim.mocap.walk import Walk

GREETING = 4  # messages before the first frame


@cache
def walking(up="y"):
    return Walk(5, cameras=Cameras(occlusion=0, glitches=0, heading_deg=30, up=up), rate_hz=100).scene()


def heard(datagrams, **keys):
    config = Config(target=(), mocap=(Mocap("lab", DEFAULT_NATNET, "gait", **keys),))
    return judge(datagrams, Loadout.load(config, taught=False))


def strides(published):
    return [(each.side, round(each.time_s, 3), each.length_m) for each in of_kind("stride", published)]


def later(datagrams, by_s):
    return [(time_s + by_s, data) for time_s, data in datagrams]


@pytest.mark.parametrize("up", ["x", "y", "z", "-x", "-y", "-z"])
def test_fault_16_any_up_axis_is_found_and_turned_up_without_mirroring(up):
    turning = turning_up(up)
    assert np.linalg.det(turning) == pytest.approx(1)
    scene = replace(walking("z"), positions=walking("z").positions @ turning.T, up=None)
    assert strides(heard(conversation(scene))) == strides(heard(conversation(walking("z")))) != []


@pytest.mark.parametrize(
    ("told", "keys", "cause"),
    [
        ("y", {"up": "z"}, '`up` is "z", but the markers show that y is up'),
        ("z", {}, 'Motive says that z is up, but the markers show y; if so, set up = "y"'),
        ("y", {"bar": ((0, -2, 4), (0, 2, 4))}, "`bar` is not level with y up"),
    ],
)
def test_a_contradiction_is_reported_and_nothing_is_judged(told, keys, cause):
    published = heard(conversation(replace(walking(), up=told)), **keys)
    assert cause in health(published)[-1][2]
    assert not verdicts(published)


def test_the_table_and_the_markers_together_overrule_motive():
    assert strides(heard(conversation(replace(walking(), up="z")), up="y"))


def test_lengths_in_other_units_are_reported():
    published = heard(conversation(replace(walking(), positions=walking().positions * 100)))
    assert "check the file's units or Motive's Scale" in health(published)[-1][2]
    assert not verdicts(published)


def test_repeated_late_and_damaged_frames_change_nothing():
    clean = list(conversation(walking()))
    leaping = natnet.encode_frame(natnet.Frame(7, 9e9), (4, 1))
    extras = {100: clean[100][1], 150: clean[140][1], 200: leaping, 250: clean[250][1][:-9], 300: b""}
    extras |= {at: clean[at - 70][1] for at in (320, 321, 330)}
    noisy = [
        each for at, (time_s, data) in enumerate(clean) for each in [(time_s, data), (time_s, extras.get(at))]
    ]
    published = heard([each for each in noisy if each[1] is not None])
    assert verdicts(published) == verdicts(heard(clean))
    last = of_kind("heartbeat", published)[-1]
    assert (last.rejected, last.late, last.lost) == (2, 6, 0)


def test_a_restart_of_motive_begins_a_new_clock():
    once = list(conversation(walking()))
    published = heard(once + later(once, 9))
    assert strides(published) == 2 * strides(heard(once))
    assert [state for _, state, _ in health(published)] == ["silent", "ok"]
    first, again = (each.occurred_at for each in of_kind("gait", published))
    assert (again - first).total_seconds() == pytest.approx(9, abs=0.02)


def test_an_outage_is_counted_as_loss():
    clean = list(conversation(walking()))
    assert of_kind("heartbeat", heard(clean[:100] + clean[250:]))[-1].lost == 150


@pytest.mark.parametrize("is_told", [True, False])
def test_another_up_axis_after_a_restart_is_followed_at_once(is_told):
    runs = [conversation(replace(walking(up), up=up if is_told else None)) for up in "zzy"]
    published = heard([each for number, run in enumerate(runs) for each in later(run, 6 * number)])
    assert strides(published) == [each for up in "zzy" for each in strides(heard(conversation(walking(up))))]


def test_a_person_whose_every_marker_is_filled_in_is_reported():
    scene = Walk(5, treadmill=True).scene()
    tracking, datagrams = Tracking(scene), list(conversation(scene))[:GREETING]
    for index in range(len(scene.positions)):
        frame = tracking.frame(index, time_s := index / scene.rate_hz, (4, 1))
        frame.markers = [each._replace(flags=natnet.MODEL_FILLED) for each in frame.markers]
        frame.sets[0].positions[0] += index / 100
        datagrams.append((time_s, natnet.encode_frame(frame, (4, 1))))
    published = heard(datagrams)
    assert health(published)[0][2].startswith("Walker moves, but the labelled markers show none")
    assert not verdicts(published)


def test_paused_playback_and_heavy_loss_are_named():
    clean = list(conversation(walking()))
    paused = clean[:50] + [(time_s, clean[49][1]) for time_s, _ in clean[50:]]
    assert "is playback paused" in health(heard(paused))[0][2]
    assert "many frames are missing" in health(heard(clean[:GREETING] + clean[GREETING::2]))[0][2]


def test_two_people_are_judged_apart():
    one = walking()
    names = (*one.names, *(name.replace("Walker", "Ben") for name in one.names))
    beside = np.roll(one.positions, 30, axis=0) + np.array([0, 0, 2])
    beside[:30] = np.nan
    both = replace(one, names=names, positions=np.concatenate([one.positions, beside], axis=1))
    published = of_kind("stride", heard(conversation(both)))
    assert {each.subject for each in published} == {"Walker", "Ben"}
    assert strides([each for each in published if each.subject == "Walker"]) == strides(
        heard(conversation(one))
    )


def test_a_file_needs_no_settings_and_is_judged_as_its_stream(tmp_path):
    write_trc(tmp_path / "walk.trc", walking())
    published = replayed(tmp_path / "walk.trc")
    np.testing.assert_allclose(
        [each[1:] for each in strides(published)],
        [each[1:] for each in strides(heard(conversation(walking())))],
        atol=0.002,
    )
    assert {each.occurred_at for each in published} == {None}
    assert (
        "the markers show that y is up" in rigside("replay", "walk.trc", "--set", "up=z", fails=True).stderr
    )


def test_inspect_prints_a_file_s_frames_and_a_table_that_reads_it(tmp_path):
    write_trc(tmp_path / "walk.trc", scene := walking())
    frames = [json.loads(line) for line in rigside("inspect", "walk.trc", "--frames").stdout.splitlines()]
    points = [[point or [np.nan] * 3 for point in frame["markers"].values()] for frame in frames]
    np.testing.assert_allclose(points, scene.positions, atol=1e-5)
    (tmp_path / "found.toml").write_text(report := rigside("inspect", "walk.trc").stdout)
    assert tomllib.loads(report)["mocap"] == [
        {"name": "mocap", "source": DEFAULT_NATNET, "judge": "gait", "up": "y"}
    ]
    assert strides(replayed("walk.trc", "--config", "found.toml"))


def test_the_real_capture_is_inspected_and_replayed():
    capture = real("natnet/python_natnet/traffic.pcapng")
    facts = json.loads(capture.with_suffix(".expected.json").read_text())
    frames = [json.loads(line) for line in rigside("inspect", capture, "--frames").stdout.splitlines()]
    assert len(frames) == facts["frame_count"]
    for frame, expected in (frames[0], facts["first_frame"]), (frames[-1], facts["last_frame"]):
        assert frame["time_s"] == pytest.approx(expected["timestamp"])
        assert list(frame["markers"])[:5] == [f"RaceQuad:Marker{number}" for number in range(1, 6)]
        positions = [each["position"] for each in expected["labeled_markers"]]
        np.testing.assert_allclose(list(frame["markers"].values()), positions, atol=1e-6)
    [(_, state, cause)] = health(replayed(capture))
    assert (state, "RaceQuad:Marker1" in cause, "Asset Markers" in cause) == ("degraded", True, True)


def test_a_later_file_of_a_run_replays_alone(tmp_path):
    datagrams = list(conversation(walking()))
    config = Config(target=(), mocap=(Mocap("lab", DEFAULT_NATNET, "gait"),))
    greetings = {DEFAULT_NATNET: [data for _, data in datagrams[:GREETING]]}
    arrivals = (Arrival(DEFAULT_NATNET, *each) for each in datagrams[GREETING:])
    write_recording(
        tmp_path / "2.mcap", Header("run", 2, True, config, greetings=greetings), with_ticks(arrivals)
    )
    assert strides(replayed("2.mcap")) == strides(heard(datagrams))
    assert "`subject`" in rigside("replay", "2.mcap", "--set", "subject=Bob", fails=True).stderr


def test_among_several_kinds_of_rig_a_model_goes_to_its_own(tmp_path):
    config = Config(mocap=(Mocap("lab", DEFAULT_NATNET, "gait"), Mocap("runway", DEFAULT_NATNET, "vault")))
    header = Header.of("run", Loadout.load(config, taught=False))
    for name, kind in ("dummy", "strike"), ("lab", "gait"), ("runway", "vault"):
        path = files("rigside_models") / "pretrained" / f"{kind}.npz"
        loadout = Overrides(settings=[f"model={path}"]).loadout(tmp_path, header)
        assert [table.name for table in loadout.config.tables if table.model] == [name]
        assert name in loadout.models | loadout.judge_models


def test_the_daemon_judges_two_servers_and_its_recording_replays_identically(tmp_path):
    vault = Vaulting(1, drills=0, rate_hz=120).scene()
    with Server(port=0, data_port=0) as runway, Server(port=0, data_port=0, version=(3, 0)) as walkway:
        (tmp_path / "rigside.toml").write_text(f"""
            data_dir = "data"
            web.listen = "127.0.0.1:0"
            publish.zeromq = "tcp://127.0.0.1:*"
            mocap = [
                {{ name = "runway", source = "{runway.url}", judge = "vault" }},
                {{ name = "walkway", source = "{walkway.url}", age_years = 9 }},
            ]
        """)
        with (
            running(tmp_path / "rigside.toml") as daemon,
            serving(runway, vault),
            serving(walkway, walking()),
        ):
            live = []
            while not {"vault", "gait"} <= {each.kind for each in live}:
                live += daemon.until(lambda event: event.kind in {"vault", "gait"})
            assert daemon.request("GET", "/api/rigs")[1].keys() == {"runway", "walkway"}
            daemon.stop()
    assert "udp://" not in daemon.log
    [recording] = (tmp_path / "data").rglob("*.mcap")
    assert verdicts(replayed(recording), ("at",)) == verdicts(live, ("at",))
    with open_input(recording) as (_, batches):
        greeted = {batch.change.source for batch in batches if batch.change}
    assert greeted == {runway.url, walkway.url}
    assert all(each.occurred_at <= each.at for each in live if isinstance(each, Judgment))


def test_inspect_listens_to_a_server():
    with Server(port=0, data_port=0) as server, serving(server, walking(), speed=10):
        [found] = json.loads(rigside("inspect", server.url, "--seconds", 0.3, "--json").stdout)
    assert (found["format"], found["rate_hz"], found["up"]) == (
        "NatNet 4.1 from Motive 3.1, unicast",
        100,
        "y",
    )
    assert found["roles"]["Walker:LHEE"] == "left_heel"


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ('source = "udp://127.0.0.1:1511"', "natnet://HOST"),
        ('source = "natnet://239.255.42.99"', "machine that runs Motive"),
        ('source = "natnet://127.0.0.1?group=10.0.0.1"', "`group`"),
        ('source = "natnet://127.0.0.1?colour=red"', "`colour`"),
        ('source = "natnet://a"\njudge = "sprint"', "judge"),
        ('source = "natnet://a"\nmarkers.left_hp = "A"', "left_hp"),
        ('source = "natnet://a"\nbar = [[0, 4200, -2200], [0, 4200, 2200]]', "metres"),
        ('source = "natnet://a"\nbar = [[0, nan, 0], [0, 4, 2]]', "`bar`"),
        ('source = "natnet://a"\nleg_length_m = 74', "leg_length_m"),
    ],
)
def test_a_wrong_key_is_named(tmp_path, keys, named):
    (tmp_path / "rigside.toml").write_text(f'[[mocap]]\nname = "lab"\n{keys}')
    with pytest.raises(InputError, match=named):
        load(tmp_path / "rigside.toml")


def test_a_setting_goes_to_the_tables_that_have_its_key_or_to_the_one_named():
    config = Config(mocap=(Mocap("runway", DEFAULT_NATNET), Mocap("walkway", DEFAULT_NATNET)))
    changed = with_keys(config, parse_settings(["id=3", "up=z", "runway.markers.left_hip=M1"]))
    assert changed.target[0].id == 3
    assert [(each.up, each.markers) for each in changed.mocap] == [("z", {"left_hip": "M1"}), ("z", {})]


def test_a_configuration_with_one_of_two_recorded_servers_gets_only_that_one_s_frames(tmp_path):
    tables = Mocap("a", f"{DEFAULT_NATNET}:1600", "gait"), Mocap("b", f"{DEFAULT_NATNET}:1700", "gait")
    arrivals = (Arrival(tables[1].source, *each) for each in conversation(walking()))
    header = Header("run", config=Config(target=(), mocap=tables))
    write_recording(tmp_path / "two.mcap", header, with_ticks(arrivals))
    for table in tables:
        (tmp_path / "one.toml").write_text(f'[[mocap]]\nname = "lab"\nsource = "{table.source}"')
        assert bool(strides(replayed("two.mcap", "--config", "one.toml"))) == (table.name == "b")
