"""Filling short losses of a face, from both ends, for as long as the picture shows that person.

A track starts again only on a face that is clear, and once the detector has come round to it. Between two
sightings of one person less will do.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby, takewhile

import cv2
import numpy as np

from tracker.alignment.aligner import Fit
from tracker.analysis.reading import UNREAD
from tracker.geometry.picture import Picture, resampled
from tracker.geometry.shapes import transformed
from tracker.geometry.window import SIZE, placement_around
from tracker.results import Face
from tracker.tracking.acquisition import coincide
from tracker.tracking.base import BaseTracker
from tracker.tracking.fitter import PersonFitter
from tracker.tracking.good_set import key_of
from tracker.tracking.identity import Odds, evidence, sample_from
from tracker.tracking.people import Person
from tracker.tracking.records import NOBODY, SCORES, VIEW, shape_in
from tracker.tracking.spool import Spool
from tracker.tracking.track import is_faint

LONGEST_LOSS = 0.7  # seconds
MOST_FRAMES = 90  # of one loss, which bounds the memory at any frame rate
NEAR = 2.0  # times the distance within which two windows are on one face: what the kept picture holds
CONTINUED = 0.5  # log odds for a frame next to a filled one; a poor face's evidence wavers by about that
_FROM_KEPT = np.array([[2 / SIZE, 0, 1 / SIZE - VIEW], [0, 2 / SIZE, 1 / SIZE - VIEW], [0, 0, 1]])


@dataclass
class Loss:
    """One that is still going on. Its pictures reach the disk only if a face comes back there in time."""

    before: int  # the track's last row
    since: float
    placement: np.ndarray
    frames: list[tuple[int, np.ndarray]] = field(default_factory=list)  # empty rows, and their pictures

    def is_short(self, now: float) -> bool:
        return 0 <= now - self.since <= LONGEST_LOSS and len(self.frames) < MOST_FRAMES

    def is_ended_by(self, fit: Fit) -> bool:
        return coincide(self.placement, fit.prediction.placement, NEAR)

    def keep(self, row: int, frame: Picture) -> None:
        self.frames.append(
            (row, resampled(frame, self.placement, (-VIEW, -VIEW), 2 / SIZE, (VIEW * SIZE,) * 2))
        )


def fill_losses(tracker: BaseTracker, rows: Spool, losses: Spool) -> None:
    people = tracker.people
    every = (losses.read(index)[0] for index in range(len(losses)))
    for ends, group in groupby(every, lambda loss: (int(loss["before"]), int(loss["after"]))):
        (before, after), frames = (rows.read(row)[0] for row in ends), list(group)
        first, last = (people.known.get(people.final_id(int(side["face_id"]))) for side in (before, after))
        if first is not None and first is last:
            done = _fill(tracker, rows, first, frames, before)
            _fill(tracker, rows, first, frames[done:][::-1], after)


def _fill(tracker: BaseTracker, rows: Spool, person: Person, frames: list[np.void], side: np.void) -> int:
    """From the row at one side, until a frame does not show this person. Returns how many did."""
    shape = shape_in(side["values"])
    for done, loss in enumerate(frames):
        to_frame = loss["placement"] @ _FROM_KEPT
        start = transformed(shape, cv2.invertAffineTransform(to_frame))
        present = {tracker.people.final_id(face_id) for face_id in _ids_beside(rows, int(loss["row"]))}
        if person.id in present or len(present) >= tracker.max_faces:
            return done
        if (fit := _found(tracker.fitter, person, loss["picture"], start, CONTINUED * bool(done))) is None:
            return done
        shape, (record,) = transformed(fit.shape, to_frame), rows.read(loss["row"])
        for name in ("face_id", "name", "good_frames", "still"):
            record[name] = side[name]
        record["rescued"], record["visibility"], record["reading"] = True, fit.prediction.visibility, UNREAD
        values = record["values"]
        values[Face.landmarks.at], values[SCORES], values[Face.filled.at] = shape.ravel(), fit.scores, 1
        rows.overwrite(loss["row"], np.array(record))
    return len(frames)


def _ids_beside(rows: Spool, row: int) -> Iterator[int]:
    """Of the faces in that row's frame."""
    frame = rows.read(row)["frame"]
    for way in (range(row, -1, -1), range(row, len(rows))):
        for (other,) in takewhile(lambda one: one["frame"] == frame, map(rows.read, way)):
            if other["face_id"] != NOBODY:
                yield int(other["face_id"])


def _found(
    fitter: PersonFitter, person: Person, picture: np.ndarray, start: np.ndarray, prior: float
) -> Fit | None:
    """On the terms for keeping a track, and only if the embedding speaks for this person."""
    models, limits, tuning = fitter.models, fitter.models.thresholds, fitter.tuning
    seen = models.settle(picture, placement_around(start), limits.keep_presence)
    if seen is None or is_faint(limits, seen) or seen.shape.min() < 0 or seen.shape.max() >= len(picture):
        return None
    quick = models.frame_net.read(seen.window, seen.placement)
    if near := person.good.neighbours(key_of(quick.located, quick.window)):
        fit = fitter.rescue(fitter.refined(quick), near, [start], tuning.pull, tuning.rescue_likeness)
    else:
        fit = fitter.keyframe_fit(fitter.refined(quick))
    sample = sample_from(models, picture, fit.shape)
    return fit if prior + evidence(person.samples, sample, Odds.of(models)) > 0 else None
