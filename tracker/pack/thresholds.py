"""The numbers that go with a pack's landmark networks, and so travel in its manifest."""

from dataclasses import dataclass

USUAL_PRESENCE, USUAL_SPREAD = 12.0, 0.03  # of a clear face, to networks that the defaults below suit


@dataclass(frozen=True)
class Thresholds:
    """A presence is a network's log odds of a face. A spread is its expected error in window units.

    Training scales both kinds to what its networks give on validation faces.
    """

    # Starting and ending a track.
    start_score: float = 0.5  # the detector's probability from which a detection is worth confirming
    sure_score: float = 0.95  # and from which it starts a track on the easier terms for keeping one
    start_presence: float = 7.0  # between what faces and what lookalikes score
    start_spread: float = 0.07  # likewise
    later_presence: float = 9.0  # stricter after the first frame: in many tries a lookalike would pass
    later_spread: float = 0.06
    retry_spread: float = 0.045  # above this, a first frame's face is tried again from other windows
    keep_presence: float = 3.0  # easier, because a known face may be half hidden
    keep_spread: float = 0.095
    least_presence: float = -1.0  # down to which a face is kept while it is plainly the same person

    # Fits against a good set. An excess is a log spread less the person's usual one.
    unsteady_spread: float = 0.04  # of a stored frame, above which the last frame's pull weakens
    doubt: float = 2.5  # widens each spread by this many times its excess
    hold: float = 10.0  # how much later the pull gives way, for each unit of mean excess
    covered_excess: float = 0.18  # of one part over the whole face's: that part is covered
    rescue_excess: float = 0.14  # of the whole face: a bad frame, for this person
    hindsight_excess: float = 0.07  # the same for the second pass, which has the re-fit in hand anyway
