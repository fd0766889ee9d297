"""The secret that admits a tablet or a program. It has a file of its own, as recordings hold the settings."""

import hmac
import os
import re
import secrets
import tempfile
from pathlib import Path

from rigside.errors import InputError

# No digit to take for a letter or to change keyboards for, and no vowel to spell a word. 16 give 69 bits.
_LETTERS = "BCDFGHJKLMNPQRSTVWXZ"
_GROUPS, _GROUP = 4, 4
_FORM = re.compile("-".join([f"[{_LETTERS}]{{{_GROUP}}}"] * _GROUPS))


def bare(typed: str) -> str:
    """Without case, spaces, or dashes of any length."""
    return re.sub(r"[^A-Za-z0-9]", "", typed).upper()


def matches(typed: str, token: str) -> bool:
    return hmac.compare_digest(bare(typed), bare(token))


class TokenFile:
    def __init__(self, data_dir: str) -> None:
        self.path = Path(data_dir, "token")

    def read(self) -> str:
        token = self.path.read_text(encoding="ascii", errors="replace").strip()
        if self.path.stat().st_mode & 0o077:
            raise InputError(f"{self.path} is open to other users; replace it with `rigside pair --new`")
        if not _FORM.fullmatch(token):
            raise InputError(f"{self.path} holds no token; replace it with `rigside pair --new`")
        return token

    def read_or_make(self) -> str:
        try:
            return self.read()
        except FileNotFoundError:
            return self.replace()

    def replace(self) -> str:
        token = "-".join("".join(secrets.choice(_LETTERS) for _ in range(_GROUP)) for _ in range(_GROUPS))
        folder = self.path.parent
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as private:
            partial = Path(private, self.path.name)
            partial.touch(0o600)
            with partial.open("w") as file:
                print(token, file=file, flush=True)
                os.fsync(file)
            if os.geteuid() == 0:  # under sudo, the daemon's user must still be able to read it
                os.chown(partial, folder.stat().st_uid, -1)
            partial.replace(self.path)
        return token
