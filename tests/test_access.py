"""The page's files, the token and the guards, as a program meets them."""

import json
import logging
import os
import re
import shutil
import socket
import stat
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from unittest.mock import Mock

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from guarded import PROBE, WITH_TOKEN, guarded
from helpers import rigside
from namespaces import in_namespace
from rigside.cli import main
from rigside.cli.remote import Remote
from rigside.config import load
from rigside.errors import InputError
from rigside.files.inputs import open_input
from rigside.web import access, connections
from rigside.web.tokens import TokenFile, bare, matches
from test_recorder import wait_until

UPGRADE = (
    "Connection: Upgrade\r\nUpgrade: websocket\r\n"
    "Sec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"
)


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    with guarded(tmp_path_factory.mktemp("locked"), WITH_TOKEN) as daemon:
        yield daemon


def get(daemon, more=""):
    return f"GET {PROBE} HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {daemon.token}\r\n{more}\r\n".encode()


def until_closed(link):
    received = b""
    with link, suppress(ConnectionResetError):
        while data := link.recv(65536):
            received += data
    return received


def check_let_in(url, config):
    with pytest.raises(InputError, match="no one rig"):
        Remote(url, config).call("GET", "nobody", "reading")


def sign_in(daemon, token, **headers):
    return daemon.ask("/api/session", headers, "POST", {"token": token})


def test_the_pages_files_need_no_token_and_are_revalidated(locked):
    for path, kind in {
        "/": "text/html",
        "/page/a.js": "text/javascript",
        "/page/a.css": "text/css",
        "/page/a.svg": "image/svg+xml",
        "/page/a.webmanifest": "application/manifest+json",
    }.items():
        answer = locked.ask(path, {"Sec-Fetch-Site": "cross-site"})
        assert (answer.status, answer.headers.get_content_type()) == (200, kind)
        assert answer.headers["Cache-Control"] == "no-cache"
    [stamped] = re.findall(r"/page/@\d+/a.js", locked.ask("/").body.decode())
    assert "immutable" in locked.ask(stamped).headers["Cache-Control"]
    known = {"If-None-Match": locked.ask("/page/a.css").headers["ETag"]}
    assert locked.ask("/page/a.css", known).status == 304
    locked.config.with_name("page").joinpath("a.css").write_text("p {}")
    assert locked.ask("/page/a.css", known).body == b"p {}"


def test_no_file_outside_the_page_is_served(locked):
    outside = locked.config.with_name("outside.js")
    outside.write_text("private")
    for name in "../outside.js", "..%2Foutside.js", outside, "../data/token", "a.js%00", "a" * 300 + ".js":
        assert locked.ask(f"/page/{name}", locked.bearer).status == 404


def test_every_answer_is_confined(locked):
    for answer in locked.ask("/"), locked.ask(), locked.ask(headers=locked.bearer):
        policy = answer.headers["Content-Security-Policy"]
        assert "frame-ancestors 'none'" in policy
        assert f"ws://127.0.0.1:{locked.port}" in policy
        assert "unsafe" not in policy
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
        assert answer.headers["Cross-Origin-Resource-Policy"] == "same-origin"
    assert "*" not in locked.ask("/", {"Host": "a; script-src *"}).headers["Content-Security-Policy"]


def test_loopback_needs_no_token_but_answers_no_other_site(tmp_path):
    with guarded(tmp_path) as daemon:
        assert daemon.ask(headers={"Origin": f"http://127.0.0.1:{daemon.port}"}).status == 200
        for header in (
            {"Origin": "https://other.test"},
            {"Origin": "null"},
            {"Host": "other.test:80"},
            {"Sec-Fetch-Site": "same-site"},
            {"X-Forwarded-For": "127.0.0.2"},
        ):
            assert daemon.ask(headers=header).status == 403
        assert json.loads(daemon.ask("/api/pairing").body) == {"url": None, "token": None, "qr": None}
        assert sign_in(daemon, "any").status == 200
    assert not (tmp_path / "data" / "token").exists()
    assert 'listen = "0.0.0.0:8750"' in rigside("pair", fails=True).stderr


def test_every_route_needs_the_token(locked):
    locked.reached.clear()
    for path in "/api/rigs", "/api/events", "/api/live", "/api/pairing", "/api/session", "/later", PROBE:
        for offer in "", "Bearer ", f"Bearer {locked.token[:-1]}", f"Basic {locked.token}", "Bearer \xff":
            answer = locked.ask(f"{path}?token={locked.token}", {"Authorization": offer})
            assert (answer.status, list(json.loads(answer.body))) == (401, ["error"])
    assert b" 401 " in until_closed(
        locked.connect(f"GET {PROBE} HTTP/1.1\r\nHost: a\r\n{UPGRADE}\r\n".encode())
    )
    assert not locked.reached
    assert locked.ask("/later", locked.bearer).status == 200


def test_a_typed_token_gives_a_cookie_that_serves_only_the_page(locked):
    for body, status in ({"token": "BCDF"}, 401), ({"token": 1}, 400), (b" " * 2000, 413):
        refused = locked.ask("/api/session", None, "POST", body)
        assert (refused.status, refused.headers["Set-Cookie"]) == (status, None)
    cookie, *rules = sign_in(locked, locked.token.lower().replace("-", " ")).headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict", "Max-Age=34560000", "Path=/api/"} == set(rules)
    own = f"http://127.0.0.1:{locked.port}"
    planted = f"{cookie.partition('=')[0]}=planted"
    for headers, status in [
        ({"Referer": f"{own}/"}, 200),
        ({"Origin": own}, 200),
        ({"Origin": own, "Cookie": f"{planted}; {cookie}; {planted}"}, 200),
        ({"Referer": f"{own}1/"}, 403),
        ({}, 403),
    ]:
        assert locked.ask(headers={"Cookie": cookie} | headers).status == status


@pytest.mark.parametrize("host", ["gym.test", "127.0.0.1:8750"])
def test_behind_a_proxy_the_cookie_is_for_tls_only(locked, host):
    answer = sign_in(locked, locked.token, Host=host, Origin="https://gym.test")
    assert "Secure" in answer.headers["Set-Cookie"]
    assert sign_in(locked, locked.token, Host=host, Origin="http://gym.test").status == 403


def test_the_page_and_the_command_pair_alike(locked):
    pairing = json.loads(locked.ask("/api/pairing", locked.bearer).body)
    assert (pairing["url"], pairing["token"]) == (f"https://gym.test/#token={locked.token}", locked.token)
    assert pairing["qr"].startswith("data:image/svg+xml")
    printed = rigside("pair", "--config", locked.config).stdout
    assert pairing["url"] in printed
    assert "█" in printed


def test_the_token_is_private_lasting_and_replaceable(tmp_path, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr(access, "_LOOK_EVERY_S", 0.01)
    file = tmp_path / "data" / "token"
    with guarded(tmp_path, WITH_TOKEN) as daemon:
        old, tokens = daemon.bearer, [daemon.token]
    with guarded(tmp_path, WITH_TOKEN) as daemon:
        assert daemon.ask(headers=old).status == 200
        viewer = daemon.connect(get(daemon, UPGRADE))
        assert b" 101 " in viewer.recv(4096)
        rigside("pair", "--new", "--config", daemon.config)
        until_closed(viewer)
        assert (daemon.ask(headers=old).status, daemon.ask(headers=daemon.bearer).status) == (401, 200)
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        new, tokens = daemon.bearer, [*tokens, daemon.token]
        file.write_text("")
        wait_until(lambda: daemon.ask(headers=new).status == 401)
        assert daemon.ask(headers={"Authorization": "Bearer "}).status == 401
    recorded = ""
    for path in tmp_path.rglob("*.mcap"):
        with open_input(path) as (header, batches):
            recorded += repr([header, *batches])
    assert "Gym.test" in recorded
    assert not any(token in recorded + caplog.text for token in tokens)


@pytest.mark.parametrize(
    ("text", "mode", "named"), [("short", 0o600, "no token"), ("BCDF-BCDF-BCDF-BCDF", 0o644, "other")]
)
def test_a_spoiled_token_stops_the_start(tmp_path, text, mode, named):
    file = TokenFile(tmp_path / "data")
    file.replace()
    file.path.write_text(text)
    file.path.chmod(mode)
    with pytest.raises(InputError, match=named), guarded(tmp_path, WITH_TOKEN):
        pass


@pytest.mark.parametrize("url", ["gym.test", "https://gym.test/rigside", "https://gym.test/#token=BCDF", ""])
def test_the_url_is_an_origin(tmp_path, url):
    (tmp_path / "rigside.toml").write_text(f'web.url = "{url}"')
    with pytest.raises(InputError, match="`url`"):
        load(tmp_path / "rigside.toml")


@given(st.text(), st.text(" -\N{EN DASH}\n"))
def test_only_the_letters_of_a_token_count(typed, spacing):
    token = "BCDF-GHJK-LMNP-QRST"
    assert matches(spacing.join(token.lower()), token)
    assert matches(token + typed, token) == (not re.search("[A-Za-z0-9]", typed))


def test_malformed_requests_leave_nothing_in_the_log(locked, caplog):
    post = "POST /api/session HTTP/1.1\r\nHost: a\r\n"
    for request in [
        "\x16\x03\x01\x02\x00\x01\r\n\r\n",
        f"GET / HTTP/1.1\r\nAuthorization : Bearer {locked.token}\r\n\r\n",
        "GET / HTTP/1.1\r\n" + "A: b\r\n" * 100 + "\r\n",
        f"GET /{'a' * 9000} HTTP/1.1\r\n\r\n",
        "GET http://[ HTTP/1.1\r\nHost: a\r\n\r\n",
        "GET http://xn--a/api HTTP/1.1\r\nHost: a\r\n\r\n",
        "GET http://a:99999/ HTTP/1.1\r\nHost: a\r\n\r\n",
        "GET /api/rigs HTTP/1.1\r\nHost: [\xff\r\nCookie: \x80=,;=\r\n\r\n",
        "GET /page/a.js HTTP/1.1\r\nHost: a\r\nRange: bytes=9-1\r\n"
        "If-Modified-Since: 1 Jan 99999999999 0:0\r\n\r\n",
        "OPTIONS * HTTP/1.1\r\nHost: a\r\n\r\n",
        "CONNECT a:b HTTP/1.1\r\nHost: a\r\n\r\n",
        post + "Expect: \xff\r\n\r\n",
        post + "Transfer-Encoding: chunked\r\n\r\nzz\r\n",
        post + "Content-Encoding: gzip\r\nContent-Length: 2\r\n\r\n{}",
        post + "Content-Length: 999\r\n\r\n" + "[" * 999,
    ]:
        assert b" 200 " not in until_closed(locked.connect(request.encode("latin-1")))
    locked.connect(f"{post}Content-Length: 99\r\n\r\n{{".encode()).close()
    assert locked.ask(headers=locked.bearer).status == 200
    assert "Traceback" not in caplog.text
    assert bare(locked.token) not in bare(caplog.text)
    assert locked.ask(f"{PROBE}?bug", locked.bearer).status == 500
    assert "Traceback" in caplog.text


def test_any_header_is_refused_plainly(locked):
    names = st.sampled_from(["Host", "Origin", "Referer", "Cookie", "Authorization", "Sec-Fetch-Site"])
    values = st.text(st.characters(min_codepoint=32, max_codepoint=255, exclude_characters="\x7f"))

    @settings(max_examples=50)
    @given(st.dictionaries(names, values))
    def check(headers):
        assert locked.ask(headers=headers).status in {400, 401, 403}

    check()


def test_strangers_are_bounded_and_crowd_nobody_out(locked):
    with ExitStack() as stack:
        viewer = stack.enter_context(locked.connect(get(locked)))
        assert b" 200 " in viewer.recv(4096)
        slow = stack.enter_context(locked.connect(get(locked)[:-2]))
        crowd = [
            stack.enter_context(locked.connect(b"GET / HT", source="127.0.0.2"))
            for _ in range(connections.MOST_STRANGERS + 20)
        ]
        assert not any(map(until_closed, crowd[:20]))
        slow.sendall(b"\r\n")
        assert b" 200 " in slow.recv(4096)
        viewer.sendall(get(locked, "Connection: close\r\n"))
        assert b" 200 " in until_closed(viewer)
    assert until_closed(locked.connect(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n" * 5)).count(b" 200 ") == 1


def test_admitted_connections_are_bounded_too(locked, monkeypatch):
    monkeypatch.setattr(connections, "MOST_ADMITTED", 4)
    with ExitStack() as stack:
        answers = [stack.enter_context(locked.connect(get(locked))).recv(12)[-3:] for _ in range(5)]
    assert (answers[0], answers[-1]) == (b"200", b"503")
    wait_until(lambda: locked.ask(headers=locked.bearer).status == 200)


def test_commands_find_the_token_but_keep_it_from_other_ports(locked, monkeypatch):
    url = f"127.0.0.1:{locked.port}"
    check_let_in(url, locked.config)
    default = Path(load(None).data_dir)
    default.mkdir(parents=True)
    os.link(locked.config.with_name("data") / "token", default / "token")
    assert "RIGSIDE_TOKEN" in rigside("teach", "dummy", "--url", url, fails=True).stderr
    monkeypatch.setenv("RIGSIDE_TOKEN", locked.token.lower())
    check_let_in(url, None)


def in_a_hall():
    """The hall's network has no way out, and this machine has a second network and an unplugged third."""
    folder = Path.cwd()

    def ip(*commands):
        subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)

    with guarded(folder, 'web.listen = "0.0.0.0:8750"') as daemon:
        pair = "pair", "--config", daemon.config
        assert "on no IPv4 network" in rigside(*pair, fails=True).stderr
        ip(
            "link add name unplugged type veth peer name far",
            "link add name hall type veth peer name office",
            *(f"addr add 10.0.{n}.1/24 dev {name}" for n, name in enumerate(["unplugged", "hall", "office"])),
            *(f"link set {name} up" for name in ("unplugged", "hall", "office")),
        )
        hall, office = "http://10.0.1.1:8750", "http://10.0.2.1:8750"

        def offered():
            return set(re.findall(r"http://[\d.:]+", CliRunner().invoke(main, map(str, pair)).stdout))

        wait_until(lambda: offered() == {hall, office})
        for name, url in ("hall", hall), ("office", office):
            ip(f"route replace default dev {name}")
            assert f"{url}/#token={daemon.token}" in rigside(*pair).stdout
        assert daemon.ask().status == 401
        check_let_in(None, daemon.config)
        check_let_in(hall, daemon.config)
        daemon.host = "10.0.1.1"
        assert daemon.ask().status == 401
        assert json.loads(daemon.ask("/api/pairing", daemon.bearer).body)["url"].startswith(hall)
    if socket.has_dualstack_ipv6():
        with guarded(folder, 'web.listen = "[::]:8750"') as daemon:
            assert f"{office}/#token=" in rigside(*pair).stdout
            check_let_in(None, daemon.config)
            check_let_in(office, daemon.config)


@pytest.mark.skipif(not shutil.which("ip"), reason="needs iproute2")
def test_a_wildcard_listener_gives_an_address_that_a_tablet_can_reach():
    in_namespace(in_a_hall)


def test_the_token_is_not_for_another_machine_on_the_same_port():
    TokenFile(load(None).data_dir).replace()
    for peer, wanted in ("10.0.1.1", True), ("10.0.1.2", False):
        link = Mock(getsockname=lambda: ("10.0.1.1", 50_000), getpeername=Mock(return_value=(peer, 8750)))
        assert bool(Remote(f"{peer}:8750", None)._own_token(link)) == wanted
