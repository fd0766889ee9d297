import asyncio
import errno
import os
import shutil
import sys
import threading
import time
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from frame_files import frame, mark_of, name_of, write
from rigside.sources import folder as source
from rigside.sources import watcher
from rigside.wire import openpose


@pytest.fixture(autouse=True)
def _hurry(monkeypatch):
    monkeypatch.setattr(source, "_RETRY_S", 0.02)
    monkeypatch.setattr(watcher, "_CHECK_S", 0.02)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "frames").mkdir()
    return tmp_path / "frames"


class Following:
    def __init__(self):
        self.frames, self.reports = [], []

    async def until(self, condition):
        async with asyncio.timeout(20):
            while not condition():
                await asyncio.sleep(0.002)

    async def marks(self, last):
        """All that have come, once this one has."""
        await self.until(lambda: self.frames and mark_of(self.frames[-1]) == last)
        return [mark_of(each) for each in self.frames]

    async def reported(self, words):
        self.reports.clear()
        await self.until(
            lambda: any(words in each if words and each else each == words for each in self.reports)
        )


@asynccontextmanager
async def following(folder, delete=False):
    heard = Following()
    task = asyncio.create_task(
        source.follow(
            f"folder:{folder}",
            lambda *arrival: heard.frames.append(arrival[2]),
            heard.reports.append,
            delete=delete,
        )
    )
    try:
        await heard.until(lambda: heard.reports)
        yield heard
    finally:
        task.cancel()
        await asyncio.wait([task])


async def test_new_frames_come_once_in_order_of_writing_and_old_ones_never(folder):
    write(folder, range(100, 110))
    async with following(folder) as heard:
        write(folder, [3, 1, 2])
        for name in ".hidden.json", "notes.txt", "frame.tmp":
            (folder / name).write_bytes(frame(7))
        (folder / "frame.tmp").rename(folder / "frame_00007.json")
        await heard.marks(7)
        (folder / name_of(3)).open("r+b").close()
        write(folder, [4])
        assert await heard.marks(4) == [3, 1, 2, 7, 4]
    assert openpose.decode(heard.frames[3]).file == "frame_00007.json"
    assert len(list(folder.iterdir())) == 17


async def test_a_name_that_recurs_is_a_new_frame(folder):
    write(folder, [0])
    async with following(folder) as heard:
        for mark in 1, 2, 3:
            (folder / name_of(0)).write_bytes(frame(mark))
            assert await heard.marks(mark) == [1, 2, 3][:mark]


async def test_half_a_file_waits_for_its_rest_and_holds_up_no_other(folder):
    async with following(folder) as heard:
        (folder / name_of(2)).write_bytes(frame(2)[:90])
        with (folder / name_of(1)).open("wb", buffering=0) as still_open:
            still_open.write(frame(1)[:90])
            write(folder, [0])
            await heard.marks(0)
            still_open.write(frame(1)[90:])
        with (folder / name_of(2)).open("ab") as again:
            again.write(frame(2)[90:])
        assert await heard.marks(2) == [0, 1, 2]


async def test_only_frames_just_read_are_deleted_and_a_broken_one_comes_once(folder, monkeypatch):
    monkeypatch.setattr(watcher, "_PATIENCE_S", 0.05)
    write(folder, [9])
    async with following(folder, delete=True) as heard:
        (folder / "settings.json").write_bytes(b"[1, 2")
        await heard.until(lambda: heard.frames)
        await heard.reported(None)
        write(folder, [1])
        await heard.until(lambda: len(heard.frames) > 1 and not (folder / name_of(1)).exists())
    assert heard.frames == [b"[1, 2", openpose.named(name_of(1), frame(1))]
    assert {path.name for path in folder.iterdir()} == {"settings.json", name_of(9)}


async def test_a_further_view_is_not_judged_and_so_not_deleted(folder):
    async with following(folder, delete=True) as heard:
        (folder / "0_keypoints_1.json").write_bytes(frame(0))
        write(folder, [1, 2])
        await heard.marks(2)
    assert (folder / "0_keypoints_1.json").exists()


async def test_a_file_rewritten_since_it_was_read_is_not_deleted_unread(folder, monkeypatch):
    decode, rewrites = openpose.decode, [frame(22)]

    def rewrite_meanwhile(data):
        if rewrites:
            (folder / name_of(1)).write_bytes(rewrites.pop())
        return decode(data)

    monkeypatch.setattr(openpose, "decode", rewrite_meanwhile)
    async with following(folder, delete=True) as heard:
        write(folder, [1])
        assert await heard.marks(22) == [1, 22]


async def test_a_folder_may_come_late_go_and_be_replaced(tmp_path):
    folder, staged = tmp_path / "deep" / "frames", tmp_path / "staged"
    async with following(folder) as heard:
        await heard.reported("does not exist yet")
        write(staged, [99, 0, 1, 2])
        os.utime(staged / name_of(99), (1, 1))
        folder.parent.mkdir()
        staged.rename(folder)
        await heard.marks(2)
        folder.rename(staged)
        await heard.reported("does not exist yet")
        staged.rename(folder)
        write(folder, [3])
        await heard.marks(3)
        shutil.rmtree(folder)
        write(folder, [4])
        await heard.marks(4)
        folder.parent.rename(staged)
        write(folder, [5])
        assert await heard.marks(5) == [0, 1, 2, 3, 4, 5]
        await heard.reported(None)


async def test_what_is_no_plain_file_is_left_alone_and_a_huge_one_is_reported(folder, tmp_path):
    write(tmp_path, [8])
    os.mkfifo(tmp_path / "pipe.json")
    (tmp_path / "inner.json").mkdir()
    (tmp_path / "link.json").symlink_to(tmp_path / name_of(8))
    async with following(folder, delete=True) as heard:
        for name in "pipe.json", "inner.json", "link.json":
            (tmp_path / name).rename(folder / name)
        with (folder / "huge.json").open("wb") as huge:
            huge.truncate(10**10)
        await heard.reported("over 4 MB")
        write(folder, [1])
        assert await heard.marks(1) == [1]
        await heard.reported(None)
    assert {"pipe.json", "inner.json", "link.json", "huge.json"} <= {path.name for path in folder.iterdir()}


@pytest.mark.parametrize("overflows", [False, True])
async def test_a_hung_disk_spares_the_loop_and_a_flood_loses_its_oldest(
    folder, monkeypatch, caplog, overflows
):
    kernel_holds = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if overflows and kernel_holds > 50_000:
        pytest.skip("the kernel's queue is too long to fill")
    read, hung, freed = watcher._read, threading.Event(), threading.Event()
    monkeypatch.setattr(watcher, "_read", lambda path: (hung.set(), freed.wait(), read(path))[-1])
    monkeypatch.setattr(watcher, "MOST_WAITING", 20)
    async with following(folder) as heard:
        write(folder, [0])
        await heard.until(hung.is_set)
        for turn in range(kernel_holds * overflows):
            (folder / f"{turn % 2}.txt").open("ab").close()
        write(folder, range(1, 100))
        freed.set()
        assert await heard.marks(99) == [0, *range(80, 100)]
        await heard.until(lambda: ("kernel" if overflows else "oldest 79") in caplog.text)


async def test_a_folder_that_changes_without_notice_needs_the_forwarder(folder):
    async with following(folder) as heard:
        for number in range(5):
            (folder / f"{number}.txt").touch()
            await heard.reported(None)
            assert not any(heard.reports)
        # As on a share, the folder's time moves and no notice of a file comes.
        await heard.until(lambda: os.utime(folder, (0, time.time())) or heard.reports[-1])
        assert "rigside forwarder" in heard.reports[-1]


@pytest.mark.parametrize(
    ("owner", "name", "number", "words"),
    [
        (watcher.INotify, "__init__", errno.EMFILE, "max_user_instances"),
        (watcher.INotify, "add_watch", errno.ENOSPC, "max_user_watches"),
        (watcher, "_read", errno.EACCES, "Permission denied"),
    ],
)
async def test_a_refusal_is_reported_until_it_ends(folder, monkeypatch, owner, name, number, words):
    def refuse(*_):
        raise OSError(number, os.strerror(number))

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, refuse)
        async with following(folder) as heard:
            write(folder, [1])
            await heard.reported(words)
            patch.undo()
            write(folder, [2])
            await heard.marks(2)
            await heard.reported(None)


async def test_without_the_library_the_forwarder_is_advised(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "inotify_simple", None)
    monkeypatch.delitem(sys.modules, "rigside.sources.watcher")
    async with following(folder) as heard:
        assert "rigside forwarder" in heard.reports[0]
