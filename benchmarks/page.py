"""The coach's page in headless Chromium: packet to screen, loading each view, and reactions over Wi-Fi."""

import asyncio
import json
import multiprocessing
import socket
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from urllib.request import Request

import numpy as np
from aiohttp import ClientSession, web

import history
from harness import free_port, running
from rigside import events
from rigside.history.database import path_in
from rigside_sim import sender
from rigside_sim.link import Link
from rigside_sim.target.blows import Workout
from rigside_sim.target.firmware import Target

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import browsing
from sparring import sparring_at

SECONDS, RATE_HZ, CUES, BATCH_S = 30, 400, 20, 0.2
# A change made for one frame is on the screen when the next begins.
NOTE_WHEN_SHOWN = """(selectors) => {
    window.shown = [];
    const before = {};
    new MutationObserver(() => selectors.forEach((selector) => {
        const element = document.querySelector(selector);
        const now = element && (element.dataset.key ?? element.textContent);
        const note = () => shown.push([selector, now, (performance.timeOrigin + performance.now()) / 1000]);
        if (before[selector] !== (before[selector] = now) && now) requestAnimationFrame(note);
    })).observe(document, { subtree: true, childList: true, characterData: true, attributes: true });
}"""
BARE_PAGE = """<h1></h1><script>new WebSocket(`ws://${location.host}/feed`).onmessage = ({ data }) =>
    requestAnimationFrame(() => (document.querySelector("h1").textContent = data))</script>"""
VIEWS = {
    "rigs": ".tile",
    "rig?name=dummy-1": ".total",
    "athletes": ".roster li",
    **{
        f"history?kind={kind}": "tbody tr"
        for kind in ("round", "drill", "strike", "vault", "gait", "repetition")
    },
    f"history?kind=round&athlete={history.athlete(1)}&rig=dummy-1&to=2025-02-01": "tbody tr",
    f"history?kind=vault&athlete={history.athlete(1)}&to=2025-02-01": "tbody tr",
    f"history?kind=strike&athlete={history.athlete(0)}": "tbody tr",
}


@contextmanager
def beside(work, *arguments):
    process = multiprocessing.Process(target=work, args=arguments)
    process.start()
    try:
        yield process
    finally:
        process.terminate()
        process.join()


def summary(name, delays_s):
    median, p95, worst = 1e3 * np.percentile(delays_s, [50, 95, 100])
    print(f"  {name:44}{len(delays_s):4}, median {median:6.2f} ms, p95 {p95:6.2f}, worst {worst:6.2f}")


def send_noting(datagrams, address, sent):
    """The Unix time at which each of rig 1's packets left."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:

        def put(data):
            if data[4] == 1:
                sent[int.from_bytes(data[8:12], "little")] = time.time()
            udp.sendto(data, address)

        sender.on_time(datagrams, put, 1.0)


def packet_to_screen(chromium, rigs):
    targets = [
        Target(SECONDS, 200 + rig, rig=rig, workout=Workout(pause_s=0.4)) for rig in range(1, rigs + 1)
    ]
    datagrams = list(sender.together(each.datagrams() for each in targets))
    sent = multiprocessing.RawArray("d", SECONDS * RATE_HZ)
    with running("rigside") as daemon, browsing.page(chromium) as tab:
        tab.goto(f"http://{daemon.web}/#rig?name=dummy-1")
        tab.evaluate(NOTE_WHEN_SHOWN, [".flash", ".total"])
        with beside(send_noting, datagrams, daemon.address, sent):
            tab.wait_for_timeout(1000 * SECONDS + 500)
        shown = {what: at_s for _, what, at_s in tab.evaluate("shown")}
        published = []
        while daemon.subscriber.poll(0):
            published.append(events.decode(daemon.subscriber.recv_multipart()[1]))
    for kind in "contact", "strike":
        own = [each for each in published if (each.kind, each.rig) == (kind, "dummy-1")]
        keys = [
            f"{each.run}/{each.seq}" if kind == "contact" else f"{count} strike{'s' * (count > 1)}"
            for count, each in enumerate(own, 1)
        ]
        delays = [
            shown[key] - sent[round(each.decided_s * RATE_HZ)] for key, each in zip(keys, own, strict=True)
        ]
        summary(f"{kind}, {rigs} rigs", delays)


def relay(port):
    """The floor: each datagram goes straight to a page that only prints it."""

    async def feed(request):
        await (channel := web.WebSocketResponse()).prepare(request)
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as udp:
            udp.bind(("127.0.0.1", port))
            udp.setblocking(False)
            while data := await asyncio.get_running_loop().sock_recv(udp, 100):
                await channel.send_str(data.decode())

    async def page(_):
        return web.Response(text=BARE_PAGE, content_type="text/html")

    application = web.Application()
    application.add_routes([web.get("/", page), web.get("/feed", feed)])
    web.run_app(application, host="127.0.0.1", port=port, print=None, shutdown_timeout=0.1)


def bare_packet_to_screen(chromium):
    port = free_port(socket.SOCK_STREAM)
    with beside(relay, port), browsing.page(chromium) as tab, socket.socket(type=socket.SOCK_DGRAM) as udp:
        time.sleep(1)
        tab.goto(f"http://127.0.0.1:{port}")
        tab.evaluate(NOTE_WHEN_SHOWN, ["h1"])
        for pause_s in np.random.default_rng(0).uniform(0.24, 0.56, 60):
            time.sleep(pause_s)
            udp.sendto(str(time.time()).encode(), ("127.0.0.1", port))
        summary("a bare relay and page", [at_s - float(sent) for _, sent, at_s in tab.evaluate("shown")])


def load_views(chromium, count):
    with running("rigside") as daemon, browsing.page(chromium) as tab, sparring_at(daemon.address[1]):
        history.fill(path_in(Path(daemon.process.cmdline()[-1]).parent), count)
        tab.add_init_script(f"({NOTE_WHEN_SHOWN})({json.dumps([*set(VIEWS.values()), 'dialog .report'])})")

        def took_s(selector, began):
            found = f"() => shown.find(([each]) => each === {selector!r})"
            return tab.wait_for_function(found, polling=100).json_value()[2] - began / 1000

        def after(step, selector):
            began = tab.evaluate(
                f"() => {{ shown.length = 0; {step}; return performance.timeOrigin + performance.now() }}"
            )
            return took_s(selector, began)

        by_tap, by_reload, reports = [], [], []
        for view, selector in [*VIEWS.items()] * 3:
            tab.goto(f"http://{daemon.web}/#tablet")
            tab.wait_for_selector(".pairing")
            by_tap.append(after(f"location.hash = {view!r}", selector))
            tab.reload()
            by_reload.append(took_s(selector, tab.evaluate("performance.timeOrigin")))
            if "=round" in view or "=drill" in view:
                reports.append(after("document.querySelector('.opens').click()", "dialog .report"))
        for name, each in ("by a tap", by_tap), ("by a reload", by_reload), ("a report", reports):
            summary(f"{count} events, {name}", each)


def view(url, rig, count, reads):
    """Viewers of one rig. They ping either way, so only their queues show that they do not read."""

    async def viewer(session):
        channel = await session.ws_connect(f"{url}/api/live")
        await channel.send_json({"type": "watch", "rig": rig})
        while not channel.closed:
            await channel.send_json({"type": "ping", "sent": 0})
            with suppress(TimeoutError):
                async with asyncio.timeout(0.23):
                    while True:
                        await (channel.receive() if reads else asyncio.sleep(1))

    async def main():
        async with ClientSession() as session:
            await asyncio.gather(
                *(viewer(session) for _ in range(count)), asyncio.sleep(SECONDS), return_exceptions=True
            )

    asyncio.run(main())


def judgments_beside_viewers():
    with running("rigside") as daemon:
        for turn, (count, reads) in enumerate([(0, True), (1, True), (8, True), (8, False)], 1):
            load = partial(view, f"http://{daemon.web}", f"dummy-{turn * history.LIVE_RIGS}", count, reads)
            name = f"{count} {'reading' if reads else 'stalled'}"
            summary(name, history.delays_ms(daemon, turn, load) / 1e3)


def batching(port, address):
    """A tablet's Wi-Fi at its worst: whatever goes to the tablet waits for the next beacon."""

    async def pipe(reader, writer, period_s):
        held = []
        while data := await reader.read(1 << 20):
            held.append(data)
            wait_s = period_s and -time.monotonic() % period_s
            asyncio.get_running_loop().call_later(wait_s, lambda: writer.write(held.pop(0)))

    async def serve(from_page, to_page):
        from_daemon, to_daemon = await asyncio.open_connection(*address.split(":"))
        pipes = pipe(from_page, to_daemon, 0), pipe(from_daemon, to_page, BATCH_S)
        await asyncio.gather(*pipes, return_exceptions=True)

    async def main():
        await (await asyncio.start_server(serve, "127.0.0.1", port)).serve_forever()

    asyncio.run(main())


def reactions(chromium):
    """The truth runs from the frame that showed the cue to the simulated blow."""
    port, link, luck = (
        free_port(socket.SOCK_STREAM),
        Link(clump_ms=200, drift_ppm=5000),
        np.random.default_rng(0),
    )
    hits_s = {}

    def answer_cues(frame):
        activity = json.loads(frame).get("view", {}).get("activity")
        if activity and (cue := activity["cue"]) and cue["number"] not in hits_s:
            hits_s[cue["number"]] = cue["due_s"] + luck.uniform(0.2, 0.8)
            hit(cue["zones"][0], hits_s[cue["number"]])

    with (
        running("rigside") as daemon,
        beside(batching, port, daemon.web),
        sparring_at(daemon.address[1], link) as hit,
        browsing.page(chromium) as tab,
    ):
        tab.on("websocket", lambda channel: channel.on("framereceived", answer_cues))
        time.sleep(1)
        tab.goto(f"http://127.0.0.1:{port}/#rig?name=dummy-1")
        tab.wait_for_selector(".dummy")
        tab.evaluate(NOTE_WHEN_SHOWN, [".call.cue"])
        plan = {"combinations": [[1], [4], [9]], "cues": CUES, "on_page": True}
        history.fetch(Request(f"http://{daemon.web}/api/rigs/dummy/drill", json.dumps(plan).encode())).close()
        tab.wait_for_selector(".report", timeout=10_000 * CUES)
        shown_s = [at_s - time.time() + time.monotonic() for *_, at_s in tab.evaluate("shown")]
        answers = json.load(history.fetch(f"http://{daemon.web}/api/events?kind=answer"))
    timed = [(each, at_s) for each, at_s in zip(answers, shown_s, strict=True) if each["reaction_s"]]
    errors = [abs(each["reaction_s"] - (hits_s[each["cue"]] - at_s)) for each, at_s in timed]
    summary(f"error of a reaction, of {len(answers)} cues", errors)


if __name__ == "__main__":
    print("Deciding packet to subscriber, beside viewers")
    judgments_beside_viewers()
    with browsing.browser() as chromium:
        print("Deciding packet to screen")
        bare_packet_to_screen(chromium)
        for rigs in 1, 16:
            packet_to_screen(chromium, rigs)
        print("Until a view is on the screen")
        for count in 100_000, 1_000_000:
            load_views(chromium, count)
        print("Board and tablet both on Wi-Fi that delivers every 200 ms")
        reactions(chromium)
