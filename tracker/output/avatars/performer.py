"""Choosing the one face that drives an avatar or a game."""

from math import inf

from tracker.results import Face, FrameResult

CLEARLY_NEARER = 0.75  # of the other's distance: more than leaning in a chair changes it
PATIENCE = 2.0  # seconds that a hidden performer keeps the role from someone in the background


class Performer:
    """The nearest person, kept until they have left or another is clearly nearer."""

    def __init__(self) -> None:
        self._face_id, self._distance, self._seen_at = -1, inf, -inf

    def pick(self, result: FrameResult) -> Face | None:
        face = min(result.faces, key=self._rank, default=None)
        if face is None:
            return None
        in_background = face.face_id != self._face_id and CLEARLY_NEARER * face.pose.tz > self._distance
        if in_background and result.timestamp - self._seen_at < PATIENCE:
            return None
        self._face_id, self._distance, self._seen_at = face.face_id, face.pose.tz, result.timestamp
        return face

    def _rank(self, face: Face) -> float:
        return face.pose.tz * (CLEARLY_NEARER if face.face_id == self._face_id else 1)
