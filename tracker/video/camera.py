"""A camera, or a clip played as one, that always gives its newest frame."""

import threading
import time
from collections.abc import Generator
from dataclasses import dataclass

import cv2

from tracker.errors import TrackerError
from tracker.video.reader import Frame, Video

OPEN_TIMEOUT, FRAME_TIMEOUT = 15.0, 5.0  # seconds of silence before a camera counts as gone


@dataclass(frozen=True)
class CameraChoice:
    source: str = "0"  # a camera's number, a device such as /dev/video2, or a video file
    size: tuple[int, int] | None = None
    rate: float | None = None

    def frames(self) -> Generator[Frame, None, None]:
        if self.source.isdecimal() or self.source.startswith("/dev/"):
            return self._from_device()
        return _played(Video(self.source))

    def _from_device(self) -> Generator[Frame, None, None]:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        device = (
            cv2.VideoCapture(int(self.source)) if self.source.isdecimal() else cv2.VideoCapture(self.source)
        )
        try:
            if self.size:
                device.set(cv2.CAP_PROP_FRAME_WIDTH, self.size[0])
                device.set(cv2.CAP_PROP_FRAME_HEIGHT, self.size[1])
            if self.rate:
                device.set(cv2.CAP_PROP_FPS, self.rate)
            number, start = 0, 0.0
            while (read := device.read())[0]:
                now = time.perf_counter()
                number, start = number + 1, start or now
                yield Frame(number, round(now - start, 6), read[1])
            if number:
                raise TrackerError(f"camera {self.source} stopped sending frames; was it unplugged?")
            raise TrackerError(
                f"camera {self.source} is missing, in use by another program, or not permitted"
            )
        finally:
            device.release()


def _played(video: Video) -> Generator[Frame, None, None]:
    start = time.perf_counter()
    for frame in video.frames(colour=True):
        time.sleep(max(0.0, start + frame.timestamp - time.perf_counter()))
        yield frame


def newest(
    frames: Generator[Frame, None, None], timeout: float = FRAME_TIMEOUT
) -> Generator[Frame, None, None]:
    """Read `frames` on a thread and give only the latest, so that a slow reader never falls behind."""
    arrived, stop = threading.Condition(), threading.Event()
    latest: list[Frame] = []
    ending: list[Exception | None] = []

    def capture() -> None:
        failure = None
        try:
            for frame in frames:
                with arrived:
                    latest[:] = [frame]
                    arrived.notify()
                if stop.is_set():
                    frames.close()
        except Exception as error:  # raised again on the reader's thread
            failure = error
        with arrived:
            ending.append(failure)
            arrived.notify()

    thread = threading.Thread(target=capture, daemon=True)
    thread.start()
    try:
        patience = OPEN_TIMEOUT
        while True:
            with arrived:
                if not arrived.wait_for(lambda: latest or ending, patience):
                    raise TrackerError(f"the camera sent no frame for {patience:g} s")
                if not latest:
                    break
                frame, patience = latest.pop(), timeout
            yield frame
        if ending[0] is not None:
            raise ending[0]
    finally:
        stop.set()
        thread.join(1.0)
