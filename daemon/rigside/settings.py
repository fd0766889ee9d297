"""Changes to the rigs' tables, as `--set KEY=VALUE` gives them."""

import tomllib
from collections.abc import Iterable
from typing import Any

import msgspec

from rigside.config import TABLE_KINDS, Config, RigTable
from rigside.errors import InputError, plainly


def with_keys(config: Config, changes: dict[str, Any], only: str | None = None) -> Config:
    """Change each key in every rig's table that has it, or with `only`, in those of that kind.

    A key may follow a rig's name, as in `runway.up`, and `markers.left_hip` changes one marker.
    """
    keys = msgspec.to_builtins(config)
    chosen = [
        (table, written)
        for kind in ([only] if only else TABLE_KINDS)
        for table, written in zip(getattr(config, kind), keys[kind], strict=True)
    ]
    for dotted, value in changes.items():
        named = [each for each in chosen if dotted.startswith(f"{each[0].name}.")]
        key = dotted.removeprefix(f"{named[0][0].name}.") if named else dotted
        field, _, part = key.partition(".") if key.startswith("markers.") else (key, "", "")
        having = [each for each in named or chosen if field in each[0].__struct_fields__]
        for _, written in having or named or chosen:
            written[field] = written.get(field, {}) | {part: value} if part else value
    try:
        return msgspec.convert(keys, Config)
    except (msgspec.ValidationError, TypeError) as error:
        raise InputError(f"--set: {plainly(error)}") from None


def with_tables(config: Config, **tables: Any) -> Config:
    """By kind, in place of its own."""
    try:
        return msgspec.structs.replace(config, **tables)
    except ValueError as error:
        raise InputError(f"the configuration and the file's own tables clash: {error}") from None


def with_only(config: Config, kind: str, tables: tuple[RigTable, ...]) -> Config:
    return with_tables(config, **dict.fromkeys(TABLE_KINDS, ()) | {kind: tables})


def parse_settings(settings: Iterable[str]) -> dict[str, Any]:
    """Each is KEY=VALUE."""
    return dict(map(_setting, settings))


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise InputError(f"--set {text}: expected KEY=VALUE")
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key, value
