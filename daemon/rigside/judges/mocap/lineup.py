"""Who can be judged among one list of markers, or why nobody can."""

from collections.abc import Collection, Sequence

import numpy as np

from rigside.config import Mocap
from rigside.judges.mocap.cast import cast
from rigside.judges.mocap.kinds import JUDGES
from rigside.judges.mocap.motion import Motion
from rigside.names import listed, plain_name
from rigside.roles import Role
from rigside.wire.markers import MarkerFrame, Points

MOST_PEOPLE = 32
_MOST_ON_A_BAR = 32


class Lineup:
    def __init__(self, table: Mocap, names: tuple[str, ...], judges: Collection[str]) -> None:
        self.names = names
        everyone, bar, unknown = cast(names, table.markers)
        self.bar = bar[:_MOST_ON_A_BAR] if len(bar) > 1 else []
        self.people = {
            subject: roles
            for subject, roles in everyone.items()
            if table.subject is None or plain_name(subject or "") == plain_name(table.subject)
        }
        self.kinds = {
            subject: kinds
            for subject, roles in self.people.items()
            if (kinds := [kind for kind in judges if not JUDGES[kind].lacks(roles.keys())])
        }
        """The judges that each person has the markers for."""
        self.fault = self._fault(table, unknown, judges)
        # A role with no marker takes the column of NaN that `motions` adds.
        self._columns = {
            subject: np.array([self.people[subject].get(role, len(names)) for role in Role])
            for subject in self.kinds
        }
        self._bar_span_m = 0.0

    def motions(self, frames: Sequence[MarkerFrame]) -> dict[str | None, Motion]:
        """In the source's own axes."""
        times_s, _, positions, unverified = zip(*frames, strict=True)
        points = np.full((len(frames), len(self.names) + 1, 3), np.nan)
        points[:, :-1] = positions
        if self.bar:
            self._find_ends(points[-1, self.bar])
        clock, doubts = np.array(times_s), np.array(unverified)
        return {
            subject: Motion(clock, points.take(columns, axis=1), doubts)
            for subject, columns in self._columns.items()
        }

    def _find_ends(self, bar: Points) -> None:
        """A bar may carry more markers than two; its ends are those seen furthest apart."""
        if self._bar_span_m and len(bar) == 2:
            return
        spans_m = np.nan_to_num(np.linalg.norm(bar[:, None] - bar, axis=-1))
        if spans_m.max() > 1.1 * self._bar_span_m:
            self._bar_span_m, ends = spans_m.max(), divmod(int(spans_m.argmax()), len(bar))
            for columns in self._columns.values():
                columns[[Role.BAR_LEFT, Role.BAR_RIGHT]] = [self.bar[end] for end in ends]

    def _fault(self, table: Mocap, unknown: list[str], judges: Collection[str]) -> str | None:
        found = f"The markers are: {listed(self.names)}" if self.names else "There are no named markers"
        if unknown:
            return f"`markers`: {unknown[0]} is {table.markers[unknown[0]]!r}, which is not there. {found}"
        if table.subject is not None and not self.people:
            return f"`subject`: no usual markers have the prefix {table.subject!r}. {found}"
        if not self.kinds:
            fullest: dict[Role, int] = max(self.people.values(), key=len, default={})
            kind = min(judges, key=lambda kind: len(JUDGES[kind].lacks(fullest.keys())))
            keys = [role.name.lower() for role in JUDGES[kind].lacks(fullest.keys())]
            example = ", ".join(f'{key} = "..."' for key in keys)
            return (
                f"the {kind} judge finds no marker for {', '.join(keys)}; name them with"
                f" markers = {{ {example} }}. {found}"
            )
        subjects = listed([subject or "(no prefix)" for subject in self.kinds])
        if len(self.kinds) > MOST_PEOPLE:
            return f"a rig judges {MOST_PEOPLE} people at most; set `subject` to one of {subjects}"
        if len(self.kinds) > 1 and (table.age_years or table.leg_length_m):
            return f"`age_years` and `leg_length_m` are of one person; set `subject` to one of {subjects}"
        return None
