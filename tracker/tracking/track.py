"""One followed face: its state, and the stages that take it from one frame to the next.

A stage changes nothing. It returns its result, which the frame loop keeps or drops.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracker.alignment.aligner import Fit
from tracker.alignment.evaluator import local_excess
from tracker.alignment.locator import Prediction
from tracker.analysis.reading import Reading
from tracker.geometry.change import compare
from tracker.pack.thresholds import Thresholds
from tracker.tracking.budget import Budget
from tracker.tracking.fitter import PersonFitter
from tracker.tracking.good_set import Neighbours, key_of
from tracker.tracking.identity import Check
from tracker.tracking.motion_gate import View
from tracker.tracking.people import Person
from tracker.tracking.stillness import Stillness
from tracker.tuning import FRAME_TIME, Tuning

NEW_TIME = 2.0  # seconds for which a track is checked often, and the most between later checks


class Step(NamedTuple):
    """What one frame gave."""

    age: float  # seconds since the track began
    view: View
    near: Neighbours | None
    fit: Fit
    before: np.ndarray  # the points of the frame before
    pull: float  # towards them
    is_doubtful: bool = False
    doubt: float = 0.0  # seconds of recent doubtful frames, less the sound ones since
    restless: bool = False  # the frame before jumped, or was doubtful
    rescued: bool = False


class Keyframe(NamedTuple):
    """The latest fit against the gallery."""

    age: float
    bases: np.ndarray  # they top up a thin good set
    confident: bool
    correction: np.ndarray  # (68, 3): from the frame network's points to its own; for want of a good set


@dataclass(eq=False)
class Track:
    person: Person
    step: Step
    keyframe: Keyframe
    reading: Reading
    check: Check  # of identity; the latest
    vouched: np.ndarray  # the cells of the latest window that was surely this person's
    stillness: Stillness
    budget: Budget
    checked_at: float = 0.0  # its age at the latest identity check


def follow(fitter: PersonFitter, track: Track, view: View, elapsed: float) -> Step:
    """Fit a new frame's prediction against the good set, and score it."""
    last, pull = track.step, fitter.tuning.pull * min(FRAME_TIME / elapsed, 2.0)
    same = view.is_unchanged and track.keyframe.age < last.age
    seen = view.prediction
    near = last.near if same else track.person.good.neighbours(key_of(seen.located, seen.window))
    if near is None:
        seen = seen.moved(seen.located + track.keyframe.correction, seen.placement, seen.window)
    fit = fitter.follow(seen, near, track.keyframe.bases, last.fit.points, pull)
    doubtful = _is_doubtful(fitter, fit)
    doubt = min(max(last.doubt + (elapsed if doubtful else -elapsed), 0), 2 * fitter.tuning.rescue_time)
    restless = last.doubt > 0 or last.view.after_jump is not None
    return Step(last.age + elapsed, view, near, fit, last.fit.points, pull, doubtful, doubt, restless)


def _is_doubtful(fitter: PersonFitter, fit: Fit) -> bool:
    limits = fitter.models.thresholds
    faint = fit.prediction.presence < limits.start_presence
    return faint or fit.confidence < fitter.tuning.rescue_below or fit.excess > limits.rescue_excess


def is_faint(limits: Thresholds, seen: Prediction) -> bool:
    """Too poor to be told from a lookalike."""
    return seen.presence < limits.keep_presence or seen.spread > limits.keep_spread


def wants_rescue(fitter: PersonFitter, step: Step, budget: Budget) -> bool:
    """Rescue is for a passing harm. A face that stays hard is taught by its own keyframes instead, at a
    fraction of the cost, unless it may be gone.
    """
    if not step.is_doubtful:
        return False
    limits = fitter.models.thresholds
    is_plain = step.fit.excess > fitter.tuning.plain_harm * limits.rescue_excess or step.near is None
    affordable = is_plain or budget.has_credit or step.view.refinement is not None
    passing = step.doubt <= fitter.tuning.rescue_time
    return (passing and affordable) or is_faint(limits, step.fit.prediction)


def rescue(fitter: PersonFitter, step: Step) -> Step:
    """Re-fit from the view's refined prediction, and keep the better fit."""
    view = step.view
    if step.near is None:
        fit = fitter.follow(view.refined, None, step.fit.bases, step.before, step.pull)
    else:
        fit = fitter.rescue(view.refined, step.near, [step.before], step.pull, fitter.tuning.rescue_likeness)
    return step._replace(fit=fit, rescued=True) if fitter.is_better(fit, step.fit.confidence) else step


def wants_keyframe(fitter: PersonFitter, track: Track) -> bool:
    """Whether this frame is worth a gallery fit: it is new or clearer, or an audit is due."""
    tuning, near, fit = fitter.tuning, track.step.near, track.step.fit
    # A rescue has paid for the keyframe network already, and a new entry may end a run of rescues.
    paid = track.step.rescued and not track.step.view.is_unchanged
    allowed = track.keyframe.age + (tuning.rescued_keyframe_gap if paid else tuning.keyframe_gap)
    # On top of a frame's other work, a keyframe would make it stutter.
    if track.step.age < allowed or not (paid or (track.budget.is_idle and track.budget.has_credit)):
        return False
    if near is None:
        return True
    clearer = fit.spread < tuning.clearer**2 * near.entries[0].error
    lasting = fit.confidence >= tuning.admit_above or track.step.doubt > tuning.rescue_time
    new = lasting and (clearer or near.distance > tuning.novelty)
    due = track.step.age >= allowed + tuning.audit_gap
    # A keyframe fit alone may miss a plain cover, but it shows against what is usual for this person.
    return (new or due) and local_excess(fit.features) < fitter.models.thresholds.covered_excess


def wants_check(tuning: Tuning, track: Track) -> bool:
    """Whether to check who this is: after a jump, and now and then while the window is changing."""
    step = track.step
    if step.view.after_jump is not None and step.view.after_jump < tuning.drift_below:
        return True
    if step.age < track.checked_at + tuning.check_gap:
        return False
    if step.age < NEW_TIME or step.age >= track.checked_at + NEW_TIME:
        return True
    return not step.view.is_unchanged and compare(track.vouched, step.view.cells)[0] < tuning.drift_below
