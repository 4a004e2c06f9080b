"""One budget for all of a face's occasional work, so that a lively face costs little more than a still one.

Work is counted in runs of the keyframe network, and never by the clock, so results repeat. A face earns
credit with each second of video. Only what cannot wait is done without credit: finding out whether the face
is there and whose it is, and rescuing a frame that is plainly harmed.
"""

from tracker.tuning import Tuning

REFINEMENT, GALLERY_FIT, IDENTITY_CHECK = 1.0, 0.3, 0.4


class Budget:
    def __init__(self, tuning: Tuning) -> None:
        self._tuning, self._credit = tuning, tuning.most_credit
        self.is_idle = False  # in this frame

    @property
    def has_credit(self) -> bool:
        return self._credit > 0

    def earn(self, elapsed: float) -> None:
        """At the start of each frame."""
        self._credit = min(self._credit + elapsed * self._tuning.work_rate, self._tuning.most_credit)
        self.is_idle = True

    def spend(self, work: float) -> None:
        self._credit, self.is_idle = max(self._credit - work, -self._tuning.most_debt), False
