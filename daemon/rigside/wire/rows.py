"""One source of text or structs, made into the same packets that our own firmware sends.

Its first rows wait for the survey, and then none does. A reboot or a silence brings a new survey, since the
board may have been flashed anew.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf

from rigside.config import Target
from rigside.errors import Unsettled
from rigside.wire.assembly import Assembler
from rigside.wire.lines import Lines, Row, parse, parse_block, places
from rigside.wire.packing import Packer
from rigside.wire.structs import Structs
from rigside.wire.survey import Plan, survey
from rigside.wire.target import Packet
from rigside.wire.timeline import SILENCE_S, ClockRestarted, Frame, Timeline

_SURVEY_S, _SURVEY_ROWS = 1.0, 4000
# A survey goes on this many times as long while it has not seen the target still.
_PATIENCE = 4
_LOST_AFTER_ROWS = 100
_BLOCK_LINES = 256
_UNREAD = "rows that cannot be read yet"


@dataclass
class Tally:
    messages: int = 0
    """Datagrams, and the lines or records of text and structs."""
    rejected: Counter[str] = field(default_factory=Counter)


class RowStream:
    def __init__(
        self, table: Target, tally: Tally, deliver: Callable[[Packet], None], *, live: bool = True
    ) -> None:
        """Without `live`, the times at which data is fed mean nothing."""
        self._table, self._tally, self._deliver, self._live = table, tally, deliver, live
        self._waiting: list[tuple[Row, float]] = []
        self._other_lines: deque[bytes] = deque(maxlen=50)
        self._sample, self._rounds = b"", 1
        self._assembler: Assembler | None = None
        self._timeline: Timeline | None = None
        self._origin_s: float | None = None
        self._arrival_s = self._heard_s = -inf
        self._boot = 1
        self._misses = self._in_step = 0
        self._since_restart: Sequence[Frame] = ()
        self.astray = 0
        """Frames whose times were not those of the board being followed."""
        self._packer = Packer((0, 0, 0, 0), 0, deliver)
        self.plan: Plan | None = None
        self.trouble: Unsettled | None = None
        """Why the latest survey failed."""
        self.resynchronise()

    @property
    def is_surveying(self) -> bool:
        return bool(self._waiting) and not self.trouble

    @property
    def gave_up(self) -> bool:
        """Whether rows have been dropped for want of a plan."""
        return _UNREAD in self._tally.rejected

    @property
    def style(self) -> str:
        if b"{" in self._sample:
            return "JSON lines"
        return (
            "lines of numbers"
            if self.plan and self.plan.axes[-1].split("/")[-1].isdigit()
            else "label:value lines"
        )

    def resynchronise(self) -> None:
        """Forget the start of a line or record, as what comes next does not continue it."""
        self._lines = Lines()
        self._structs = Structs(self._table.struct, self._table.sync) if self._table.struct else None

    def feed(self, data: bytes, now_s: float, *, ends: bool) -> None:
        """`ends` says that no line or record goes on past this data."""
        self._heard_s = now_s
        if self._structs:
            self._take_rows(self._records(self._structs, data, ends), "not a record")
        else:
            lines = self._lines.split(data, ends)
            for at in range(0, len(lines), _BLOCK_LINES):
                self._take_lines(lines[at : at + _BLOCK_LINES])
        self._packer.flush()

    def tick(self, now_s: float) -> None:
        if self._live and now_s - self._heard_s > SILENCE_S and (self._waiting or self._assembler):
            self.finish()
            self._assembler = None
            self.resynchronise()

    def finish(self) -> None:
        """No more is coming for now: make do with the rows that there are."""
        if not self._live and (last := self._lines.finish()):
            self._take_lines(last)
        while self._waiting:
            self._conclude(patient=False)
        self._packer.flush()

    def _records(self, structs: Structs, data: bytes, ends: bool) -> list[Row | None]:
        try:
            return structs.split(data, ends)
        except Unsettled as trouble:
            self.trouble = trouble
            return [None]

    def _take_lines(self, lines: list[bytes]) -> None:
        if not self._assembler:
            # A header comes first, and may hold numbers of its own.
            self._other_lines += lines[: 50 - len(self._other_lines)]
            self._sample = max(lines[-3:], key=len)
        elif len(lines) == _BLOCK_LINES and self._take_block(lines):
            return
        self._take_rows(list(map(parse, lines)), "text that holds no readings")

    def _take_block(self, lines: list[bytes]) -> bool:
        """Most of a log is plain rows in step, which need no look at each. False if these are not."""
        assert self.plan
        assert self._timeline
        timing, width = self.plan.timing, len(self.plan.layout.parts[0])
        plain = self.plan.layout.parts == (places(width),) and not timing.by_arrival
        if not plain or (table := parse_block(lines)) is None or table.shape != (len(lines), width):
            return False
        stamps = table[:, int(timing.column) - 1] if timing.column else None
        if run := self._timeline.run_of(len(table), stamps):
            self._packer.add_run(*run, table[:, [int(name) - 1 for name in self.plan.axes]])
            self._tally.messages += len(table)
            self._in_step += len(table)
        return run is not None

    def _take_rows(self, rows: list[Row | None], why_none: str) -> None:
        self._tally.messages += len(rows)
        self._take((row, self._heard_s) for row in rows if row)
        if unread := rows.count(None):
            self._reject(why_none, unread)
        while self._survey_is_due(self._heard_s):
            self._conclude(patient=True)

    def _take(self, rows: Iterable[tuple[Row, float]], may_give_up: bool = True) -> None:
        for row, self._arrival_s in rows:
            if not self._assembler:
                self._waiting.append((row, self._arrival_s))
                continue
            try:
                if not self._assembler.add(row):
                    self._misses += 1
                    self._reject("a cut row, or one unlike the others")
            except ClockRestarted as restart:
                self._restart(restart.args)
            if self._misses and self._has_slipped():
                self._assembler, self._misses = None, 0
                self.resynchronise()
                return
            if self._misses > _LOST_AFTER_ROWS and may_give_up:
                self._assembler, self._misses = None, 0

    def _has_slipped(self) -> bool:
        """With no sync, a time out of step means that a byte was lost, and all after it is read wrongly."""
        slipped = self._in_step > _LOST_AFTER_ROWS // 5 or self._misses > _LOST_AFTER_ROWS
        return bool(self._structs and self._structs.may_slip and slipped)

    def _restart(self, frames: Sequence[Frame]) -> None:
        self._packer.flush()
        self._boot += 1
        self._timeline = self._assembler = None
        self._since_restart = frames
        # A clock that keeps restarting must not cost a survey each time.
        if self.plan and self._in_step < _SURVEY_ROWS // 10 and not self._live:
            self._adopt(self.plan)

    def _reject_times(self, frames: int) -> None:
        self._misses += frames
        self.astray += frames
        self._reject("a time out of step", frames)

    def _reject(self, reason: str, count: int = 1) -> None:
        self._tally.rejected[reason] += count

    def _survey_is_due(self, now_s: float) -> bool:
        if len(self._waiting) >= _SURVEY_ROWS * (_PATIENCE * 4 if self._live else self._rounds):
            return True
        return self._live and bool(self._waiting) and now_s - self._waiting[0][1] >= _SURVEY_S * self._rounds

    def _conclude(self, patient: bool) -> None:
        waiting, sample = self._waiting, self._waiting[: _SURVEY_ROWS * self._rounds]
        patient = patient and self._rounds < _PATIENCE
        plan = None
        try:
            arrivals_s = [arrival_s for _, arrival_s in sample] if self._live else None
            plan = survey([row for row, _ in sample], arrivals_s, self._other_lines, self._table)
            self.trouble = None
        except Unsettled as trouble:
            self.trouble = trouble
        # A rate taken from arrivals needs a second look to be good to a percent.
        if plan:
            hasty = not plan.rested or (plan.timing.by_arrival and self._rounds == 1)
        else:
            hasty = self._live or self._rounds == 1
        if hasty and patient:
            self._rounds += 1
            return
        self._waiting, self._rounds = [], 1
        if plan := plan or self.plan:
            self._adopt(plan, waiting)
            # A plan that no longer fits still gets all these rows, or each hundred would cost a survey.
            self._take(waiting, may_give_up=False)
        else:
            self._reject(_UNREAD, len(waiting))

    def _adopt(self, plan: Plan, waiting: Sequence[tuple[Row, float]] = ()) -> None:
        self._packer.flush()
        old, carried, self._since_restart = self.plan, self._since_restart, ()
        if self._timeline and old and _alike(old, plan):
            plan = old
        else:
            self._boot += self._timeline is not None
            self._timeline, self._origin_s = Timeline(plan.timing, self._place, self._reject_times), None
        self.plan, timing = plan, plan.timing
        self._misses = self._in_step = 0
        stream = self._boot, len(plan.axes) // 3, round(timing.rate_hz), plan.counts_per_g
        self._packer = Packer(stream, self._table.zero_counts, self._deliver)
        emit = self._timeline.stamped if timing.column else self._untimed(self._timeline, plan, waiting)
        self._assembler = Assembler(plan.layout, timing.column, plan.axes, emit)
        if old and (old.axes, old.timing.column) == (plan.axes, timing.column):
            with suppress(ClockRestarted):
                for frame in carried:
                    emit(frame)

    def _untimed(
        self, timeline: Timeline, plan: Plan, waiting: Sequence[tuple[Row, float]]
    ) -> Callable[[Frame], None]:
        """The rows that waited tell when the first of them was made, even if it came in a burst."""
        row_s = 1 / plan.timing.rate_hz / len(plan.layout.parts)
        began_s = min(
            (arrival_s - index * row_s for index, (_, arrival_s) in enumerate(waiting[:100])), default=0
        )
        self._origin_s = origin_s = began_s if self._origin_s is None else self._origin_s
        timeline.resume(began_s - origin_s)
        if plan.timing.by_arrival:
            return lambda readings: timeline.arrived(readings, self._arrival_s - origin_s)
        return timeline.counted

    def _place(self, number: int, time_s: float, readings: Frame) -> None:
        self._misses, self._in_step = 0, self._in_step + 1
        self._packer.add(number, time_s, readings)


def _alike(old: Plan, new: Plan) -> bool:
    """Whether the firmware is as it was, but for the error of measuring it again."""
    return (
        (old.layout, old.axes, old.timing.column, old.timing.unit)
        == (new.layout, new.axes, new.timing.column, new.timing.unit)
        and abs(new.timing.rate_hz / old.timing.rate_hz - 1) < 0.15
        and abs(new.counts_per_g / old.counts_per_g - 1) < 0.15
    )
