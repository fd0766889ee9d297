"""What `rigside teach` says of a lesson's status, for each kind of lesson."""

from pathlib import Path
from typing import Any

Fields = dict[str, Any]


class ZoneWords:
    TOPIC, PIECE = "zone", "strike"
    ADVICE = "Vary the force and the angle."

    def step(self, status: Fields) -> object:
        """There is a new prompt when this changes."""
        return status["zone"]

    def prompt(self, status: Fields) -> str:
        zone = status["zone"]
        left = status["per_zone"] - status["counts"][zone - 1]
        return f"Hit {status['zones'][zone - 1]} {left} times (zone {zone} of {len(status['zones'])})."

    def warnings(self, outcome: Fields) -> list[str]:
        return [outcome["wiring"]] if outcome["wiring"] else []

    def summary(self, status: Fields) -> str:
        outcome = status["outcome"]
        return (
            f"The new model placed {outcome['accuracy']:.1%} of {outcome['strikes']} strikes in the right"
            f" zone, each without having trained on it. The model in use placed {_before(outcome)}.\n"
            f"The recording, its labels and {Path(outcome['report']).name} are in {status['folder']}."
        )

    def more(self, status: Fields) -> str:
        return f"--strikes {min(2 * status['per_zone'], 1000)}"


class PostureWords:
    TOPIC, PIECE = "posture", "hold"
    ADVICE = "Stand nearest to the camera, wholly in view."

    def step(self, status: Fields) -> object:
        return status["counts"], status["stage"]

    def prompt(self, status: Fields) -> str | None:
        name, done = (status[key][status["posture"] - 1] for key in ("postures", "counts"))
        if status["stage"] == "countdown":
            what = f"Turn or move a little, and take {name} again" if done else f"Get into {name}"
            return f"{what} (hold {done + 1} of {status['per_posture']}, in {status['left_s']} s)."
        return f"Hold {name}." if status["stage"] == "holding" else None

    def warnings(self, outcome: Fields) -> list[str]:
        return [f"{old} will now mostly be taken for {new}." for old, new in outcome["displaced"].items()]

    def summary(self, status: Fields) -> str:
        outcome = status["outcome"]
        return (
            f"The new model named {outcome['accuracy']:.1%} of the frames of one hold of each posture,"
            f" without having trained on them. The model in use named {_before(outcome)}.\n"
            f"It keeps {', '.join(outcome['kept']) or 'no other posture'}.\n"
            f"The frames are in {outcome['table']}."
        )

    def more(self, status: Fields) -> str:
        return f"--holds {min(2 * status['per_posture'], 20)}"


def words_for(status: Fields) -> ZoneWords | PostureWords:
    return ZoneWords() if "zones" in status else PostureWords()


def _before(outcome: Fields) -> str:
    return f"{outcome['accuracy_before']:.1%}" if outcome["accuracy_before"] else "none"
