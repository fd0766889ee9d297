"""Frames and tables for the tests of cameras."""

import json
import tarfile

from helpers import judge, real
from rigside.config import DEFAULT_CAMERA, Camera, Config
from rigside.loadout import Loadout
from rigside.skeleton import JOINT_NAMES, LAYOUTS
from rigside.wire import openpose
from rigside_sim.pose.faults import Faults
from rigside_sim.pose.practice import Practice


def frames_of(routine, seconds, times=True, **how):
    return list(Practice(seconds, routine=routine, faults=Faults.only(noise=0.005), **how).datagrams(times))


def with_keys(data, **keys):
    return json.dumps(json.loads(data) | keys).encode()


def watched(datagrams, **keys):
    config = Config(target=(), camera=(Camera("mat", DEFAULT_CAMERA, **keys),))
    return judge(datagrams, Loadout.load(config, taught=False))


def archived(name):
    """The name and content of each file of a real sequence, in order."""
    with tarfile.open(real(f"openpose/{name}.tar.gz")) as archive:
        files = filter(tarfile.TarInfo.isfile, archive)
        return sorted((each.name.rpartition("/")[2], archive.extractfile(each).read()) for each in files)


def unpacked(name, folder):
    for file, content in archived(name):
        (folder / file).write_bytes(content)
    return folder


def sequence(name):
    """Each frame's [person, joint, 3]."""
    joints = [LAYOUTS[name.rpartition("_")[2]].index(joint) for joint in JOINT_NAMES]
    return [openpose.decode(content).points[:, joints] for _, content in archived(name)]
