"""Tracking a camera as it runs."""

from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from pathlib import Path

import numpy as np

from tracker.errors import TrackerError
from tracker.geometry.kernel import PlainInterrupts
from tracker.output.files import CsvFile, check_record_is_free, partial_path, write_record
from tracker.output.window import Window
from tracker.pipelines.options import Options
from tracker.results import FrameResult
from tracker.video.camera import CameraChoice, newest


class Recorder:
    """Writes results to a CSV while switched on. A recording cannot be made again, so none is replaced."""

    def __init__(self, options: Options, announce: Callable[[str], None]) -> None:
        self._options, self._announce = options, announce
        self.file: CsvFile | None = None

    def start(self, path: Path | None = None) -> None:
        path = path or Path(f"facetrack-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3] + ".csv")
        if path.exists() or partial_path(path).exists():
            raise TrackerError(f"{path}: a recording of this name exists; choose another")
        check_record_is_free(path)
        self.file = CsvFile(path)

    def write(self, result: FrameResult) -> None:
        try:
            if self.file:
                self.file.write(result)
        except TrackerError:
            self.file = None  # after a failed write the file stays partial
            raise

    def close(self) -> None:
        file, self.file = self.file, None
        if file and file.has_rows:
            file.finish()
            write_record(file.path, settings=self._options.as_record())
            self._announce(f"recorded {file.path}")
        elif file:
            file.close()


def run_live(
    camera: CameraChoice,
    options: Options,
    recorder: Recorder,
    sinks: list[Callable[[FrameResult], None]],
    show: bool,
) -> None:
    """Until the source ends, q is pressed or Ctrl-C arrives. Every result goes to each sink."""
    with ExitStack() as stack, suppress(KeyboardInterrupt), PlainInterrupts():
        stack.enter_context(closing(recorder))
        source, tracker = camera.frames(), options.tracker()
        mesh = tracker.models.mesh
        triangles = np.unique(mesh.corners.T[(mesh.push <= 0).all(0) & (mesh.area > 0)], axis=0)
        window = stack.enter_context(closing(Window(triangles))) if show else None
        for frame in stack.enter_context(closing(newest(source))):
            result = FrameResult(frame.number, frame.timestamp, tracker.update(frame.pixels, frame.timestamp))
            for sink in (recorder.write, *sinks):
                sink(result)
            status = f"recording {recorder.file.path.name}" if recorder.file else ""
            key = window.show(frame.pixels, result.faces, status) if window else ""
            if key == "q":
                break
            if key == "x":
                tracker.reset()
            elif key == "r" and recorder.file:
                recorder.close()
            elif key == "r":
                recorder.start()
