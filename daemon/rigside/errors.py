"""The two kinds of trouble that come from outside. Any other exception is a bug."""


class InputError(Exception):
    """A file, setting or argument that the user can put right. The message names the cause."""


class BadPacket(Exception):
    """A datagram to count and drop. The message is one of a few fixed reasons."""
