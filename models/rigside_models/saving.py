"""Writing a file so that a crash or a mistake loses nothing."""

from pathlib import Path


def write_whole(path: Path, content: bytes) -> None:
    """Put the file in place whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def save(path: Path, content: bytes) -> Path | None:
    """A file that this one replaces is kept, at the path returned."""
    previous = path.with_name(f"{path.name}.previous") if path.exists() else None
    if previous:
        write_whole(previous, path.read_bytes())
    write_whole(path, content)
    return previous
