"""The second pass: ids joined, doubtful frames re-fitted, and every face described with hindsight."""

import numpy as np

from tracker.alignment.locator import Prediction
from tracker.analysis.analyser import READING
from tracker.geometry.shapes import PARTS, POINTS
from tracker.geometry.window import SIZE
from tracker.results import WIDTH, Face
from tracker.tracking.base import BaseTracker
from tracker.tracking.fitter import ceiling_of
from tracker.tracking.good_set import KEY_WIDTH, key_of
from tracker.tracking.spool import Spool
from tracker.tracking.track import Step
from tracker.tuning import Tuning

MOST_SWEEPS = 4
YOUTH = 1.0  # seconds in which a track has too little past to know a bad frame by
NOBODY = -1  # as a face id or a row number
SCORES = np.r_[Face.confidence.at, Face.part_confidence.at]
ROW = np.dtype([
    ("frame", "i8"), ("timestamp", "f8"), ("size", "i4", 2), ("face_id", "i4"), ("name", "i4"),
    ("rescued", "?"), ("good_frames", "i4"), ("values", "f8", WIDTH), ("visibility", "f4", POINTS),
    ("reading", "f4", (READING,)),
], align=True)  # fmt: skip
# All that a re-fit needs, so that the video is not decoded again.
DOUBT = np.dtype([
    ("after", "i8"), ("row", "i8"), ("before", "i8"), ("placement", "f8", (2, 3)),
    ("window", "u1", (SIZE, SIZE)), ("located", "f4", (POINTS, 3)), ("presence", "f8"),
    ("visibility", "f4", POINTS), ("rotation", "f8", (3, 3)), ("refined", "?"), ("key", "f4", KEY_WIDTH),
    ("ceiling", "f8", 1 + len(PARTS)),
], align=True)  # fmt: skip


def is_worth_revising(step: Step, tuning: Tuning) -> bool:
    return step.age < YOUTH or step.rescued or step.fit.confidence < tuning.rescue_below


def evidence(step: Step, tuning: Tuning) -> tuple[object, ...]:
    """A doubt's fields from `placement` on."""
    quick, refined = step.view.prediction, step.view.refinement is not None
    seen, ceiling = step.view.refined if refined else quick, ceiling_of(step.near, tuning.reach)
    return (
        seen.placement, seen.window, seen.located, seen.presence, seen.visibility,
        np.nan if seen.rotation is None else seen.rotation, refined, key_of(quick.located, quick.window),
        1.0 if ceiling is None else ceiling,
    )  # fmt: skip


def revise(tracker: BaseTracker, rows: Spool, doubts: Spool) -> None:
    people = tracker.people
    for known in list(people.known.values()):
        if known.id in people.known:
            people.join_if_known(known)
    for sweep in range(MOST_SWEEPS):  # backwards first: the first pass had only the past
        order = range(len(doubts))[:: 1 if sweep % 2 else -1]
        if not sum(_refit(tracker, rows, doubts.read(index)[0], sweep == 0) for index in order):
            break
    kept = sorted(set(range(people.count)) - people.merged.keys())
    dense = {face_id: number for number, face_id in enumerate(kept)}  # in order of first appearance
    done, names = 0, [None, *tracker.enrolled]
    for chunk in rows.chunks():
        for row in chunk:
            if row["face_id"] != NOBODY:
                face_id, values = people.final_id(int(row["face_id"])), row["values"]
                row["face_id"] = dense[face_id]
                if person := people.known.get(face_id):
                    row["name"] = names.index(person.name)
                    values[:] = tracker.analyser.describe(
                        _shape(values), values[SCORES], row["visibility"], row["reading"], person.baseline,
                        tuple(row["size"].tolist()),
                    )  # fmt: skip
        rows.overwrite(done, chunk)
        done += len(chunk)


def _shape(values: np.ndarray) -> np.ndarray:
    return values[Face.landmarks.at].reshape(POINTS, 2)


def _refit(tracker: BaseTracker, rows: Spool, doubt: np.void, first: bool) -> bool:
    """Returns whether the frame passes now and did not before."""
    fitter, tuning, record = tracker.fitter, tracker.tuning, rows.read(doubt["row"])
    values = record["values"][0]
    confidence = values[SCORES[0]]
    person = tracker.people.known.get(tracker.people.final_id(int(record["face_id"][0])))
    if person is None or not (first or confidence < tuning.rescue_below):
        return False
    near = person.good.neighbours(doubt["key"])
    if near is None:
        return False
    rotation = None if np.isnan(doubt["rotation"]).any() else doubt["rotation"]
    seen = Prediction(
        doubt["placement"],
        doubt["window"],
        doubt["located"],
        float(doubt["presence"]),
        doubt["visibility"],
        rotation,
    )
    adjacent = [
        _shape(rows.read(row)["values"][0]) for row in (doubt["before"], doubt["after"]) if row != NOBODY
    ]
    fit = fitter.rescue(
        seen if doubt["refined"] else fitter.refined(seen), near, adjacent, tuning.pull * len(adjacent)
    )
    if near.distance > tuning.reach:  # still no good frame is like this one, so it is no surer than it was
        np.minimum(fit.scores, doubt["ceiling"], out=fit.scores)
    # A track's first frames had nothing to be compared with; most turn out to be fine.
    fine = confidence >= tuning.rescue_below and fit.excess <= tracker.models.thresholds.hindsight_excess
    if (fine and not record["rescued"][0]) or not fitter.is_better(fit, confidence):
        return False
    values[Face.landmarks.at], values[SCORES], record["rescued"] = fit.shape.ravel(), fit.scores, True
    rows.overwrite(doubt["row"], record)
    return bool(confidence < tuning.rescue_below <= fit.confidence)
