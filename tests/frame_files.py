"""Frames as OpenPose writes them into a folder."""

import json


def name_of(number, video=""):
    return f"{video and video + '_'}{number:012}_keypoints.json"


def frame(mark, **more):
    """The mark is its one person's first number."""
    person = {"person_id": [-1], "pose_keypoints_2d": [mark] + [0.5] * 74, "face_keypoints_2d": []}
    return json.dumps({"version": 1.3, "people": [person], **more}).encode()


def mark_of(data):
    return json.loads(data)["people"][0]["pose_keypoints_2d"][0]


def write(folder, numbers, video=""):
    folder.mkdir(parents=True, exist_ok=True)
    for number in numbers:
        (folder / name_of(number, video)).write_bytes(frame(number))
