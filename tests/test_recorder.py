import os
import shutil
import time

import pytest

from helpers import PATIENCE_S
from rigside.errors import InputError
from rigside.files.batch import Arrival, Batch, Header
from rigside.files.inputs import find_files, open_input
from rigside.outputs import recorder
from rigside.outputs.recorder import Recorder


@pytest.fixture(autouse=True)
def _eager(monkeypatch):
    monkeypatch.setattr(recorder, "_WRITE_EVERY_S", 0.001)


def batch(seq, size=30_000):
    return Batch(seq, 0.0, [Arrival("udp://127.0.0.1:1", 1.0, os.urandom(size))], 1.0)


def recorded(folder):
    seqs = []
    for path in find_files([folder]):
        with open_input(path) as (_, batches):
            seqs += [each.seq for each in batches]
    return seqs


def wait_until(condition):
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.001)


def test_files_rotate_and_the_newest_stay_within_the_budget(tmp_path):
    writing = Recorder(tmp_path, Header("abc"), budget_bytes=1_000_000)
    for seq in range(100):
        writing.add(batch(seq))
    writing.close()
    assert 700_000 < sum(path.stat().st_size for path in tmp_path.iterdir()) <= 1_000_000
    seqs = recorded(tmp_path)
    assert seqs == list(range(seqs[0], 100))


def test_recording_resumes_when_the_folder_is_usable_again(tmp_path):
    folder = tmp_path / "recordings"
    writing = Recorder(folder, Header("abc"), budget_bytes=1_000_000)
    folder.rename(tmp_path / "moved")
    folder.write_text("in the way")
    for seq in range(10):
        writing.add(batch(seq))
    wait_until(lambda: writing.dropped)
    folder.unlink()
    writing.add(batch(10))
    writing.close()
    assert recorded(folder)[-1] == 10


def test_recording_goes_on_in_a_new_file_when_the_folder_is_deleted(tmp_path):
    writing = Recorder(tmp_path / "recordings", Header("abc"), budget_bytes=10**9)
    shutil.rmtree(tmp_path / "recordings")
    writing.add(batch(0))
    writing.close()
    assert recorded(tmp_path) == [0]


def test_a_batch_beyond_the_queues_bound_is_dropped_and_counted(tmp_path):
    writing = Recorder(tmp_path, Header("abc"), budget_bytes=10**9)
    for each in batch(0), batch(1, size=33_000_000), batch(2):
        writing.add(each)
    writing.close()
    assert (recorded(tmp_path), writing.dropped) == ([0, 2], 1)


def test_a_folder_that_cannot_be_made_names_the_key(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="data_dir"):
        Recorder(tmp_path / "file" / "recordings", Header("abc"), budget_bytes=10**9)
