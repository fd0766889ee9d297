"""The markers that a judge may use."""

from enum import IntEnum


class Role(IntEnum):
    """What a marker marks. In lower case, these are the keys of `markers` in a rig's table."""

    LEFT_HIP = 0
    """The front of the pelvis (ASIS), or failing that the side of the hip."""
    RIGHT_HIP = 1
    LEFT_KNEE = 2
    RIGHT_KNEE = 3
    LEFT_ANKLE = 4
    RIGHT_ANKLE = 5
    LEFT_HEEL = 6
    RIGHT_HEEL = 7
    LEFT_TOE = 8
    RIGHT_TOE = 9
    LEFT_BACK = 10
    """The back of the pelvis (PSIS)."""
    RIGHT_BACK = 11
    SACRUM = 12
    BAR_LEFT = 13
    """One end of a vault's crossbar; which one does not matter."""
    BAR_RIGHT = 14
