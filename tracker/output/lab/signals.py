"""From a video's rows to each person's signals.

Values are taken as the CSV rounds them, so rows that are read back give the very same events.
"""

from array import array
from collections import defaultdict
from pathlib import Path

import numpy as np

from tracker.analysis.episodes import Clock
from tracker.analysis.events import BROW_POINTS, Signals, brow_height
from tracker.errors import TrackerError
from tracker.geometry.shapes import PARTS
from tracker.results import ACTION_UNITS, OUTPUTS, PRESENCE_UNITS, Face

LONGEST_STEP = 0.3  # seconds between frames, and thrice the usual; more is a hole in the video
BLOCK = 2048  # rows that are worked on together
_SPAN = [8, 27]  # the chin and the top of the nose, which no turn brings together
_KEPT = (  # 250 bytes a face a frame, so 27 MB for an hour of one person at 30 fps
    Face.confidence, Face.part_confidence, Face.eye_open_left, Face.eye_open_right, Face.mouth_open,
    Face.head_angles, Face.gaze_right, Face.gaze_left, Face.gaze_angle, Face.action_units,
    Face.action_units_present,
)  # fmt: skip
_USED = (Face.pose.columns, Face.landmarks.columns[_SPAN], Face.landmarks_3d.columns[[*_SPAN, *BROW_POINTS]])
_NAMES = [
    name for names in (*(output.columns for output in _KEPT), *_USED) for name in names.ravel().tolist()
]
_SPLITS = np.cumsum([output.columns.size for output in _KEPT])
_EVERY_NAME = [name for output in OUTPUTS for name in output.columns.ravel().tolist()]
_PLACES = np.array([_EVERY_NAME.index(name) for name in _NAMES])
_SCALES = 10.0 ** np.concatenate([np.resize(output.decimals, output.columns.size) for output in OUTPUTS])


class Gathered:
    """The few numbers of each row that events and totals need."""

    def __init__(self) -> None:
        self._frames = array("d")  # their times
        self._times: defaultdict[int, array[float]] = defaultdict(lambda: array("d"))
        self._values: defaultdict[int, bytearray] = defaultdict(bytearray)
        self._waiting: list[tuple[int, float, np.ndarray]] = []

    def add(self, timestamp: float, faces: list[Face]) -> None:
        self._frames.append(time := round(timestamp, 6))
        self._waiting += [(face.face_id, time, face.values[_PLACES]) for face in faces]
        if len(self._waiting) >= BLOCK:
            self._flush()

    def read(self, csv: Path) -> None:
        """A results file, a piece at a time."""
        import pandas  # slow to import, and tracking does not need it

        try:
            with pandas.read_csv(
                csv, usecols=["timestamp", "face_id", *_NAMES], dtype=float, chunksize=BLOCK, low_memory=False
            ) as pieces:
                for piece in pieces:
                    ids, times = piece.face_id.to_numpy(), piece.timestamp.to_numpy()
                    self._frames.extend(np.unique(times))
                    self._keep(ids, times, piece[_NAMES].to_numpy())
        except ValueError:
            raise TrackerError(
                f"{csv.name} is no longer as facetrack wrote it; delete it to track again"
            ) from None

    def clock(self) -> Clock:
        """A frame lasts until the next one, unless frames are missing between them."""
        steps = np.diff(time := np.unique(self._frames))
        usual = float(np.median(steps)) if len(steps) else 0.0
        whole = np.append(steps <= max(LONGEST_STEP, 3 * usual), False)[: len(time)]
        return Clock(time, np.where(whole, np.roll(time, -1), time + usual))

    def everyone(self) -> dict[int, Signals]:
        """By id. The rows are given up."""
        self._flush()
        video = self.clock()
        return {face_id: self._signals(face_id, video) for face_id in sorted(self._times)}

    def _flush(self) -> None:
        if self._waiting:
            ids, times, values = map(np.array, zip(*self._waiting, strict=True))
            self._keep(ids, times, np.rint(values * _SCALES[_PLACES]) / _SCALES[_PLACES])
            self._waiting = []

    def _keep(self, ids: np.ndarray, times: np.ndarray, values: np.ndarray) -> None:
        kept, pose, flat, solid = np.split(values, _SPLITS[-1] + np.array([0, 6, 10]), 1)
        solid = solid.reshape(len(values), -1, 3)
        rays = solid[:, :2, :2] / solid[:, :2, 2:]
        focal = np.hypot(*(flat[:, :2] - flat[:, 2:]).T) / np.hypot(*(rays[:, 0] - rays[:, 1]).T).clip(1e-9)
        rows = np.column_stack(
            [kept, pose[:, :3], brow_height(solid[:, 2:], pose[:, 3:]), focal / pose[:, 2]]
        )
        for face_id in np.unique(ids[np.isfinite(ids)]):
            self._times[int(face_id)].extend(times[ids == face_id])
            self._values[int(face_id)] += rows[ids == face_id].astype(np.float32).tobytes()

    def _signals(self, face_id: int, video: Clock) -> Signals:
        time = np.array(self._times[face_id])
        until = video.until[np.searchsorted(video.time, time)]
        gaps = np.flatnonzero(until[:-1] < time[1:]) + 1
        clock = Clock(np.insert(time, gaps, until[gaps - 1]), np.insert(until, gaps, until[gaps - 1]))
        values = np.frombuffer(self._values.pop(face_id), np.float32).reshape(len(time), -1)
        columns = np.split(np.insert(values, gaps, np.nan, 0), _SPLITS, 1)
        score, parts, left_eye, right_eye, mouth, head, right, left, angles, units, present, rest = columns
        gaze = np.where(np.isnan(right), left, right + np.nan_to_num(left))

        def named(names: tuple[str, ...], block: np.ndarray) -> dict[str, np.ndarray]:
            return dict(zip(names, block.T, strict=True))

        return Signals(
            clock, score[:, 0], named(tuple(PARTS), parts), np.hstack([left_eye, right_eye]), mouth[:, 0],
            rest[:, 3], rest[:, 4], head, rest[:, :3], gaze,
            named(ACTION_UNITS, units), named(PRESENCE_UNITS, present), angles,
        )  # fmt: skip
