"""A tracker's results on disk, with what the second pass needs to improve them."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from tracker.results import Face, FrameResult
from tracker.tracking import second_pass
from tracker.tracking.base import BaseTracker
from tracker.tracking.second_pass import DOUBT, NOBODY, ROW
from tracker.tracking.spool import Spool
from tracker.tracking.track import Track


class Recording:
    """Kept in `folder`. It only reads the tracker, so a first pass is the same with or without one."""

    def __init__(self, tracker: BaseTracker, folder: Path | None = None, revisable: bool = True) -> None:
        self._tracker, self._revisable = tracker, revisable
        self._rows, self._doubts = Spool(ROW, folder), Spool(DOUBT, folder)
        self._names = [None, *tracker.enrolled]
        self._latest: dict[Track, int] = {}  # each track's last row
        self._pending: dict[Track, tuple[object, ...]] = {}  # doubts that await their next row

    def add(self, result: FrameResult) -> None:
        """Call after each `update`, with what it returned."""
        tracker, rows = self._tracker, {}
        place = result.frame, result.timestamp, tracker.frame_size
        for face, seen in zip(result.faces, tracker.observations, strict=True):
            if seen.track and self._revisable:
                rows[seen.track] = len(self._rows)
            about = face.face_id, self._names.index(face.person), face.rescued, face.good_frames
            self._rows.append(*place, *about, face.values, seen.visibility, seen.reading)
        if not result.faces:
            self._rows.append(*place, NOBODY, 0, False, 0, 0, 0, 0)
        self._note_doubts(rows)

    def revise(self) -> None:
        """Run the second pass."""
        self._note_doubts({})
        second_pass.revise(self._tracker, self._rows, self._doubts)

    def results(self) -> Iterator[FrameResult]:
        rows = (row for chunk in self._rows.chunks() for row in chunk.tolist())
        for (frame, timestamp), group in groupby(rows, lambda row: row[:2]):
            faces = [
                Face(
                    face_id,
                    values.copy(),
                    self._tracker.camera.intrinsics(*size),
                    rescued,
                    good_frames,
                    self._names[name],
                )
                for _, _, size, face_id, name, rescued, good_frames, values, *_ in group
                if face_id != NOBODY
            ]
            yield FrameResult(frame, timestamp, sorted(faces, key=lambda face: face.face_id))

    def close(self) -> None:
        self._rows.close()
        self._doubts.close()

    def _note_doubts(self, rows: dict[Track, int]) -> None:
        for track, fields in self._pending.items():
            self._doubts.append(rows.get(track, NOBODY), *fields)
        self._pending = {
            track: (row, self._latest.get(track, NOBODY), *doubt)
            for track, row in rows.items()
            if (doubt := second_pass.doubt_of(self._tracker.fitter, track.step))
        }
        self._latest = rows
