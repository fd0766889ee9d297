"""Tells from the markers' names whose they are, and what they mark."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rigside.names import plain_name
from rigside.roles import Role

# Best first. These cover Plug-in Gait, Helen Hayes, Rizzoli and CAST, and Motive's own marker sets.
_SIDED = {
    "HIP": "asi asis ias waist{}front fwt hip gtr gt gtroc troc trochanter ftc",
    "KNEE": "kne knee latknee lateralknee kneeout kneelat kneelateral fle lfe lek kn",
    "ANKLE": "ank ankle latankle lateralankle ankleout anklelat anklelateral fal lm lmal",
    "HEEL": "hee heel heelback fcc cal calc",
    "TOE": "toe mt2 fm2 forefoot2 mt1 fm1 toein toemed toetip dp1 mt5 fm5 toeout toelat forefoot5",
    "BACK": "psi psis ips waist{}back bwt",
}
_SACRUM = "sacr", "sacrum", "sacral", "vsacral", "vsacr", "sac", "waistback"
_BAR = re.compile(r"(l|r|left|right)?(cross)?bar(end)?(l|r|left|right|a|b)?(end)?\d*")
_QUALIFIER = re.compile(r"(^|[\W_])(v|virtual|med|medial|lat|lateral)$", re.IGNORECASE)
_WORD = re.compile(r"[^\W_]+")
_BAR_ENDS = Role.BAR_LEFT, Role.BAR_RIGHT


def _usual_names() -> dict[str, tuple[int, Role]]:
    usual = {name: (rank, Role.SACRUM) for rank, name in enumerate(_SACRUM)}
    for part, stems in _SIDED.items():
        for side in "left", "right":
            for rank, stem in enumerate(stems.split()):
                for form in (stem,) if "{}" in stem else ("{}" + stem, stem + "{}"):
                    names = form.format(side), form.format(side[0])
                    usual |= dict.fromkeys(names, (rank, Role[f"{side.upper()}_{part}"]))
    return usual


_USUAL = _usual_names()


class Cast(NamedTuple):
    """Markers by their place among the names."""

    people: dict[str | None, dict[Role, int]]
    """By the prefix of their markers."""
    bar: list[int]
    unknown: list[str]
    """Keys of `markers` that name none."""


def cast(names: Sequence[str], chosen: Mapping[str, str]) -> Cast:
    """`chosen` is a table's `markers`, which overrule the usual names."""
    people: dict[str | None, dict[Role, int]] = defaultdict(dict)
    known = [(*found, index) for index, name in enumerate(names) if (found := _recognised(name))]
    for _, role, subject, index in sorted(known, key=lambda each: each[0]):
        people[subject].setdefault(role, index)
    matches = {Role[key.upper()]: _matching(names, name) for key, name in chosen.items()}
    # A marker on a rigid body of its own, such as `Shank:Marker1`, says nothing of whose it is.
    borrowed: dict[Role, int] = {}
    for role, indices in matches.items():
        for index in indices if role not in _BAR_ENDS else ():
            if (subject := _split(names[index])[0]) in people or len(indices) > 1:
                people[subject][role] = index
            else:
                borrowed[role] = index
    if borrowed and not people:
        owners = {_split(names[index])[0] for index in borrowed.values()}
        people[owners.pop() if len(owners) == 1 else None] = {}
    bar = [index for role in _BAR_ENDS for index in matches.get(role, ())]
    return Cast(
        {subject: roles | borrowed for subject, roles in people.items()},
        bar or [index for index, name in enumerate(names) if _is_on_bar(name)],
        [role.name.lower() for role, indices in matches.items() if not indices],
    )


def _split(name: str) -> tuple[str | None, str]:
    subject, _, marker = name.rpartition(":")
    return subject or None, marker


def _letters(text: str) -> str:
    return plain_name(text).replace("_", "")


def _recognised(name: str) -> tuple[int, Role, str | None] | None:
    """The subject comes before a colon or, as in `Anna_LASI`, before the words that make a usual name."""
    subject, marker = _split(name)
    for word in _WORD.finditer(marker[:256]):
        if usual := _USUAL.get(_letters(marker[word.start() :])):
            prefix = marker[: word.start()].rstrip("_-. ")
            if _QUALIFIER.search(prefix):
                return None
            return usual[0] + 100 * bool(prefix), usual[1], subject or prefix or None
    return None


def _matching(names: Sequence[str], wanted: str) -> list[int]:
    """In any letter case, with or without the subject."""
    if wanted in names:
        return [names.index(wanted)]
    plain = plain_name(wanted)
    return [index for index, name in enumerate(names) if plain in map(plain_name, (name, _split(name)[1]))]


def _is_on_bar(name: str) -> bool:
    subject, marker = _split(name)
    parts = subject or marker.rpartition("_")[0], marker
    return any(_BAR.fullmatch(_letters(part)) for part in parts)
