"""Writing H.264 and AAC in MP4, on a source's clock."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import OutputContainer

from tracker.video.packets import open_container
from tracker.video.reader import Video

TICK = Fraction(1, 90_000)  # seconds
SAMPLE_RATE = 48_000
# FFmpeg's numbers for BT.601 in limited range, which is what OpenCV converts to.
BT601, LIMITED = 6, 1


class VideoWriter:
    """Pictures with the sound of `source`. A lower `crf` keeps more detail; 0 threads is all."""

    def __init__(self, path: Path, source: Video, crf: int = 21, threads: int = 0) -> None:
        self._output = av.open(
            f"file:{path.absolute()}", "w", "mp4", container_options={"movflags": "faststart"}
        )
        rate, settings = Fraction(source.rate).limit_denominator(1001), {"preset": "superfast", "bf": "0"}
        self._stream = self._output.add_stream("libx264", rate, settings | {"crf": str(crf)})
        codec = self._stream.codec_context
        codec.thread_type, codec.time_base, codec.colorspace, codec.color_range = "AUTO", TICK, BT601, LIMITED
        codec.thread_count = threads
        self._source, self._first, self._time = source, 0.0, 0.0
        self._sound: _Sound | None = None

    def write(self, picture: np.ndarray, timestamp: float) -> None:
        """`picture` is BGR, and `timestamp` the source frame's."""
        if picture.shape[0] % 2 or picture.shape[1] % 2:  # 4:2:0 needs even sides
            picture = cv2.copyMakeBorder(
                picture, 0, picture.shape[0] % 2, 0, picture.shape[1] % 2, cv2.BORDER_REPLICATE
            )
        if self._sound is None:
            self._stream.codec_context.height, self._stream.codec_context.width = picture.shape[:2]
            self._first = timestamp
            self._sound = _Sound(self._output, self._source, self._source.origin + timestamp)
        self._time = timestamp - self._first
        planes = np.asarray(cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420), np.uint8)
        frame = av.VideoFrame.from_ndarray(planes, "yuv420p")
        frame.pts, frame.time_base = round(self._time / TICK), TICK
        self._output.mux(self._stream.encode(frame))
        self._sound.copy_until(self._time)

    def finish(self) -> None:
        if self._sound is not None:
            self._output.mux(self._stream.encode())
            self._sound.finish(self._time + 1 / self._source.rate)
        self._output.close()

    def close(self) -> None:
        with suppress(av.FFmpegError):  # whatever stopped the writing has been raised already
            self._output.close()


class _Sound:
    """The source's first sound track, if any, from `origin` seconds on its own clock."""

    def __init__(self, output: OutputContainer, video: Video, origin: float) -> None:
        self._output, self._origin, self._time, self._stream = output, origin, 0.0, None
        self._frames: Iterator[av.AudioFrame] = iter(())
        if not video.is_pictures:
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
