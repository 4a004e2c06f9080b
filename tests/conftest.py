import os
import signal
from pathlib import Path

import pytest

from tests.helpers import FrameMaker, encode
from tracker import DEMO_CLIP
from tracker.video.reader import Video

# A shell starts background jobs deaf to Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def demo_frames():
    return [frame.pixels for frame in Video(DEMO_CLIP).frames(colour=True)]


@pytest.fixture(scope="session")
def collins(demo_frames):
    return demo_frames[0][40:320, 35:315].copy()


@pytest.fixture(scope="session")
def hopper(demo_frames):
    return demo_frames[0][40:320, 330:610].copy()


@pytest.fixture(scope="session")
def scene():
    return FrameMaker()


@pytest.fixture(scope="session")
def short_frames(demo_frames):
    """Twenty frames of one person, 320 × 288."""
    return [frame[36:324, 20:340].copy() for frame in demo_frames[:20]]


@pytest.fixture
def clip(tmp_path, short_frames):
    return encode(tmp_path / "talk.mp4", short_frames)


@pytest.fixture(scope="session")
def data():
    """The research data sets, which cannot be shipped. See docs/benchmarks.md."""
    folder = Path(os.environ.get("FACETRACK_DATA", Path(__file__).parents[2] / "shared/data"))
    if not (folder / "300w").is_dir():
        pytest.skip("set FACETRACK_DATA to the data folder")
    return folder
