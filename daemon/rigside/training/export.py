"""The feature table, for classifiers of one's own."""

import csv
from pathlib import Path

from rigside.judges.strike.features import FEATURES, TABLES, table_row
from rigside.training.examples import Examples


def write_features(path: Path, examples: Examples, table: str) -> int:
    """Returns the number of features."""
    examples.check_one_layout()
    first, names = examples.seen[0].whole, examples.zone_names
    features = [
        f"f_{name.replace('-', '_')}_{index}"
        for name in TABLES[table]
        for index in range(len(FEATURES[name](first)))
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["rig", "boot", "time_s", "zone", "zone_name", "force_n", "direction_deg", *features])
        for seen, label in zip(examples.seen, examples.labels, strict=True):
            strike, values = seen.strike, table_row(table, seen.whole).tolist()
            known = [label.zone, names[label.zone - 1], label.force_n, label.direction_deg]
            writer.writerow(
                [strike.rig, strike.boot, strike.time_s, *known, *(f"{each:.7g}" for each in values)]
            )
    return len(features)
