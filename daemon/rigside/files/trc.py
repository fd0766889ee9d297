"""TRC files, as Motion Analysis, OpenSim and most exporters write them."""

from rigside.files.sheet import Sheet
from rigside.files.take import Take
from rigside.files.tidying import tidied


def read_trc(sheet: Sheet) -> Take:
    """The header's counts are often wrong, so the names and the rows are counted instead."""
    names = _names(sheet.heads[2:])
    width = 2 + 3 * len(names)
    rates = (sheet.stated(key, below=True) for key in ("datarate", "camerarate"))
    rate_hz, times_s, positions = sheet.read(width, range(2, width, 3), rates)
    return tidied("TRC", sheet.stated("units", below=True), rate_hz, names, times_s, positions)


def _names(cells: list[str]) -> list[str]:
    """A name should stand over its marker's x, where it may be blank. Some writers just list them."""
    places = [place for place, cell in enumerate(cells) if cell]
    if places and not any(place % 3 for place in places):
        return cells[: places[-1] + 1 : 3]
    names = [cells[place] for place in places]
    return names[::3] if names[::3] == names[1::3] == names[2::3] else names
