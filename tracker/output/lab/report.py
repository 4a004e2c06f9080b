"""One self-contained HTML page about a tracked video."""

from collections.abc import Iterator
from contextlib import suppress
from math import cos
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from tracker.analysis.events import KINDS
from tracker.errors import DamagedVideoError
from tracker.geometry.shapes import OUTLINES, transformed
from tracker.output.files import DISTRIBUTION, installed_version
from tracker.output.lab.methods import methods
from tracker.output.lab.page import Html, image, table, tag, write_page
from tracker.output.lab.people import Behaviour, Observer
from tracker.output.lab.shading import NO_TRIALS
from tracker.output.lab.study import person_rows
from tracker.output.lab.timeline import timeline
from tracker.output.sink import Sink
from tracker.output.summary import Summary
from tracker.results import Face, FrameResult
from tracker.video.reader import Video

WORST_MOMENTS = 8
MOMENT_GAP = 1.0  # seconds between them, so that one bad stretch does not fill the page
THUMBNAIL = 160  # pixels
MOST_TIMELINES = 24  # each takes half a second and 100 kB, and a crowd has hundreds of people


class Moment(NamedTuple):
    frame: int
    time: float
    face: Face


class Report(Sink):
    """`settings` are as in the record. Of the frames, only the few that will be shown are kept."""

    def __init__(
        self, path: Path, seen: Observer, video: Video, summary: Summary, settings: dict[str, Any]
    ) -> None:
        self._seen = seen
        self._path, self._video, self._summary, self._settings = path, video, summary, settings
        self._portraits: dict[int, Moment] = {}
        self._worst: list[Moment] = []  # in time's order

    def write(self, result: FrameResult) -> None:
        for face in result.faces:
            moment = Moment(result.frame, result.timestamp, face)
            self._portraits[face.face_id] = max(
                self._portraits.get(face.face_id, moment), moment, key=_likeness
            )
            if self._worst and moment.time - self._worst[-1].time < MOMENT_GAP:
                moment = min(self._worst.pop(), moment, key=_confidence)
            self._worst.append(moment)
            if len(self._worst) > WORST_MOMENTS:
                self._worst.remove(max(self._worst, key=_confidence))

    def finish(self) -> None:
        write_page(self._path, self._video.path.name, self._body())

    def _body(self) -> Iterator[Html]:
        longest = sorted(self._seen.people, key=lambda person: -len(person.signals.confidence))[
            :MOST_TIMELINES
        ]
        shown, worst = (
            sorted(longest, key=lambda person: person.face_id),
            sorted(self._worst, key=_confidence),
        )
        crops = _crops(self._video, [self._portraits[person.face_id] for person in shown] + worst)
        if self._summary.error:
            yield tag("p", self._summary.error, class_="problem")
        yield table(cells := self._summary.cells(), [cells.values()])
        yield tag("h2", "People")
        yield tag("p", "Grey, and a gap in a line, is what was not seen." if shown else "No face was found.")
        if len(shown) < len(self._seen.people):
            yield tag("p", f"These are the {len(shown)} seen longest, of {len(self._seen.people)}.")
        for person in shown:
            portrait = _picture(crops, self._portraits[person.face_id], outlined=False)
            chart = image(
                timeline(person, self._seen.start, self._seen.end),
                "png",
                "Events, head, gaze, openings and units",
            )
            yield tag(
                "section",
                tag("h3", person.label),
                tag("div", portrait, *_numbers(person)),
                tag("div", chart, NO_TRIALS, class_="chart"),
            )
        if worst:
            yield tag("h2", "Worst moments")
        for moment in worst:
            caption = f"{moment.time:.2f} s, frame {moment.frame}, id {moment.face.face_id}, "
            caption += f"confidence {moment.face.confidence:.2f}"
            yield tag("figure", _picture(crops, moment, outlined=True), tag("figcaption", caption))
        analysed = any(
            person.watched[kind].any() for person in self._seen.people for kind in ("smile", "look_camera")
        )
        yield tag("h2", "Methods")
        yield tag("p", methods(f"{DISTRIBUTION} {installed_version()}", self._settings, analysed))


def _confidence(moment: Moment) -> float:
    return moment.face.confidence


def _likeness(moment: Moment) -> float:
    return moment.face.confidence * cos(moment.face.pose.ry) * cos(moment.face.pose.rx)


def _numbers(person: Behaviour) -> Iterator[Html]:
    (row,) = person_rows([person.totals()])
    yield table(["seen", "usable"], [[f"{row['seconds_seen']:.1f} s", f"{row['seconds_usable']:.1f} s"]])
    counted = [kind for kind in KINDS if f"{kind}_count" in row]
    rows = ([kind, row[f"{kind}_count"], f"{row[f'{kind}_per_minute']:.1f}"] for kind in counted)
    yield table(["event", "count", "/min"], rows)


def _placement(shape: np.ndarray) -> np.ndarray:
    """The 2 × 3 matrix from the frame to a face's thumbnail."""
    scale = THUMBNAIL / (1.6 * np.ptp(shape, axis=0).max() + 1)
    return np.column_stack([scale * np.eye(2), THUMBNAIL / 2 - scale * shape.mean(0)])


def _crops(video: Video, moments: list[Moment]) -> dict[Moment, np.ndarray]:
    crops = {}
    with suppress(DamagedVideoError):  # the page says so already
        for frame in video.frames(colour=True, only={moment.frame for moment in moments}) if moments else ():
            for moment in (moment for moment in moments if moment.frame == frame.number):
                crops[moment] = cv2.warpAffine(
                    frame.pixels, _placement(moment.face.landmarks), (THUMBNAIL,) * 2
                )
    return crops


def _picture(crops: dict[Moment, np.ndarray], moment: Moment, outlined: bool) -> Html:
    crop, shape = crops[moment].copy(), moment.face.landmarks
    points = np.rint(transformed(shape, _placement(shape))).astype(np.int32)
    for first, last, closed in OUTLINES if outlined else ():
        cv2.polylines(crop, [points[first : last + 1]], closed, (60, 255, 255), 1, cv2.LINE_AA)
    return image(cv2.imencode(".jpg", crop)[1].tobytes(), "jpeg", "Face")
