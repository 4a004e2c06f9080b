"""The overlay video: H.264 and AAC in MP4, on the source's clock."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import OutputContainer

from tracker.errors import DamagedVideoError
from tracker.output.drawing import draw_faces
from tracker.output.files import whole_or_absent
from tracker.results import FrameResult
from tracker.video.reader import Video, open_container

TICK = Fraction(1, 90_000)  # seconds
SAMPLE_RATE = 48_000
# FFmpeg's numbers for BT.601 in limited range, which is what OpenCV converts to.
BT601, LIMITED = 6, 1


def write_overlay(
    path: Path, video: Video, results: Iterable[FrameResult], start: float, end: float | None
) -> None:
    with (
        whole_or_absent(path) as partial,
        av.open(
            f"file:{partial.absolute()}", "w", "mp4", container_options={"movflags": "faststart"}
        ) as output,
    ):
        rate = Fraction(video.rate).limit_denominator(1001)
        stream = output.add_stream("libx264", rate, {"preset": "superfast", "crf": "21", "bf": "0"})
        stream.codec_context.thread_type, stream.codec_context.time_base = "AUTO", TICK
        stream.codec_context.colorspace, stream.codec_context.color_range = BT601, LIMITED
        sound, first, time = None, 0.0, 0.0
        with suppress(DamagedVideoError):  # already reported by the pass that made the results
            for result, frame in zip(results, video.frames(start, end, colour=True), strict=False):
                picture = draw_faces(frame.pixels, result.faces)
                if picture.shape[0] % 2 or picture.shape[1] % 2:  # 4:2:0 needs even sides
                    picture = cv2.copyMakeBorder(
                        picture, 0, picture.shape[0] % 2, 0, picture.shape[1] % 2, cv2.BORDER_REPLICATE
                    )
                if sound is None:
                    stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
                    first = frame.timestamp
                    sound = _Sound(output, video, video.origin + first)
                time = frame.timestamp - first
                shown = av.VideoFrame.from_ndarray(
                    np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), np.uint8), "yuv420p"
                )
                shown.pts, shown.time_base = round(time / TICK), TICK
                output.mux(stream.encode(shown))
                sound.copy_until(time)
        output.mux(stream.encode())
        if sound is not None:
            sound.finish(time + 1 / video.rate)


class _Sound:
    """The source's first sound track, if any, from `origin` seconds on its own clock."""

    def __init__(self, output: OutputContainer, video: Video, origin: float) -> None:
        self._output, self._origin, self._time, self._stream = output, origin, 0.0, None
        self._frames: Iterator[av.AudioFrame] = iter(())
        if not video.pictures:
            with open_container(video.path) as source:
                if source.streams.audio and source.streams.audio[0].codec_context:
                    self._stream = output.add_stream(
                        "aac", SAMPLE_RATE, {"aac_coder": "fast"}, layout="stereo"
                    )
                    self._frames = self._decoded(video.path)

    def _decoded(self, path: Path) -> Iterator[av.AudioFrame]:
        resampler, offset = (
            av.AudioResampler("fltp", "stereo", SAMPLE_RATE),
            round(self._origin * SAMPLE_RATE),
        )
        position = -offset
        # Sound that is damaged or changes format ends there; the pictures matter more.
        with open_container(path) as source, suppress(av.FFmpegError, ValueError):
            for decoded in source.decode(audio=0):
                for frame in resampler.resample(decoded):
                    position = position if frame.pts is None else max(position, frame.pts - offset)
                    frame.pts, position = position, position + frame.samples
                    if frame.pts >= 0:
                        yield frame

    def copy_until(self, time: float) -> None:
        while self._stream and self._time < time and (frame := next(self._frames, None)):
            self._time = (frame.pts or 0) / SAMPLE_RATE
            self._output.mux(self._stream.encode(frame))

    def finish(self, time: float) -> None:
        self.copy_until(time)
        if self._stream:
            self._output.mux(self._stream.encode())
