"""Runs a test's function where its sockets reach nothing but each other."""

import fcntl
import functools
import importlib
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

_UNSHARE = "unshare", "--map-root-user", "--net"
_SET_FLAGS, _UP, _MULTICAST = 0x8914, 0x1, 0x1000


def in_namespace(function, *arguments, timeout_s=120):
    """Call a module-level function in a child with a network of its own, which is loopback alone.

    The arguments and the result travel as JSON. A failure in the child fails the test.
    """
    import pytest

    if not _permitted():
        pytest.skip("this machine does not let a user make a network namespace (unshare -rn)")
    call = json.dumps([function.__module__, function.__name__, arguments])
    paths = [str(Path(__file__).parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    child = subprocess.run(
        [*_UNSHARE, sys.executable, __file__, call],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
        capture_output=True,
        text=True,
        timeout=timeout_s,
    )
    assert child.returncode == 0, child.stdout + child.stderr
    return json.loads(child.stdout.splitlines()[-1])


@functools.cache
def _permitted():
    return (
        bool(shutil.which("unshare"))
        and not subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode
    )


if __name__ == "__main__":
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, _SET_FLAGS, struct.pack("16sH22x", b"lo", _UP | _MULTICAST))
    module, name, arguments = json.loads(sys.argv[1])
    print("\n" + json.dumps(getattr(importlib.import_module(module), name)(*arguments)))
