"""What another website can do to the daemon from the coach's browser."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import browsing
from guarded import PROBE, WITH_TOKEN, guarded

SIGN_IN = (
    "(token) => fetch('/api/session', {method: 'POST', body: JSON.stringify({token})}).then((r) => r.ok)"
)
STATUS = "fetch('/api/rigs').then((response) => response.status)"
ATTEMPTS = """async (probe) => {
    const at = (way) => `${probe}?by=${way}`;
    const ended = (thing) => new Promise((done) => thing.onload = thing.onopen = thing.onerror = done);
    const add = (tag, keys) => document.body.appendChild(Object.assign(document.createElement(tag), keys));
    const sly = {credentials: "include", mode: "no-cors", referrerPolicy: "no-referrer"};
    await Promise.allSettled([
        fetch(at("fetch"), {credentials: "include"}),
        fetch(at("put"), {credentials: "include", method: "PUT", body: "{}"}),
        fetch(at("post"), {credentials: "include", mode: "no-cors", method: "POST", body: "{}"}),
        ended(add("script", {src: at("script")})),
        ended(add("img", {src: at("img")})),
        ended(new WebSocket(at("socket").replace("http", "ws"))),
    ]);
    if (location.origin == new URL(probe).origin) return;
    await Promise.allSettled([
        fetch(at("nameless"), sly),
        fetch(at("nameless-post"), {...sly, method: "POST"}),
        fetch(at("forged"), {credentials: "include", mode: "no-cors", referrer: probe}),
        ended(add("iframe", {src: at("frame"), referrerPolicy: "no-referrer"})),
        ended(add("iframe", {src: new URL("/", probe), name: "page"})),
    ]);
}"""
SUBMIT = """([action, method]) => document.body.appendChild(
    Object.assign(document.createElement("form"), {action, method, rel: "noreferrer"})).submit()"""


class _Blank(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><body>")

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def chromium():
    with browsing.browser() as chromium:
        yield chromium


@pytest.fixture(scope="module")
def other_port():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Blank) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server.server_port
        server.shutdown()


@pytest.mark.parametrize(
    ("table", "host"), [(None, "127.0.0.1"), (WITH_TOKEN, "gym.test")], ids=["loopback", "token"]
)
def test_another_site_can_neither_read_nor_change(chromium, other_port, tmp_path, table, host):
    with guarded(tmp_path, table) as daemon, chromium.new_context() as context:
        tab, own = context.new_page(), f"http://{host}:{daemon.port}"
        tab.goto(own)
        assert tab.evaluate("isSecureContext") == (not table)  # else no Sec-Fetch header is sent
        assert tab.evaluate(SIGN_IN, daemon.token if table else "")
        tab.evaluate(ATTEMPTS, own + PROBE)
        assert set(daemon.reached) == {"fetch", "put", "post", "script", "img", "socket"}
        daemon.reached.clear()

        for site in f"http://other.test:{other_port}", f"http://{host}:{other_port}":
            tab.goto(site)
            tab.evaluate(ATTEMPTS, own + PROBE)
            assert tab.evaluate("[window.secret, document.cookie]") == [None, ""]
            assert tab.frame("page").title() != "Coach"
            for method in "GET", "POST":
                tab.goto(site)
                with tab.expect_navigation() as navigation:
                    tab.evaluate(SUBMIT, [own + PROBE, method])
                assert navigation.value.status in {401, 403}
            tab.goto(site)
            with tab.expect_navigation():
                tab.evaluate("(own) => location = own", own)
            assert tab.evaluate(STATUS) == 200

        tab.goto(f"http://rebound.test:{daemon.port}")
        tab.evaluate(ATTEMPTS, f"http://rebound.test:{daemon.port}{PROBE}")
        assert tab.evaluate(STATUS) in {401, 403}
        assert not daemon.reached


def test_a_tablet_stays_paired_with_two_daemons_and_can_download(chromium, tmp_path_factory):
    with (
        guarded(tmp_path_factory.mktemp("one"), WITH_TOKEN) as one,
        guarded(tmp_path_factory.mktemp("two"), WITH_TOKEN) as two,
        browsing.page(chromium, browsing.PHONE) as tab,
    ):
        for daemon in one, two:
            tab.goto(f"http://gym.test:{daemon.port}/#token={daemon.token}")
            assert tab.evaluate(STATUS) == 401
            assert tab.evaluate(SIGN_IN, daemon.token)
        tab.goto(f"http://gym.test:{one.port}")
        assert tab.evaluate("document.querySelector('p').style.color") == "red"
        tab.evaluate("""async () => {
            const image = Object.assign(new Image(), {src: (await (await fetch("/api/pairing")).json()).qr});
            await image.decode();
        }""")
        with tab.expect_download() as download:
            tab.evaluate(
                "(href) => Object.assign(document.createElement('a'), {href, download: 'a'}).click()", PROBE
            )
        assert download.value.path().read_text() == "window.secret = 1"


@pytest.mark.parametrize(
    ("script", "named"),
    [("setTimeout(() => missing())", "missing"), ("document.body.setAttribute('style', 'top: 0')", "style")],
)
def test_a_fault_in_the_page_fails_its_test(chromium, script, named):
    def visit():
        with browsing.page(chromium) as tab:
            tab.set_content("""<meta http-equiv="Content-Security-Policy" content="style-src 'none'">""")
            tab.evaluate(script)

    with pytest.raises(AssertionError, match=named):
        visit()
