"""The networks' prediction for one face in each new frame, for as little work as will do."""

from typing import NamedTuple

import numpy as np

from tracker.alignment.aligner import Aligner, Fit
from tracker.alignment.locator import Prediction
from tracker.geometry.change import best_half, cells_of, compare
from tracker.geometry.kernel import kernel
from tracker.geometry.picture import Picture
from tracker.geometry.window import MARGIN, cut, placement_around, to_picture

LEAST_CORRELATION = 0.3  # under this, the shift between two windows means nothing


class View(NamedTuple):
    """One frame's window on a face. The *anchor* is the last frame on which the frame network ran."""

    prediction: Prediction
    anchor: Prediction
    cells: np.ndarray  # of the anchor's window
    anchor_points: np.ndarray | None = None  # the anchor's fit, once a later frame has needed it
    after_jump: float | None = None  # if the window changed abruptly, its least changed half's correlation
    refinement: tuple[Prediction, Prediction] | None = None  # a refined prediction, and what it refined

    @property
    def is_unchanged(self) -> bool:
        return self.prediction is not self.anchor

    @property
    def refined(self) -> Prediction:
        """What the keyframe network added to a prediction holds for as long as the anchor does."""
        assert self.refinement is not None
        now, (refined, then) = self.prediction, self.refinement
        located = refined.located + (now.located - then.located)
        return refined.moved(located, now.placement, now.window)


def first_view(aligner: Aligner, fit: Fit) -> View:
    prediction = aligner.models.frame_net.read(fit.prediction.window, fit.prediction.placement)
    return refine(aligner, View(prediction, prediction, cells_of(prediction.window)))


def refine(aligner: Aligner, view: View) -> View:
    """The same view, with the keyframe network's opinion."""
    return view._replace(refinement=(aligner.refined(view.prediction), view.prediction))


def next_view(aligner: Aligner, last: View, last_fit: Fit, frame: Picture) -> View:
    """Run the frame network, unless the face has only slid a little since the anchor."""
    tuning, network, anchor = aligner.tuning, aligner.models.frame_net, last.anchor
    placement = placement_around(last_fit.shape)
    points = last_fit.points if last.anchor_points is None else last.anchor_points
    cells = cells_of(window := cut(frame, placement))
    correlation, dx, dy, change = compare(last.cells, cells)
    if change < tuning.unchanged_below:
        located = anchor.located + np.array((dx, dy, 0), np.float32)
        return View(
            anchor.moved(located, placement, window), anchor, last.cells, points, None, last.refinement
        )
    if max(abs(dx), abs(dy)) > tuning.recentre_beyond and correlation > LEAST_CORRELATION:
        # A network answers a little differently for each position in its window.
        new = network.predict(
            frame, placement_around(to_picture(points + np.array((dx, dy), np.float32), placement))
        )
    else:
        new = network.read(window, placement)
    if _misplacement(new.located) > tuning.recut_beyond:
        new = network.predict(frame, new.next_placement)
    placed = cells if new.window is window else cells_of(new.window)
    if placed is not cells:
        correlation = compare(last.cells, placed)[0]
    if correlation >= tuning.jump_below:
        return View(new, new, placed)
    return View(new, new, placed, None, max(best_half(last.cells, cells), best_half(last.cells, placed)))


@kernel
def _misplacement(located: np.ndarray) -> float:
    """How far the face's box is from filling the window as it should, in window units."""
    worst = size = 0.0
    for axis in range(2):
        low = high = located[0, axis]
        for i in range(len(located)):
            low, high = min(low, located[i, axis]), max(high, located[i, axis])
        worst, size = max(worst, abs(low + high) / 2), max(size, high - low)
    return max(worst, abs(size - 2 / MARGIN))
