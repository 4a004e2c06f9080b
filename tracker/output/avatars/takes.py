"""Each person's take, as an animator's files: with no holes, and smoothed with hindsight."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.analysis.calibration import Calibration
from tracker.output.avatars.gltf import AnimatedHead
from tracker.output.avatars.livelink import CSV_HEADER, csv_rows
from tracker.output.avatars.motion import CHANNELS, Steadier, channels_of, pose_of, stretched
from tracker.output.sink import Sink
from tracker.results import UNSEEN, FrameResult
from tracker.tracking.spool import CHUNK, Spool
from tracker.tuning import FRAME_TIME

# A frame's seconds since the last and until the next; what was seen; and the steadier's state, run backwards.
_ROW = np.dtype(
    [("time", "f8"), ("steps", "f8", 2), ("seen", "f4", CHANNELS), ("after", "f4", (3, CHANNELS))]
)
SMOOTHING = 2.5  # times a live avatar's, since here it costs no lag
NOW = 1e-3  # seconds: how long ago a value that is seen counts as having been seen


class Files(NamedTuple):
    csv: Path
    glb: Path


class Takes(Sink):
    def __init__(self, files: dict[int, Files], calibrations: Mapping[str, Calibration]) -> None:
        self._files, self._calibrations = files, calibrations
        self._rows = {face_id: Spool(_ROW, paths.csv.parent) for face_id, paths in files.items()}
        self._own: dict[int, Calibration | None] = {}
        self._held: list[FrameResult] = []
        self._time: float | None = None

    def write(self, result: FrameResult) -> None:
        self._held.append(FrameResult(result.frame, result.timestamp, result.faces))  # without its picture
        if len(self._held) > CHUNK:
            self._keep(self._held[:-1], result.timestamp)
            del self._held[:-1]

    def finish(self) -> None:
        if self._held:
            self._keep(self._held, self._held[-1].timestamp + FRAME_TIME)
        for face_id, (csv, glb) in self._files.items():
            rows = self._rows[face_id]
            with csv.open("wb") as table, closing(AnimatedHead(glb, len(rows))) as head:
                table.write(CSV_HEADER)
                for times, channels in _with_hindsight(rows, self._own.get(face_id)):
                    table.write(csv_rows(poses := pose_of(channels), times))
                    head.add(poses, times)

    def close(self) -> None:
        for rows in self._rows.values():
            rows.close()

    def _keep(self, results: list[FrameResult], then: float) -> None:
        block = np.zeros(len(results), _ROW)
        block["time"] = times = [result.timestamp for result in results]
        steps = np.diff([times[0] - FRAME_TIME if self._time is None else self._time, *times, then])
        block["steps"], self._time = np.column_stack([steps[:-1], steps[1:]]), times[-1]
        faces = [{face.face_id: face for face in result.faces} for result in results]
        for face_id, rows in self._rows.items():
            seen = [each.get(face_id) for each in faces]
            for name in {face.person for face in seen if face and face.person}:
                self._own[face_id] = self._calibrations.get(name)
            block["seen"] = channels_of(np.array([face.values if face else UNSEEN for face in seen]))
            rows.extend(block)


def _with_hindsight(rows: Spool, own: Calibration | None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The live steadier, run both ways, so that its lags cancel and a short gap is bridged by a line."""
    steadier = Steadier(SMOOTHING)
    for first in reversed(range(0, len(rows), CHUNK)):
        back = (block := rows.read(first, CHUNK))[::-1]
        back["after"] = steadier.follow(stretched(back["seen"], own), back["steps"][:, 1], own).swapaxes(0, 1)
        rows.overwrite(first, block)
    steadier = Steadier(SMOOTHING)
    for block in rows.chunks():
        before = steadier.follow(stretched(block["seen"], own), block["steps"][:, 0], own)
        values, weights, unseen_for = np.stack([before, block["after"].swapaxes(0, 1)], 1)
        says = weights / (unseen_for + NOW)
        yield block["time"], (says * values).sum(0) / (says.sum(0) + 1e-12) * weights.sum(0).clip(max=1)
