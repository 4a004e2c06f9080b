"""The second pass: ids joined, doubtful stretches estimated anew, and every face described with hindsight."""

from collections.abc import Iterator

import numpy as np

from tracker.alignment.locator import Prediction
from tracker.analysis.baseline import Baseline
from tracker.analysis.reading import READING
from tracker.geometry.shapes import PARTS, POINTS
from tracker.geometry.smoothing import smoothed
from tracker.geometry.window import SIZE
from tracker.results import WIDTH, Face
from tracker.tracking.base import BaseTracker
from tracker.tracking.fitter import PersonFitter, ceiling_of
from tracker.tracking.good_set import KEY_WIDTH, key_of
from tracker.tracking.spool import Spool
from tracker.tracking.track import Step
from tracker.tuning import FRAME_TIME

YOUTH = 1.0  # seconds in which a track has too little past to know a bad frame by
LONGEST = 24  # frames that are estimated together; a longer stretch goes piece by piece
NOBODY = -1  # as a face id or a row number
SCORES = np.r_[Face.confidence.at, Face.part_confidence.at]
ROW = np.dtype([
    ("frame", "i8"), ("timestamp", "f8"), ("size", "i4", 2), ("face_id", "i4"), ("name", "i4"),
    ("rescued", "?"), ("good_frames", "i4"), ("values", "f8", WIDTH), ("visibility", "f4", POINTS),
    ("reading", "f4", (READING,)),
], align=True)  # fmt: skip
# A row, its track's rows on either side, and all that a re-fit needs, so that the video is decoded once.
DOUBT = np.dtype([
    ("after", "i8"), ("row", "i8"), ("before", "i8"), ("refit", "?"), ("unusual", "?"),
    ("placement", "f8", (2, 3)), ("window", "u1", (SIZE, SIZE)), ("located", "f4", (POINTS, 3)),
    ("presence", "f8"), ("visibility", "f4", POINTS), ("rotation", "f8", (3, 3)), ("refined", "?"),
    ("key", "f4", KEY_WIDTH), ("ceiling", "f8", 1 + len(PARTS)),
], align=True)  # fmt: skip


def doubt_of(fitter: PersonFitter, step: Step) -> tuple[object, ...] | None:
    """A doubt's fields from `refit` on, or None for a sound frame."""
    poor = step.rescued or step.fit.confidence < fitter.tuning.rescue_below
    refit, unusual = (
        poor or step.age < YOUTH,
        poor or step.fit.excess > fitter.models.thresholds.hindsight_excess,
    )
    if not (refit or unusual):
        return None
    quick, refined = step.view.prediction, step.view.refinement is not None
    seen, ceiling = step.view.refined if refined else quick, ceiling_of(step.near, fitter.tuning.reach)
    return (
        refit, unusual, seen.placement, seen.window, seen.located, seen.presence, seen.visibility,
        np.nan if seen.rotation is None else seen.rotation, refined, key_of(quick.located, quick.window),
        1.0 if ceiling is None else ceiling,
    )  # fmt: skip


def revise(tracker: BaseTracker, rows: Spool, doubts: Spool) -> None:
    tracker.people.join_all()
    for index in reversed(range(len(doubts))):  # backwards, as the first pass had only the past
        if (doubt := doubts.read(index)[0])["refit"]:
            _refit(tracker, rows, doubt)
    for stretch in _stretches(doubts):
        _smooth(rows, stretch)
    _describe(tracker, rows)


def _refit(tracker: BaseTracker, rows: Spool, doubt: np.void) -> None:
    """Against the whole video's good frames, and the frames on both sides."""
    fitter, tuning, record = tracker.fitter, tracker.tuning, rows.read(doubt["row"])
    values, people = record["values"][0], tracker.people
    person, confidence = people.known.get(people.final_id(int(record["face_id"][0]))), values[SCORES[0]]
    if person is None or (near := person.good.neighbours(doubt["key"])) is None:
        return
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
    if (record["rescued"][0] or not fine) and fitter.is_better(fit, confidence):
        values[Face.landmarks.at], values[SCORES], record["rescued"] = fit.shape.ravel(), fit.scores, True
        rows.overwrite(doubt["row"], record)


def _stretches(doubts: Spool) -> Iterator[np.ndarray]:
    """Runs of one track's unusual frames."""
    growing: dict[int, list[np.void]] = {}  # by the row that would come next
    for chunk in doubts.chunks():
        for doubt in chunk[chunk["unusual"]]:
            run = [*growing.pop(int(doubt["row"]), []), doubt.copy()]
            if doubt["after"] == NOBODY or len(run) == LONGEST:
                yield np.array(run)
            else:
                growing[int(doubt["after"])] = run
        # Doubts are in the order of their frames, so these runs' next frames were sound.
        yield from [np.array(growing.pop(row)) for row in list(growing) if row < chunk["before"].max()]
    yield from map(np.array, growing.values())


def _smooth(rows: Spool, stretch: np.ndarray) -> None:
    numbers = np.array([stretch["before"][0], *stretch["row"], stretch["after"][-1]])
    spreads = np.pad(np.exp(stretch["located"][..., 2]), ((1, 1), (0, 0)))[numbers != NOBODY]
    records = np.concatenate([rows.read(row) for row in numbers[numbers != NOBODY]])
    if len(records) < 3:
        return
    unit, step = np.hypot(*stretch["placement"][0, :, 0]), np.ptp(records["timestamp"]) / (len(records) - 1)
    shapes = smoothed(_shape(records["values"]), spreads, unit, max(step / FRAME_TIME, 0.1))
    records["values"][:, Face.landmarks.at] = shapes.reshape(len(shapes), -1)
    for row, record, moved in zip(numbers[numbers != NOBODY], records, spreads.any(1), strict=True):
        if moved:
            rows.overwrite(row, record)


def _describe(tracker: BaseTracker, rows: Spool) -> None:
    """With each person's final id, name and baseline. Ids stay dense, in order of first appearance."""
    people, names, done = tracker.people, [None, *tracker.enrolled], 0
    dense = {old: new for new, old in enumerate(sorted(set(range(people.count)) - people.merged.keys()))}
    for chunk in rows.chunks():
        for row in (row for row in chunk if row["face_id"] != NOBODY):
            face_id, values = people.final_id(int(row["face_id"])), row["values"]
            row["face_id"], person = dense[face_id], people.known.get(face_id)
            row["name"] = names.index(person.name) if person else row["name"]
            values[:] = tracker.analyser.describe(
                _shape(values), values[SCORES], row["visibility"], row["reading"],
                person.baseline if person else Baseline(), tuple(row["size"].tolist()),
            )  # fmt: skip
        rows.overwrite(done, chunk)
        done += len(chunk)


def _shape(values: np.ndarray) -> np.ndarray:
    return values[..., Face.landmarks.at].reshape(*values.shape[:-1], POINTS, 2)
