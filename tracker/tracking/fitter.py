"""Fits that use what is known of a person: following, rescue, and admission to the good set."""

import cv2
import numpy as np

from tracker.alignment import lcaam
from tracker.alignment.aligner import REACH, Aligner, Fit
from tracker.alignment.locator import Sighting
from tracker.alignment.prior import locator_prior, moved_onto
from tracker.geometry.kernel import kernel
from tracker.geometry.measures import mean_distance
from tracker.geometry.shapes import POINTS
from tracker.tracking.good_set import (
    CLOSER_CORRECTION,
    FITTED,
    FOLLOWER_CORRECTION,
    Entry,
    GoodSet,
    Neighbours,
    key_of,
)

BLURS = ((5, 1), (11, 1), (1, 7), (5, 5))  # pixels across and down; motion is mostly sideways
UNKNOWN_DISTANCE = 0.3  # stands for the key distance while a good set is empty


@kernel
def _corrected(
    located: np.ndarray, correction: np.ndarray, usual: np.ndarray, doubt: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Take off a network's known bias for this person, and doubt the points it is unusually unsure of.

    Returns the corrected answer, the same with widened spreads, each point's visibility, and the
    mean excess of log spread.
    """
    corrected, doubted, visible, total = located.copy(), located.copy(), np.empty(POINTS, np.float32), 0.0
    for i in range(POINTS):
        for axis in range(3):
            corrected[i, axis] = doubted[i, axis] = located[i, axis] + correction[i, axis]
        excess = max(corrected[i, 2] - usual[i, 2], 0.0)
        doubted[i, 2] += doubt * excess
        visible[i] = np.exp(-excess)
        total += excess
    return corrected, doubted, visible, total / POINTS


class PersonFitter(Aligner):
    def follow(
        self, sighting: Sighting, near: Neighbours | None, spare: np.ndarray, last: np.ndarray, pull: float
    ) -> Fit:
        """One step from the follower's sighting. `spare` gallery appearances top up a thin set."""
        bases = spare[: self.tuning.good_neighbours] if near is None else near.bases
        if len(bases) < self.tuning.good_neighbours:
            bases = np.concatenate([bases, spare[: self.tuning.good_neighbours - len(bases)]])
        return self._fit(sighting, near, FOLLOWER_CORRECTION, bases, last, pull, 1, True)

    def rescue(self, sighting: Sighting, near: Neighbours, adjacent: list[np.ndarray], pull: float) -> Fit:
        """Re-fit a closer look against good frames, blurred ones too.

        `adjacent` holds the shapes of the frames before and after, where there are any.
        """
        tuning, nearest = self.tuning, near.entries[0]
        if nearest.blurred is None:
            points = np.ascontiguousarray(nearest.views[FITTED, :, :2])
            nearest.blurred = np.stack(
                [self.appearance(cv2.blur(nearest.window, size), points) for size in BLURS]
            )
        expected = usual = moved_onto(near.views[FITTED], sighting.located)
        for shape in adjacent:
            share = (1 - tuning.rescue_likeness) / len(adjacent)
            expected = expected + share * (moved_onto(shape, sighting.located) - usual)
        bases = np.concatenate([near.bases, nearest.blurred]) if tuning.solve_blend else near.bases
        return self._fit(
            sighting, near, CLOSER_CORRECTION, bases, expected, pull,
            tuning.rescue_steps, tuning.solve_blend,
        )  # fmt: skip

    def rescue_still(self, first: Fit, near: Neighbours) -> Fit:
        """Re-fit a photo with the person's good photos beside its gallery neighbours."""
        bases = np.concatenate([near.bases, self.gallery_bases(first.sighting)])
        return self.fit_still(first.sighting, bases, near.views[FITTED], self.tuning.photo_pull)

    def is_better(self, fit: Fit, confidence: float) -> bool:
        """A re-fit has more to go on, so it wins unless the evaluator clearly prefers the first fit."""
        return fit.confidence >= confidence - self.tuning.rescue_tolerance

    def _fit(
        self,
        sighting: Sighting,
        near: Neighbours | None,
        correction: int,
        bases: np.ndarray,
        expected: np.ndarray,
        pull: float,
        steps: int,
        solve_blend: bool,
    ) -> Fit:
        models, tuning = self.models, self.tuning
        doubted, visible, context = sighting.located, lcaam.ALL_VISIBLE, (UNKNOWN_DISTANCE, 0.0)
        if near is not None:
            located, doubted, visible, excess = _corrected(
                sighting.located, near.views[correction], near.views[FITTED], tuning.doubt
            )
            sighting = Sighting(sighting.placement, sighting.window, located, sighting.presence)
            # In a look that is always uncertain, such as a profile, the past is no surer than the present.
            pull *= min(1.0, (tuning.unsteady_above / near.entries[0].error) ** 2)
            context = (min(near.distance, UNKNOWN_DISTANCE), excess)
        start, prior = locator_prior(
            doubted,
            models.priors["whitening"],
            expected,
            models.priors["stiffness"],
            pull,
            tuning.give * (1 + tuning.hold * context[1]),
        )
        points, misfit = lcaam.fit(
            lcaam.contrast(sighting.window, REACH), start, prior, bases, visible, *models.mesh,
            tuning.good_weight, tuning.good_noise, steps, solve_blend,
        )  # fmt: skip
        fit = self.scored(sighting, points, misfit, visible, bases, models.tracked_evaluator, context)
        if near is not None and (ceiling := near.entries[0].ceiling) is not None:
            lift = min(max(near.distance / tuning.reach - 1, 0), 1)  # a fit hardly leans on a distant frame
            np.minimum(fit.scores, ceiling + lift * (1 - ceiling), out=fit.scores)
        return fit

    def entry(self, studied: Fit, points: np.ndarray, quick: Sighting, closer: Sighting) -> Entry:
        """A good-set entry for `points`, given what each network alone said of the same window."""
        fitted = np.column_stack([points, studied.sighting.located[:, 2]])
        views = np.stack([fitted, fitted - quick.located, fitted - closer.located])
        window = quick.window
        return Entry(
            key_of(quick.located, window),
            window,
            views,
            self.appearance(window, points),
            studied.spread,
            None if self.is_good(studied) else studied.scores.copy(),
        )

    def admit(
        self, good: GoodSet, studied: Fit, quick: Sighting, closer: Sighting, tracked: Fit | None
    ) -> None:
        """Use a gallery fit to audit the set, and add it if it shows something new."""
        points, tuning = studied.points, self.tuning
        near = good.neighbours(key_of(quick.located, quick.window))
        if near is not None:
            good.audit(near, points - quick.located[:, :2])
            nearest = near.entries[0]
            # The further off an entry is, the clearer a frame must be to take its place.
            share = tuning.clearer ** max(near.distance / tuning.novelty, 1) ** 2
            if near.distance < tuning.reach and studied.spread < share * nearest.error:
                good.keep([entry for entry in good.entries if entry is not nearest])
            elif near.distance < tuning.novelty and not nearest.strikes:
                return
            elif (
                tracked is not None
                and studied.spread > tuning.clearer * nearest.error
                and mean_distance(tracked.points, points) < tuning.disagreement
            ):
                points = points + np.float32(tuning.smoothing) * (tracked.points - points)
        good.add(self.entry(studied, points, quick, closer))
