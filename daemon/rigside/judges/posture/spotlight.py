"""Which of a camera's people is the athlete."""

from collections.abc import Collection, Set


class Spotlight:
    """Unless the coach says who, it is the only one in view who was never seen beside the athlete."""

    def __init__(self, athlete: str | None = None, person: int | None = None) -> None:
        self.athlete, self.person = athlete, person
        self.is_in_doubt = False
        self._bystanders: set[int] = set()

    def follow(self, seen: Collection[int], present: Set[int]) -> None:
        """Those who are present include any who are hidden for a moment."""
        self._bystanders.intersection_update(present)
        if self.person not in present:
            candidates = list(present - self._bystanders)
            self.person = candidates[0] if len(candidates) == 1 else None
        if self.person in seen:
            self._bystanders.update(person for person in seen if person != self.person)
        self.is_in_doubt = self.person is None and bool(present)

    def athlete_for(self, person: int) -> str | None:
        return self.athlete if person == self.person else None
