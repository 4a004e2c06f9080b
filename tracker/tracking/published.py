"""The frame loop without a locator: detect eyes and fit LC-AAM as published, afresh in every frame."""

from tracker.alignment.detector import Detection, overlap
from tracker.alignment.evaluator import confidences
from tracker.alignment.identity import embedding
from tracker.geometry.picture import Picture
from tracker.geometry.window import placement_around
from tracker.results import Face
from tracker.tracking.base import BaseTracker
from tracker.tracking.people import Person

LEAST_SCORE = 0.9  # of a detection; here no locator gives a second opinion


class PublishedTracker(BaseTracker):
    def reset(self) -> None:
        super().reset()
        self._last: list[tuple[Detection, Person]] = []

    def _faces(self, frame: Picture, elapsed: float, fresh: bool) -> list[Face]:
        models = self.models
        faces: list[Face] = []
        last, self._last = self._last, []
        for detection in models.detector.detect(frame):
            if detection.score < LEAST_SCORE or len(faces) >= self.max_faces:
                break
            shape, features = models.published.fit(frame, detection.eyes)
            look = embedding(models.identity, frame, placement_around(shape))
            present = [person for _, person in self._last]
            nearby = (
                person for old, person in last
                if person not in present and overlap(old.centre, old.size, detection.centre, detection.size)
                and person.likeness(look) >= self.tuning.after_jolt
            )  # fmt: skip
            person = next(nearby, None) or self.people.meet(look, present)
            person.last_seen = self._now
            self._last.append((detection, person))
            faces.append(
                self.face(person.id, shape, confidences(features, *models.published_evaluator), False, 0)
            )
        return sorted(faces, key=lambda face: face.face_id)
