"""Fits that use what is known of a person: following, rescue, and admission to the good set."""

from dataclasses import replace

import cv2
import numpy as np

from tracker.alignment.aligner import Aligner, Fit, Known, Terms, corrected, unknown
from tracker.alignment.locator import Prediction
from tracker.alignment.prior import moved_onto
from tracker.geometry.measures import mean_distance
from tracker.tracking.good_set import (
    FITTED,
    FRAME_CORRECTION,
    REFINED_CORRECTION,
    Entry,
    GoodSet,
    Neighbours,
    key_of,
)

BLURS = ((5, 1), (11, 1), (1, 7), (5, 5))  # pixels across and down; motion is mostly sideways
UNKNOWN_DISTANCE = 0.3  # stands for the key distance while a good set is empty


def _views(fitted: np.ndarray, quick: Prediction, refined: Prediction) -> np.ndarray:
    """An entry's `views`."""
    return np.stack([fitted, fitted - quick.located, fitted - refined.located])


def excess_of(seen: Prediction, near: Neighbours, refined: bool) -> float:
    """Of a prediction's log spread over what is usual for this person."""
    correction = near.views[REFINED_CORRECTION if refined else FRAME_CORRECTION]
    return corrected(seen.located, correction, near.views[FITTED], 0.0)[3]


class PersonFitter(Aligner):
    def follow(
        self,
        prediction: Prediction,
        near: Neighbours | None,
        spare: np.ndarray,
        last: np.ndarray,
        pull: float,
    ) -> Fit:
        """One step from the frame network's prediction. `spare` gallery appearances top up a thin set."""
        bases = spare[: self.tuning.good_neighbours] if near is None else near.bases
        if len(bases) < self.tuning.good_neighbours:
            bases = np.concatenate([bases, spare[: self.tuning.good_neighbours - len(bases)]])
        return self._fit(prediction, near, FRAME_CORRECTION, bases, last, pull, 1, True)

    def rescue(
        self,
        prediction: Prediction,
        near: Neighbours,
        adjacent: list[np.ndarray],
        pull: float,
        likeness: float,
    ) -> Fit:
        """Re-fit a refined prediction against good frames, blurred ones too.

        `adjacent` holds the shapes of the frames before and after, where there are any. `likeness` is
        the share of the neighbours' shapes beside theirs.
        """
        tuning, nearest = self.tuning, near.entries[0]
        if nearest.blurred is None:
            points = np.ascontiguousarray(nearest.views[FITTED, :, :2])
            nearest.blurred = np.stack(
                [self.appearance(cv2.blur(nearest.window, size), points) for size in BLURS]
            )
        expected = usual = moved_onto(near.views[FITTED], prediction.located)
        for shape in adjacent:
            share = (1 - likeness) / len(adjacent)
            expected = expected + share * (moved_onto(shape.astype(np.float32), prediction.located) - usual)
        bases = np.concatenate([near.bases, nearest.blurred]) if tuning.solve_blend else near.bases
        return self._fit(
            prediction, near, REFINED_CORRECTION, bases, expected, pull,
            tuning.rescue_steps, tuning.solve_blend,
        )  # fmt: skip

    def rescue_still(self, first: Fit, near: Neighbours) -> Fit:
        """Re-fit a photo with the person's good photos beside its gallery neighbours."""
        bases = np.concatenate([near.bases, self.gallery_bases(first.prediction)])
        return self.fit_still(first.prediction, bases, near.views[FITTED], self.tuning.photo_pull)

    def is_better(self, fit: Fit, confidence: float) -> bool:
        """A re-fit has more to go on, so it wins unless the evaluator clearly prefers the first fit."""
        return fit.confidence >= confidence - self.tuning.rescue_tolerance

    def _fit(
        self,
        prediction: Prediction,
        near: Neighbours | None,
        correction: int,
        bases: np.ndarray,
        expected: np.ndarray,
        pull: float,
        steps: int,
        solve_blend: bool,
    ) -> Fit:
        tuning, known = self.tuning, unknown(prediction, UNKNOWN_DISTANCE)
        if near is not None:
            known = Known(near.views[correction], near.views[FITTED], min(near.distance, UNKNOWN_DISTANCE))
            # In a pose that is always uncertain, such as a profile, the past is no surer than the present.
            pull *= min(1.0, (self.models.thresholds.unsteady_spread / near.entries[0].error) ** 2)
        terms = Terms(tuning.good_weight, tuning.good_noise, pull, tuning.give, steps, solve_blend)
        evaluator = self.models.tracked_evaluator
        return self.fit(prediction, prediction.visibility, known, bases, expected, terms, evaluator)

    def entry(self, keyframe: Fit, points: np.ndarray, quick: Prediction, refined: Prediction) -> Entry:
        """A good-set entry for `points`, given what each network alone said of the same window."""
        fitted = np.column_stack([points, keyframe.prediction.located[:, 2]])
        views = _views(fitted, quick, refined)
        window = quick.window
        return Entry(
            key_of(quick.located, window), window, views, self.appearance(window, points), keyframe.spread
        )

    def seen_anew(self, entry: Entry, quick: Prediction, refined: Prediction) -> Entry:
        """The same entry, for another picture of the same points and what the networks said of that."""
        fitted = entry.views[FITTED]
        views = _views(fitted, quick, refined)
        appearance = self.appearance(quick.window, fitted[:, :2].copy())
        return replace(entry, window=quick.window, views=views, appearance=appearance, blurred=None)

    def admit(
        self,
        good: GoodSet,
        keyframe: Fit,
        quick: Prediction,
        refined: Prediction,
        tracked: Fit | None,
        now: float,
    ) -> None:
        """Use a gallery fit to audit the set, and add it if it shows something new."""
        points, tuning = keyframe.points, self.tuning
        near = good.neighbours(key_of(quick.located, quick.window))
        if near is not None:
            good.audit(near, points - quick.located[:, :2])
            nearest = near.entries[0]
            # The further off an entry is, the clearer a frame must be to take its place.
            share = tuning.clearer ** max(near.distance / tuning.novelty, 1) ** 2
            if near.distance < tuning.reach and keyframe.spread < share * nearest.error:
                good.keep([entry for entry in good.entries if entry is not nearest])
            elif near.distance < tuning.novelty and not nearest.strikes:
                return
            elif (
                tracked is not None
                and keyframe.spread > tuning.clearer * nearest.error
                and mean_distance(tracked.points, points) < tuning.disagreement
            ):
                points = points + np.float32(tuning.smoothing) * (tracked.points - points)
        good.add(replace(self.entry(keyframe, points, quick, refined), time=now))
