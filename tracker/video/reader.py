"""A video file, or a folder of numbered pictures, as timed frames."""

import heapq
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from tracker.cores import core_count
from tracker.errors import DamagedVideoError, TrackerError
from tracker.geometry.picture import Picture, grey
from tracker.video.display import Display
from tracker.video.frame import Frame
from tracker.video.limits import check_size
from tracker.video.pictures import PICTURE_SUFFIXES, pictures_in, read_picture

DEFAULT_RATE = 30.0  # frames a second, where nothing says otherwise
SHORTFALL = 0.5  # seconds by which a whole file may end before its header says it does
AVI_REORDER = 8  # frames; AVI stamps B-frames in decoding order
LEAST_STEP = 0.001  # seconds between frames that carry the same time
SMALL_AREA = 500_000  # pixels; such a frame decodes about as fast as it is tracked
_TEXT_FORMATS = {"tty", "bin", "adf", "idf", "xbin"}  # FFmpeg would play these text files as video
Pixels = Callable[[], Picture | None]  # made only for the frames that are wanted


def open_container(path: Path) -> InputContainer:
    """Local files only: a playlist inside one must not make us fetch anything."""
    try:
        if path.stat().st_size == 0:
            raise TrackerError(f"{path}: the file is empty")
        options = {"protocol_whitelist": "file"}
        return av.open(f"file:{path.absolute()}", container_options=options)
    except OSError as error:
        raise TrackerError(f"{path}: {error.strerror}") from None
    except av.FFmpegError:
        raise TrackerError(f"{path}: not a video, or too damaged to open") from None


class Video:
    """Checks the input at once, and decodes it lazily. `rate` times a folder of pictures."""

    def __init__(self, path: str | Path, rate: float = DEFAULT_RATE) -> None:
        self.path, self.rate = Path(path), rate
        self.origin = 0.0  # the file's own time of its first frame, once that is decoded
        self.pictures: list[Path] = []
        self._losses: list[float] = []  # times at which something would not decode
        self._cut: tuple[float, float] | None = None
        if self.path.is_dir() or self.path.suffix.lower() in PICTURE_SUFFIXES:
            self.pictures = pictures_in(self.path) if self.path.is_dir() else [self.path]
            if not self.pictures:
                raise TrackerError(f"{path}: no pictures in this folder")
            self.duration = len(self.pictures) / rate
            return
        with open_container(self.path) as container:
            stream = self._stream(container)
            check_size(stream.codec_context.width, stream.codec_context.height, path)
            self.rate = float(stream.guessed_rate or stream.average_rate or rate)
            self.duration = (container.duration or 0) / av.time_base  # 0 when unknown

    def frames(
        self, start: float = 0, end: float | None = None, colour: bool = False, only: set[int] | None = None, both: bool = False,
    ) -> Generator[Frame, None, None]:
        """Frames with start ≤ time < end, grey or BGR, and of those `only` some numbers if given.

        Damage is raised after the last of them.
        """
        self._losses, self._cut, number, time = [], None, 0, 0.0
        source = self._read_pictures(colour) if self.pictures else self._read_file(colour)
        for number, (time, pixels) in enumerate(source, 1):
            if end is not None and time >= end:
                break
            if time >= start and (only is None or number in only) and (picture := pixels()) is not None:
                yield Frame(number, time, picture)
            if only and number >= max(only):
                return
        if number == 0:
            raise TrackerError(f"{self.path}: no frame could be decoded")
        problems = []
        if losses := [loss for loss in self._losses if loss >= start - SHORTFALL]:
            where = (
                f"at {losses[0]:.2f} s"
                if len(losses) == 1
                else f"from {losses[0]:.2f} s to {losses[-1]:.2f} s"
            )
            problems.append(f"{len(losses)} damaged or lost frame(s) {where}")
        if self._cut:
            problems.append("cut off at {:.2f} s of {:.2f} s".format(*self._cut))
        if problems:
            raise DamagedVideoError(f"{self.path}: {'; '.join(problems)}; every frame that decodes was kept")
        if time < start:
            raise TrackerError(f"{self.path}: ends at {time:.2f} s, before the start of {start:g} s")

    def _stream(self, container: InputContainer) -> av.VideoStream:
        moving = [s for s in container.streams.video if not s.disposition & Disposition.attached_pic]
        if not moving or container.format.name in _TEXT_FORMATS:
            raise TrackerError(f"{self.path}: no video stream in this file")
        best = container.streams.best("video")
        stream = next((stream for stream in moving if stream is best), moving[0])
        if stream.codec_context is None:
            raise TrackerError(f"{self.path}: its video codec is not supported")
        return stream

    def _read_pictures(self, colour: bool) -> Iterator[tuple[float, Pixels]]:
        first = read_picture(self.pictures[0])
        size = first.shape[1], first.shape[0]
        check_size(*size, self.pictures[0])

        def pixels(index: int) -> np.ndarray | None:
            try:
                picture = read_picture(self.pictures[index]) if index else first
            except TrackerError:
                self._losses.append(index / self.rate)
                return None
            picture = picture if colour else grey(picture)
            return picture if picture.shape[1::-1] == size else cv2.resize(picture, size)

        return ((index / self.rate, partial(pixels, index)) for index in range(len(self.pictures)))

    def _read_file(self, colour: bool) -> Iterator[tuple[float, Pixels]]:
        with open_container(self.path) as container:
            stream, display = self._stream(container), None
            stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", _threads(stream)
            depth = AVI_REORDER if container.format.name == "avi" else 0
            for time, frame in self._timed(_in_time_order(self._decoded(container, stream), depth)):
                if frame.is_corrupt:
                    self._losses.append(time)
                display = display or Display.of(frame, stream, self.path)
                yield time, partial(display.bgr if colour else display.grey, frame)

    def _decoded(self, container: InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame]:
        reached = 0.0  # the latest time in any stream: sound may outlast the picture
        count = 0
        try:
            for packet in container.demux():
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and packet.time_base:
                    reached = max(reached, float(packet.time_base) * (stamp + (packet.duration or 0)))
                if packet.stream_index == stream.index and packet.size:
                    frames = self._decode(stream, packet, reached)
                    count += len(frames)
                    yield from frames
        except (av.FFmpegError, IndexError):  # PyAV's answer to a stream that appears part-way
            self._losses.append(max(reached - self.origin, 0))
        yield from self._decode(stream, None, reached)
        # With frame threads, a bad packet near the end takes the last good frames with it.
        if self._losses and max(self._losses) > reached - self.origin - SHORTFALL:
            yield from islice(self._decoded_in_turn(), count, None)
        promised = self.duration
        if container.format.name == "avi":  # FFmpeg shortens a cut AVI's duration, but not its count
            promised = float(stream.frames * (stream.time_base or 0))
        if 0 < reached < promised - max(SHORTFALL, 2 / self.rate):
            self._cut = (reached, promised)

    def _decoded_in_turn(self) -> Iterator[av.VideoFrame]:
        """Without frame threads: slower, but a bad packet costs only its own frame."""
        with open_container(self.path) as container, suppress(av.FFmpegError, IndexError):
            for packet in container.demux(self._stream(container)):
                with suppress(av.FFmpegError):
                    yield from packet.decode()

    def _decode(self, stream: av.VideoStream, packet: av.Packet | None, time: float) -> list[av.VideoFrame]:
        try:
            frames = stream.codec_context.decode(packet)
        except av.FFmpegError:
            self._losses.append(max(time - self.origin, 0))
            return []
        if packet is not None and packet.is_corrupt:
            self._losses.append(max(time - self.origin, 0))
        for frame in frames:
            frame.time_base = stream.time_base  # flushed frames come without one
        return frames

    def _timed(
        self, frames: Iterator[tuple[float | None, av.VideoFrame]]
    ) -> Iterator[tuple[float, av.VideoFrame]]:
        """The file's own times, mended where they are missing or do not increase."""
        last, offset = -1 / self.rate, None
        for stamp, frame in frames:
            expected = last + 1 / self.rate
            if stamp is not None and offset is None:
                offset = self.origin = stamp - expected
            elif stamp is not None and offset is not None and stamp - offset < last - 2 / self.rate:
                offset = stamp - expected  # the clock restarted, as in joined recordings
            last = expected if stamp is None or offset is None else max(stamp - offset, last + LEAST_STEP)
            yield round(last, 6) + 0.0, frame


def _threads(stream: av.VideoStream) -> int:
    """Frame threads add a fifth to the work, so a small video gets few, and leaves a core to the tracker.

    A large one gets enough that no core idles while they wait for each other.
    """
    if stream.codec_context.width * stream.codec_context.height < SMALL_AREA:
        return min(max(core_count() - 1, 1), 4)
    return min(3 * core_count(), 12)


def _in_time_order(
    frames: Iterator[av.VideoFrame], depth: int
) -> Iterator[tuple[float | None, av.VideoFrame]]:
    """Frames leave a decoder in showing order. Hand their stamps out in that order too."""
    waiting: deque[av.VideoFrame] = deque()
    stamps: list[float] = []
    for frame in frames:
        waiting.append(frame)
        if frame.pts is not None:
            heapq.heappush(stamps, frame.time)
        if len(waiting) > depth:
            yield heapq.heappop(stamps) if stamps else None, waiting.popleft()
    for frame in waiting:
        yield heapq.heappop(stamps) if stamps else None, frame
