import tracemalloc
from functools import cache

import numpy as np
import pytest

from rigside.judges.strike import mounts
from rigside.judges.strike.features import Window
from rigside.judges.strike.mounts import MountWatch, responses
from rigside.training import shipped_mounts
from rigside.training.examples import from_simulation
from rigside_models import modelfile
from rigside_sim.target.blows import Workout
from rigside_sim.target.faults import Fault, LooseMount
from rigside_sim.target.firmware import Target

SEED = 7


@cache
def session(seconds, zones=(), **how):
    workout = Workout(pause_s=0.5, zones=zones)
    return from_simulation(Target(seconds, SEED, workout=workout, frames_per_packet=400, **how))


def strikes(seconds, **how):
    return session(seconds, **how).windows("strike")


def taught(**how):
    return np.array([responses(window) for window in strikes(17, session=1, **how)])


def said(watch, windows):
    """What the watch holds after each strike."""
    verdicts = []
    for window in windows:
        watch.observe(window)
        verdicts.append(dict(watch.loose))
    return verdicts


def weakened(window, *sensors):
    gains = np.repeat([0.3 if sensor in sensors else 1 for sensor in range(1, 10)], 3)
    return window._replace(samples=(window.samples * gains).astype(np.float32))


def ringing(rate_hz, axis=(1, 0, 0)):
    since_s = np.arange(round(0.16 * rate_hz)) / rate_hz - 0.03
    motion = 5 * np.sin(2 * np.pi * 12 * since_s.clip(0)) * np.exp(-since_s / 0.1)
    samples = (np.outer(motion, axis) + np.array([0, 0, 1])).astype(np.float32)
    return Window(samples, np.ones(len(samples), bool), 0.03 * rate_hz, float(rate_hz), samples[0])


@pytest.mark.parametrize("rate_hz", [100, 200, 1344, 8000])
def test_a_response_depends_on_neither_the_rate_nor_the_mounting_angle(rate_hz):
    turned = responses(ringing(rate_hz, axis=(0, 0.6, 0.8)))
    assert turned.shape == (1, 6)
    # The two finest bands lie above what 100 Hz can hold.
    assert turned[0, 2:] == pytest.approx(responses(ringing(400))[0, 2:], abs=0.3)


def test_a_window_that_was_cut_short_still_has_a_response():
    window = ringing(400)
    assert np.isfinite(responses(window._replace(samples=window.samples[:14]))).all()


@pytest.mark.parametrize(
    ("sensor", "way", "words"),
    [(7, "ringing", "it rings"), (1, "muffled", "it is muffled"), (8, "rattling", "it rattles")],
)
def test_a_loose_mount_is_named_until_it_is_mended(sensor, way, words):
    fault = Fault("loose", sensor, until_s=30)
    assert LooseMount(fault, SEED).way == way
    verdicts = said(MountWatch(9, taught()), strikes(45, faults=(fault,)))
    assert all(each == {sensor: words} for each in verdicts[24:55])
    assert all(set(each) <= {sensor} for each in verdicts)
    assert not verdicts[-1]


def test_an_untaught_watch_learns_from_the_first_strikes_and_never_learns_the_fault():
    sound = strikes(60)
    watch = MountWatch(9)
    assert not any(said(watch, sound[:30]))
    verdicts = said(watch, [weakened(window, 4) for window in 4 * sound[30:]])
    assert all(each == {4: "it is muffled"} for each in verdicts[25:])


def test_a_drill_does_not_clear_a_loose_mount():
    watch = MountWatch(9, taught())
    windows = [weakened(window, 4) for window in [*strikes(60)[:24], *strikes(25, zones=(8,))]]
    assert all(4 in each for each in said(watch, windows)[24:])


def test_a_second_loose_mount_is_named_beside_the_first():
    watch, sound = MountWatch(9, taught()), strikes(60)
    said(watch, [weakened(window, 4) for window in sound[:30]])
    assert set(said(watch, [weakened(window, 4, 8) for window in sound[30:60]])[-1]) == {4, 8}


@pytest.mark.parametrize("block", [10, 45])
def test_a_change_of_zone_raises_nothing(block):
    drills = [window for zone in range(1, 10) for window in strikes(25, zones=(zone,))[:block]]
    for earlier in (None, taught()):
        assert not any(said(MountWatch(9, earlier), [*drills, *strikes(60)]))


def test_a_change_of_force_raises_nothing():
    by_force = np.argsort([label.force_n for label in session(60).labels])
    for order in (by_force, by_force[::-1]):
        assert not any(said(MountWatch(9), [strikes(60)[index] for index in order]))


@pytest.mark.parametrize("crosstalk", [0, 0.05])
def test_separate_pads_raise_nothing(crosstalk):
    rng, zones = np.random.default_rng(0), session(60).zones
    pads = [
        shipped_mounts.on_separate_pads(*each, crosstalk, rng)
        for each in zip(strikes(60), zones, strict=True)
    ]
    assert not any(said(MountWatch(9), [*(pads[index] for index in zones.argsort()), *pads]))


def test_it_says_nothing_where_it_cannot_know():
    few = {"wiring": (1, 4, 9)}
    loose = strikes(20, faults=(Fault("loose", 4),), **few)
    assert not any(said(MountWatch(3, taught(**few)), loose))
    for earlier in (taught()[:0], taught()[:4]):
        assert not any(said(MountWatch(9, earlier), [weakened(window, 4) for window in strikes(60)[:24]]))


def test_another_rigs_responses_are_refused():
    with pytest.raises(ValueError, match=r"\[strike, 6, 6\]"):
        MountWatch(6, taught())


def test_memory_is_bounded():
    mounts.warm_up()
    watch, windows = MountWatch(9), strikes(60)
    tracemalloc.start()
    for window in 15 * windows:
        watch.observe(window)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 150_000


def test_the_trainer_builds_a_6_10_4_network_like_the_shipped_one():
    for content in (shipped_mounts.build(2), mounts.SHIPPED.read_bytes()):
        about, predictors = modelfile.loads(content)
        assert (about.kind, about.trained_on) == ("mounts", "simulation")
        assert sorted(predictors["mount"].lengths.values()) == [4, 6, 10]
        assert predictors["mount"].probabilities(np.zeros(6, np.float32))[0] > 0.9
