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
        shapes = [face.landmarks for face in self.faces]
        for face in self.faces:  # what the peer also gives is read on the clock
            _ = (
                face.pose,
                self._settings.get("analyse", True) and (face.blendshapes, face.iris_left, face.iris_right),
            )
        return time.perf_counter() - start, shapes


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
