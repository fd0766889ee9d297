"""NatNet's bytes to named positions. A test's `fault_N` is the trouble that other clients have met."""

import json
import math
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import REAL, real
from motive import LEGS, Listener, drifting
from rigside.wire.natnet import messages
from rigside.wire.natnet.definitions import parse_definitions
from rigside.wire.natnet.frames import Frame as Decoded
from rigside_sim.mocap import definitions as defined
from rigside_sim.mocap import natnet
from rigside_sim.mocap.definitions import BodyDef, SetDef, SkeletonDef, encode_definitions
from rigside_sim.mocap.natnet import Analog, Asset, Body, Frame, Marker, MarkerSet, Skeleton, encode_frame
from rigside_sim.mocap.tracking import conversation

VERSIONS = [(2, 5), (2, 6), (2, 7), (2, 9), (2, 10), (3, 0), (3, 1), (4, 0), (4, 1), (4, 2), (4, 4), (4, 5)]
CAPTURES = sorted(path.relative_to(REAL) for path in REAL.glob("natnet/*/*.bin")) or ["natnet"]
A, B, C = [1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]
WAND = [BodyDef("Wand", 7), SetDef("Wand", ["Tip", "Grip"])]
EVERYTHING = [
    defined.ForcePlateDef(1),
    BodyDef("Wand", 7, [("Tip", A), ("Grip", B)]),
    defined.DeviceDef(2),
    SkeletonDef("Anna", 3, [BodyDef("Hip", 1, [("M", A)]), BodyDef("Ab", 2)]),
    defined.CameraDef("Prime"),
    defined.AssetDef("Hand", 4, [BodyDef("Palm", 1)], [("Thumb", 1)]),
    defined.ImuDef("Tag", 5),
    defined.GpioDef("Pins", 6, ["a"]),
    defined.AnchorDef("Post", 8),
    SetDef("Wand", ["Tip", "Grip"]),
]


def wand(time_s=0.0, *, tracked=True, markers=None, **more):
    markers = [Marker(7 << 16 | 1, A), Marker(7 << 16 | 2, B)] if markers is None else markers
    keys = {"sets": [MarkerSet("Wand", [A, B])], "bodies": [Body(7, tracked=tracked)], "markers": markers}
    return Frame(round(time_s * 120), time_s, **keys | more)


def crowded():
    """Several items in every section."""
    bones = [Body(1, markers=[A, B]), Body(2)]
    return wand(
        2.5,
        other_markers=[A, C],
        bodies=[Body(9, markers=[C]), Body(7, markers=[A, B]), Body(8)],
        skeletons=[Skeleton(3, bones), Skeleton(4, bones)],
        assets=[Asset(4, bones, [Marker(1, C)])] * 2,
        force_plates=[Analog(1, [[1.0, 2.0], []])] * 2,
        devices=[Analog(2, [[3.0]])] * 2,
        imus=[natnet.Imu(5)] * 2,
        gpio=[natnet.Gpio(6, [1, 0])] * 2,
    )


def heard(*frames, definitions=WAND, version=(4, 1)):
    return Listener().greet(definitions, version).hear(*(encode_frame(each, version) for each in frames))


@pytest.mark.parametrize("name", CAPTURES, ids=str)
def test_fault_8_every_real_capture_decodes_to_its_expected_values(name):
    data, facts = real(name).read_bytes(), json.loads(real(name).with_suffix(".expected.json").read_text())
    major, minor = map(int, facts["natnet_version"].split("."))
    expected, (kind, end) = facts["expected"], messages.envelope(data)
    assert (kind, end - 4) == (facts["message_id"], facts["declared_payload_bytes"])
    if kind == messages.SERVER_INFO:
        info = messages.server_info(data[4:end])
        assert (info.application.split()[0], info.version) == (expected["name"], major * 100 + minor)
        assert info[2:] == tuple(expected.get(key) for key in ("multicast", "data_port", "multicast_group"))
    elif kind == messages.DEFINITIONS:
        for announced in major * 100 + minor, None:
            found = parse_definitions(data[4:end], announced)
            assert found.marker_sets == {
                each["name"]: each["marker_names"] for each in expected["marker_sets"]
            }
            assert found.bodies == {each["name"]: each["id"] for each in expected["rigid_bodies"]}
            assert found.skeletons == {each["name"]: each["id"] for each in expected["skeletons"]}
    elif kind == messages.FRAME:
        frame = Decoded()
        frame.read(data, end)
        check_frame(frame, expected)
    assert not Listener().hear(data).intake.tally.rejected


def check_frame(frame, expected):
    sets, bodies = expected["marker_sets"], expected["rigid_bodies"]
    assert (frame.number, frame.flags) == (expected["frame_number"], expected["params"] or 0)
    assert frame.time_s == (expected["timestamp"] or expected["latency"])
    assert frame.marker_sets == [(each["name"], len(each["positions"])) for each in sets]
    points = [point for each in sets for point in each["positions"]]
    assert frame.points[: len(points)].tolist() == points
    tracking = [[each["id"], {False: 0, True: 1, None: 2}[each["tracking_valid"]]] for each in bodies]
    assert frame.models[: frame.body_count].tolist() == tracking
    skeletons = frame.models[frame.body_count : frame.model_count, 0].tolist()
    assert skeletons == [each["id"] for each in expected["skeletons"]]
    labelled = [[*each["position"], each["id"], each["params"] or 2] for each in expected["labeled_markers"]]
    assert frame.labelled[: frame.labelled_count].tolist() == labelled


def test_a_real_skeleton_is_named_and_its_untracked_neighbour_is_not_believed():
    parts = "serverinfo_packet_v2", "modeldef_packet_v2", "mocapframe_packet_v2"
    latest = (
        Listener().hear(*(real(f"natnet/python_natnet/{part}.bin").read_bytes() for part in parts)).latest
    )
    facts = json.loads(real("natnet/python_natnet/mocapframe_packet_v2.expected.json").read_text())
    assert list(latest)[2:5] == ["RigidBody 1:Marker3", "Karlie:WaistLFront", "Karlie:WaistRFront"]
    assert list(latest.values()) == [None] * 3 + facts["expected"]["marker_sets"][1]["positions"]


def test_a_real_frame_s_hidden_and_occluded_markers_are_not_taken_as_measured():
    latest = (
        Listener().hear(real("natnet/python_natnet/mocapframe_packet_occluded_v3.bin").read_bytes()).latest
    )
    assert [name for name, point in latest.items() if point] == ["FakeTree:3", "FakeTree:4", "FakeTree:5"]


@pytest.mark.parametrize("version", VERSIONS, ids=str)
def test_faults_2_3_4_7_each_version_is_read_with_several_of_everything(version):
    listener = heard(crowded(), definitions=EVERYTHING, version=version)
    assert (listener.latest, listener.frames[0].time_s) == ({"Wand:Tip": A, "Wand:Grip": B}, 2.5)
    assert listener.intake.session.definitions.skeletons == {"Anna": 3}


@pytest.mark.parametrize("announced", [(2, 10), (3, 0), (4, 1), (4, 5)], ids=str)
@pytest.mark.parametrize("sent", [(2, 10), (3, 0), (4, 0), (4, 2), (4, 5)], ids=str)
def test_fault_1_the_layout_is_checked_against_the_data(announced, sent):
    datagrams = encode_definitions(EVERYTHING, sent), encode_frame(crowded(), sent)
    assert Listener().hear(natnet.server_info(announced), *datagrams).latest == {
        "Wand:Tip": A,
        "Wand:Grip": B,
    }


def test_fault_1_a_wrong_section_size_is_rejected():
    data = bytearray(encode_frame(wand(), (4, 1)))
    data[12] += 4
    assert Listener().hear(bytes(data)).intake.tally.rejected == {"NatNet frame fits no known layout": 1}


@pytest.mark.parametrize("version", [(2, 9), (3, 0), (4, 1)], ids=str)
@pytest.mark.parametrize("count", [-1097420973, -1, 2**31 - 1, 5000])
def test_fault_5_no_count_is_believed_beyond_the_bytes_left(version, count):
    data, listener = encode_frame(crowded(), version), Listener().greet(WAND, version)
    for at in range(8, len(data) - 4):
        listener.hear(data[:at] + struct.pack("<i", count) + data[at + 4 :])
    assert listener.intake.tally.rejected.total() > 30
    assert listener.hear(data).latest == {"Wand:Tip": A, "Wand:Grip": B}


@given(st.sampled_from(VERSIONS), st.booleans(), st.data())
def test_no_damage_to_a_message_harms_the_next(version, is_frame, draws):
    sound = encode_frame(crowded(), version), encode_definitions(EVERYTHING, version)
    payload = bytearray(sound[not is_frame][4:])
    for _ in range(draws.draw(st.integers(1, 4))):
        at = draws.draw(st.integers(0, len(payload)))
        payload[at : at + draws.draw(st.integers(0, 8))] = draws.draw(st.binary(max_size=8))
    listener = (
        Listener().greet(EVERYTHING, version).hear(natnet.message(7 if is_frame else 5, bytes(payload)))
    )
    assert listener.hear(*reversed(sound)).latest == {"Wand:Tip": A, "Wand:Grip": B}


@given(st.integers(0, 15), st.binary(max_size=400), st.integers(-2, 2))
def test_any_bytes_are_taken_or_counted(kind, payload, overstated):
    listener = Listener().hear(struct.pack("<HH", kind, max(len(payload) + overstated, 0)) + payload)
    assert listener.intake.tally.messages == 1
    assert overstated <= 0 or listener.intake.tally.rejected == {"NatNet message cut short": 1}


def test_a_message_may_pass_32_kilobytes_and_bring_a_byte_too_many():
    scene = drifting([f"Crowd:M{number}" for number in range(1200)], frames=1)
    *greeting, frame = (data for _, data in conversation(scene))
    assert len(frame) > 60_000
    assert list(Listener().hear(*greeting, frame + b"\0").latest.values()) == scene.positions[0].tolist()


def test_definitions_before_an_unknown_kind_are_kept():
    known = encode_definitions(WAND, (3, 0))[8:]
    found = parse_definitions(natnet.whole(3) + known + natnet.whole(77) + b"whatever", 300)
    assert found.marker_sets == {"Wand": ["Tip", "Grip"]}


def test_fault_6_an_older_server_leaves_the_group_and_port_to_the_source():
    session = Listener("natnet://127.0.0.1?data_port=1601&group=239.1.2.3").greet([], (2, 10)).intake.session
    assert session.group == ("239.1.2.3", 1601)


@pytest.mark.parametrize(("multicast", "expected"), [(False, None), (True, ("239.255.42.99", 1700))])
def test_fault_11_only_a_true_group_of_a_multicast_server_is_joined(multicast, expected):
    listener = Listener().hear(natnet.server_info((3, 0), 1700, multicast, group="0.0.0.0"))
    assert listener.intake.session.group == expected


def test_fault_12_bodies_are_matched_by_id_whatever_their_order():
    definitions = [BodyDef("Bat", 8), SetDef("Bat", ["End"]), *WAND]
    markers = [Marker(8 << 16 | 1, C), Marker(7 << 16 | 2, B), Marker(7 << 16 | 1, A)]
    frame = wand(sets=[], bodies=[Body(7), Body(8)], markers=markers)
    assert heard(frame, definitions=definitions).latest == {"Bat:End": C, "Wand:Tip": A, "Wand:Grip": B}


def test_fault_12_a_changed_set_waits_for_its_new_names():
    listener = heard(wand(0.0), wand(0.01, flags=natnet.MODELS_CHANGED), wand(0.02))
    assert len(listener.frames) == 1
    assert messages.message(messages.ASK_DEFINITIONS) in listener.intake.session.requests(0.0)
    listener.greet([WAND[0], SetDef("Wand", ["Grip", "Tip"])])
    assert [frame.names[0] for frame in listener.frames] == ["Wand:Tip", "Wand:Grip", "Wand:Grip"]


def test_a_quick_restart_is_not_given_the_old_names():
    listener = heard(wand(50.0), wand(0.0)).greet([WAND[0], SetDef("Wand", ["Grip", "Tip"])])
    assert [frame.names[0] for frame in listener.frames] == ["Wand:Tip", "Wand:Grip"]


def test_labelled_markers_that_tell_nothing_verify_nothing():
    listener = heard(wand(markers=[Marker(7 << 16 | 1, A, 0x08), Marker(7 << 16 | 2, B, 0)]))
    assert (listener.latest, listener.frames[0].unverified) == ({"Wand:Tip": A, "Wand:Grip": B}, True)


def test_old_names_are_not_put_to_a_set_of_another_size():
    listener = heard(wand(0.0), wand(0.01, sets=[MarkerSet("Wand", [A, B, C])]))
    assert messages.message(messages.ASK_DEFINITIONS) in listener.intake.session.requests(0.0)
    listener.intake.tick(1.0)
    assert listener.frames[-1].names == ("Wand:1", "Wand:2", "Wand:3")


def test_requests_are_few_however_often_the_flag_is_set():
    listener, said = heard(), []
    for number in range(480):
        listener.hear(
            encode_frame(wand(number / 240, flags=natnet.MODELS_CHANGED), (4, 1)), at_s=number / 240
        )
        for request in listener.intake.session.requests(number / 240):
            said.append(request)
            listener.greet(WAND, at_s=number / 240).hear(
                request, natnet.up_axis_reply("y"), at_s=number / 240
            )
    assert 0 < max(map(said.count, said)) <= 8
    assert len(listener.frames) > 400


@pytest.mark.parametrize("markers", [None, []], ids=["labelled", "unlabelled"])
def test_fault_13_an_untracked_body_has_no_positions(markers):
    assert heard(wand(tracked=False, markers=markers)).latest == {"Wand:Tip": None, "Wand:Grip": None}


@pytest.mark.parametrize("flags", [0x00, 0x01, 0x03, 0x04, 0x06, 0x0D])
def test_a_marker_that_is_occluded_or_model_filled_has_no_position(flags):
    markers = [Marker(7 << 16 | 1, A, flags), Marker(7 << 16 | 2, B, 0x024A)]
    assert heard(wand(markers=markers)).latest == {"Wand:Tip": None, "Wand:Grip": B}


def test_fault_14_a_marker_that_was_lost_comes_back_under_any_id():
    frames = [
        Frame(number, number / 120, [MarkerSet("Anna", [A, B])], markers=[Marker(3 << 16 | 9, A), *seen])
        for number, seen in enumerate([[Marker(3 << 16 | 5, B)], [], [Marker(3 << 16 | 40, [4.002, 5, 6])]])
    ]
    listener = heard(*frames, definitions=[SetDef("Anna", ["LASI", "RASI"])])
    np.testing.assert_allclose([each.positions[1, 0] for each in listener.frames], [4, np.nan, 4.002])


@pytest.mark.parametrize("version", [(2, 10), (3, 0), (4, 2)], ids=str)
@pytest.mark.parametrize("labelled", [True, False])
def test_a_scene_comes_through_with_its_gaps_and_says_if_it_is_unverified(version, labelled):
    scene = drifting()
    scene.positions[3:6, 1:3] = scene.positions[10:14] = np.nan
    listener = Listener().hear(*(data for _, data in conversation(scene, version, labelled)))
    np.testing.assert_array_equal([frame.positions for frame in listener.frames], scene.positions)
    assert {(frame.names, frame.unverified) for frame in listener.frames} == {(LEGS, not labelled)}


def test_a_set_that_freezes_with_no_flag_to_tell_is_taken_for_lost():
    frames = [Frame(n, n / 120, [MarkerSet("Wand", [A, at])]) for n, at in enumerate([B, C, C, B])]
    listener = heard(*frames, definitions=WAND[1:])
    assert [math.isnan(frame.positions[0, 0]) for frame in listener.frames] == [False, False, True, False]


def test_switching_labelled_markers_off_in_mid_stream_is_noticed():
    scene = drifting(frames=300)
    datagrams = list(conversation(scene))[:14] + list(conversation(scene, labelled=False))[14:]
    frames = Listener().hear(*(data for _, data in datagrams)).frames
    assert np.isnan(frames[20].positions).all()
    assert (frames[-1].unverified, frames[-1].positions.tolist()) == (True, scene.positions[-1].tolist())


@pytest.mark.parametrize(("version", "pace"), [((2, 6), 1), ((4, 1), 0)])
def test_a_clock_that_is_coarse_or_stands_still_gives_way_to_the_frame_rate(version, pace):
    rate = natnet.message(3, natnet.floats([240]))
    listener = Listener().greet(WAND, version).hear(natnet.message(2, b"FrameRate\0"), rate)
    listener.hear(
        *(encode_frame(Frame(number, 200_000 + pace * number / 240), version) for number in range(9))
    )
    np.testing.assert_allclose(np.diff([frame.time_s for frame in listener.frames[1:]]), [1 / 240] * 7)


def test_only_the_answer_to_up_axis_is_taken_for_it():
    listener = Listener().hear(natnet.message(2, b"AnalogSamplesPerMocapFrame\0"), natnet.up_axis_reply("x"))
    assert listener.intake.session.up is None
    assert listener.hear(natnet.message(2, b"UpAxis\0"), natnet.up_axis_reply("z")).intake.session.up == "z"
