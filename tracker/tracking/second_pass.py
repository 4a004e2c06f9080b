"""The second pass: low-score frames re-fitted against the good frames of the whole video."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np

from tracker.alignment.evaluator import REPORTED
from tracker.alignment.locator import Sighting
from tracker.geometry.shapes import POINTS
from tracker.geometry.window import SIZE
from tracker.results import FrameResult
from tracker.tracking.base import BaseTracker
from tracker.tracking.good_set import KEY_WIDTH
from tracker.tracking.spool import Spool
from tracker.tracking.track import Track

MOST_SWEEPS = 4
YOUTH = 1.0  # seconds in which a track has too little past to know a bad frame by
NOBODY = -1  # as a face id or a row number
_ROW = np.dtype([
    ("frame", "i8"), ("timestamp", "f8"), ("face_id", "i4"), ("rescued", "?"), ("good_frames", "i4"),
    ("scores", "f8", REPORTED), ("shape", "f8", (POINTS, 2)),
], align=True)  # fmt: skip
# All that a re-fit needs, so that neither the video nor a network has to run again.
_DOUBT = np.dtype([
    ("row", "i8"), ("before", "i8"), ("placement", "f8", (2, 3)), ("window", "u1", (SIZE, SIZE)),
    ("located", "f4", (POINTS, 3)), ("presence", "f8"), ("key", "f4", KEY_WIDTH), ("after", "i8"),
], align=True)  # fmt: skip


class Recording:
    """A tracker's results, kept on disk in `folder`, which `revise` can improve with hindsight."""

    def __init__(self, tracker: BaseTracker, folder: Path | None = None, revisable: bool = True) -> None:
        self._tracker, self._revisable = tracker, revisable
        self._rows, self._doubts = Spool(_ROW, folder), Spool(_DOUBT, folder)
        self._latest: dict[Track, int] = {}  # each track's last row
        self._pending: dict[Track, tuple[object, ...]] = {}  # doubts that await their next row
        self._renamed: dict[int, int] = {}
        self._revised: set[int] = set()  # frame numbers

    def add(self, result: FrameResult) -> None:
        """Call after each `update`, with what it returned."""
        first = len(self._rows)
        for face in result.faces:
            self._rows.append(
                result.frame,
                result.timestamp,
                face.face_id,
                face.rescued,
                face.good_frames,
                [face.confidence, *face.part_confidence.values()],
                face.landmarks,
            )
        if not result.faces:
            self._rows.append(result.frame, result.timestamp, NOBODY, False, 0, 0, 0)
        if self._revisable:
            self._note_doubts({track: first + i for i, track in enumerate(self._tracker.tracks)})

    def revise(self) -> bool:
        """Join ids and rescue frames. Returns whether any result changed."""
        self._note_doubts({})
        people = self._tracker.people
        for person in list(people.known.values()):
            if person.id in people.known:
                people.join_if_known(person)
        if people.merged:  # ids stay dense, in order of first appearance
            kept = sorted(set(range(people.count)) - people.merged.keys())
            dense = {face_id: number for number, face_id in enumerate(kept)}
            self._renamed = {face_id: dense[people.final_id(face_id)] for face_id in range(people.count)}
            changed = [old for old, new in self._renamed.items() if old != new]
            for chunk in self._rows.chunks():
                self._revised.update(chunk["frame"][np.isin(chunk["face_id"], changed)].tolist())
        for sweep in range(MOST_SWEEPS):  # backwards first: the first pass had only the past
            order = range(len(self._doubts))
            doubts = (self._doubts.read(i)[0] for i in (order if sweep % 2 else reversed(order)))
            if not sum(self._refit(doubt, sweep == 0) for doubt in doubts):
                break
        return bool(self._revised)

    def is_revised(self, frame: int) -> bool:
        return frame in self._revised

    def results(self) -> Iterator[FrameResult]:
        rows = (row for chunk in self._rows.chunks() for row in chunk.tolist())
        for (frame, timestamp), group in groupby(rows, lambda row: row[:2]):
            faces = [
                self._tracker.face(
                    self._renamed.get(face_id, face_id),
                    shape,
                    scores,
                    rescued,
                    good_frames,
                )
                for _, _, face_id, rescued, good_frames, scores, shape in group
                if face_id != NOBODY
            ]
            yield FrameResult(frame, timestamp, sorted(faces, key=lambda face: face.face_id))

    def close(self) -> None:
        self._rows.close()
        self._doubts.close()

    def _note_doubts(self, rows: dict[Track, int]) -> None:
        for track, fields in self._pending.items():
            self._doubts.append(*fields, rows.get(track, NOBODY))
        self._pending = {}
        for track, row in rows.items():
            if track.age < YOUTH or track.rescued or track.fit.confidence < self._tracker.tuning.rescue_below:
                seen, before = track.closer, self._latest.get(track, NOBODY)
                self._pending[track] = (
                    row,
                    before,
                    seen.placement,
                    seen.window,
                    seen.located,
                    seen.presence,
                    track.key,
                )
        self._latest = rows

    def _refit(self, doubt: np.void, first: bool) -> bool:
        """Returns whether the frame passes now and did not before."""
        tracker, record = self._tracker, self._rows.read(doubt["row"])
        tuning, confidence = tracker.tuning, record["scores"][0, 0]
        person = tracker.people.known.get(tracker.people.final_id(int(record["face_id"][0])))
        if person is None or not (first or confidence < tuning.rescue_below):
            return False
        near = person.good.neighbours(doubt["key"])
        if near is None:
            return False
        sighting = Sighting(doubt["placement"], doubt["window"], doubt["located"], float(doubt["presence"]))
        adjacent = [
            self._rows.read(row)["shape"][0] for row in (doubt["before"], doubt["after"]) if row != NOBODY
        ]
        fit = tracker.fitter.rescue(sighting, near, adjacent, tuning.pull * len(adjacent))
        # A track's first frames had nothing to be compared with; most turn out to be fine.
        fine = confidence >= tuning.rescue_below and fit.excess <= tuning.hindsight_excess
        if (fine and not record["rescued"][0]) or not tracker.fitter.is_better(fit, confidence):
            return False
        record["shape"], record["scores"], record["rescued"] = fit.shape, fit.scores, True
        self._rows.overwrite(doubt["row"], record)
        self._revised.add(int(record["frame"][0]))
        return bool(confidence < tuning.rescue_below <= fit.confidence)
