"""The numbers that were fitted to a pack's weights, and so travel in its manifest."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Thresholds:
    """A presence is a network's log odds of a face. A spread is its expected error in window units."""

    # Starting and ending a track.
    start_score: float  # the detector's probability from which a detection is worth confirming
    sure_score: float  # and from which it starts a track on the easier terms for keeping one
    start_presence: float  # between what faces and what lookalikes score
    start_spread: float  # likewise
    retry_spread: float  # above this, a first frame's face is tried again from other windows
    keep_presence: float  # easier, because a known face may be half hidden
    keep_spread: float
    least_presence: float  # down to which a face is kept while it is plainly the same person

    # Fits against a good set. An excess is a log spread less the person's usual one.
    unsteady_spread: float  # of a stored frame, above which the last frame's pull weakens
    doubt: float  # widens each spread by this many times its excess
    hold: float  # how much later the pull gives way, for each unit of mean excess
    covered_excess: float  # of one part over the whole face's: that part is covered
    rescue_excess: float  # of the whole face: a bad frame, for this person
    hindsight_excess: float  # the same for the second pass, which has the re-fit in hand anyway

    # Identity. A likeness is a cosine between embeddings.
    still_them: float
    clear_spread: float  # above this a face is too unclear to be known by
    same_person: float  # likeness needed to give a returning face its old id
    same_when_unclear: float  # the same, when either side is unclear
    after_jump: float  # likeness needed to keep an id through a cut
    after_jolt: float  # and through the mildest jump that forces a check
    other_person: float  # under this, a smoothly tracked face in a known pose is someone else
    turn_allowance: float  # likeness forgiven for each radian from the nearest known pose
    sharp_spread: float  # most sharp, uncovered faces are under it
    haze_allowance: float  # likeness forgiven for each unit of spread over that
    margin: float  # by which the best likeness must beat the next
