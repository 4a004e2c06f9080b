"""The numbers that shape a fit or a track, each with its unit and its reason.

They were chosen on the validation faces and the tuning clips. The benchmark's ablation switches
stages off through them. Distances are in window units, in which the eyes span about 1.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Fits against the gallery. These two counts together beat 20 of either kind alone.
    gallery_neighbours: int = 10
    global_components: int = 14
    gallery_weight: float = 0.15  # λ
    gallery_noise: float = 0.3  # mean squared residual at which a triangle's weight halves
    gallery_steps: int = 1  # more gain nothing
    expert_share: float = 0.8  # of a closer look; the follower's share steadies it

    # Fits against a person's good set.
    good_neighbours: int = 4  # more gain nothing
    good_weight: float = 0.3  # λ; much more and a track drifts from the networks
    good_noise: float = 0.15
    reach: float = 0.07  # key distance at which a neighbour's correction is half trusted
    pull: float = 2.0  # of the last frame's shape at 30 fps; more is steadier, but turns lag
    give: float = 0.018  # change of shape at which that pull halves
    hold: float = 10.0  # how much later it gives way when the follower is unusually unsure
    unsteady_above: float = 0.04  # spread of a stored look above which the pull weakens
    doubt: float = 2.5  # widens the spreads that are above the person's usual

    # The good set.
    capacity: int = 40  # frames for each person
    admit_above: float = 0.9  # confidence, from evidence that owes nothing to the good set
    admit_parts_above: float = 0.4  # so that a hand over the mouth does not become the norm
    covered_above: float = 0.18  # one part's excess of spread over the face's; such a frame is not studied
    novelty: float = 0.035  # key distance from every stored frame that makes one worth a study
    clearer: float = 0.95  # a frame with this share of a like entry's spread takes its place
    study_gap: float = 0.28  # least seconds between studies, which cost four frames each
    audit_gap: float = 1.0  # most seconds between them, so that wrong entries are found out
    disagreement: float = 0.045  # mean point distance at which an entry is contradicted
    smoothing: float = 0.35  # share of the tracked fit in a stored shape, so that entries agree

    # Rescue.
    rescue_below: float = 0.9  # confidence
    rescue_excess: float = 0.14  # log spread over the person's usual: a bad frame, for them
    hindsight_excess: float = 0.07  # the same for the second pass, which has the re-fit in hand anyway
    rescue_steps: int = 2
    rescue_likeness: float = 0.3  # share of the neighbours' shapes, beside adjacent frames'
    rescue_tolerance: float = 0.2  # confidence that a re-fit may lose and still be kept
    photo_pull: float = 0.01  # of good photos' shapes; weak, as they are from other days
    solve_blend: bool = True  # False holds β at 1/k in a rescue, as published

    # Tracks.
    start_score: float = 0.5  # the detector's
    start_presence: float = 7.0  # the locator's log odds; faces score over 9, lookalikes under 5
    start_spread: float = 0.07  # its mean spread; under 0.05 on most faces, over 0.09 on lookalikes
    puzzled_above: float = 0.045  # spread at which a first frame's face is tried from other windows
    keep_presence: float = 3.0  # easier, because a known face may be half hidden
    keep_spread: float = 0.095
    sure_score: float = 0.95  # a detection this sure starts a track on those easier terms
    least_presence: float = -1.0  # down to which a face is kept if its likeness is at least
    still_them: float = 0.42  # this
    unchanged_below: float = 0.28  # brightness spreads; under this the follower need not run
    recentre_beyond: float = 0.03  # shift at which the window is cut again before it runs
    recut_beyond: float = 0.15  # misplacement at which it runs a second time
    coarse_scan: float = 0.45  # seconds in which the whole frame is searched for newcomers
    fine_scan: float = 1.8  # and for small ones

    # People. Likeness is a cosine; different people on the tuning clips reach 0.52, or 0.55 in poor video.
    remembered_people: int = 64
    look_gap: float = 0.4  # least seconds between routine checks of identity
    jump_below: float = 0.8  # correlation with the last window that forces a check
    cut_below: float = 0.62  # and that counts as a cut; a hand that comes up stays above it
    clear_spread: float = 0.044  # above this a face is too unclear to be known by
    same_person: float = 0.55  # likeness needed to give a returning face its old id
    same_when_unclear: float = 0.59  # the same, when either side is unclear
    after_jump: float = 0.54  # likeness needed to keep an id through a cut
    after_jolt: float = 0.28  # and through the mildest jump that forces a check
    other_person: float = 0.48  # under this, a smoothly tracked face in a known pose is someone else
    turn_allowance: float = 1.2  # likeness forgiven for each radian from the nearest known pose
    sharp_spread: float = 0.032  # most sharp, uncovered faces are under it
    haze_allowance: float = 12.0  # likeness forgiven for each unit of spread over that
    dissolve_time: float = 0.7  # seconds that a look must be outlasted by before it vouches for another
    margin: float = 0.08  # by which the best likeness must beat the next
