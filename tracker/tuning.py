"""The numbers that shape a fit or a track and that a person can reason about, each with its reason.

Those that were fitted to the networks are in the pack's manifest. The benchmark's ablation switches
stages off through these. Distances are in window units, in which the eyes span about 1.
"""

from dataclasses import dataclass

FRAME_TIME = 1 / 30  # seconds; assumed without timestamps, and what `pull` is stated for


@dataclass(frozen=True)
class Tuning:
    # Fits against the gallery. These two counts together beat 20 of either kind alone.
    gallery_neighbours: int = 10
    global_components: int = 14
    gallery_weight: float = 0.15  # λ
    gallery_noise: float = 0.3  # mean squared residual at which a triangle's weight halves
    keyframe_share: float = 0.85  # of a refined prediction; the frame network's share steadies it

    # Fits against a person's good set.
    good_neighbours: int = 4  # more gain nothing
    good_weight: float = 0.3  # λ; much more and a track drifts from the networks
    good_noise: float = 0.15
    reach: float = 0.07  # key distance at which a neighbour's correction is half trusted
    pull: float = 2.0  # of the last frame's shape at 30 fps; more is steadier, but turns lag
    give: float = 0.018  # change of shape at which that pull halves

    # The good set.
    capacity: int = 40  # frames for each person
    admit_above: float = 0.9  # confidence, from evidence that owes nothing to the good set
    admit_parts_above: float = 0.4  # so that a hand over the mouth does not become the norm
    novelty: float = 0.035  # key distance from every stored frame that makes one worth a keyframe fit
    clearer: float = 0.95  # a frame with this share of a like entry's spread takes its place
    keyframe_gap: float = 0.4  # least seconds between keyframe fits, which cost four frames each
    rescued_keyframe_gap: float = 0.09  # the same on a rescued frame, where one costs a quarter of that
    audit_gap: float = 1.0  # most seconds between them, so that wrong entries are found out
    disagreement: float = 0.045  # mean point distance at which an entry is contradicted
    smoothing: float = 0.35  # share of the tracked fit in a stored shape, so that entries agree

    # Rescue.
    rescue_below: float = 0.9  # confidence
    rescue_time: float = 0.5  # seconds of doubt after which a face counts as hard, not harmed
    rescue_steps: int = 2
    rescue_likeness: float = 0.3  # share of the neighbours' shapes, beside adjacent frames'
    rescue_tolerance: float = 0.2  # confidence that a re-fit may lose and still be kept
    photo_pull: float = 0.01  # of good photos' shapes; weak, as they are from other days
    solve_blend: bool = True  # False holds β at 1/k in a rescue, as published

    # The budget for occasional work, in runs of the keyframe network.
    work_rate: float = 4.0  # for each face and second
    most_credit: float = 8.0  # which is also what a new face starts with
    most_debt: float = 1.0  # more, and a harm would hold up the learning that follows it
    plain_harm: float = 1.2  # times the excess of a doubtful frame, from which a rescue needs no credit

    # The motion gate, and the search.
    unchanged_below: float = 0.28  # brightness spreads; under this the frame network need not run
    recentre_beyond: float = 0.03  # shift at which the window is cut again before it runs
    recut_beyond: float = 0.15  # misplacement at which it runs a second time
    coarse_scan: float = 0.45  # seconds in which the whole frame is searched for newcomers
    fine_scan: float = 1.8  # and for small ones
    finest_scan: float = 4.0  # and, in frames over 1080p, for the smallest
    turned_idle: float = 1.8  # times as long for faces on their side or upside down, while none is tracked
    turned_busy: float = 8.0  # and while some are, none of them that way up
    takeover_scan: float = 0.9  # seconds, for a face that is clearly larger when `max_faces` are tracked
    takeover_size: float = 1.4  # times the smallest tracked one; people side by side differ by less

    # People.
    remembered_people: int = 1000
    kept_good_sets: int = 64  # of people who are away; each takes up to a megabyte
    check_gap: float = 0.4  # least seconds between routine identity checks
    jump_below: float = 0.8  # correlation with the last frame's window that forces a check
    drift_below: float = 0.85  # and with the last checked one, that makes a routine check worth its cost
    dissolve_time: float = 1.0  # seconds that a sample must be outlasted by before it is trusted
