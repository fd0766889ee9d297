"""Frames as OpenPose writes them."""

import numpy as np

from rigside_sim.pose.body import POINTS, Floats


def _pairs(*names: str) -> list[str]:
    return [side + name for name in names for side in "LR"]


def _sides(order: str, *names: str) -> list[str]:
    return [side + name for side in order for name in names]


_COCO = ["Nose", *_pairs("Eye", "Ear", "Shoulder", "Elbow", "Wrist", "Hip", "Knee", "Ankle")]
_ARMS, _LEGS = _sides("RL", "Shoulder", "Elbow", "Wrist"), _sides("RL", "Hip", "Knee", "Ankle")
_FACE, _FEET = _sides("RL", "Eye") + _sides("RL", "Ear"), _sides("LR", "BigToe", "SmallToe", "Heel")
LAYOUTS = {
    "coco17": _COCO,
    "coco17neck": [*_COCO, "Neck"],
    "coco18": ["Nose", "Neck", *_ARMS, *_LEGS, *_FACE],
    "body25": ["Nose", "Neck", *_ARMS, "MidHip", *_LEGS, *_FACE, *_FEET],
    "body25b": [*_COCO, "UpperNeck", "HeadTop", *_FEET],
    "halpe26": [*_COCO, "HeadTop", "UpperNeck", "MidHip", *_pairs("BigToe", "SmallToe", "Heel")],
    "mpi15": ["HeadTop", "UpperNeck", *_ARMS, *_LEGS, "Chest"],
}
PLACES = {layout: np.array([POINTS.index(name) for name in names]) for layout, names in LAYOUTS.items()}
SCALES = 0, 3, 4

_UNUSED = ",".join(
    f'"{part}_keypoints_{axes}d":[]'
    for axes in (2, 3)
    for part in ("pose", "face", "hand_left", "hand_right")
    if (part, axes) != ("pose", 2)
)


def scaled(points: Floats, scale: int, picture: tuple[int, int]) -> Floats:
    """As by `--keypoint_scale`, which moves the missing joints too."""
    if not scale:
        return points
    shares = points / (picture[0] - 1, picture[1] - 1, 1)
    return shares if scale == 3 else shares * (2, 2, 1) - (1, 1, 0)


def encode(points: Floats, time_s: float | None = None) -> bytes:
    numbers = ",".join(["%g"] * 3 * points.shape[1])
    person = f'{{"person_id":[-1],"pose_keypoints_2d":[{numbers}],{_UNUSED}}}'
    people = ",".join([person] * len(points)) % tuple(points.ravel().tolist())
    stamp = "" if time_s is None else f'"time_s":{round(time_s, 6)},'
    return f'{{{stamp}"version":1.3,"people":[{people.replace("nan", "-nan")}]}}'.encode()
