import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import REAL, real
from rigside.config import Mocap
from rigside.judges.mocap.cast import cast
from rigside.judges.mocap.lineup import Lineup
from rigside.roles import Role

TRIALS = sorted(path.parent.name for path in REAL.glob("walking/*/expected.json")) or ["none"]
FOUR = Role.LEFT_HIP, Role.RIGHT_HIP, Role.LEFT_KNEE, Role.LEFT_ANKLE
PLUG_IN = ["LASI", "RASI", "LKNE", "LANK"]


def fault(names, judges=("vault",), **keys):
    return Lineup(Mocap("runway", "natnet://127.0.0.1", **keys), tuple(names), judges).fault


@pytest.mark.parametrize(
    "names",
    [
        "LASI RASI LKNE LANK",
        "lasi rasi lkne lank",
        "WaistLFront WaistRFront LKneeOut LAnkleOut",
        "L.ASIS R.ASIS L.Knee L.Ankle",
        "L_IAS R_IAS L_FLE L_FAL",
        "left_hip right_hip left_knee left_ankle",
        "HipLeft HipRight KneeLeft AnkleLeft",
        "ASIS_L ASIS_R Knee_L Ankle_L",
    ],
)
@pytest.mark.parametrize(
    ("prefix", "subject"), [("", None), ("Anna:", "Anna"), ("Skeleton 002_", "Skeleton 002"), ("L R:", "L R")]
)
def test_usual_names_are_known_with_or_without_a_subject(names, prefix, subject):
    found = cast([prefix + name for name in names.split()], {})
    assert found.people == {subject: dict(zip(FOUR, range(4), strict=True))}


@pytest.mark.parametrize("trial", TRIALS)
def test_each_real_lab_s_names_are_known(trial):
    names = json.loads(real(f"walking/{trial}/expected.json").read_text())["markers_to_source_names"]
    [roles] = cast(list(names.values()), {}).people.values()
    usual = {"ASI": "HIP", "KNE": "KNEE", "ANK": "ANKLE", "HEE": "HEEL", "TOE": "TOE"}
    for part, role in usual.items():
        for side in "LEFT", "RIGHT":
            assert list(names)[roles[Role[f"{side}_{role}"]]] == side[0] + part


def test_the_best_marker_wins_and_its_neighbours_are_not_mistaken_for_it():
    names = ["L.GTR", "L.Knee.Medial", "L.MT5", "L.ASIS", "L.Knee", "L.MT2", "LKNM", "LWristOut", "Barbara"]
    assert cast(names, {}) == ({None: {Role.LEFT_HIP: 3, Role.LEFT_KNEE: 4, Role.LEFT_TOE: 5}}, [], [])


@pytest.mark.parametrize(
    "names", ["Bar:Marker1 Bar:Marker2", "BAR_L BAR_R", "Anna:LBAR Anna:RBAR", "Crossbar_1 Crossbar_2"]
)
def test_a_bar_is_known_by_its_name(names):
    assert cast([*PLUG_IN, *names.split()], {}).bar == [4, 5]


def test_chosen_markers_may_sit_on_rigid_bodies_of_their_own():
    names = ["Pelvis:Marker1", "Pelvis:Marker2", "Thigh:Marker1", "Shank:Marker1"]
    chosen = {role.name.lower(): name for role, name in zip(FOUR, names, strict=True)}
    assert cast(names, chosen).people == {None: dict(zip(FOUR, range(4), strict=True))}


def test_a_chosen_name_serves_each_person_who_has_it():
    found = cast(["Anna:LASI", "Anna:M 7", "Ben:LASI", "Ben:M 7"], {"left_ankle": "m_7"})
    assert [roles[Role.LEFT_ANKLE] for roles in found.people.values()] == [1, 3]


def test_an_error_lists_the_names_found_and_the_key_to_set():
    assert fault(["LASI", "RASI", "LKNE", "Foot"]) == (
        'the vault judge finds no marker for left_ankle; name them with markers = { left_ankle = "..." }.'
        " The markers are: LASI, RASI, LKNE, Foot"
    )
    assert "left_ankle is 'Fot', which is not there" in fault(PLUG_IN, markers={"left_ankle": "Fot"})
    assert "`subject`: no usual markers have the prefix 'Ben'" in fault(PLUG_IN, subject="Ben")


def test_one_age_cannot_serve_two_people():
    names = [f"{who}:{name}" for who in ("Anna", "Ben") for name in ("LANK", "RANK")]
    assert fault(names, ["gait"]) is None
    assert fault(names, ["gait"], age_years=9).endswith("set `subject` to one of Anna, Ben")
    assert fault(names, ["gait"], age_years=9, subject="ben") is None


@given(st.lists(st.text(":_ .LRASIbar1é\0", max_size=12), max_size=12), st.text(max_size=6))
def test_any_names_give_places_among_them(names, chosen):
    people, bar, _ = cast(names, {"left_hip": chosen})
    assert {*bar, *(index for roles in people.values() for index in roles.values())} <= set(range(len(names)))


def test_a_qualifier_is_nobody_s_name():
    names = ["Heel_L", "V_LHEE", "Med_Ankle_L", "Lat_Ankle_L", "Anna_V_RHEE"]
    assert cast(names, {}).people == {None: {Role.LEFT_HEEL: 0, Role.LEFT_ANKLE: 3}}
