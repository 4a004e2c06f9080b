"""What runs on which frames."""

from collections import Counter

import cv2
import numpy as np
import pytest

from tracker import FaceTracker
from tracker.alignment.network import BoundNetwork
from tracker.training.augment.lids import shut_eyes
from tracker.tuning import Tuning


@pytest.fixture
def runs(monkeypatch):
    counts, run = Counter(), BoundNetwork.run

    def counted(network):
        counts[network] += 1
        return run(network)

    monkeypatch.setattr(BoundNetwork, "run", counted)
    return counts


def ever_new(picture, count):
    """Under a lamp that goes round and round, at changing speeds."""
    y, x = np.mgrid[-1 : 1 : picture.shape[0] * 1j, -1 : 1 : picture.shape[1] * 1j]
    grey = cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
    for time in np.arange(count) / 30:
        light = np.exp(1.2 * np.sin(3 * time) * x + 1.2 * np.sin(2.1 * time) * y)
        yield (0.6 * grey * light).clip(0, 255).astype(np.uint8)


def test_a_face_that_is_always_new_stays_within_its_budget(collins, runs):
    def keyframes(**settings):
        tracker = FaceTracker(1, analyse=False, tuning=Tuning(novelty=0.001, rescue_time=0, **settings))
        frames = ever_new(collins, 300)
        tracker.update(next(frames))
        runs.clear()
        assert all(tracker.update(frame) for frame in frames)
        return runs[tracker.models.keyframe_net._network]

    assert 5 < keyframes(work_rate=1.5, most_credit=2) <= 1.5 * 10 + 2 < keyframes(work_rate=99)


def test_a_plainly_harmed_frame_is_rescued_with_no_credit(collins):
    tracker = FaceTracker(tuning=Tuning(work_rate=0, most_credit=0))
    assert not any(tracker.update(collins)[0].rescued for _ in range(5))
    assert tracker.update(cv2.blur(collins, (29, 1)))[0].rescued


def test_eyes_are_read_again_only_when_they_change(collins, runs):
    tracker = FaceTracker()
    (face,) = [tracker.update(collins) for _ in range(40)][-1]
    runs.clear()
    assert tracker.update(collins)[0].eye_open_left > 0.2 and not runs[tracker.models.eye_net]
    (blinking,) = tracker.update(shut_eyes(collins[..., 1].copy(), face.landmarks, (1, 1))[0])
    assert runs[tracker.models.eye_net] == 1 and blinking.eye_open_left < 0.1
