"""The client on real sockets. Whatever could join a multicast group runs in a network of its own."""

import asyncio
import socket

import numpy as np
import pytest
import uvloop

from motive import LEGS, Listener, drifting, serving, until
from namespaces import in_namespace
from rigside.warmup import warm_up_natnet
from rigside.wire.natnet.silence import why_no_frames
from rigside_sim.mocap.natnet import Id, server_info
from rigside_sim.mocap.server import Server


@pytest.fixture(autouse=True, scope="module")
def _compiled():
    warm_up_natnet()


def any_ports(**how):
    return Server(port=0, data_port=0, **how)


async def follow(server, scene):
    with server, serving(server, scene):
        async with Listener(server.url).connected() as listener:
            await until(lambda: listener.frames and listener.frames[-1].time_s > 0.9)
            await until(lambda: server.multicast or server.heard[Id.KEEP_ALIVE])
        await until(lambda: server.heard[Id.DISCONNECT])
    for frame in listener.frames:
        assert frame.names == LEGS
        np.testing.assert_array_equal(frame.positions, scene.positions[round(frame.time_s * 120)])
    assert listener.intake.session.up == "y"
    assert set(server.requests) <= {"UpAxis", "FrameRate"}
    assert set(server.heard) <= {Id.CONNECT, Id.REQUEST, Id.REQUEST_DEFINITIONS, Id.KEEP_ALIVE, Id.DISCONNECT}
    return len(listener.frames)


def each_version_and_way():
    async def main():
        ways = [(version, multicast) for version in [(2, 10), (3, 0), (4, 1), (4, 2)] for multicast in (0, 1)]
        servers = [any_ports(version=version, multicast=bool(multicast)) for version, multicast in ways]
        return await asyncio.gather(*(follow(server, drifting(frames=1200, up="y")) for server in servers))

    warm_up_natnet()
    return uvloop.run(main())


def test_faults_9_10_every_version_is_followed_by_unicast_and_multicast_and_motive_is_left_alone():
    counts = in_namespace(each_version_and_way)
    assert len(counts) == 8
    assert min(counts) > 0


def two_servers_on_one_group():
    async def main():
        ours, theirs = Server("127.0.0.1", multicast=True), Server("127.0.0.2", multicast=True)
        with ours, theirs, serving(ours):
            sending = asyncio.create_task(asyncio.to_thread(theirs.stream, drifting(frames=12_000)))
            async with Listener(ours.url).connected() as listener:
                await until(lambda: any(listener.troubles))
            theirs.stop()
            await sending
        return len(listener.frames), next(filter(None, listener.troubles))

    return uvloop.run(main())


def test_another_server_s_frames_on_the_group_are_not_taken():
    frames, trouble = in_namespace(two_servers_on_one_group)
    assert (frames, trouble) == (
        0,
        "no frames come from 127.0.0.1, but some do from 127.0.0.2; check `source`",
    )


async def test_it_connects_again_when_motive_restarts_with_other_markers():
    with any_ports(version=(3, 0)) as first:
        listener = Listener(first.url)
    async with listener.connected():
        for version, names in ((3, 0), LEGS), ((4, 2), ("Ben:RANK", "Ben:LANK", "Ben:LKNE", "Ben:RKNE")):
            with Server(port=first.port, data_port=0, version=version) as server:
                listener.frames.clear()
                with serving(server, drifting(names)):
                    await until(lambda: len(listener.frames) == 24)
            assert {frame.names for frame in listener.frames} == {names}


async def test_definitions_are_fetched_again_when_they_change():
    renamed = tuple(reversed(LEGS))
    with any_ports() as server, serving(server, drifting(), drifting(renamed)):
        async with Listener(server.url).connected() as listener:
            await until(lambda: len(listener.frames) == 48)
    assert [frame.names for frame in listener.frames] == [LEGS] * 24 + [renamed] * 24


@pytest.mark.parametrize(("multicast", "cause"), [(False, "firewall"), (True, "239.255.42.99:1511")])
def test_fault_9_connected_but_no_frames_has_its_likely_cause(multicast, cause):
    session = Listener().intake.session
    assert why_no_frames(session, 0.0, None).startswith("Motive does not answer at 127.0.0.1:1510")
    session.hear(0.0, Id.SERVER_INFO, server_info((4, 1), multicast=multicast))
    assert why_no_frames(session, 1.0, None).startswith("connected to Motive 3.1, but no frames")
    assert cause in why_no_frames(session, 1.0, None)


async def test_fault_15_a_burst_is_taken_whole_without_waiting_for_anyone():
    with any_ports() as server, serving(server, drifting(frames=64), speed=1e6):
        async with Listener(server.url).connected() as listener:
            await until(lambda: len(listener.frames) == 64)
    assert (np.diff([frame.time_s for frame in listener.frames]) > 0).all()


async def test_a_server_that_is_not_there_is_asked_again():
    with socket.socket(type=socket.SOCK_DGRAM) as deaf:
        deaf.bind(("127.0.0.1", 0))
        deaf.setblocking(False)
        async with Listener(f"natnet://127.0.0.1:{deaf.getsockname()[1]}").connected():
            said = [await asyncio.get_running_loop().sock_recv(deaf, 999) for _ in range(2)]
    assert [data[0] for data in said] == [Id.CONNECT] * 2
