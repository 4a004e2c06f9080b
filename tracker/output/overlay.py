"""The overlay: the source video with each frame's faces drawn on it."""

from pathlib import Path

from tracker.output.drawing import draw_faces
from tracker.output.sink import Sink
from tracker.results import FrameResult
from tracker.video.reader import Video
from tracker.video.writer import VideoWriter


class Overlay(Sink):
    """Needs each result's picture."""

    def __init__(self, path: Path, video: Video) -> None:
        self._writer = VideoWriter(path, video)

    def write(self, result: FrameResult) -> None:
        assert result.picture is not None
        self._writer.write(draw_faces(result.picture, result.faces), result.timestamp)

    def finish(self) -> None:
        self._writer.finish()

    def close(self) -> None:
        self._writer.close()
