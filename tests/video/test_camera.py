import time

import cv2
import numpy as np
import pytest

from tracker import TrackerError
from tracker.video.camera import CameraChoice, newest
from tracker.video.reader import Frame


def test_a_slow_reader_gets_the_newest_frame(clip):
    numbers = []
    for frame in newest(CameraChoice(str(clip)).frames()):
        numbers.append(frame.number)
        time.sleep(0.25)
    assert numbers[-1] == 20 and len(numbers) < 10


def test_a_camera_that_hangs_is_given_up():
    def hanging():
        yield Frame(1, 0.0, np.zeros((2, 2), np.uint8))
        time.sleep(2)

    with pytest.raises(TrackerError, match="no frame"):
        list(newest(hanging(), timeout=0.1))


@pytest.mark.parametrize("frames, message", [(0, "missing, in use"), (3, "unplugged")])
def test_a_missing_or_unplugged_camera(frames, message, monkeypatch):
    asked = {}

    class Device:
        def __init__(self, index):
            self.left = [(True, np.zeros((2, 2, 3), np.uint8))] * frames

        def read(self):
            return self.left.pop() if self.left else (False, None)

        set = asked.__setitem__

        def release(self):
            asked["released"] = True

    monkeypatch.setattr(cv2, "VideoCapture", Device)
    with pytest.raises(TrackerError, match=message):
        list(newest(CameraChoice("1", (320, 240), 60).frames()))
    assert asked == {
        cv2.CAP_PROP_FRAME_WIDTH: 320,
        cv2.CAP_PROP_FRAME_HEIGHT: 240,
        cv2.CAP_PROP_FPS: 60,
        "released": True,
    }
