"""Each sensor's offset and gain, and the file that holds them."""

import msgspec

from rigside.errors import InputError

FORMAT = 1
LARGEST_BYTES = 100_000
_Vector = tuple[float, float, float]


class SensorFit(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The true acceleration is `gain * (reading - offset_g)`, axis by axis."""

    offset_g: _Vector = 0.0, 0.0, 0.0
    gain: _Vector = 1.0, 1.0, 1.0

    def __post_init__(self) -> None:
        if not (all(0.1 < each < 10 for each in self.gain) and all(abs(each) < 2 for each in self.offset_g)):
            raise ValueError("a gain must lie between 0.1 and 10, and an offset within 2 g")


class Calibration(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    format: int = FORMAT
    counts_per_g: float
    """By which the readings were turned into g for the fit."""
    sensors: tuple[SensorFit | None, ...]

    def __post_init__(self) -> None:
        if self.format != FORMAT:
            raise ValueError(f"its format is {self.format} and this release reads {FORMAT}")

    def at_scale(self, counts_per_g: float) -> list[SensorFit | None]:
        """A scale taken from gravity differs a little at each start. One far off is another range."""
        ratio = self.counts_per_g / counts_per_g
        ratio = ratio if 0.75 < ratio < 1.3 else 1
        return [
            fit and SensorFit(_times(fit.offset_g, ratio), _times(fit.gain, 1 / ratio))
            for fit in self.sensors
        ]

    def over(self, earlier: "Calibration | None") -> "Calibration":
        """With the earlier fit of each sensor that this one leaves out."""
        if not earlier or len(earlier.sensors) != len(self.sensors):
            return self
        pairs = zip(self.sensors, earlier.at_scale(self.counts_per_g), strict=True)
        return msgspec.structs.replace(self, sensors=tuple(new or old for new, old in pairs))

    def dumps(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def loads(content: bytes, origin: str) -> Calibration:
    try:
        return msgspec.json.decode(content, type=Calibration)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{origin} is not a usable calibration: {error}") from None


def _times(vector: _Vector, factor: float) -> _Vector:
    x, y, z = vector
    return x * factor, y * factor, z * factor
