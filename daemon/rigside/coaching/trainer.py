"""Has a lesson trained in another process, so that the daemon loads no trainer and is not held up."""

import asyncio
import logging
import os
import sys
from pathlib import Path

import msgspec

from rigside.coaching.lesson import Outcome, Shortfall
from rigside.coaching.posture_lesson import PostureOutcome
from rigside.errors import InputError

Result = Outcome | PostureOutcome | Shortfall
log = logging.getLogger(__name__)


async def trained(topic: str, folder: Path, rig: str) -> Result:
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "rigside.training.homework", topic, folder, rig),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
    )
    try:
        printed, complaints = await child.communicate()
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    if child.returncode:
        lines = complaints.decode(errors="replace").splitlines() or [
            f"it ended with status {child.returncode}"
        ]
        log.warning("training for %s failed: %s", rig, "\n".join(lines))
        raise InputError(lines[-1])
    result: Result = msgspec.json.decode(printed, type=Result)
    return result
