import ast
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from frame_files import frame, mark_of, name_of, write
from helpers import real, rigside
from rigside import forwarder
from rigside.skeleton import LAYOUTS
from rigside.wire import openpose

SCRIPT = [sys.executable, "-I", "-S", forwarder.__file__]  # with no installed package in reach


@contextmanager
def forwarding(folder, *options, scheme=""):
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.settimeout(20)
        command = [*SCRIPT, folder, f"{scheme}127.0.0.1:{udp.getsockname()[1]}", *options]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
            try:
                assert "Forwarding" in child.stderr.readline()
                yield udp, child
            finally:
                child.terminate()


def marks(udp, count):
    return [mark_of(udp.recv(65536)) for _ in range(count)]


def sent(name, content, rate=None, layout=None):
    return openpose.decode(forwarder.datagram(name, content.decode("utf-8-sig"), 1234.5, rate, layout))


def test_the_command_prints_a_script_for_an_old_python():
    script = rigside("forwarder").stdout
    assert script == Path(forwarder.__file__).read_text()
    assert script.isascii()
    ast.parse(script, feature_version=(3, 8))
    assert list(LAYOUTS) == forwarder.LAYOUTS


@pytest.mark.parametrize(
    ("name", "own", "rate", "time_s", "stamped"),
    [
        (name_of(60), {}, None, 1234.5, True),
        (name_of(60, "cam2"), {}, None, 1234.5, True),
        (name_of(60, "cam2"), {}, 30, 2.0, False),
        ("cam2_000000000060_keypoints_1.json", {}, 30, 2.0, False),
        ("frame_00060.json", {}, None, 1234.5, True),
        ("frame_00060.json", {}, 30, 2.0, False),
        ("latest.json", {}, 30, 1234.5, True),
        (name_of(60, "cam2"), {"time_s": 7.5}, 30, 7.5, False),
    ],
)
def test_a_frame_is_stamped_with_the_best_time(name, own, rate, time_s, stamped):
    raw = sent(name, frame(1, **own), rate, "body25b")
    assert (raw.file, raw.time_s, raw.stamped, raw.layout) == (name, time_s, stamped, "body25b")


def test_a_crowd_with_faces_and_a_bare_nan_fits_a_datagram():
    person = {"pose_keypoints_2d": [1234.56] * 75, "face_keypoints_2d": [1234.56] * 210}
    text = json.dumps({"people": [person] * 100}).replace("1234.56", "-nan", 1)
    data = forwarder.datagram("a.json", text, 0, None, None)
    assert len(data) < 65_507
    assert np.isnan(openpose.decode(data).points).sum() == 1


def test_real_files_arrive_as_they_read():
    for path in set(real("openpose").glob("*.json")) - {real("openpose/expected.json")}:
        there, here = (
            sent(path.name, path.read_bytes()),
            openpose.decode(openpose.named("", path.read_bytes())),
        )
        np.testing.assert_array_equal(there.points, here.points)
        assert (there.listed, there.aspect) == (here.listed, here.aspect)


def test_new_frames_are_sent_once_and_in_order_whatever_their_names(tmp_path):
    write(tmp_path, range(300))
    os.utime(tmp_path / name_of(200), (0, time.time() + 3600))
    with forwarding(tmp_path, scheme="udp://") as (udp, _):
        write(tmp_path, range(40))
        assert marks(udp, 40) == list(range(40))
        write(tmp_path, [500, 503, 600], "another")
        assert marks(udp, 3) == [500, 503, 600]
        for mark in 1, 22, 333:
            (tmp_path / "latest.json").write_bytes(frame(mark))
            assert marks(udp, 1) == [mark]
    assert len(list(tmp_path.glob("*.json"))) == 304


def test_a_late_folder_with_half_written_and_odd_files_loses_only_what_was_sent(tmp_path):
    folder = tmp_path / "late"
    with forwarding(folder, "--delete") as (udp, child):
        write(folder, [0])
        (folder / name_of(1)).write_bytes(frame(1)[:90])
        (folder / "settings.json").write_text('{"people": 3}')
        (folder / ".hidden.json").write_bytes(frame(9))
        os.mkfifo(folder / name_of(3))
        write(folder, [2])
        assert marks(udp, 2) == [0, 2]
        with (folder / name_of(1)).open("ab") as rest:
            rest.write(frame(1)[90:])
        assert marks(udp, 1) == [1]
        assert "settings.json" in child.stderr.readline()
    assert {path.name for path in folder.iterdir()} == {"settings.json", ".hidden.json", name_of(3)}


def test_it_outlasts_a_receiver_that_is_down(tmp_path):
    with forwarding(tmp_path, "--delete") as (udp, child), socket.socket(type=socket.SOCK_DGRAM) as again:
        address = udp.getsockname()
        udp.close()
        write(tmp_path, range(3))
        while any(tmp_path.glob("*.json")):
            assert child.poll() is None
            time.sleep(0.01)
        again.bind(address)
        again.settimeout(20)
        write(tmp_path, [3])
        assert marks(again, 1) == [3]


def test_a_stream_is_followed_without_a_scan(tmp_path, monkeypatch):
    write(tmp_path, range(50), "clip")
    folder = forwarder.Folder(tmp_path)
    monkeypatch.setattr(os, "listdir", None)
    for number in 50, 51, 55, 0, 1:
        (tmp_path / name_of(number, "clip")).write_bytes(frame(1000))
        (file,) = folder.new_files()
        folder.done(file)
        assert file.name == name_of(number, "clip")


@pytest.mark.parametrize("arguments", [["127.0.0.1"], ["tcp://127.0.0.1:9"], ["127.0.0.1:9", "--rate", "0"]])
def test_a_wrong_argument_gets_one_message(tmp_path, arguments):
    result = subprocess.run([*SCRIPT, tmp_path, *arguments], capture_output=True, text=True, timeout=20)
    assert result.returncode == 2
    assert "Traceback" not in result.stderr


def test_an_old_file_does_not_become_new_with_its_permissions(tmp_path, monkeypatch):
    monkeypatch.setattr(forwarder, "SLACK_S", -1)  # so that it is soon too old to be known by name
    write(tmp_path, [0])
    folder = forwarder.Folder(tmp_path)
    old = folder.look_at(name_of(0))
    assert not folder._is_new(old._replace(arrived_s=time.time() + 60))
    assert folder._is_new(old._replace(arrived_s=time.time() + 60, written_s=time.time() + 60))
