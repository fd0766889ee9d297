"""What the daemon publishes. `docs/events.md` describes each field."""

from datetime import UTC, datetime
from typing import Literal

import msgspec

RigState = Literal["ok", "degraded", "silent"]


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


class Judgment(Event, kw_only=True):
    rig: str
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
decode = msgspec.json.Decoder(Contact | Strike | Health | Heartbeat).decode
