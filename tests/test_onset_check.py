import numpy as np
import pytest

from helpers import packets, pulses
from rigside.judges.strike.detector import EARLY_S
from rigside.judges.strike.onset_check import SHIPPED, doubtful_trend, is_true_event
from rigside.training.examples import detected
from rigside.training.shipped_onset import LookAlikes, build, onsets
from rigside_models import modelfile
from rigside_sim.target.chips import ChipSettings
from rigside_sim.target.firmware import Target


@pytest.fixture(scope="module")
def accepted():
    """Onsets on dummies that the network never met."""
    workout = LookAlikes(shoves=0.8, pause_s=0.3)
    return [
        onset
        for seed in range(100, 160)
        for onset in onsets(
            Target(8, seed, chips=ChipSettings((200, 400)[seed % 2]), workout=workout, frames_per_packet=200)
        )
    ]


@pytest.fixture(scope="module")
def shove(accepted):
    return next(window for window, struck in accepted if not struck and not is_true_event(window))


def cut(window, seconds):
    end = int(window.onset) + round(seconds * window.rate_hz) + 2
    return window._replace(samples=window.samples[:end], present=window.present[:end])


def test_it_stops_most_shoves_that_the_detector_let_through_and_spares_light_blows(accepted):
    blows, shoves = ([is_true_event(w) for w, struck in accepted if struck == kind] for kind in (True, False))
    assert len(shoves) >= 8
    assert np.mean(shoves) < 0.5
    assert np.mean(blows) > 0.99


def test_the_early_window_settles_it(accepted):
    assert all(np.array_equal(doubtful_trend(w), doubtful_trend(cut(w, EARLY_S))) for w, _ in accepted)


def test_what_it_cannot_see_well_passes(shove):
    gap = np.arange(len(shove.present)) != int(shove.onset) + 5
    assert is_true_event(shove._replace(present=gap))
    assert is_true_event(cut(shove, 0.05))
    assert is_true_event(shove._replace(rate_hz=100.0))


def test_turning_the_sensors_changes_nothing(shove):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3))).Q
    turned = (shove.samples.reshape(-1, 3) @ turn).reshape(shove.samples.shape)
    assert doubtful_trend(shove._replace(samples=turned)) == pytest.approx(doubtful_trend(shove), abs=1e-3)


@pytest.mark.parametrize("rate_hz", [200, 299, 400, 500, 1344, 8000])
@pytest.mark.parametrize("sensors", [1, 9])
def test_a_firm_blow_is_not_doubted(rate_hz, sensors):
    frames = pulses([1.0], seconds=1.5, sensors=sensors, rate_hz=rate_hz)
    [found] = detected(packets(frames, rate_hz=rate_hz, batch=50))
    assert doubtful_trend(found.seen.whole) is None


def test_the_shipped_network_is_of_the_shape_that_the_builder_gives():
    for content in SHIPPED.read_bytes(), build(20):
        about, predictors = modelfile.loads(content)
        assert (about.kind, about.trained_on) == ("onset", "simulation")
        assert predictors["onset"].lengths == {"f": 3, "h": 10, "c": 2}
