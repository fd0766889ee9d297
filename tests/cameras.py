"""Frames and tables for the tests of cameras."""

import json
import tarfile

from helpers import judge, real
from rigside.config import DEFAULT_CAMERA, Camera, Config
from rigside.loadout import Loadout
from rigside_sim.pose.faults import Faults
from rigside_sim.pose.practice import Practice


def frames_of(routine, seconds, times=True, **how):
    return list(Practice(seconds, routine=routine, faults=Faults.only(noise=0.005), **how).datagrams(times))


def with_keys(data, **keys):
    return json.dumps(json.loads(data) | keys).encode()


def watched(datagrams, **keys):
    config = Config(target=(), camera=(Camera("mat", DEFAULT_CAMERA, **keys),))
    return judge(datagrams, Loadout.load(config, taught=False))


def unpacked(name, folder):
    with tarfile.open(real(f"openpose/{name}.tar.gz")) as archive:
        for member in filter(tarfile.TarInfo.isfile, archive):
            (folder / member.name.rpartition("/")[2]).write_bytes(archive.extractfile(member).read())
    return folder
