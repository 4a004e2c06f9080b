"""Every number that shapes a fit or a track, with its unit and its reason.

They were chosen on the validation faces and the tuning clips. The benchmark's ablation switches
stages off through them. Distances are in window units, in which the eyes span about 1.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Tuning:
    # Fits against the gallery
    gallery_neighbours: int = 12  # with the global components, as good as 20 and cheaper
    global_components: int = 20
    gallery_weight: float = 0.2  # λ
    gallery_noise: float = 0.3  # mean squared residual at which a triangle's weight halves
    gallery_steps: int = 3

    # Fits against a person's good set
    good_neighbours: int = 6
    good_weight: float = 0.15  # λ; much more and a track drifts from the locator
    good_noise: float = 0.05
    reach: float = 0.1  # key distance at which a neighbour's correction is half trusted
    pull: float = 1.0  # of the last frame's shape, at 30 frames a second
    doubt: float = (
        1.0  # how much more a point is doubted when its spread is above the person's usual
    )

    # The good set
    capacity: int = 40  # frames for each person
    admit_above: float = 0.9  # confidence, from evidence that owes nothing to the good set
    novelty: float = 0.035  # key distance from every stored frame that makes one worth a look
    study_gap: float = 0.15  # least seconds between such looks, which cost three frames each
    audit_gap: float = 1.0  # most seconds between them, so that wrong entries are found out
    disagreement: float = 0.045  # mean point distance at which an entry is contradicted
    smoothing: float = 0.5  # share of the tracked fit in a stored shape; keeps entries consistent

    # Rescue
    rescue_below: float = 0.9  # confidence
    rescue_weight: float = 0.15  # λ
    rescue_steps: int = 3
    rescue_pull: float = 1.0
    rescue_likeness: float = 0.2  # share of the neighbours' shapes, beside the adjacent frames'
    rescue_tolerance: float = 0.05  # confidence
    photo_pull: float = (
        0.01  # of the good photos' shapes; other days, so far weaker than a last frame's
    )
    solve_blend: bool = True  # False holds β at 1/k in a rescue, as published

    # Tracks
    start_presence: float = 3.0  # log odds of a face needed to start a track
    keep_presence: float = 0.0  # and to keep one: a known face may be half hidden
    recut_beyond: float = 0.22  # a face this far off its window's centre is looked at again
    coarse_scan: float = 0.4  # seconds in which all the frame is searched for newcomers
    fine_scan: float = 1.6  # and for small ones

    # People
    remembered_people: int = 100
    jump_below: float = 0.7  # correlation with the last frame under which identity is checked
    same_person: float = 0.6  # likeness needed to give a returning face its old id
    other_person: float = 0.35  # likeness under which a tracked face has become someone else
    margin: float = 0.08  # by which the best likeness must beat the next
