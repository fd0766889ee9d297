"""How one person holds each posture, and passes through each exercise."""

import math
from typing import Any

import numpy as np

from rigside_sim.pose.body import ABOVE_FLOOR_M, POINTS, Build, Floats, Limbs, Pose, points


def _both(limbs: Limbs, **trunk: float) -> Pose:
    return Pose(limbs, limbs, **trunk)


def _with(pose: Pose, **angles: Any) -> Pose:
    return pose._replace(left=pose.left._replace(**angles), right=pose.right._replace(**angles))


def _cos(degrees: float) -> float:
    return math.cos(math.radians(degrees))


def _acos(cosine: float) -> float:
    return math.degrees(math.acos(max(-1.0, min(1.0, cosine))))


class Figure:
    """A posture with a side is given for the left, which is the leg that is lifted or bent."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.build = Build.drawn(rng)
        self._seed = int(rng.integers(2**63))
        self._habits: dict[str, float] = {}

    def habit(self, name: str, least: float, most: float) -> float:
        """This person's own value, the same whatever else has been asked."""
        if name not in self._habits:
            self._habits[name] = np.random.default_rng([self._seed, *name.encode()]).random()
        return least + (most - least) * self._habits[name]

    def stand(self) -> Pose:
        apart, elbows = self.habit("stance", -1, 5), self.habit("elbows", 5, 15)
        legs = Limbs(2, apart, -3, apart, toes_out=self.habit("toes", 3, 20))
        arms = legs._replace(arm=-3, arm_out=elbows, forearm=self.habit("hands", 5, 25), forearm_out=3)
        return _both(arms, lean=self.habit("stoop", -2, 4), nod=self.habit("gaze", -5, 10))

    def _arms_out(self, arm: float, forearm: float) -> Pose:
        return _with(self.stand(), arm=0, arm_out=arm, forearm=0, forearm_out=forearm)

    def t(self) -> Pose:
        level = self.habit("level", 82, 94)
        return self._arms_out(level, level + 3)

    def yoga_upward_salute(self) -> Pose:
        raised = self.habit("raised", 165, 178)
        return self._arms_out(raised, raised + self.habit("palms", 5, 20))._replace(nod=-12)

    def yoga_tree(self) -> Pose:
        upright = self._arms_out(self.habit("crown", 156, 168), self.habit("crown", 232, 216))
        knee = self.habit("tree", 42, 60)
        lifted = upright.left._replace(
            thigh=30, thigh_out=knee, shank=-35, shank_out=-knee - 8, toes_down=65, toes_out=50
        )
        return upright._replace(left=lifted, right=upright.right._replace(thigh_out=-3, shank_out=-3))

    def yoga_warrior2(self) -> Pose:
        build, bend = self.build, self.habit("warrior", 52, 78)
        straight = _acos((build.thigh * _cos(bend) + build.shank) / (build.thigh + build.shank))
        arms = _with(self.t(), thigh=0, shank=0).left
        return Pose(
            arms._replace(thigh_out=bend, shank_out=0, toes_out=85),
            arms._replace(thigh_out=straight, shank_out=straight),
            look=self.habit("look", 55, 85),
        )

    def seated(self) -> Pose:
        knees, feet = self.habit("knees", 3, 18), self.habit("feet", -15, 20)
        limbs = Limbs(self.habit("chair", 76, 90), knees, feet, 0, arm=10, arm_out=10, forearm=60)
        return _both(limbs, lean=self.habit("slouch", -10, 10))

    def star(self) -> Pose:
        return _with(self._arms_out(135, 138), thigh_out=24, shank_out=24)

    def bow(self) -> Pose:
        lean = self.habit("bow", 65, 90)
        return _with(self.stand(), thigh=12, shank=6, arm=lean, forearm=lean + 5)._replace(lean=lean)

    def guard(self) -> Pose:
        fists = Limbs(0, 7, 0, 7, arm=30, arm_out=10, forearm=160, forearm_out=-18)
        front, back = fists._replace(thigh=25, shank=3, arm=50), fists._replace(thigh=-3, shank=-25)
        return Pose(front, back, lean=10, nod=10)

    def lunge(self) -> Pose:
        hands_on_hips = Limbs(arm=-25, arm_out=35, forearm=35, forearm_out=-40)
        behind = hands_on_hips._replace(thigh=-25, shank=-95, toes_down=75)
        return Pose(hands_on_hips._replace(thigh=78, shank=-8), behind, lean=5)

    def squat(self, depth: float | None = None) -> Pose:
        """At a depth of 1 the thighs are level."""
        depth = self.habit("held", 0.75, 1.0) if depth is None else depth
        lean, apart = 2 + depth * self.habit("hinge", 28, 46), self.habit("width", 3, 9)
        spread = depth * self.habit("spread", 5, 18)
        legs = Limbs(
            2 + 88 * depth, apart + spread, -3 - depth * self.habit("ankles", 22, 32), apart - spread
        )
        if self.habit("clasps", 0, 1) < 0.5:
            limbs = legs._replace(arm=15 + lean, arm_out=12, forearm=125 + lean, forearm_out=-45)
        else:
            reach = lean + 80 * min(depth, 1)
            limbs = legs._replace(arm=reach, arm_out=6, forearm=reach + 12)
        return _both(limbs._replace(toes_out=18), lean=lean, nod=-lean / 2)

    def plank(self) -> Pose:
        return self.push_up(0)

    def push_up_low(self) -> Pose:
        return self.push_up(1)

    def push_up(self, depth: float) -> Pose:
        """The body tips about the toes, and the hands stay put. At 1 the upper arms are about level."""
        build = self.build
        reach = 0.995 * (build.arm + build.forearm)
        behind, beside = self.habit("behind", 0.02, 0.1), self.habit("beside", 0.03, 0.14)
        top = math.sqrt(reach**2 - behind**2 - beside**2)
        sunk = (1 - _cos(60 * depth)) / (1 - _cos(60))  # so the elbow bends about evenly with depth
        _, start = self._propped(top)
        pose, shoulder = self._propped(top + sunk * (0.9 * build.forearm - top))
        hand = np.array([start[0] - behind, start[1] + beside, ABOVE_FLOOR_M["Wrist"]])
        return self._reaching(pose, hand - shoulder, np.array([-1, self.habit("flare", 0.3, 1.2), 0.3]))

    def _propped(self, above_wrists: float) -> tuple[Pose, Floats]:
        """A straight body on its toes, and where its left shoulder is."""
        build, pike = self.build, self.habit("pike", -3, 8)
        length, lean = build.trunk + build.thigh + build.shank, 78.0
        for _ in range(3):
            pose = _both(Limbs(pike - lean, 1, pike - lean, 1, 70, 0, 180, 90, 180, 90), lean=lean + pike)
            pose = pose._replace(nod=-10, feet_ahead=-0.55 * length)
            shoulder = points(pose.at()[None], build)[0, POINTS.index("LShoulder")]
            lean += math.degrees((shoulder[2] - ABOVE_FLOOR_M["Wrist"] - above_wrists) / length)
        return pose, shoulder

    def _reaching(self, pose: Pose, to_hand: Floats, elbow_towards: Floats) -> Pose:
        arm, forearm, distance = self.build.arm, self.build.forearm, float(np.linalg.norm(to_hand))
        along = to_hand / distance
        across = elbow_towards - along * (elbow_towards @ along)
        opening = math.radians(_acos((arm**2 + distance**2 - forearm**2) / (2 * arm * distance)))
        elbow = arm * (math.cos(opening) * along + math.sin(opening) * across / np.linalg.norm(across))
        angles = {}
        for name, (x, y, z) in (("arm", elbow), ("forearm", to_hand - elbow)):
            angles[name] = math.degrees(math.atan2(x, -z)) + pose.lean
            angles[f"{name}_out"] = math.degrees(math.atan2(y, math.hypot(x, z)))
        return _with(pose, **angles)

    def sit_up(self, depth: float) -> Pose:
        """From lying on the back, with bent knees, to nearly upright at 1."""
        build, thigh = self.build, self.habit("tucked", 128, 142)
        ankle_below_hip = ABOVE_FLOOR_M["Hip"] - ABOVE_FLOOR_M["Heel"] - 0.03 * build.height
        legs = Limbs(thigh, 3, _acos((ankle_below_hip - build.thigh * _cos(thigh)) / build.shank), 0)
        if self.habit("crosses", 0, 1) < 0.5:
            limbs = legs._replace(arm=35, arm_out=0, forearm=170, forearm_out=-55)
        else:
            limbs = legs._replace(arm=125, arm_out=35, forearm=255, forearm_out=-55)
        return _both(limbs, lean=-90 + 82 * depth, nod=10 + 15 * depth, feet_ahead=0.7)

    def lying(self) -> Pose:
        return self.sit_up(0)

    def way_down(self, onto: str | None) -> list[Pose]:
        """The poses between standing and being on one's `hands` or `back`."""
        crouch = _both(Limbs(100, 14, -48, -8, 20, arm=95, arm_out=8, forearm=98), lean=78, nod=-25)
        sitting = _with(self.sit_up(0.8), arm=-45, arm_out=12, forearm=-35, forearm_out=8)
        ways = {
            "hands": [_with(self.bow(), thigh=45, shank=-20)._replace(lean=60), crouch, self.plank()],
            "back": [crouch._replace(lean=45, feet_ahead=0.3), sitting],
        }
        return ways[onto] if onto else []

    def knee_lifted(self) -> Pose:
        stand, knee = self.stand(), self.habit("march", 55, 90)
        lifted = stand.left._replace(thigh=knee, shank=-12, toes_down=25, arm=-25, forearm=40)
        return stand._replace(left=lifted, right=stand.right._replace(arm=30, forearm=110))

    def step(self) -> list[Pose]:
        """Three even moments from the left heel's landing to the right's, as thigh, shank and foot."""
        stand, vigour = self.stand(), self.habit("vigour", 0.85, 1.1)
        standing = (22, 17, -12), (12, -3, 0), (-3, -9, 0)
        swinging = (-14, -26, 22), (2, -55, 40), (22, -22, 0)

        def side(thigh: float, shank: float, toes_down: float, arm: float) -> Limbs:
            legs = stand.left._replace(thigh=vigour * thigh, thigh_out=-1, shank=vigour * shank, shank_out=-1)
            return legs._replace(toes_down=toes_down, arm=arm, forearm=20 + 1.3 * arm)

        return [
            Pose(side(*left, -arm), side(*right, arm), lean=4)
            for left, right, arm in zip(standing, swinging, (18, 9, -9), strict=True)
        ]
