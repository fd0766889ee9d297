"""Bodies in postures, simulated and real, and the ways in which cameras spoil them."""

import numpy as np

from filming import sequence
from rigside.judges.posture.features import poses_of
from rigside.skeleton import Joint
from rigside.training.posture.examples import Examples
from rigside_sim.pose.camera import Camera
from rigside_sim.pose.faults import Faults
from rigside_sim.pose.practice import Practice


def held(posture, seed=0, azimuth=None, height_m=1.2, frames=30):
    how = {"azimuth": azimuth, "camera": Camera(height_m=height_m), "faults": Faults.only(noise=0.015)}
    practice = Practice(frames / 10, seed, routine=f"{posture}:99", layout="coco17", rate_hz=10, **how)
    return np.array([frame.points[0] for frame in practice.frames()], np.float32)


def strangers(posture, azimuths=(None,)):
    """Four other people, each before a camera at another height."""
    people = enumerate((0.6, 1.2, 1.7, 2.2), 1)
    return np.concatenate(
        [held(posture, seed, each, height_m, 5) for seed, height_m in people for each in azimuths]
    )


def lesson(**bodies):
    labels = np.array([*bodies]).repeat([len(each) for each in bodies.values()])
    return Examples(poses_of(np.concatenate([*bodies.values()])), labels, np.full(len(labels), ""), labels)


def said(model, bodies):
    return np.array([*model.postures, "no guess", "unknown"])[model.judge(bodies)[0]]


def in_a_mirror(bodies):
    others = [0, *(joint + 1 if joint % 2 else joint - 1 for joint in range(1, len(Joint)))]
    return np.ascontiguousarray(bodies[:, others] * np.float32([-1, 1, 1]))


def without(bodies, *parts):
    return bodies * np.float32([[not any(part in joint.name for part in parts)] for joint in Joint])


def coarse(bodies, steps, stretch):
    """On a grid with so many steps to the body's height, and then with x scaled by itself."""
    step = np.array([np.ptp(body[body[:, 2] > 0, 1]) / steps for body in bodies])[:, None, None]
    places = np.rint(bodies[..., :2] / step) * step * [stretch, 1]
    return np.dstack([places, bodies[..., 2]]).astype(np.float32)


def from_the_left(name, places):
    """The bodies at these places in each frame of a real sequence."""
    frames = (sorted(frame, key=lambda body: np.median(body[body[:, 2] > 0, 0])) for frame in sequence(name))
    return np.array([frame[place] for frame in frames for place in places if place < len(frame)], np.float32)
