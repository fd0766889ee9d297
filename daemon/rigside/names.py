"""Names as people type them."""

import re
from collections.abc import Sequence

_MOST_LISTED = 80


def plain_name(text: str) -> str:
    """`Time (s)` and `time_s` are one name, and so are `Jaw left` and `jaw_left`."""
    return "_".join(re.findall(r"[^\W_]+", text.casefold()))


def naturally(name: str) -> str:
    """A key that sorts `take-9` before `take-10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(name[:64] for name in names[:_MOST_LISTED]) + more
