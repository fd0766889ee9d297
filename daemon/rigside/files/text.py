"""Text in whatever encoding it was saved."""

from charset_normalizer import from_bytes


def encoding_of(content: bytes) -> str:
    """What is valid UTF-8 is UTF-8, however odd its few names look."""
    readings = from_bytes(content, threshold=1)
    if not readings or any("utf_8" in each.could_be_from_charset for each in readings):
        return "utf-8-sig"
    return readings[0].encoding
