"""Paying a tracker's one-off costs before frames start to arrive."""

from itertools import islice

from tracker.alignment.models import bundled
from tracker.tracking.base import BaseTracker
from tracker.video.reader import Video

DEMO_CLIP = bundled("demos") / "sample.mp4"


def warm_up(tracker: BaseTracker) -> None:
    """Load the models and the compiled kernels by tracking a moment of the bundled clip."""
    for frame in islice(Video(DEMO_CLIP).frames(), 3):
        for face in tracker.update(frame.pixels):
            _ = face.pose, face.mouth_open
    tracker.reset()
