"""Filling short losses of a face, from both ends, for as long as the picture shows that person.

A track starts again only on a face that is clear, and once the detector has come round to it. Between two
sightings of one person less will do.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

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
from tracker.tracking.good_set import key_of
from tracker.tracking.identity import FAINT, SURE, evidence, sample_from
from tracker.tracking.people import Person
from tracker.tracking.records import NOBODY, SCORES, VIEW, shape_in
from tracker.tracking.spool import Spool

LONGEST_LOSS = 0.7  # seconds
MOST_FRAMES = 90  # of one loss, which bounds the memory at any frame rate
NEAR = 2.0  # times the distance within which two windows are on one face: what the kept picture holds
_TO_KEPT = np.array([[SIZE / 2, 0, (VIEW * SIZE - 1) / 2], [0, SIZE / 2, (VIEW * SIZE - 1) / 2]])


@dataclass
class Loss:
    """One that is still going on. Its pictures reach the disk only if a face comes back there in time."""

    before: int  # the track's last row
    since: float
    placement: np.ndarray
    frames: list[tuple[int, np.ndarray]] = field(default_factory=list)  # empty rows, and their pictures

    def is_short(self, now: float) -> bool:
        return 0 <= now - self.since <= LONGEST_LOSS and len(self.frames) < MOST_FRAMES

    def is_ended_by(self, placement: np.ndarray) -> bool:
        return coincide(self.placement, placement, NEAR)

    def keep(self, row: int, frame: Picture) -> None:
        self.frames.append(
            (row, resampled(frame, self.placement, (-VIEW, -VIEW), 2 / SIZE, (VIEW * SIZE,) * 2))
        )


def fill_losses(tracker: BaseTracker, rows: Spool, losses: Spool) -> None:
    people = tracker.people
    every = (losses.read(index)[0] for index in range(len(losses)))
    for ends, group in groupby(every, lambda loss: (int(loss["before"]), int(loss["after"]))):
        sides, frames = np.concatenate([rows.read(row) for row in ends]), list(group)
        first, last = (people.known.get(people.final_id(face_id)) for face_id in sides["face_id"].tolist())
        if first is None or first is not last:
            continue
        for side in (sides[1], sides[0]):
            frames = [loss for loss in reversed(frames) if rows.read(loss["row"])["face_id"] == NOBODY]
            for loss, (shape, fit) in zip(frames, _followed(tracker, first, frames, side), strict=False):
                record = rows.read(loss["row"])
                record[["face_id", "name", "good_frames"]] = side[["face_id", "name", "good_frames"]]
                record["rescued"], record["visibility"], record["reading"] = (
                    True,
                    fit.prediction.visibility,
                    UNREAD,
                )
                values = record["values"][0]
                values[Face.landmarks.at], values[SCORES], values[Face.filled.at] = (
                    shape.ravel(),
                    fit.scores,
                    1,
                )
                rows.overwrite(loss["row"], record)


def _followed(
    tracker: BaseTracker, person: Person, frames: list[np.void], side: np.void
) -> Iterator[tuple[np.ndarray, Fit]]:
    """From the row at one side, until a frame does not show this person. The fits are in the kept picture."""
    fitter, models, limits = tracker.fitter, tracker.models, tracker.models.thresholds
    to_frame = (
        frames[0]["placement"] @ np.vstack([cv2.invertAffineTransform(_TO_KEPT), (0, 0, 1)])
        if frames
        else _TO_KEPT
    )
    shape = transformed(shape_in(side["values"]), cv2.invertAffineTransform(to_frame))
    for loss in frames:
        picture = loss["picture"]
        seen = models.confirmation_net.settle(picture, placement_around(shape), limits.keep_presence)
        if (
            seen is None
            or seen.spread > limits.keep_spread
            or not 0 <= seen.shape.min() <= seen.shape.max() < len(picture)
        ):
            return
        quick = models.frame_net.read(seen.window, seen.placement)
        refined, near = fitter.refined(quick), person.good.neighbours(key_of(quick.located, quick.window))
        fit = (
            fitter.rescue(refined, near, [shape], fitter.tuning.pull, fitter.tuning.rescue_likeness)
            if near
            else fitter.keyframe_fit(refined)
        )
        if FAINT + evidence(person.samples, sample_from(models, picture, fit), limits) < SURE:
            return
        yield transformed(shape := fit.shape, to_frame), fit
