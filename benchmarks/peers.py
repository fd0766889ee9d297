"""The floors that the daemon is measured against: `peers.py receiver|relay|sparse-relay PORT ZEROMQ`."""

import asyncio
import socket
import sys

import uvloop
import zmq

MORE = int(zmq.SNDMORE)


class Receiver(asyncio.DatagramProtocol):
    """Takes datagrams and does nothing."""

    def __init__(self, publisher):
        self.publisher = publisher

    def datagram_received(self, data, addr):
        pass


class Relay(Receiver):
    """Publishes each datagram under a topic."""

    def datagram_received(self, data, addr):
        self.publisher.send(b"packet/", MORE)
        self.publisher.send(data)


class SparseRelay(Relay):
    """Hears every packet but publishes as seldom as a judge, so its way out is as cold in the caches."""

    heard = 0

    def datagram_received(self, data, addr):
        self.heard += 1
        if self.heard % 81 == 0:
            super().datagram_received(data, addr)


async def main(name, port, zeromq):
    publisher = zmq.Context().socket(zmq.PUB)
    publisher.bind(zeromq)
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    udp.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 8_000_000)
    udp.bind(("127.0.0.1", int(port)))
    protocol = {"relay": Relay, "sparse-relay": SparseRelay, "receiver": Receiver}[name](publisher)
    await asyncio.get_running_loop().create_datagram_endpoint(lambda: protocol, sock=udp)
    while True:
        publisher.send_multipart([b"heartbeat//", b"{}"])
        await asyncio.sleep(1)


if __name__ == "__main__":
    uvloop.run(main(*sys.argv[1:]))
