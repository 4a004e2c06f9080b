"""What each person of a video did: their events, and their totals over any stretches of it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from tracker.analysis.events import KINDS, Event, Signals, find_events
from tracker.output.lab.signals import Gathered
from tracker.output.sink import Sink
from tracker.results import FrameResult, HeadAngles

USABLE = 0.8  # the least confidence of a frame that counts in a mean
MOSTLY = 0.7  # share of its frames in which a portrait is still, though people pass before it
ANGLES = ("gaze_angle_x", "gaze_angle_y", *(f"head_{name}" for name in HeadAngles._fields))


@dataclass(frozen=True)
class Behaviour:
    face_id: int
    name: str
    signals: Signals
    events: list[Event]
    watched: dict[str, np.ndarray]  # for each kind, the samples in which one could have been seen
    is_still: bool

    @property
    def label(self) -> str:
        return f"{self.name} (id {self.face_id})" if self.name else f"id {self.face_id}"

    def sums(self, stretches: np.ndarray) -> Iterator[tuple[str, np.ndarray]]:
        """Over each of (N, 2) starts and ends. Only sums, so that stretches add up, and ids of one person.

        An event counts where its peak is. Everything else is parted exactly at a stretch's end.
        """
        clock = self.signals.clock
        edges = np.append(clock.time, clock.until[-1])

        def between(running: np.ndarray) -> np.ndarray:
            return running[:, 1] - running[:, 0]

        for name, values in self._series():
            running = np.append(0, np.cumsum((clock.until - clock.time) * values))
            yield name, between(np.interp(stretches, edges, running))
        for kind in KINDS:
            times = np.reshape([event[:3] for event in self.events if event.kind == kind], (-1, 3))
            yield f"{kind}_count", between(np.searchsorted(times[:, 2], stretches))
            running = np.repeat(np.append(0, np.cumsum(times[:, 1] - times[:, 0])), 2)[1:]
            yield kind, between(np.interp(stretches, np.append(times[:, :2], np.inf), running))

    def totals(self) -> dict[str, Any]:
        """Over the whole video. Plain data, for the record."""
        whole = np.array([[self.signals.clock.time[0], self.signals.clock.until[-1]]])
        sums = {name: round(value.item(), 9) for name, value in self.sums(whole) if value.any()}
        return {"face_id": self.face_id, "person": self.name, "sums": sums}

    def _series(self) -> Iterator[tuple[str, np.ndarray]]:
        """What is summed over time."""
        signals = self.signals
        seen, usable = ~np.isnan(signals.confidence), signals.confidence >= USABLE
        yield from (("seen", seen), ("usable", usable), ("still", seen & self.is_still))
        yield "confidence", np.nan_to_num(signals.confidence)
        yield from ((f"{kind}_watched", self.watched[kind]) for kind in KINDS)
        angles = dict(zip(ANGLES, np.hstack([signals.gaze_angle, signals.head_angles]).T, strict=True))
        present = {f"{unit}_present": values for unit, values in signals.present.items()}
        for name, values in (signals.units | present | angles).items():
            yield f"{name}_watched", (counted := usable & ~np.isnan(values))
            if name in angles:  # a roll may pass from π to −π
                yield f"{name}_cos", np.where(counted, np.cos(values, dtype=float), 0)
                yield f"{name}_sin", np.where(counted, np.sin(values, dtype=float), 0)
            else:
                yield name, np.where(counted, values, 0)


def behaviours(rows: Gathered, names: Mapping[int, str], still: Set[int]) -> list[Behaviour]:
    everyone = rows.everyone()
    return [
        Behaviour(
            face_id, names.get(face_id, ""), signals,
            *find_events(signals, (everyone[other] for other in everyone.keys() - still - {face_id})),
            face_id in still,
        )
        for face_id, signals in everyone.items()
    ]  # fmt: skip


class Observer(Sink):
    """After `finish`, `people` holds everyone's behaviour, by id. Sinks that use it are finished later."""

    def __init__(self) -> None:
        self.people: list[Behaviour] = []
        self.start = self.end = 0.0  # seconds of the video that the results cover
        self._rows, self._names = Gathered(), dict[int, str]()
        self._seen, self._still = Counter[int](), Counter[int]()  # frames

    def write(self, result: FrameResult) -> None:
        self._rows.add(result.timestamp, result.faces)
        for face in result.faces:
            self._seen[face.face_id] += 1
            self._still[face.face_id] += face.still
            if face.person:
                self._names[face.face_id] = face.person

    def finish(self) -> None:
        if len((video := self._rows.clock()).time):
            self.start, self.end = float(video.time[0]), float(video.until[-1])
        still = {face_id for face_id, count in self._seen.items() if self._still[face_id] > MOSTLY * count}
        self.people = behaviours(self._rows, self._names, still)

    def totals(self) -> dict[str, Any]:
        """What the study's table needs of this video, for its record."""
        return {"start": self.start, "end": self.end, "people": [person.totals() for person in self.people]}
