"""The frames of a file that FFmpeg decodes."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, dropwhile, islice
from pathlib import Path

import av
from av.codec.context import Flags

from tracker.cores import core_count
from tracker.geometry.limits import check_size
from tracker.video.damage import Damage
from tracker.video.display import Display
from tracker.video.frame import Shot
from tracker.video.packets import open_container, packets, video_stream
from tracker.video.timing import Clock, in_time_order

AVI_REORDER = 8  # frames; AVI stamps B-frames in decoding order
SMALL_AREA = 500_000  # pixels; such a frame decodes about as fast as it is tracked


class Decoder:
    def __init__(self, path: Path, rate: float) -> None:
        self._path, self.origin = path, 0.0
        with open_container(path) as container:
            stream = video_stream(container, path)
            check_size(stream.codec_context.width, stream.codec_context.height, path)
            self.rate = float(stream.guessed_rate or stream.average_rate or rate)
            self.duration = (container.duration or 0) / av.time_base  # 0 when unknown

    def shots(self, damage: Damage) -> Iterator[Shot]:
        with open_container(self._path) as container:
            stream, clock, display = video_stream(container, self._path), Clock(self.rate, damage), None
            aspects: dict[tuple[int, int], float] = {}
            frames = self._decoded(container, stream, damage, aspects)
            # A recording that starts between keyframes is whole, though its first frames are not.
            frames = dropwhile(lambda frame: frame.is_corrupt and not frame.key_frame, frames)
            depth = AVI_REORDER if container.format.name == "avi" else 0
            for number, (time, frame) in enumerate(clock.timed(in_time_order(frames, depth)), 1):
                if frame.is_corrupt:
                    damage.spoilt.append(time)
                    damage.sign()
                damage.times.append(time)
                if display is None:
                    display, self.origin = Display.of(frame, stream, self._path), clock.origin
                yield Shot(number, time, partial(display.picture, frame, aspects[frame.width, frame.height]))

    def _decoded(
        self,
        container: av.container.InputContainer,
        stream: av.VideoStream,
        damage: Damage,
        aspects: dict[tuple[int, int], float],
    ) -> Iterator[av.VideoFrame]:
        """Fills `aspects`: for each size of frame, its pixels' shape over that of the first size's."""
        codec, count, first = stream.codec_context, 0, 0.0
        codec.thread_type, codec.thread_count = "AUTO", _threads(codec.width * codec.height)
        for frame in self._all(container, stream, damage):
            if (size := (frame.width, frame.height)) not in aspects:
                first = first or float(codec.sample_aspect_ratio or 1)
                aspects[size] = float(codec.sample_aspect_ratio or 1) / first
            count += 1
            yield frame
        if damage.just_failed:  # with frame threads, a bad packet near the end takes the last frames with it
            with open_container(self._path) as again, suppress(av.FFmpegError):
                for frame in islice(self._all(again, video_stream(again, self._path), Damage()), count, None):
                    aspects.setdefault((frame.width, frame.height), 1.0)
                    yield frame

    def _all(
        self, container: av.container.InputContainer, stream: av.VideoStream, damage: Damage
    ) -> Iterator[av.VideoFrame]:
        codec, tick = stream.codec_context, stream.time_base
        codec.flags |= Flags.output_corrupt  # or HEVC drops every frame that leans on a lost one
        for packet in chain(packets(container, stream, self.rate, damage), [None]):
            try:
                frames = codec.decode(packet)
            except av.FFmpegError:
                damage.sign(whole_packet=True)
                continue
            for frame in frames:
                frame.time_base = tick  # flushed frames come without one
                yield frame


def _threads(area: int) -> int:
    """Frame threads add a fifth to the work, so a small video gets few, and leaves a core to the tracker.

    A large one gets enough that no core idles while they wait for each other.
    """
    return min(max(core_count() - 1, 1), 4) if area < SMALL_AREA else min(3 * core_count(), 12)
