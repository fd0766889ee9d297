"""Names as people type them."""

import re


def plain_name(text: str) -> str:
    """`Time (s)` and `time_s` are one name, and so are `Jaw left` and `jaw_left`."""
    return "_".join(re.findall(r"[^\W_]+", text.casefold()))


def naturally(name: str) -> str:
    """A key that sorts `take-9` before `take-10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)
