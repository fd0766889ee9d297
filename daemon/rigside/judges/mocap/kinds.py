"""The judges of motion capture, by the value of `judge`."""

from typing import Any

from rigside.judges.gait.judge import GaitJudge
from rigside.judges.mocap.judge import MarkerJudge
from rigside.judges.vault.judge import VaultJudge

JUDGES: dict[str, type[MarkerJudge[Any]]] = {"vault": VaultJudge, "gait": GaitJudge}
