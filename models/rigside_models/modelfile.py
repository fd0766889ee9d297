"""The model file: an `npz` of named arrays, with no pickle, that tests itself as it loads."""

import io
import zipfile
import zlib
from typing import Any

import msgspec
import numpy as np

from rigside_models import bells, binary_predictors, forest, fuzzy_predictor, votes_predictor  # noqa: F401 - they register
from rigside_models.predictors import PREDICTORS, Floats, Predictor

FORMAT = 2
LARGEST_BYTES = 200_000_000


class About(msgspec.Struct):
    kind: str
    name: str
    method: str
    trained_on: str
    scores: dict[str, Any]
    details: dict[str, Any]
    """For the judge of this kind."""


class _Header(msgspec.Struct):
    format: int
    about: About
    predictors: dict[str, str]


def dumps(about: About, predictors: dict[str, tuple[Predictor, Floats]]) -> bytes:
    """Each predictor comes with a few samples, which are stored with its answers as the self-test."""
    header = _Header(
        FORMAT, about, {name: type(predictor).__name__ for name, (predictor, _) in predictors.items()}
    )
    arrays: dict[str, Any] = {"header": np.frombuffer(msgspec.json.encode(header), np.uint8)}
    for name, (predictor, samples) in predictors.items():
        answers = [predictor.answers(sample) for sample in samples]
        own = predictor.arrays() | {"test_samples": samples, "test_answers": np.array(answers)}
        arrays |= {f"{name}.{key}": array for key, array in own.items()}
    buffer = io.BytesIO()
    # Fitted numbers hardly compress, and trying takes as long as fitting them.
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def loads(content: bytes) -> tuple[About, dict[str, Predictor]]:
    """Raises ValueError, with the cause, for anything but a sound model."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if sum(member.file_size for member in archive.infolist()) > LARGEST_BYTES:
                raise ValueError(f"it unpacks to more than {LARGEST_BYTES // 10**6} MB")
            if archive.testzip():
                raise zipfile.BadZipFile
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            fields = msgspec.json.decode(arrays["header"].tobytes(), type=dict[str, Any])
            if fields.get("format") not in range(1, FORMAT + 1):
                raise ValueError(f"its format is {fields.get('format')} and this release reads 1 to {FORMAT}")
            header = msgspec.convert(fields, _Header)
            return header.about, {
                name: _tested(name, kind, arrays) for name, kind in header.predictors.items()
            }
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, MemoryError):
        raise ValueError("it is not an npz file, or it is damaged") from None
    except (KeyError, msgspec.MsgspecError) as error:
        raise ValueError(f"it is not a rigside model, or lacks a part ({error})") from None


def _tested(name: str, kind: str, arrays: Any) -> Predictor:
    predictor = PREDICTORS[kind](**{key: arrays[f"{name}.{key}"] for key in PREDICTORS[kind].shapes})
    samples = np.array(arrays[f"{name}.test_samples"], np.float32, ndmin=2)
    answers = [predictor.answers(sample) for sample in samples]
    if not np.allclose(answers, arrays[f"{name}.test_answers"], atol=2e-3):
        raise ValueError(f"its {name} predictor fails its self-test")
    return predictor
