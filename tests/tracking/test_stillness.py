"""A portrait on the wall."""

import cv2
import numpy as np
import pandas
import pytest

from benchmarks.clips import noisy
from tests.helpers import encode
from tests.output.faces import face, frames
from tracker import FaceTracker
from tracker.cli import main
from tracker.output.lab.people import Observer
from tracker.output.sink import pour


@pytest.fixture
def room(scene, collins, hopper):
    def room(scale, sits_at, count):
        rng, portrait = np.random.default_rng(0), (cv2.resize(hopper, None, None, scale, scale), 0, -20)
        for number in range(count):
            sitter = [(collins, 440 + 6 * np.sin(number / 5), 40)] * (number >= sits_at)
            yield noisy(scene(portrait, *sitter), 3, rng)

    return room


@pytest.mark.parametrize("scale, sits_at", [(0.8, 30), (1.5, 30), (1.5, 0)])
def test_it_yields_to_a_face_that_changes_and_never_takes_the_place_back(room, scale, sits_at):
    tracker = FaceTracker(1)
    seen = [tracker.update(frame)[0] for frame in room(scale, sits_at, 180)]
    assert seen[10].still and seen[10].landmarks[30, 0] < 420
    assert all(one.landmarks[30, 0] > 440 and not one.still for one in seen[sits_at + 45 :])


def test_it_is_tracked_and_marked_in_the_study(room, tmp_path):
    encode(tmp_path / "a.mp4", list(room(0.8, 10, 60)))
    assert main(["track", str(tmp_path), "-o", str(tmp_path / "out")]) == 0
    table = pandas.read_csv(tmp_path / "out/study.csv")
    assert table.still.tolist() == [1, 0] and table.seconds_seen[0] == 2.4


@pytest.mark.parametrize("still", [False, True])
def test_nobody_looks_at_it(still):
    other = face(1, at=(400, 0, 600))
    pair = [face(0, gaze=(1, 0, 0)), type(other)(1, other.values, other.intrinsics, still=still)]
    pour(frames([pair] * 30), [everyone := Observer()])
    assert [event.kind for event in everyone.people[0].events] == ["look_person"] * (not still)
