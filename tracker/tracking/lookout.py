"""Getting the networks' views of one face in each new frame, for as little work as will do."""

import numpy as np

from tracker.alignment.aligner import Aligner
from tracker.alignment.locator import Sighting
from tracker.geometry.change import cells_of, compare
from tracker.geometry.kernel import kernel
from tracker.geometry.picture import Picture
from tracker.geometry.window import MARGIN, cut, placement_around, to_picture

LEAST_LIKENESS = 0.3  # correlation under which the shift between two windows means nothing


@kernel
def _misplacement(located: np.ndarray) -> float:
    """How far the face's box is from filling the window as it should, in window units."""
    x, y = located[:, 0], located[:, 1]
    size = max(x.max() - x.min(), y.max() - y.min())
    return max(abs(x.max() + x.min()) / 2, abs(y.max() + y.min()) / 2, abs(size - 2 / MARGIN))


class Lookout:
    def __init__(self, aligner: Aligner, first: Sighting) -> None:
        self._aligner, self._follower, self._tuning = aligner, aligner.models.follower, aligner.tuning
        self.sighting = self._last_run = self._follower.read(first.window, first.placement)
        self._cells, self._points = cells_of(first.window), first.located[:, :2]
        self.continuity = 1.0  # correlation with the last window; if low, this may be someone else
        self._closer: tuple[Sighting, Sighting] | None = None  # with the sighting that it was of

    @property
    def is_unchanged(self) -> bool:
        return self.sighting is not self._last_run

    def closer_look(self) -> Sighting:
        """The expert's view. What it adds to the follower's holds until the follower runs again."""
        now = self.sighting
        if self._closer is None:
            self._closer = self._aligner.closer_look(now), now
            return self._closer[0]
        closer, then = self._closer
        located = closer.located + (now.located - then.located)
        return Sighting(now.placement, now.window, located, closer.presence, closer.scatter)

    def look(self, frame: Picture, placement: np.ndarray, last_points: np.ndarray) -> None:
        """Run the follower, unless the face has only slid a little since it last ran."""
        tuning, follower, old = self._tuning, self._follower, self._last_run
        if not self.is_unchanged:
            self._points = last_points
        cells = cells_of(window := cut(frame, placement))
        likeness, dx, dy, change = compare(self._cells, cells)
        if change < tuning.unchanged_below:
            located = old.located + np.array((dx, dy, 0), np.float32)
            self.sighting, self.continuity = Sighting(placement, window, located, old.presence), 1.0
            return
        if max(abs(dx), abs(dy)) > tuning.recentre_beyond and likeness > LEAST_LIKENESS:
            # A network answers a little differently for each position in its window.
            new = follower.look(frame, placement_around(to_picture(self._points + (dx, dy), placement)))
        else:
            new = follower.read(window, placement)
        if _misplacement(new.located) > tuning.recut_beyond:
            new = follower.look(frame, new.next_placement)
        if new.window is not window:
            likeness = compare(self._cells, cells := cells_of(new.window))[0]
        self.sighting = self._last_run = new
        self._cells, self.continuity, self._closer = cells, likeness, None
