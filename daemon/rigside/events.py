"""What the daemon publishes. `docs/events.md` describes each field."""

from datetime import UTC, datetime
from typing import Literal

import msgspec

RigState = Literal["ok", "degraded", "silent"]
Outcome = Literal["cleared", "failed"]
Exercise = Literal["squat", "push_up", "sit_up"]
Phase = Literal["countdown", "work", "rest", "paused", "over"]
Measure = Literal["force_n", "delta_v_m_s"]
Score = Literal[
    "right", "wrong_zone", "wrong_order", "incomplete", "missed", "false_start", "unsure", "outage"
]


class Event(msgspec.Struct, tag_field="kind", kw_only=True):
    schema: int = 1
    rig: str | None
    # The core fills these in as it publishes.
    run: str = ""
    seq: int = 0
    at: datetime = datetime.min.replace(tzinfo=UTC)

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class ModelCredit(msgspec.Struct, frozen=True):
    name: str | None = None
    trained_on: str | None = None


class Personal(Event, kw_only=True):
    rig: str
    athlete: str | None = None
    """An id, and never a name."""


class Judgment(Personal, kw_only=True):
    time_s: float
    decided_s: float
    occurred_at: datetime | None
    flags: list[str]
    model: ModelCredit


class ZoneJudgment(Judgment, kw_only=True):
    boot: int
    zone: int | None
    zone_name: str | None
    confidence: float | None


class Contact(ZoneJudgment, tag="contact", kw_only=True):
    """The zone, early. No strike follows if it turns out to be a shove."""


class Strike(ZoneJudgment, tag="strike", kw_only=True):
    probabilities: list[float] | None
    peak_g: float
    delta_v_m_s: float
    force_n: float | None = None
    direction_deg: float | None = None


class MarkerJudgment(Judgment, kw_only=True):
    # The rig fills these in.
    rig: str = ""
    subject: str | None = None
    decided_s: float = 0.0
    occurred_at: datetime | None = None


class Vault(MarkerJudgment, tag="vault", kw_only=True):
    verdict: Outcome | None
    probability: float | None
    """That it was cleared."""
    observed: Outcome | None
    takeoff_speed_m_s: float | None
    takeoff_angle_deg: float | None
    peak_height_m: float | None
    clearance_m: float | None
    bar_height_m: float | None
    features: dict[str, float | None]
    margins: dict[str, float | None]
    advice: list[str]
    path_m: list[tuple[float, float] | None] = []
    """The hips: how far past the bar, or with no bar past the take-off, and how high."""


class Stride(MarkerJudgment, tag="stride", kw_only=True):
    side: Literal["left", "right"]
    length_m: float | None
    duration_s: float


class Gait(MarkerJudgment, tag="gait", kw_only=True):
    strides: int
    stride_length_m: float | None
    cadence_steps_min: float
    speed_m_s: float | None
    belt_speed_m_s: float | None
    leg_length_m: float | None
    normalised: dict[str, float | None] | None
    z_scores: dict[str, float | None] | None
    verdict: Literal["typical", "atypical"] | None


class PoseJudgment(Judgment, kw_only=True):
    person: int


class Posture(PoseJudgment, tag="posture", kw_only=True):
    posture: str
    confidence: float | None
    file: str | None = None
    """Of a still."""


class Repetition(PoseJudgment, tag="repetition", kw_only=True):
    exercise: Exercise
    count: int
    depth: float | None
    depth_deg: float | None
    tempo_s: float | None
    lowering_s: float | None
    rising_s: float | None


class Label(Personal, tag="label", kw_only=True):
    """What a coach says of a vault."""

    vault_run: str
    vault_seq: int
    time_s: float
    cleared: bool | None
    """None takes the label back."""


class Bell(Personal, tag="bell", kw_only=True):
    bout: int
    round: int
    rounds: int
    phase: Phase
    left_s: float


class Strength(msgspec.Struct, frozen=True):
    best: float
    median: float
    at_least: list[Literal["best", "median"]]
    """Those that are lower bounds, as strikes clipped."""


class ZoneReport(msgspec.Struct, frozen=True):
    zone: int | None
    zone_name: str | None
    strikes: int
    unsure: int
    """Of those. They play no part in the zone's strength."""
    force_n: Strength | None
    delta_v_m_s: Strength | None


class Round(Personal, tag="round", kw_only=True):
    bout: int
    round: int
    rounds: int
    began_at: datetime
    duration_s: float
    outage_s: float
    outages_s: list[tuple[float, float]]
    flags: list[str]
    rate_per_min: float | None
    strikes: int | None = None
    repetitions: dict[Exercise, int] | None = None
    measure: Measure | None = None
    strength: Strength | None = None
    zones: list[ZoneReport] = []
    fade: float | None = None
    rate_fade: float | None = None


class Cue(Personal, tag="cue", kw_only=True):
    drill: int
    cue: int
    zones: list[int]
    zone_names: list[str | None]


class Answer(Personal, tag="answer", kw_only=True):
    drill: int
    cue: int
    zones: list[int]
    struck: list[int | None]
    score: Score
    reaction_s: float | None


class Drill(Personal, tag="drill", kw_only=True):
    drill: int
    began_at: datetime
    flags: list[str]
    scores: dict[Score, int]
    accuracy: float | None
    best_reaction_s: float | None
    median_reaction_s: float | None


class Health(Event, tag="health", kw_only=True):
    rig: str
    state: RigState
    sensor: int | None = None
    cause: str | None = None


class Heartbeat(Event, tag="heartbeat", kw_only=True):
    rig: None = None
    rigs: dict[str, RigState]
    packets: int
    rejected: int
    rejected_for: dict[str, int]
    lost: int
    late: int


encode = msgspec.json.Encoder().encode
Judged = Contact | Strike | Vault | Stride | Gait | Posture | Repetition
Coached = Label | Bell | Round | Cue | Answer | Drill
decode = msgspec.json.Decoder(Judged | Coached | Health | Heartbeat).decode
