"""The kinds of trouble that come from outside. Any other exception is a bug."""


class InputError(Exception):
    """A file, setting or argument that the user can put right. The message names the cause."""


class Unsettled(InputError):
    """The data leaves a key of the rig's table open. `guess` is a value with which it could be read."""

    def __init__(self, message: str, key: str, guess: str | float | None = None) -> None:
        super().__init__(message)
        self.key, self.guess = key, guess


class Unjudged(InputError):
    """Its frames were read, but a rig could not judge them."""


class NotFound(InputError):
    """Nothing goes by that name or id."""


class NeedsConsent(InputError):
    """It can be done, but seems a mistake, so the user must insist."""


class BadPacket(Exception):
    """A datagram to count and drop. The message is one of a few fixed reasons."""


def plainly(error: Exception) -> str:
    """What msgspec says of a table, in the words of one who writes it."""
    message = str(error).replace("Object contains unknown field", "unknown key").replace("`$.", "`")
    return message.replace("Object missing required field", "missing key")
