"""A researcher's own scikit-learn classifier, saved with joblib. Loading one runs whatever code it holds."""

import io
import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from rigside.config import MOST_SENSORS
from rigside.errors import InputError
from rigside.events import ModelCredit
from rigside.judges.strike.features import NEEDS_WHOLE_WINDOW, TABLES, Window, still_window, table_row
from rigside.judges.strike.model import DUMMY_ZONES, MOST_ZONES, Details, HeldOut, Placing, ZoneModel

log = logging.getLogger(__name__)


class PickledModel(ZoneModel):
    """It reads a row of `rigside features`, so it has no zone to give at a contact, and no force."""

    def __init__(self, content: bytes, origin: str) -> None:
        import joblib

        # A table read with pandas leaves its column names in the classifier. The order is the same.
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        try:
            self._classifier: Any = joblib.load(io.BytesIO(content))
            self._classes = np.asarray(self._classifier.classes_).tolist()
            self._table, sensors = _table_of(self._classifier.n_features_in_)
            zones, names = _zones(self._classes, sensors)
            # The configuration says whose it is, and zero gravity matches any rig's.
            self.details = Details(sensors, names, zones, {}, [[0.0] * 3 * sensors])
            self._mounts = [np.zeros(3 * sensors, np.float32)]
            self._classify(still_window(sensors))
        except Exception as error:  # a pickle can raise anything
            raise InputError(f"{origin} is not a usable classifier: {error}") from None
        self.content, self.credit = content, ModelCredit(Path(origin).stem)
        self.needs_whole_window = not NEEDS_WHOLE_WINDOW.isdisjoint(TABLES[self._table])
        self.scores, self._has_failed = HeldOut(), False

    def place(self, stage: str, window: Window) -> Placing:
        try:
            return self._classify(window) if stage == "strike" else (None, None)
        except Exception:
            if not self._has_failed:
                self._has_failed = True
                log.exception("the classifier %s failed, so a strike has no zone", self.credit.name)
            return None, None

    def _classify(self, window: Window) -> Placing:
        rows = table_row(self._table, window).astype(float)[None]
        if not hasattr(self._classifier, "predict_proba"):
            return self.details.zones[self._classes.index(self._classifier.predict(rows)[0])], None
        return self._by_zone(self._classifier.predict_proba(rows)[0])


def _table_of(columns: int) -> tuple[str, int]:
    """No two tables have the same width, for any numbers of sensors."""
    for table in TABLES:
        for sensors in range(1, MOST_SENSORS + 1):
            if len(table_row(table, still_window(sensors))) == columns:
                return table, sensors
    raise ValueError(
        f"it takes {columns} features; fit it to all the columns that begin with f_, and no others"
    )


def _zones(classes: list[Any], sensors: int) -> tuple[list[int], list[str | None]]:
    dummy: list[str | None] = [*DUMMY_ZONES] if sensors == len(DUMMY_ZONES) else []
    if all(each in dummy for each in classes):
        return [dummy.index(each) + 1 for each in classes], dummy
    if not all(str(each).removesuffix(".0").isdigit() for each in classes):
        return list(range(1, len(classes) + 1)), list(map(str, classes))
    zones = [int(float(each)) for each in classes]
    if not 1 <= min(zones) <= max(zones) <= MOST_ZONES:
        raise ValueError("its classes must be the table's `zone`, from 1, or its `zone_name`")
    return zones, [None] * max(zones)
