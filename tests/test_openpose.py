"""Frames, their layouts and their times."""

import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from filming import frames_of, unpacked, with_keys
from helpers import REAL, real, rigside
from rigside.errors import BadPacket
from rigside.skeleton import LAYOUTS, layout_named
from rigside.wire import openpose
from rigside.wire.layouts import LayoutFinder
from rigside.wire.pose_times import PoseTimes, parse_name
from rigside_sim.pose.faults import Faults
from rigside_sim.pose.practice import Practice

_LIST = REAL / "openpose" / "expected.json"
EXPECTED = json.loads(_LIST.read_text()) if _LIST.exists() else {"a.json": None, "a.tar.gz": None}
NOBODY = openpose.decode(b'{"people":[]}')


def inspected(path):
    return [json.loads(line) for line in rigside("inspect", path, "--frames").stdout.splitlines()]


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(".json")])
def test_each_real_file_reads_as_expected(name):
    [frame], expected = inspected(real(f"openpose/{name}")), EXPECTED[name]
    assert [len(person) for person in frame["people"]] == expected["joints_per_person"]
    assert frame["time_s"] is None
    if expected["people"]:
        joints = [
            each or [0, 0, 0] for each in frame["people"][expected["first_person_with_joints"]].values()
        ]
        assert (joints[0], joints[2]) == (expected["joint0"], expected["joint2"])
        assert frame["layout"] == layout_named(expected["layout"])


@pytest.mark.parametrize("name", [name for name in EXPECTED if name.endswith(".tar.gz")])
def test_each_real_sequence_reads_as_expected(name, tmp_path):
    frames, expected = inspected(unpacked(name.removesuffix(".tar.gz"), tmp_path)), EXPECTED[name]
    joints = [joint for frame in frames for person in frame["people"] for joint in person.values()]
    assert (len(frames), frames[0]["file"], frames[-1]["file"]) == tuple(
        map(expected.get, ["files", "first", "last"])
    )
    assert Counter(str(len(frame["people"])) for frame in frames) == expected["people_histogram"]
    assert {frame["layout"] for frame in frames} == {layout_named(expected["layout"])}
    assert joints[0] == expected["first_joint0"]
    assert round(100 * joints.count(None) / len(joints), 1) == expected["missing_pct"]
    assert max(joint[2] for joint in joints if joint) == expected["max_confidence"]


@given(
    st.sampled_from(["pose_keypoints_2d", "pose_keypoints", "body_parts"]),
    st.sampled_from([45, 51, 54, 75, 78]).flatmap(
        lambda count: st.lists(st.lists(st.floats(), min_size=count, max_size=count), min_size=1, max_size=2)
    ),
    st.text(max_size=20),
)
def test_any_numbers_are_read_and_give_finite_joints(key, people, name):
    content = json.dumps({"people": [{key: each} for each in people]}, indent=1).encode()
    frame = openpose.decode(openpose.named(name, content))
    written = np.array(people).reshape(frame.points.shape)
    np.testing.assert_array_equal(frame.points, np.where(np.isfinite(written), written, np.nan))
    bodies = LayoutFinder(None).bodies(frame.points, None)
    assert frame.file == name
    assert np.isfinite(bodies).all()
    assert ((bodies[..., 2] >= 0) & (bodies[..., 2] <= 1)).all()


@given(st.data())
def test_a_frame_cut_anywhere_is_rejected_and_a_damaged_one_raises_nothing_else(data):
    whole = b'{"version":1.3,"time_s":1,"people":[{"pose_keypoints_2d":[%b]}]}' % b",".join([b"1.5"] * 54)
    place = data.draw(st.integers(0, len(whole) - 1))
    with pytest.raises(BadPacket, match="cut short"):
        openpose.decode(whole[:place])
    try:
        frame = openpose.decode(whole[:place] + data.draw(st.binary(max_size=4)) + whole[place + 1 :])
    except BadPacket:
        return
    assert frame.points.shape[2] == 3


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'{"people":[{"pose_keypoints_2d":[1,2,3]}]}', "17, 18"),
        (b'{"persons":[]}', "`people`"),
        (b'{"people":[%b{}]}' % (b"{}," * 100), "100 people"),
        (b'{"a":' + b"[" * 100_000, "not JSON"),
        (b" " * 4_000_001, "4 MB"),
    ],
    ids=range(5),
)
def test_what_is_no_frame_is_rejected_with_its_cause(data, cause):
    with pytest.raises(BadPacket, match=cause):
        openpose.decode(data)


@pytest.mark.parametrize("form", [b"\xef\xbb\xbf%b\r\n", b"[ %b ]", b"%b\0"])
def test_a_frame_reads_however_it_is_wrapped(form):
    content = form % (b'{"people":[{"body_parts":[-nan(ind),%b]}]}' % b",".join([b"2"] * 53))
    assert openpose.decode(openpose.named("a.json", content)).points[0, 0, 1:].tolist() == [2, 2]


@pytest.mark.parametrize("layout", sorted(LAYOUTS.keys() - {"coco17neck"}))
def test_each_layout_gives_the_same_limbs(layout):
    def limbs(layout):
        [frame] = Practice(0.01, layout=layout, faults=Faults.only()).frames()
        return LayoutFinder(None).bodies(frame.points, None)[0, 5:, :2]

    np.testing.assert_allclose(limbs(layout), limbs("coco17"), atol=0.01)


def test_a_neck_after_cocos_joints_is_not_taken_for_coco18():
    points, finder = (
        openpose.decode(frames_of("stand:1", 0.01, layout="coco17")[0][1]).points,
        LayoutFinder(None),
    )
    bodies = finder.bodies(np.concatenate([points, points[:, 5:7].mean(axis=1, keepdims=True)], axis=1), None)
    assert finder.layout == "coco17neck"
    np.testing.assert_allclose(bodies[..., :2], points[..., :2], atol=0.01)


def test_a_joint_with_no_number_is_missing_and_leaves_the_layout_clear(tmp_path):
    frame = json.loads(frames_of("stand:1", 0.01, layout="body25b")[0][1])
    frame["people"][0]["pose_keypoints_2d"][0] = float("nan")
    (tmp_path / "a.json").write_text(json.dumps(frame))
    [shown] = inspected(tmp_path / "a.json")
    assert (shown["layout"], shown["people"][0]["Nose"]) == ("body25b", None)


def test_a_change_of_body_model_is_noticed():
    finder = LayoutFinder(None)
    for layout in "body25", "body25b":
        for _, data in frames_of("stand:1", 1, layout=layout):
            finder.bodies(openpose.decode(data).points, None)
        assert finder.layout == layout


def test_a_frame_may_state_its_layout():
    frame = openpose.decode(with_keys(frames_of("stand:1", 0.01)[0][1], layout="BODY_25"))
    frame.points[0, 3:] = 0
    assert len(LayoutFinder(None).bodies(frame.points, None)) == 0
    assert len(LayoutFinder(None).bodies(frame.points, frame.layout)) == 1


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("000000000012_keypoints.json", ("", 12, False)),
        ("take2_000000000012_keypoints.json", ("take2_", 12, False)),
        ("7_keypoints_1.json", ("", 7, True)),
        ("cam01.0099.json", ("cam01.", 99, False)),
        ("a_3_pose.json", ("a_", 3, False)),
        ("000123_cam1_keypoints.json", ("_cam1", 123, False)),
        ("20270102_5.json", ("20270102_", 5, False)),
        ("alice_keypoints.json", ("alice", None, False)),
    ],
)
def test_a_name_tells_the_video_and_the_number(name, parts):
    assert parse_name(name) == parts


def timed(frames, rate_hz=None):
    """For each (name, own time, arrival): the stated time and whether it is true, or None if dropped."""
    times = PoseTimes(rate_hz)
    return [
        times.advance(NOBODY._replace(file=name, time_s=time_s), arrival_s)
        and (round(times.time_s, 3), times.assumed_until_s < times.scene_s)
        for name, time_s, arrival_s in frames
    ]


def test_time_is_the_frames_own_else_its_index_over_the_rate_else_its_arrival():
    assert timed([("v_10.json", 7.0, 100.0)], 20) == [(7, True)]
    assert timed([("v_10.json", None, 100.0), ("v_14.json", None, 109.0)], 20) == [(0.5, True), (0.7, True)]
    assert timed([("", None, 100.0), ("", None, 100.1)], 20) == [(0, True), (0.05, True)]
    assert timed([("10.json", None, 100.0), ("11.json", None, 100.1)]) == [(100, True), (100.1, True)]
    assert timed([("v_10.json", None, 100.0), ("", None, 100.1)]) == [(100, False), (100.1, False)]
    assert timed([("v_10.json", None, None), ("v_13.json", None, None)]) == [(0, False), (0.1, False)]


def test_a_webcams_files_that_come_in_a_rush_have_no_true_times():
    assert timed([(f"{number}.json", None, number / 1000) for number in range(10)])[-1] == (0.009, False)


def test_a_stated_time_is_true_at_any_rate():
    assert timed([(f"{number}.json", None, None) for number in range(25)], 240)[-1] == (0.1, True)


def test_copies_stragglers_and_a_lone_wild_time_are_dropped_but_a_new_clock_is_followed():
    own = [1.0, 1.1, 1.1, 1.05, 900.0, 1.2, 0.0, 0.1, 0.2]
    kept = timed([("", time_s, 50 + place / 10) for place, time_s in enumerate(own)])
    assert [each and each[0] for each in kept] == [1, 1.1, None, None, None, 1.2, None, 0.1, 0.2]


@given(
    st.lists(
        st.tuples(
            st.sampled_from(
                ["", "a.json", "1.json", "2.json", "v_0.json", "v_1.json", "v_999999999999.json"]
            ),
            st.none() | st.floats(-10, 10),
            st.floats(0, 5),
        )
    ),
    st.none() | st.floats(0.1, 1000),
)
def test_the_scenes_clock_only_rises(frames, rate_hz):
    times, arrival_s = PoseTimes(rate_hz), 0.0
    for name, time_s, wait_s in frames:
        before_s, arrival_s = times.scene_s, arrival_s + wait_s
        if times.advance(NOBODY._replace(file=name, time_s=time_s), arrival_s) is not None:
            assert times.scene_s > before_s
            assert times.stated(times.scene_s) == pytest.approx(times.time_s, abs=1e-3)
