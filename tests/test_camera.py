"""A camera as a whole: its events, its health, replay and the daemon."""

import json
import shutil
from importlib.resources import files

import dpkt
import pytest

from daemons import running
from filming import frames_of, unpacked, watched, with_keys
from helpers import health, of_kind, real, replayed, rigside, verdicts
from rigside.config import Camera, load
from rigside.errors import InputError
from rigside.events import Judgment
from rigside.files.resending import recorded
from rigside.judges.posture.steady import SteadyPosture

STANDING = frames_of("stand:5", 1)
SQUATS = frames_of("stand:1,squat*2,stand:9", 9, times=False)
NOBODY = b'{"people":[]}'


def at_30_hz(frames):
    return [(index / 30, with_keys(data, time_s=index / 30)) for index, data in enumerate(frames)]


def said(published):
    return [(each.posture, *sorted(set(each.flags) - {"untaught"})) for each in of_kind("posture", published)]


def write(folder, frames, name="clip_{:012}_keypoints.json"):
    folder.mkdir(exist_ok=True)
    for index, (_, data) in enumerate(frames):
        (folder / name.format(index)).write_bytes(data)
    return folder


def test_each_change_of_posture_is_one_event_within_200_ms():
    held = [data for name in ("stand", "t", "squat", "stand") for _, data in frames_of(f"{name}:5", 1)]
    published = of_kind("posture", watched(at_30_hz(held)))
    assert [(each.person, each.posture) for each in published] == [
        (1, "stand"),
        (1, "t"),
        (1, "squat"),
        (1, "stand"),
    ]
    for second, event in enumerate(published[1:], 1):
        assert second <= event.time_s < event.decided_s <= second + 0.2


def test_a_guess_on_a_border_does_not_flicker():
    steady, guesses = (
        SteadyPosture(),
        ["t"] * 10 + (["unknown"] * 2 + ["t"] * 3 + ["unknown"] * 7 + ["t"] * 3) * 9,
    )
    changes = [steady.hear(index / 30, guess, 1.0) for index, guess in enumerate(guesses)]
    assert [each.posture for each in changes if each] == ["t"]


def test_a_doubtful_guess_must_last_longer():
    steady = SteadyPosture()
    assert [index for index in range(30) if steady.hear(index / 32, "seated", 0.45)] == [13]


def test_a_posture_is_withdrawn_when_the_person_leaves_or_cannot_be_seen():
    def from_the_waist_up(data):
        [person] = json.loads(data)["people"]
        joints = person["pose_keypoints_2d"]
        joints[30:36], joints[39:45], joints[57:] = [0] * 6, [0] * 6, [0] * 18
        return with_keys(data, people=[person])

    whole = [data for _, data in STANDING]
    upper = list(map(from_the_waist_up, whole))
    assert said(watched(at_30_hz(upper * 2))) == []
    published = watched(at_30_hz(whole + upper * 2 + whole + [NOBODY] * 90))
    assert said(published) == [("stand",), ("unknown", "too_few_joints"), ("stand",), ("unknown", "gone")]
    assert {each.confidence for each in of_kind("posture", published)[1::2]} == {None}


@pytest.mark.parametrize("speed", [0.1, 1, 100])
def test_without_true_times_repetitions_count_but_have_no_tempo(speed):
    frames = [
        (time_s / speed, with_keys(data, file=f"a_{index}.json"))
        for index, (time_s, data) in enumerate(SQUATS)
    ]
    untimed, timed = (of_kind("repetition", watched(frames, rate_hz=rate_hz)) for rate_hz in (None, 30))
    assert [(each.count, each.tempo_s, each.flags) for each in untimed] == [
        (1, None, ["untimed"]),
        (2, None, ["untimed"]),
    ]
    assert [each.depth for each in timed] == [each.depth for each in untimed]
    assert all(1 < each.tempo_s < 4 and not each.flags for each in timed)


@pytest.mark.parametrize(("second", "pause_s"), [("ben", 0), ("anna", 15)])
def test_another_video_or_a_restart_begins_with_new_people(second, pause_s):
    frames = [
        (start_s + time_s, with_keys(data, file=f"{name}_{index}.json"))
        for name, start_s in (("anna", 0), (second, 9 + pause_s))
        for index, (time_s, data) in enumerate(SQUATS)
    ]
    counted = of_kind("repetition", watched(frames, rate_hz=30))
    assert [(each.person, each.count) for each in counted] == [(1, 1), (1, 2), (2, 1), (2, 2)]


def test_a_slow_estimator_is_named_and_the_health_does_not_flap():
    frames = [(3 * index, with_keys(NOBODY, file=f"{index}.json")) for index in range(20)]
    assert "too slow" in (reported := health(watched(frames)))[-1][2]
    assert len(reported) <= 5


@pytest.mark.parametrize(("count", "step"), [(3, 1), (12, 500)])
def test_numbered_pictures_are_stills(count, step, tmp_path):
    names = [f"IMG_{1000 + step * index}_keypoints.json" for index in range(count)]
    for name in names:
        (tmp_path / name).write_bytes(STANDING[0][1])
    assert [(each.file, each.posture) for each in replayed(tmp_path)] == [(name, "stand") for name in names]


def test_replay_says_why_nothing_is_judged(tmp_path, caplog):
    stuck = write(tmp_path / "stuck", [(0, STANDING[0][1])] * 20)
    assert "`time_s` does not rise" in rigside("replay", stuck, fails=True).stderr
    assert replayed(write(tmp_path / "aside", STANDING), "--set", "area=[0, 0, 9, 9]") == []
    assert "`area`" in caplog.text


def test_among_several_kinds_of_file_a_setting_goes_to_its_own(tmp_path):
    write(tmp_path / "frames", SQUATS)
    rigside("sim", "target", "--seconds", 3, "--out", tmp_path / "a.mcap")
    assert {"strike", "repetition"} <= {each.kind for each in replayed(tmp_path, "--set", "layout=body25")}
    assert "layuot" in rigside("replay", tmp_path, "--set", "layuot=body25", fails=True).stderr


def test_squeezed_coordinates_give_no_angle_until_the_aspect_is_set():
    def squats(scale, **keys):
        return of_kind(
            "repetition", watched(frames_of("stand:1,squat*1,stand:9", 6, azimuth=90, scale=scale), **keys)
        )

    [in_pixels], [squeezed], [restored] = (
        squats(0),
        squats(3),
        squats(3, aspect=16 / 9, area=(0.3, 0, 0.7, 1)),
    )
    assert (squeezed.depth_deg, squeezed.flags) == (None, ["no_aspect"])
    assert restored.depth_deg == pytest.approx(in_pixels.depth_deg, abs=1)


def test_a_stranger_who_stands_where_the_athlete_lay_takes_neither_id_nor_count():
    athlete = [data for _, data in frames_of("push_up*9", 14, azimuth=90)]
    athlete[180:210] = [data for _, data in STANDING]
    published = watched(at_30_hz(athlete))
    assert {each.person for each in of_kind("repetition", published)} == {1}
    assert [each.person for each in of_kind("posture", published) if each.posture == "stand"] == [2]


def test_turning_round_between_two_frames_is_no_change_of_posture():
    sides = [frames_of("yoga_warrior2_left:5", 1, azimuth=azimuth) for azimuth in (0, 180, 0)]
    assert said(watched(at_30_hz([data for side in sides for _, data in side]))) == [("yoga_warrior2_left",)]


def test_bad_frames_are_counted_and_change_nothing():
    junk = [
        b"",
        b"\xff",
        b"[]",
        STANDING[0][1][:90],
        with_keys(NOBODY, time_s=1e300),
        with_keys(NOBODY, file="1_keypoints_1.json"),
    ]
    frames = frames_of("stand:5", 2.5)
    mixed = watched([(time_s, each) for time_s, data in frames for each in (data, *junk)])
    assert verdicts(mixed) == verdicts(watched(frames)) != []
    assert "are rejected" in health(mixed)[0][2]
    assert of_kind("heartbeat", mixed)[-1].rejected_for.keys() >= {"not JSON, or cut short"}


def test_a_wrong_layout_is_named_and_nothing_is_judged():
    published = watched(frames_of("stand:5", 2, layout="body25b"), layout="BODY_25")
    assert health(published) == [("mat", "degraded", "`layout` is body25, but the frames are body25b")]
    assert verdicts(published) == []


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        ([(0, b"x"), (9, b"x")], "not JSON"),
        ([*STANDING, (9, NOBODY)], "frames have stopped"),
        ([(index / 30, with_keys(NOBODY, time_s=index * 33)) for index in range(90)], "`time_s`"),
        (
            [(index / 30, with_keys(NOBODY, time_s=index / 30 + index % 2 * 99)) for index in range(90)],
            "two senders",
        ),
    ],
)
def test_health_names_the_cause(frames, cause):
    assert cause in health(watched(frames))[0][2]


@pytest.mark.parametrize(
    ("name", "people"), [("multi_person_body25", 10), ("balance_bystander_body25b", 2), ("walk_body25", 1)]
)
def test_a_real_folder_has_its_people_and_no_repetition(name, people, tmp_path):
    [found] = json.loads(rigside("inspect", unpacked(name, tmp_path), "--json").stdout)
    assert (found["followed"], found["rate_hz"], found["fault"]) == (people, None, None)
    assert list(found["judgments"]) == ["posture"]


def test_a_real_body25b_folder_is_refused_as_body25(tmp_path):
    folder = unpacked("balance_bystander_body25b", tmp_path)
    result = rigside("replay", folder, "--set", "layout=body25", fails=True)
    assert (result.stdout, "the frames are body25b" in result.stderr) == ("", True)


def test_a_single_picture_is_judged_as_a_still():
    assert said(replayed(real("openpose/v1.2_coco18.json"))) == [("stand", "still", "untimed")]


def test_a_folder_replays_in_order_of_number_and_video_by_video(tmp_path):
    folder = write(tmp_path / "frames", SQUATS, "a_{}_keypoints.json")
    once = replayed(folder, "--set", "rate_hz=30")
    assert verdicts(once) == [each | {"rig": "camera"} for each in verdicts(watched(SQUATS, rate_hz=30))]
    assert verdicts(replayed(*sorted(folder.iterdir()), "--set", "rate_hz=30")) == verdicts(once)
    write(folder, SQUATS, "b_{}_keypoints.json")
    (folder / "b_999_keypoints.json").write_text('{"people":[{"pose')
    assert verdicts(replayed(tmp_path, "--set", "rate_hz=30")) == 2 * verdicts(once)
    assert {each.occurred_at for each in once} == {None}


def test_what_inspect_prints_is_a_configuration(tmp_path):
    folder = write(tmp_path / "frames", frames_of("stand:5", 1, layout="halpe26"))
    (tmp_path / "a.toml").write_text(rigside("inspect", folder).stdout)
    config = load(tmp_path / "a.toml")
    assert config.tables == (Camera("camera", "udp://127.0.0.1:5560", layout="halpe26"),)
    assert said(replayed(folder, "--config", tmp_path / "a.toml")) == [("stand",)]


def test_a_capture_of_frames_replays(tmp_path):
    with (tmp_path / "a.pcap").open("wb") as file:
        writer = dpkt.pcap.Writer(file, linktype=101)
        for time_s, data in STANDING:
            writer.writepkt(bytes(dpkt.ip.IP(p=17, data=dpkt.udp.UDP(dport=5560, data=data))), 1e9 + time_s)
    assert said(replayed(tmp_path / "a.pcap")) == [("stand",)]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('source = "folder:"', "`source`"),
        ('source = "folder:a"\nlayout = "body26"', "halpe26"),
        ('source = "folder:a"\narea = [5, 5, 1, 9]', "`area`"),
        ('source = "folder:a"\n[[camera]]\nname = "two"\nsource = "folder:./a"', "needs its own"),
    ],
)
def test_a_wrong_table_is_named(keys, cause, tmp_path):
    (tmp_path / "a.toml").write_text(f'[[camera]]\nname = "mat"\n{keys}')
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "a.toml")


def test_the_daemon_judges_a_port_and_a_folder_and_its_recording_replays_identically(tmp_path):
    (tmp_path / "rigside.toml").write_text("""
        data_dir = "data"
        web.listen = "127.0.0.1:0"
        publish.zeromq = "tcp://127.0.0.1:*"
        camera = [{ name = "far", source = "udp://127.0.0.1:0" }, { name = "near", source = "folder:out" }]
    """)
    with running(tmp_path / "rigside.toml") as daemon:
        write(tmp_path / "out", SQUATS)
        live = daemon.until(lambda event: event.kind == "repetition" and event.count == 2)
        daemon.send(STANDING)
        live += daemon.until(lambda event: event.kind == "posture" and event.rig == "far")
        daemon.stop()
    judged, recordings = (
        [each for each in live if isinstance(each, Judgment)],
        tmp_path / "data" / "recordings",
    )
    assert [each for each in replayed(recordings) if isinstance(each, Judgment)][: len(judged)] == judged
    assert len(list((tmp_path / "out").iterdir())) == len(SQUATS)
    assert {data for _, data in recorded(recordings, "udp://127.0.0.1:9")} <= {data for _, data in STANDING}
    assert b"clip_000000000000" in next(recorded(recordings, "udp://127.0.0.1:9", "near"))[1]
    shutil.copy(files("rigside_models") / "pretrained" / "posture.npz", tmp_path / "own.npz")
    again = of_kind("posture", replayed(recordings, "--set", f"far.model={tmp_path / 'own.npz'}"))
    assert {(each.rig, "untaught" in each.flags) for each in again} == {("far", False), ("near", True)}
