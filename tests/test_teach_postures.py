"""A lesson of postures: as a state machine, and through `teach` and the daemon."""

from itertools import islice

import numpy as np

from daemons import configure, press, read_until, running
from helpers import of_kind, replayed, rigside, start
from rigside.coaching.posing import Posing
from rigside.coaching.posture_lesson import PostureLesson
from rigside.judges.posture.model import PostureModel
from rigside.judges.posture.people import Tracked
from rigside.skeleton import Joint
from rigside.training.posture.tables import read_examples
from rigside_sim.pose import openpose
from rigside_sim.pose.faults import Faults
from rigside_sim.pose.practice import Practice

LESSON = "/api/rigs/dummy/lesson"


def body(posture):
    practice = Practice(routine=f"{posture}:9", layout="coco17", faults=Faults.only())
    return next(practice.frames()).points[0].astype(np.float32)


LUNGE, GUARD = body("lunge"), body("guard")


def sized(points, factor):
    return points * np.float32([factor, factor, 1])


class Scene:
    def __init__(self, *postures, **how):
        self.lesson = PostureLesson([*postures], **{"per_posture": 2, "hold_s": 1, "countdown_s": 2} | how)
        self.posing, self.frames = Posing(self.lesson), 0

    def show(self, seconds, people):
        """What is said meanwhile. `people` are bodies by id."""
        said = []
        for _ in range(round(seconds * 30)):
            self.frames += 1
            bodies = np.array([*people.values()], np.float32).reshape(-1, len(Joint), 3)
            if self.lesson.due:
                said.append(self.posing.see(self.frames / 30, Tracked([*people], bodies, [])))
        return " ".join(filter(None, said))

    def has_only(self, points):
        frames = [frame for hold in self.lesson.holds for frame in hold.frames]
        return bool(frames) and np.allclose(frames, points.ravel(), atol=0.01)


def test_a_hold_follows_its_countdown_and_waits_for_a_whole_still_athlete():
    scene, legless = Scene("lunge", "guard"), LUNGE * (np.arange(len(Joint)) < Joint.LEFT_KNEE)[:, None]
    assert (scene.show(1.9, {1: GUARD}), scene.posing.stage) == ("", "countdown")
    assert scene.show(2, {}) == "Waiting: nobody is in view."
    assert "too few joints" in scene.show(2, {1: legless})
    walking = [scene.show(0.1, {1: LUNGE + np.float32([10 * step, 0, 0])}) for step in range(40, 0, -1)]
    assert "".join(walking) == "Waiting: the athlete is still moving."
    assert scene.show(2.3, {1: LUNGE}) == "lunge 1 of 2"
    assert scene.show(9, {1: LUNGE}) == "lunge 2 of 2 Waiting: that is still the last posture."
    assert scene.has_only(LUNGE)
    assert scene.show(5, {1: GUARD}) == "guard 1 of 2 guard 2 of 2"


def test_a_glitch_is_left_out_and_a_move_begins_the_hold_again():
    scene = Scene("lunge", countdown_s=0)
    for seconds, points in (1.2, GUARD), (1.5, LUNGE), (0.2, GUARD), (0.6, LUNGE):
        scene.show(seconds, {1: points})
    assert (scene.lesson.counts, scene.has_only(LUNGE)) == ([1], True)


def test_the_person_whom_the_coach_chose_is_followed_however_small():
    scene = Scene("lunge")
    scene.posing.athlete.chosen = 2
    scene.show(9, {1: GUARD, 2: sized(LUNGE, 0.6)})
    assert scene.lesson.holds
    assert scene.has_only(sized(LUNGE, 0.6))


def test_a_bystander_is_never_taken_for_the_athlete():
    scene, far, near = Scene("lunge", per_posture=3), sized(GUARD, 0.7), sized(GUARD, 1.5)
    scene.show(3, {1: far, 2: LUNGE})
    scene.show(1, {3: near, 1: far, 2: LUNGE})
    assert scene.show(9, {3: near, 1: far, 4: far}) == "Waiting: the athlete is not in view."
    scene.show(9, {3: near, 5: LUNGE})
    assert (scene.lesson.counts, scene.has_only(LUNGE)) == ([3], True)


class Athlete:
    def __init__(self, daemon):
        self.daemon, self._sent = daemon, 0

    def hold(self, posture, until, seed=3):
        frames = Practice(60, seed, routine=f"{posture}:60", faults=Faults(bystander=True)).frames()
        while not until():
            some = list(islice(frames, 15))
            assert some
            for frame in some:
                self._sent += 1
                self.daemon.send([(0, openpose.encode(frame.points, self._sent / 30))])

    def teach(self, posture, counts):
        self.hold(posture, lambda: self.daemon.request("GET", LESSON)[1]["counts"] == counts)

    def is_judged(self, posture):
        """The event that names it."""
        self.hold(posture, iter([0, 0, 0, 0, 1]).__next__, seed=4)
        return self.daemon.until(lambda event: getattr(event, "posture", None) == posture)[-1]


def postures_of(daemon):
    return daemon.request("GET", "/api/rigs")[1]["dummy"]["postures"]


def test_own_postures_with_undo_a_restart_replay_and_consent(tmp_path):
    config, shipped = configure(tmp_path, kind="camera"), PostureModel.shipped()
    (tmp_path / "shipped.npz").write_bytes(shipped.content)
    with running(config) as daemon:
        teach, athlete = ["teach", "dummy", "--url", daemon.url], Athlete(daemon)
        for wrong, named in [
            ([], "name the postures"),
            (["--zones", "a,b"], "is taught postures"),
            (["--postures", "Unknown"], "cannot be called"),
            (["--postures", "side_kick,SideKick"], "of its own"),
        ]:
            assert named in rigside(*teach, *wrong, fails=True).stderr
        assert "is a camera" in daemon.request("GET", "/api/rigs/dummy/reading")[1]["error"]
        how = "--holds", 2, "--seconds", 1, "--countdown", 4
        with start(*teach, "--postures", "Lunge, guard", *how) as teaching:
            read_until(teaching, "Get into lunge")
            athlete.teach("lunge", [2, 0])
            athlete.teach("bow", [2, 1])
            press(teaching, "u")
            read_until(teaching, "Took back the last hold of guard")
            press(teaching, "q")
            assert "Paused with 2 holds" in read_until(teaching, "to go on")
        daemon.stop()

    with running(config) as daemon:
        teach, athlete = ["teach", "dummy", "--url", daemon.url], Athlete(daemon)
        with start(*teach) as teaching:
            read_until(teaching, "Get into guard")
            athlete.teach("guard", [2, 2])
            assert "It keeps" in read_until(teaching, "Installed")
        assert set(postures_of(daemon)) == {*shipped.postures, "lunge", "guard"}
        live = [athlete.is_judged(posture) for posture in ("lunge", "t")]
        assert [(event.model.name, "untaught" in event.flags) for event in live] == [("dummy", False)] * 2
        daemon.stop()
    again = of_kind("posture", replayed(tmp_path / "data" / "recordings"))
    assert all(event in again for event in live)
    [table] = (tmp_path / "data" / "lessons" / "dummy").glob("*/postures.csv")
    examples = read_examples([table])
    assert (examples.postures, len(set(examples.clips))) == (["guard", "lunge"], 4)

    with running(config) as daemon:
        teach, athlete = ["teach", "dummy", "--url", daemon.url], Athlete(daemon)
        assert "lunge" in postures_of(daemon)
        assert "lacks what" in rigside(*teach, "--install", "shipped.npz", fails=True).stderr
        with start(*teach, "--postures", "star", "--only", *how) as teaching:
            read_until(teaching, "Get into star")
            athlete.teach("star", [2])
            read_until(teaching, "Installed")
        assert postures_of(daemon) == ["star"]
        rigside(*teach, "--force", "--install", tmp_path / "data" / "models" / "dummy.npz.previous")
        assert "lunge" in postures_of(daemon)
