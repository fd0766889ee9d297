"""The joints that every judge of a camera works on, and where each estimator puts them."""

import re
from enum import IntEnum
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Bodies = NDArray[np.float32]
"""[person, joint, 3], or one person's [joint, 3]: x, y growing downwards, and a confidence of 0 to 1.

The unit is any, the same on both axes. A missing joint is three zeros.
"""
LayoutName = Literal["coco17", "coco18", "coco17neck", "body25", "body25b", "halpe26", "mpi15"]


class Joint(IntEnum):
    """COCO's own order. Sides are the person's, and each right joint follows its left."""

    NOSE = 0
    LEFT_EYE, RIGHT_EYE = 1, 2
    LEFT_EAR, RIGHT_EAR = 3, 4
    LEFT_SHOULDER, RIGHT_SHOULDER = 5, 6
    LEFT_ELBOW, RIGHT_ELBOW = 7, 8
    LEFT_WRIST, RIGHT_WRIST = 9, 10
    LEFT_HIP, RIGHT_HIP = 11, 12
    LEFT_KNEE, RIGHT_KNEE = 13, 14
    LEFT_ANKLE, RIGHT_ANKLE = 15, 16


_COCO = (
    "Nose LEye REye LEar REar LShoulder RShoulder LElbow RElbow LWrist RWrist"
    " LHip RHip LKnee RKnee LAnkle RAnkle"
)
_ARMS = "RShoulder RElbow RWrist LShoulder LElbow LWrist"
_LEGS = "RHip RKnee RAnkle LHip LKnee LAnkle"
_FACE = "REye LEye REar LEar"
_FEET = "LBigToe LSmallToe LHeel RBigToe RSmallToe RHeel"

LAYOUTS: dict[LayoutName, list[str]] = {
    "coco17": _COCO.split(),
    "coco18": f"Nose Neck {_ARMS} {_LEGS} {_FACE}".split(),
    "coco17neck": f"{_COCO} Neck".split(),
    "body25": f"Nose Neck {_ARMS} MidHip {_LEGS} {_FACE} {_FEET}".split(),
    "body25b": f"{_COCO} Neck HeadTop {_FEET}".split(),
    "halpe26": f"{_COCO} Head Neck MidHip LBigToe RBigToe LSmallToe RSmallToe LHeel RHeel".split(),
    "mpi15": f"Head Neck {_ARMS} {_LEGS} Chest".split(),
}
JOINT_NAMES = LAYOUTS["coco17"]


def layout_named(text: str) -> LayoutName:
    """However it is spelled, such as `BODY_25B`."""
    if (name := re.sub(r"[-_+ ]", "", text.lower())) not in LAYOUTS:
        raise ValueError(f"{text!r} is not one of {', '.join(LAYOUTS)}")
    return name
