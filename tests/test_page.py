"""The coach's page in Chromium, against the daemon and the simulators."""

import re
import signal
import socket
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count, islice
from pathlib import Path

import pytest
from playwright.sync_api import expect

import browsing
from daemons import configure, running
from halls import NINE_YEARS_AGO, free_port, hall
from rigside_sim.link import Link
from rigside_sim.pose import openpose
from rigside_sim.pose.faults import Faults
from rigside_sim.pose.practice import Practice
from sparring import sparring_at

NAME = '=1+1 <img src=x onerror="alert(1)">'
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def chromium():
    with browsing.browser() as chromium:
        yield chromium


@pytest.fixture(scope="module")
def gym(tmp_path_factory):
    with (
        hall(tmp_path_factory.mktemp("hall")) as gym,
        sparring_at(gym.daemon.port, Link(clump_ms=200)) as hit,
    ):
        gym.hit, gym.frames = hit, count()
        yield gym


@pytest.fixture
def tab(chromium, gym):
    gym.skip_events()
    with browsing.page(chromium) as tab:
        tab.goto(gym.daemon.url)
        yield tab


def press(control):
    """By key, as the page takes two quick taps in one place for one. A finger must be able to reach it."""
    control.hover()
    control.press("Enter")


def tap(tab, *labels):
    for label in labels:
        within = dialogs.last if (dialogs := tab.locator("dialog[open]")).count() else tab
        press(within.locator("a, button").filter(has_text=re.compile(f"^{re.escape(label)}")).first)


def fill(tab, verb, **values):
    for name, value in values.items():
        tab.locator(f"[name={name}]").fill(str(value))
    press(tab.get_by_role("button", name=verb, exact=True))
    expect(tab.locator("dialog")).to_have_count(0)


def put_on(tab, rig, name, **more):
    tap(tab, rig)
    tab.locator(".athlete").click()
    tap(tab, "New athlete")
    fill(tab, "Save", name=name, **more)
    expect(tab.locator(".athlete")).to_have_text(name)


def figure(tab, label):
    return tab.locator(".figure").filter(has=tab.locator("dt", has_text=re.compile(f"^{label}"))).first


def test_a_round_from_choosing_the_athlete_to_export_and_deletion(tab, gym):
    put_on(tab, "dummy-1", NAME)
    expect(tab.locator(".notice")).to_contain_text("only seen simulation")
    gym.hit(1, force_n=6000)
    expect(tab.locator('[data-zone="1"] .flash')).to_have_count(1)
    expect(figure(tab, "Peak")).to_contain_text("at least")
    expect(tab.locator(".waveform")).to_contain_text(re.compile("Stable.*Strike.*Recovery"))

    tab.evaluate("void (OscillatorNode.prototype.start = () => (window.rung = true))")
    tab.evaluate("void (OscillatorNode.prototype.stop = () => {})")
    tap(tab, "Rounds")
    fill(tab, "Start", rounds=2, work_s=600, countdown_s=0)
    tab.wait_for_function("() => window.rung")
    for strikes, zone in enumerate([9, 9, 4], 1):
        gym.hit(zone)
        expect(tab.locator(".total")).to_contain_text(f"{strikes} strike")
    tab.reload()
    expect(tab.locator(".timer")).to_contain_text(re.compile(r"WorkRound 1 of 2.*9:\d\d"))
    expect(tab.locator('[data-zone="9"]')).to_have_text("2")
    expect(tab.locator(".waveform path")).to_have_count(9)
    tap(tab, "Pause", "Resume")
    expect(tab.locator(".timer")).not_to_contain_text(re.compile("10:00|9:59"))
    tap(tab, "Stop")
    expect(figure(tab, "Strikes")).to_have_text("Strikes3")

    tap(tab, "History")
    tab.get_by_label("Athlete").select_option(label=NAME)
    tab.get_by_role("cell", name=NAME).click()
    expect(tab.locator("dialog")).to_contain_text("no earlier round")
    tap(tab, "Close", "Strikes", "Export")
    with tab.expect_download() as download:
        tap(tab, "CSV")
    rows = Path(download.value.path()).read_text().splitlines()[1:]
    assert [",\"'=1+1" in row for row in rows] == [True] * 4
    tap(tab, "Close", "Athletes")
    tab.locator("li", has_text=NAME).get_by_text("Delete").click()
    fill(tab, "Delete for good")
    tap(tab, "History")
    expect(tab.locator(".listing")).to_contain_text("Nothing is stored")
    expect(tab.locator("#app")).not_to_contain_text("1+1")


def test_a_drill_survives_a_reload(tab, gym):
    tap(tab, "dummy-1", "Drill", "Combinations")
    for zone in "Head", "Abdomen":
        tab.locator("dialog").get_by_role("button", name=zone).dispatch_event("click")
    fill(tab, "Start", cues=2, limit_s=10, shortest_wait_s=0.5, longest_wait_s=0.5)
    tab.reload()
    for done, zones in enumerate([(1, 9), (9, 1)], 1):
        expect(tab.locator(".call.cue")).to_have_text("HeadAbdomen")
        for zone in zones:
            gym.hit(zone)
            gym.daemon.until(lambda event, zone=zone: event.kind == "strike" and event.zone == zone)
        expect(tab.locator(".previous, .report")).to_contain_text(["Right", "Wrong order"][done - 1])
    expect(figure(tab, "Right")).to_have_text("Right50%")
    expect(tab.locator("tbody tr").first).to_have_text(re.compile(r"Head . AbdomenRight\d+\.\d\d s"))


def test_the_bar_is_set_and_a_vault_labelled(tab, gym):
    put_on(tab, "runway", "Vaulter")
    tap(tab, "Set bar")
    fill(tab, "Save", height=3, standards=60, measured=50)
    tap(tab, "+5 cm")
    expect(figure(tab, "Bar")).to_have_text("Bar3.05 m")
    *_, vault = gym.vault()
    expect(tab.locator(".attempts button")).to_have_count(2)
    expect(tab.locator(".flight")).to_contain_text("Bar 3.05 m")
    expect(figure(tab, "Peak")).to_contain_text(f"{vault.peak_height_m:.1f}"[:2])
    tab.get_by_text("Missed").dblclick(delay=50)
    assert (label := gym.next("label")).vault_seq == vault.seq
    assert label.cleared is False
    tab.reload()
    expect(tab.locator(".missed")).to_have_attribute("aria-pressed", "true")
    tap(tab, "History", "Vaults")
    tab.get_by_role("cell", name="Missed").click()
    tap(tab, "Made")
    expect(tab.locator("tbody tr").first).to_contain_text("Made")


def test_strides_are_shown_against_the_norm_of_the_athletes_age(tab, gym):
    put_on(tab, "walkway", "Walker", born=NINE_YEARS_AGO)
    strides = gym.walk().strides
    expect(tab.locator(".headline")).to_have_text("Typical")
    expect(tab.locator(".stride")).to_have_count(2 * strides)
    band, dot = tab.locator(".norm rect").first.bounding_box(), tab.locator(".stride").first.bounding_box()
    assert band["y"] < dot["y"] < band["y"] + band["height"]


def test_a_lesson_pauses_when_its_page_is_cut_off(tab, gym):
    tap(tab, "dummy-1", "Teach")
    with tab.expect_response(re.compile("polling=true")):
        fill(tab, "Begin")
    tab.route("**/lesson*", lambda request: request.abort())
    status = gym.ask("GET", "rigs/dummy/lesson")
    status = gym.ask("GET", f"rigs/dummy/lesson?after={status['revision']}")
    assert (status["phase"], status["notes"][-1][1]) == (
        "paused",
        "Paused: whoever followed the lesson was cut off.",
    )


def test_a_history_that_cannot_be_written_is_shown_until_it_mends(tab, gym):
    with closing(sqlite3.connect(gym.folder / "data" / "history.sqlite", isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        gym.hit(1)
        expect(tab.locator(".fault")).to_contain_text("locked")
        tap(tab, "History", "Strikes")
    expect(tab.locator(".fault")).to_be_hidden()
    expect(tab.locator("tbody tr").first).to_contain_text("Head")


def film_until(gym, routine, locator, **how):
    frames = Practice(300, routine=routine, faults=Faults.only(noise=0.005), **how).frames()
    while not locator.count():
        some = [(0, openpose.encode(each.points, next(gym.frames) / 30)) for each in islice(frames, 6)]
        assert some
        gym.film(some)


def test_a_camera_shows_people_and_is_taught_a_posture(tab, gym):
    tap(tab, "mat")
    film_until(gym, "stand:1,squat*2", tab.locator(".person", has_text="Squats"))
    expect(tab.locator(".skeleton")).to_have_count(1)
    gym.add_athlete("Next", "mat")
    expect(tab.locator(".person")).not_to_contain_text("Squats")
    tap(tab, "Teach")
    fill(tab, "Begin", names="Lunge", per_posture=2, countdown_s=0)
    film_until(gym, "lunge:300", tab.get_by_text(re.compile("Training|Taught")))
    expect(tab.locator(".call")).to_have_text("Taught", timeout=120_000)
    tap(tab, "Back to the rig")
    film_until(gym, "lunge:300", tab.locator(".person", has_text="Lunge"))
    expect(tab.get_by_text("never seen")).to_have_count(0)


@pytest.mark.parametrize(
    "screen",
    [
        "rigs",
        "athletes",
        "history?kind=strike",
        "tablet",
        *(
            f"{each}?name={rig}"
            for each in ("rig", "teach")
            for rig in ("dummy-1", "runway", "walkway", "mat", "nothing")
        ),
    ],
)
def test_every_screen_fits_a_phone(chromium, gym, screen):
    with browsing.page(chromium, browsing.PHONE) as tab:
        tab.goto(f"{gym.daemon.url}/#{screen}")
        expect(tab.locator("main .card").first).to_be_visible()
        assert tab.evaluate("document.documentElement.scrollWidth") <= browsing.PHONE[0]


def teach(tab, daemon, hit, name, zone, counts):
    expect(tab.locator(".call")).to_have_text(name)
    begun = datetime.now(UTC)  # a strike counts only with some frames before it
    daemon.until(lambda event: event.at > begun + timedelta(seconds=0.2))
    for done in counts:
        expect(tab.locator(".stage")).to_contain_text(f"{name}Hit it{done} of 3")
        hit(zone, force_n=600 + 200 * done)


def test_a_tablet_pairs_teaches_zones_and_outlasts_a_frozen_and_a_restarted_daemon(chromium, tmp_path):
    port, web = free_port(socket.SOCK_DGRAM), f"127.0.0.1:{free_port(socket.SOCK_STREAM)}"
    config = configure(tmp_path, f"udp://127.0.0.1:{port}")
    config.write_text(config.read_text().replace('"127.0.0.1:0"', f'"{web}"\nweb.url = "http://{web}"'))
    with browsing.page(chromium) as tab:
        with running(config) as daemon:
            tab.goto(daemon.url)
            fill(tab, "Open", token="wrong")
            expect(tab.get_by_role("alert")).to_contain_text("not the token")
            fill(tab, "Open", token=(tmp_path / "data" / "token").read_text().lower().strip())
            tap(tab, "dummy")
            expect(tab.locator(".state")).to_have_text("No signal")
            with sparring_at(port) as hit:
                tap(tab, "Teach it")
                fill(tab, "Begin", names="Top, Low <b>", per_zone=3)
                teach(tab, daemon, hit, "Top", 1, range(3))
                expect(tab.locator(".call")).to_have_text("Low <b>")
                tap(tab, "Undo")
                teach(tab, daemon, hit, "Top", 1, [2])
                expect(tab.locator(".call")).to_have_text("Low <b>")
                daemon.process.send_signal(signal.SIGSTOP)
                expect(tab.locator(".lost")).to_be_visible()
                daemon.process.send_signal(signal.SIGCONT)
                expect(tab.locator(".lost")).to_be_hidden()
                daemon.stop()
        with running(config) as daemon, sparring_at(port) as hit:
            tab.reload()
            tap(tab, "Resume")
            teach(tab, daemon, hit, "Low <b>", 9, range(3))
            expect(tab.locator(".call")).to_have_text("Taught", timeout=120_000)
            tap(tab, "Back to the rig")
            hit(9)
            expect(tab.locator(".headline")).to_contain_text("Low <b>")
            expect(tab.locator(".tiles .zone")).to_have_text(["Top", "1Low <b>"])
