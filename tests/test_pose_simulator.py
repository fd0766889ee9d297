import csv
import json
import socket
import tracemalloc
from collections import deque
from itertools import islice

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from rigside import skeleton
from rigside.cli import pose_sim
from rigside.errors import InputError
from rigside.files.recording import RecordingReader
from rigside.wire.openpose import decode
from rigside_sim.pose import folder, openpose
from rigside_sim.pose.body import POINTS, of_both_sides
from rigside_sim.pose.camera import Camera
from rigside_sim.pose.faults import Faults
from rigside_sim.pose.practice import Practice
from rigside_sim.pose.routine import POSTURES, parse

BODY25 = skeleton.LAYOUTS["body25"]


def bodies(routine, seconds, seed=0, person=0, **more):
    """The true [frame, point, axis], at 30 Hz."""
    pieces = islice(Practice(seconds, seed, routine=routine, **more).bodies(), int(seconds * 30) // 128 + 1)
    return np.concatenate(list(pieces))[: int(seconds * 30), person]


def at(body, name):
    return body[..., POINTS.index(name), :]


def bend_deg(body, *names):
    first, middle, last = (at(body, name) for name in names)
    a, b = middle - first, last - middle
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), (a * b).sum(axis=-1)))


def frames(seconds=20, people=1, routine="t:99", azimuth=0, **faults):
    return list(Practice(seconds, 1, people, routine, azimuth=azimuth, faults=Faults.only(**faults)).frames())


def seen(**how):
    return np.array([frame.points[0] for frame in frames(**how)])


@pytest.mark.parametrize("seed", range(3))
def test_a_body_keeps_its_bones_stays_on_the_floor_and_never_jumps(seed):
    routine = (
        ",".join(f"{name}:0.2" for name in POSTURES) + ",push_up*1,sit_up*1,walk:4,march:1,squat*1,walk:2"
    )
    body = bodies(routine, 65, seed)
    for ends in (("LHip", "LKnee"), ("RKnee", "RAnkle"), ("LElbow", "LWrist"), ("Neck", "MidHip")):
        assert np.ptp(np.linalg.norm(at(body, ends[0]) - at(body, ends[1]), axis=-1)) < 1e-9
    lowest_m = body[..., 2].min(axis=1)
    assert lowest_m.min() > -0.01
    assert lowest_m.max() < 0.11
    assert np.linalg.norm(np.diff(body, axis=0), axis=-1).max() < 0.25


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("exercise", "planted", "joint"),
    [
        ("squat", ["Ankle"], ["LHip", "LKnee", "LAnkle"]),
        ("push_up", ["Wrist", "BigToe"], ["LShoulder", "LElbow", "LWrist"]),
        ("sit_up", ["Ankle", "Hip"], ["LShoulder", "LHip", "LKnee"]),
    ],
)
def test_repetitions_are_as_labelled_and_what_bears_weight_stays_put(exercise, planted, joint, seed):
    routine = f"{exercise}*1@1/2,half_{exercise}*1"
    body = bodies(routine, 5, seed)
    full, half, *_ = Practice(5, seed, routine=routine).repetitions
    assert (full.exercise, full.depth, full.full, half.full) == (exercise, 1, True, False)
    assert full.ended_s - full.began_s == pytest.approx(2)
    bend = bend_deg(body, *joint)
    assert abs(bend[:70].argmax() / 30 - full.turned_s) < 0.1
    deep, shallow = (bend[round(30 * each.turned_s)] - bend[0] for each in (full, half))
    assert deep > 75
    assert 0.3 < shallow / deep < 0.5
    assert np.ptp(body[:, of_both_sides(*planted)], axis=0).max() < 0.04


@pytest.mark.parametrize("name", ["yoga_tree", "yoga_warrior2"])
@pytest.mark.parametrize(("side", "bent", "straight"), [("left", "L", "R"), ("right", "R", "L")])
def test_a_postures_side_is_that_of_its_bent_knee(name, side, bent, straight):
    body = bodies(f"{name}_{side}:1", 1)[0]
    assert bend_deg(body, bent + "Hip", bent + "Knee", bent + "Ankle") > 45
    assert bend_deg(body, straight + "Hip", straight + "Knee", straight + "Ankle") < 10


def test_a_walker_goes_out_and_back_on_feet_that_do_not_slide():
    body = bodies("walk:4,stand:9", 6)
    hips = at(body, "MidHip")[:, :2]
    assert np.ptp(hips, axis=0).max() > 0.9
    assert np.linalg.norm(hips[-1] - hips[0]) < 0.1
    steps_m = np.linalg.norm(np.diff(body[:30, of_both_sides("Ankle"), :2], axis=0), axis=-1)
    assert steps_m.min(axis=1).sum() < 0.1 * steps_m.max(axis=1).sum()


def test_the_default_routine_soon_shows_postures_and_squats():
    for seed in range(10):
        practice = Practice(11, seed)
        assert len({each.name for each in practice.postures}) >= 3
        assert [each.exercise for each in practice.repetitions if each.full][:2] == ["squat"] * 2


def test_people_can_have_routines_of_their_own():
    practice = Practice(3, people=3, routine="t:9;star:9")
    assert practice.postures == [(0, 0, 3, "t"), (1, 0, 3, "star"), (2, 0, 3, "t")]


@pytest.mark.parametrize("people", [1, 4, 10])
def test_everybody_fits_in_the_picture(people):
    for frame in Practice(45, 2, people, rate_hz=5, faults=Faults.only()).frames():
        assert frame.identities.tolist() == list(range(people))
        assert frame.points[..., 2].all()


def test_the_camera_sees_from_its_azimuth_and_distance():
    def x(name, **view):
        practice = Practice(1, routine="stand:1", faults=Faults.only(), **view)
        return next(practice.frames()).points[0, BODY25.index(name), 0] - 639.5

    assert x("LWrist", azimuth=0) > 0 > x("LWrist", azimuth=180)
    assert x("LBigToe", azimuth=90) < x("LHeel", azimuth=90)
    assert x("LWrist", azimuth=0, camera=Camera(8)) == pytest.approx(x("LWrist", azimuth=0) / 2, rel=0.05)


@pytest.mark.parametrize("layout", skeleton.LAYOUTS)
def test_the_daemon_reads_each_layout_and_agrees_on_its_order(layout):
    practice = Practice(2, people=2, layout=layout, faults=Faults(ghosts=0.5, nans=0.2))
    for frame, (time_s, data) in zip(practice.frames(), practice.datagrams(), strict=True):
        read = decode(data)
        assert read.time_s == pytest.approx(time_s, abs=1e-6)
        np.testing.assert_allclose(read.points.ravel(), frame.points.ravel(), rtol=1e-5)
    ours, theirs = (
        [name.replace("UpperNeck", "Neck").replace("HeadTop", "Head") for name in table[layout]]
        for table in (openpose.LAYOUTS, skeleton.LAYOUTS)
    )
    assert ours == theirs


@pytest.mark.parametrize(("scale", "least"), [(3, 0), (4, -1)])
def test_keypoint_scales_shrink_each_axis_by_itself_and_move_missing_joints(scale, least):
    pixels, points = (
        next(Practice(faults=Faults.only(missing=0.3), scale=each).frames()).points for each in (0, scale)
    )
    np.testing.assert_allclose((points[..., :2] - least) / (1 - least) * (1279, 719), pixels[..., :2])
    assert {tuple(each) for each in points[points[..., 2] == 0]} == {(least, least, 0)}


def test_the_seed_decides_the_frames_and_a_longer_practice_begins_alike():
    short, longer, other = (list(Practice(*each).datagrams()) for each in ((5, 1), (9, 1), (5, 2)))
    assert len(short) == 150
    assert short == longer[:150] != other


def test_memory_does_not_grow_with_time():
    peaks = []
    for seconds in (15, 15, 60):
        tracemalloc.start()
        deque(Practice(seconds, routine="stand:1,squat*2").frames(), maxlen=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.2 * peaks[1]


def test_shuffled_rows_keep_their_identities():
    shuffled = frames(5, people=3, shuffled=True)
    assert len({tuple(frame.identities) for frame in shuffled}) == 6
    for frame in shuffled:
        assert frame.identities[frame.points[:, 1, 0].argsort()].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("fault", "share"),
    [
        ("ghosts", lambda frame: -1 in frame.identities),
        ("fragments", lambda frame: -1 in frame.identities),
        ("swaps", lambda frame: (frame.points[0, [5, 12], 0] < frame.points[0, [2, 9], 0]).any()),
        ("missing", lambda frame: (frame.points[0, 15:, 2] == 0).mean()),
        ("dropouts", lambda frame: not len(frame.points)),
        ("empty", lambda frame: not len(frame.points)),
        ("overconfident", lambda frame: (frame.points[..., 2] > 1).mean()),
        ("nans", lambda frame: b"-nan" in openpose.encode(frame.points)),
    ],
)
def test_a_fault_takes_its_share(fault, share):
    assert np.mean([share(frame) for frame in frames(40, **{fault: 0.2})]) == pytest.approx(0.2, abs=0.07)
    assert not any(share(frame) for frame in frames(5))


def test_a_fragment_holds_just_what_its_person_lacks():
    for whole, split in zip(frames(2), frames(2, fragments=1), strict=True):
        assert split.identities.tolist() == [0, -1]
        np.testing.assert_array_equal(split.points.sum(axis=0), whole.points[0])


def test_noise_and_coarse_pixels():
    clean = seen()
    trunk_px = np.linalg.norm(clean[0, 1, :2] - clean[0, 8, :2])
    assert (seen(noise=0.05) - clean)[..., :2].std() == pytest.approx(0.05 * trunk_px, rel=0.1)
    assert not (seen(grid_px=8)[..., :2] % 8).any()


def test_the_body_hides_its_far_side():
    found = dict(zip(BODY25, (seen(azimuth=90, far_side=True)[..., 2] > 0).mean(axis=0), strict=True))
    assert found["LElbow"] == found["LEar"] == found["Nose"] == 1
    assert found["REar"] < found["RElbow"] < 0.6


def test_a_bystander_comes_crosses_and_goes():
    necks = [frame.points[frame.identities == 1, 1] for frame in frames(14, bystander=True)]
    x = [neck[0, 0] for neck in necks if neck[:, 2].any()]
    assert not len(necks[0])
    assert min(x) < 50 < 1230 < max(x)


@pytest.mark.parametrize(
    ("routine", "cause"),
    [
        ("", "is not NAME:SECONDS"),
        ("squat", "is not NAME:SECONDS"),
        ("dance:2", "yoga_tree_left"),
        ("t*2", "squat, push_up, sit_up"),
        ("t:0", "the seconds must be"),
        ("squat*0", "the count must be"),
        ("squat*2@3", "the depth must be"),
    ],
)
def test_a_bad_routine_names_its_cause(routine, cause):
    with pytest.raises(ValueError, match=cause):
        Practice(routine=routine)


@settings(max_examples=40, deadline=None)
@given(st.from_regex(r"(t|walk|march|(half_)?(squat|push_up|sit_up))([:*@/][01]?\.?\d){1,3}", fullmatch=True))
def test_a_routine_is_refused_or_can_be_performed(routine):
    try:
        parse(routine)
    except ValueError:
        return
    assert np.isfinite(bodies(routine, 2)).all()


def test_half_written_files_are_empty_then_cut_then_whole(tmp_path):
    practice = Practice(1 / 30, faults=Faults(half_written=1))
    path = tmp_path / folder.file_name(0)
    _, empty, cut = (path.exists() and path.read_bytes() for _ in folder._writing(practice, tmp_path, False))
    assert empty == b"" != cut
    assert path.read_bytes().startswith(cut)
    assert cut != path.read_bytes() == next(practice.datagrams(times=False))[1]


def test_a_restart_rewrites_its_own_files_and_never_anothers(tmp_path):
    practice = Practice(1, faults=Faults(restart_s=0.5))
    folder.write_folder(practice, tmp_path, webcam=True)
    last = [data for _, data in practice.datagrams(times=False)][15:]
    with pytest.raises(FileExistsError):
        folder.write_folder(Practice(1), tmp_path, webcam=True)
    assert [path.read_bytes() for path in sorted(tmp_path.iterdir())] == last
    assert (tmp_path / "000000000014_keypoints.json").exists()


def sim(*arguments):
    return CliRunner().invoke(pose_sim.sim, [str(each) for each in arguments], catch_exceptions=False)


def test_the_command_fills_a_folder_with_labels_beside_it_and_spares_what_is_there(tmp_path):
    (out := tmp_path / "frames").mkdir()
    (out / "notes.txt").write_text("mine")
    sim("--out", out, "--seconds", 7, "--rate", 10, "--routine", "t:1,squat*1,half_squat*1,walk:9")
    names = [f"practice_{index:012}_keypoints.json" for index in range(70)]
    assert sorted(path.name for path in out.iterdir()) == ["notes.txt", *names]
    assert json.loads((out / names[0]).read_text()).keys() == {"version", "people"}
    header, held, repeated = csv.reader((tmp_path / "frames.labels.csv").read_text().splitlines())
    assert header == ["time_s", "until_s", "person", "posture", "exercise", "origin"]
    assert held == ["0.000", "1.000", "1", "t", "", "simulation"]
    assert repeated[2:] == ["1", "", "squat", "simulation"]
    with pytest.raises(InputError, match="holds frames already"):
        sim("--to", f"folder:{out}")
    with pytest.raises(InputError, match="is not a folder"):
        sim("--out", out / "notes.txt")


@pytest.mark.parametrize("times", [True, False])
def test_the_command_sends_the_practice_that_its_options_describe(times):
    expected = Practice(0.2, 3, 2, layout="coco18", faults=Faults.only(noise=0.1), camera=Camera(height_m=2))
    options = "--seconds 0.2 --seed 3 --people 2 --layout coco18 --clean --noise 0.1 --height 2 --speed 100"
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(5)
        sim(
            "--to", f"udp://127.0.0.1:{udp.getsockname()[1]}", *options.split(), *["--no-times"] * (not times)
        )
        assert [udp.recv(65536) for _ in range(6)] == [data for _, data in expected.datagrams(times)]


def test_the_command_refuses_options_that_would_do_nothing(tmp_path):
    assert "need --to folder:PATH" in sim("--out", tmp_path / "frames", "--restart", 1).output
    assert "needs a folder" in sim("--out", tmp_path / "a.mcap", "--webcam").output
    assert not list(tmp_path.iterdir())


def test_a_recording_stores_the_layout_and_aspect_that_its_frames_do_not_tell(tmp_path):
    sim("--out", out := tmp_path / "a.mcap", "--seconds", 1, "--layout", "body25b", "--scale", 3)
    with out.open("rb") as file:
        header = RecordingReader(out, file).header
    [camera] = header.config.tables
    assert (header.simulated, camera.layout, camera.aspect) == (True, "body25b", 16 / 9)
    assert (tmp_path / "a.labels.csv").exists()
