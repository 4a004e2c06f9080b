"""The second pass: ids joined, doubtful stretches estimated anew, and every face described with hindsight."""

from collections.abc import Iterator

import numpy as np

from tracker.analysis.baseline import Baseline
from tracker.analysis.reading import steady_backwards
from tracker.geometry.smoothing import smoothed
from tracker.results import Face
from tracker.tracking.base import BaseTracker
from tracker.tracking.hindsight import Hindsight
from tracker.tracking.losses import fill_losses
from tracker.tracking.records import NOBODY, ROW, SCORES, prediction_in, shape_in
from tracker.tracking.spool import CHUNK, Spool
from tracker.tuning import FRAME_TIME

LONGEST = 24  # frames that are estimated together; a longer stretch goes piece by piece


def revise(tracker: BaseTracker, rows: Spool, doubts: Spool, losses: Spool) -> None:
    tracker.people.join_all()
    hindsight = Hindsight(tracker.fitter)
    for index in reversed(range(len(doubts))):  # backwards, as the first pass had only the past
        if (doubt := doubts.read(index)[0])["spoilt"] or doubt["young"]:
            _refit(tracker, hindsight, rows, doubt)
    for stretch in _stretches(doubts):
        _smooth(rows, stretch)
    fill_losses(tracker, rows, losses)
    _describe(tracker, rows)


def _refit(tracker: BaseTracker, hindsight: Hindsight, rows: Spool, doubt: np.void) -> None:
    """Against the whole video's good frames, and the frames on both sides."""
    fitter, record, seen = tracker.fitter, rows.read(doubt["row"]), prediction_in(doubt)
    values, people = record["values"][0], tracker.people
    person = people.known.get(people.final_id(int(record["face_id"][0])))
    if person is None or (near := hindsight.clear_neighbours(person.good, doubt["key"])) is None:
        return
    # A track's first frames had nothing to be compared with; most turn out to be fine.
    if not (doubt["spoilt"] or hindsight.is_spoilt(seen, doubt["refined"], near)):
        return
    near = hindsight.blurred_like(seen.window, near)
    adjacent = [
        shape_in(rows.read(row)["values"][0]) for row in (doubt["before"], doubt["after"]) if row != NOBODY
    ]
    # The frames on both sides say more of the shape than like frames do, unless no sound one came before.
    pull, likeness = fitter.tuning.pull * len(adjacent), fitter.tuning.rescue_likeness * bool(doubt["young"])
    fit = fitter.rescue(seen if doubt["refined"] else fitter.refined(seen), near, adjacent, pull, likeness)
    if fitter.is_better(fit, values[SCORES[0]]):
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
    records = np.concatenate([rows.read(row) for row in numbers[numbers != NOBODY]], dtype=ROW)
    if len(records) < 3:
        return
    unit, step = np.hypot(*stretch["placement"][0, :, 0]), np.ptp(records["timestamp"]) / (len(records) - 1)
    shapes = smoothed(shape_in(records["values"]), spreads, unit, max(step / FRAME_TIME, 0.1))
    records["values"][:, Face.landmarks.at] = shapes.reshape(len(shapes), -1)
    for row, record, moved in zip(numbers[numbers != NOBODY], records, spreads.any(1), strict=True):
        if moved:
            rows.overwrite(row, record)


def _describe(tracker: BaseTracker, rows: Spool) -> None:
    """With each person's final id, name and baseline. Ids stay dense, in order of first appearance."""
    people, names = tracker.people, [None, *tracker.enrolled]
    dense = {old: new for new, old in enumerate(sorted(set(range(people.count)) - people.merged.keys()))}
    later: dict[int, tuple[int, float, np.ndarray]] = {}  # each id's next frame, its time and its reading
    for first in reversed(range(0, len(rows), CHUNK)):
        chunk = rows.read(first, CHUNK)
        columns = (chunk[name].tolist() for name in ("face_id", "frame", "timestamp", "size"))
        for index, (old_id, frame, time, size) in reversed([*enumerate(zip(*columns, strict=True))]):
            if old_id == NOBODY:
                continue
            values, reading = chunk["values"][index], chunk["reading"][index]
            if reading.item(0) >= 0:
                if (next_one := later.get(old_id)) and next_one[0] == frame + 1 and next_one[1] > time:
                    steady_backwards(reading, next_one[2], next_one[1] - time)
                later[old_id] = frame, time, reading.copy()
            person = people.known.get(face_id := people.final_id(old_id))
            chunk["face_id"][index], filled = dense[face_id], values.item(Face.filled.at.start)
            if person:
                chunk["name"][index] = names.index(person.name)
            values[:] = tracker.analyser.describe(
                shape_in(values), values[SCORES], chunk["visibility"][index], reading,
                person.baseline if person else Baseline(), tuple(size),
            )  # fmt: skip
            values[Face.filled.at] = filled
        rows.overwrite(first, chunk)
