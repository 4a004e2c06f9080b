"""The frame loop without a locator: detect eyes and fit LC-AAM as published, afresh in every frame."""

from tracker.alignment.detector import Detection, overlap
from tracker.alignment.evaluator import confidences
from tracker.alignment.lcaam import ALL_VISIBLE
from tracker.analysis.reading import UNREAD
from tracker.geometry.picture import Picture
from tracker.tracking.base import BaseTracker, Observation
from tracker.tracking.identity import FOLLOWED, SURE, evidence, sample_from
from tracker.tracking.people import Person

LEAST_SCORE = 0.9  # of a detection; here no locator gives a second opinion


class PublishedTracker(BaseTracker):
    def reset(self) -> None:
        super().reset()
        self._last: list[tuple[Detection, Person]] = []

    def _observe(self, frame: Picture, elapsed: float, fresh: bool) -> list[Observation]:
        models = self.models
        faces: list[Observation] = []
        last, self._last = self._last, []
        for detection in models.detector.detect(frame):
            if detection.score < LEAST_SCORE or len(faces) >= self.max_faces:
                break
            shape, features = models.published.fit(frame, detection.eyes)
            sample = sample_from(models, frame, shape)
            present = [person for _, person in self._last]
            nearby = (
                person for old, person in last
                if person not in present and overlap(old.centre, old.size, detection.centre, detection.size)
                and FOLLOWED + evidence(person.trusted, sample, self.people.odds) >= SURE
            )  # fmt: skip
            person = next(nearby, None) or self.people.meet(sample, present, self._now)
            self._last.append((detection, person))
            scores = confidences(features, *models.published_evaluator)
            faces.append(Observation(person, shape, scores, ALL_VISIBLE, UNREAD))
        return faces
