"""Our tracker behind the same two calls as a peer."""

import time

from tracker import FaceTracker, FrameResult
from tracker.tracking.recording import Recording


class Ours:
    def __init__(self, name="ours", **settings):
        self.name, self._settings = name, settings

    def start(self, faces=1, still=False):
        self.tracker = FaceTracker(faces, **self._settings)

    def step(self, frame, timestamp=None):
        start = time.perf_counter()
        self.faces = self.tracker.update(frame, timestamp)
        return time.perf_counter() - start, [face.landmarks for face in self.faces]


def one_and_two_passes(tracker, frames):
    """Each frame's faces as first given, and after the second pass."""
    recording, first = Recording(tracker), []
    for number, frame in enumerate(frames):
        first.append(tracker.update(frame))
        recording.add(FrameResult(number, number / 30, first[-1]))
    recording.revise()
    second = [result.faces for result in recording.results()]
    recording.close()
    return first, second
