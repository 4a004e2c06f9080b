"""The frame loop. It alone changes a track or commits anything to a person."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from math import inf
from pathlib import Path

import numpy as np

from tracker.alignment.aligner import Fit
from tracker.alignment.detector import Detection, whole_picture
from tracker.geometry.change import scene_of
from tracker.geometry.kernel import PlainInterrupts
from tracker.geometry.limits import check_frame
from tracker.geometry.picture import Picture
from tracker.geometry.window import SIZE, placement_around, side_of
from tracker.results import Face
from tracker.tracking.acquisition import Acquired, acquire, acquire_box, coincide, quarter_turns, righted
from tracker.tracking.base import BaseTracker, Observation
from tracker.tracking.budget import GALLERY_FIT, IDENTITY_CHECK, REFINEMENT, Budget
from tracker.tracking.identity import (
    BEYOND_DOUBT,
    SURE,
    Check,
    Circumstances,
    checked,
    evidence,
    is_same_scene,
    is_unclear,
    sample_from,
)
from tracker.tracking.motion_gate import first_view, next_view, refine
from tracker.tracking.people import Person
from tracker.tracking.search import TURNS, Search
from tracker.tracking.stillness import CHALLENGE_TIME, Rivals, Stillness
from tracker.tracking.track import (
    Keyframe,
    Step,
    Track,
    follow,
    is_faint,
    rescue,
    wants_check,
    wants_keyframe,
    wants_rescue,
)

DOUBT_TIME = 10.0  # seconds for which a new id may still turn out to be someone known
EAGER_TIME = 0.5  # seconds after a loss in which every frame is searched for large faces
RETURN_TIME = 1.0  # and in which someone who was lost in a blur is expected back
NEAR = 5.0  # times the distance within which two windows are on one face: two faces' widths
PACE = 15.0  # the same for each second since: a brisk walk
_warmed: set[tuple[Path, bool]] = set()


class FaceTracker(BaseTracker):
    """Tracks every face in a stream of frames. Call `update` with each, in order."""

    def reset(self) -> None:
        super().reset()
        self._search = Search(self.models, self.tuning)
        self._lost_at, self._turns = -inf, {0}
        self._ended: list[Track] = []  # the latest few
        self._rivals = Rivals()

    def fit_boxes(self, picture: Picture, boxes: Iterable[Sequence[float]]) -> list[Face]:
        """A face for each box of x, y, width and height, in order, with no detection.

        This starts afresh, as `reset` does, and later calls of `update` follow these faces.
        """
        picture = check_frame(picture)
        with PlainInterrupts():
            found = [acquire_box(self.fitter, picture, box) for box in boxes]
            self.reset()
            self._begin(picture)
            for face in found:
                self._start(picture, face)
            return self._faces(self._observations())

    def _observe(self, frame: Picture, elapsed: float, fresh: bool) -> list[Observation]:
        """Predict, fit and score; rescue or remember; detect.

        Each stage runs for all faces in turn, while its weights are in the processor's cache.
        """
        fitter, tracks, ended = self.fitter, self.tracks, []
        views = [next_view(fitter, track.step.view, track.step.fit, frame) for track in tracks]
        for track, view in zip(tracks, views, strict=True):
            track.step = follow(fitter, track, view, elapsed)
            track.budget.earn(elapsed)
        for track in tracks:
            if doubtful := wants_rescue(fitter, track.step, track.budget):
                self._refine(track)
                track.step = rescue(fitter, track.step)
            gone = doubtful and self._is_gone(track, frame)
            if gone or (wants_check(self.tuning, track) and not self._confirm(track, frame)):
                ended.append(track)
                continue
            step = track.step
            if step.fit.excess < self.models.thresholds.rescue_excess:  # or something is passing before it
                track.stillness = track.stillness.after(frame, step.fit.prediction.placement, self._now)
            track.reading = self.analyser.read(
                frame, step.fit, track.reading, elapsed, step.view.is_unchanged
            )
            if wants_keyframe(fitter, track):
                self._refine(track)
                track.budget.spend(GALLERY_FIT)
                self._remember(track, fitter.keyframe_fit(track.step.view.refined), track.step.fit)
        if ended or len(tracks) > 1:
            self._end(ended + self._duplicates(ended, frame), frame)
        self._detect(frame, elapsed, fresh)
        return self._observations()

    def _observations(self) -> list[Observation]:
        return [
            Observation(
                track.person, fit.shape, fit.scores, fit.prediction.visibility, track.reading.values, track
            )
            for track in self.tracks
            for fit in [track.step.fit]
        ]

    def _refine(self, track: Track) -> None:
        if track.step.view.refinement is None:
            track.step = track.step._replace(view=refine(self.fitter, track.step.view))
            track.budget.spend(REFINEMENT)

    def _remember(self, track: Track, keyframe: Fit, tracked: Fit | None) -> None:
        """Learn from a fit that owes nothing to the good set. `tracked` is None on a first frame."""
        confident, view = self.fitter.is_good(keyframe), track.step.view
        correction = np.pad(keyframe.points - view.prediction.located[:, :2], ((0, 0), (0, 1)))
        if tracked is not None and not track.keyframe.confident:
            correction = (correction + track.keyframe.correction) / 2
        track.keyframe = Keyframe(track.step.age, keyframe.bases, confident, correction)
        if confident:
            self.fitter.admit(track.person.good, keyframe, view.prediction, view.refined, tracked, self._now)
        if confident or tracked is None:
            self.analyser.learn(track.person.baseline, keyframe, track.reading.values, self.frame_size)

    def _evidence(self, track: Track, frame: Picture) -> float:
        sample = sample_from(self.models, frame, track.step.fit.shape)
        return evidence(track.person.samples, sample, self.people.odds)

    def _is_gone(self, track: Track, frame: Picture) -> bool:
        """A face too poor to be told from a lookalike stays for as long as the embedding speaks for it."""
        seen, limits = track.step.view.refined, self.models.thresholds
        return is_faint(limits, seen) and (
            seen.presence < limits.least_presence or self._evidence(track, frame) < 0
        )

    def _confirm(self, track: Track, frame: Picture) -> bool:
        """Add this frame to what is known of a track's person. False if it shows another, or upside down."""
        step, person = track.step, track.person
        track.budget.spend(IDENTITY_CHECK)
        if righted(self.fitter, frame, step.fit.prediction, ways=1):
            return False
        new = Check(sample_from(self.models, frame, step.fit.shape), scene_of(frame))
        how = Circumstances(step.view.after_jump, step.restless, step.fit.prediction.visibility[17:].mean())
        if not (passed := checked(new, track.check, person.trusted, how, self.people.odds)):
            if not how.may_be_cut or track.check.odds < BEYOND_DOUBT:
                self.people.retract(person)
            return False
        self.people.note(person, new.sample, self._now, passed.odds)
        track.check, track.checked_at = passed, step.age
        track.vouched = step.view.cells if passed.odds >= SURE else track.vouched
        if step.age < DOUBT_TIME:
            track.person = self.people.join_if_known(person)
        return True

    def _duplicates(self, ended: list[Track], frame: Picture) -> list[Track]:
        """Of two tracks on one face, as when people cross, the one that it resembles less."""
        live = [
            (track, placement_around(track.step.fit.shape)) for track in self.tracks if track not in ended
        ]
        return [
            min(first, second, key=lambda track: self._evidence(track, frame))
            for (first, window), (second, other) in combinations(live, 2)
            if coincide(window, other)
        ]

    def _end(self, ended: list[Track], frame: Picture) -> None:
        """End tracks, and start again where each was: a cut often leaves a face in the same spot."""
        if ended:
            self._lost_at = self._now
            self.tracks = [track for track in self.tracks if track not in ended]
            self._ended = self._ended[-8:] + ended
        for track in ended:
            track.person.good.rest()
            if face := self._acquire(frame, track.step.fit.prediction.placement):
                self._start(frame, face)

    def _detect(self, frame: Picture, elapsed: float, fresh: bool) -> None:
        if self.tracks:  # newcomers are most likely upright, or the way up that the others are
            self._turns = {0, *(quarter_turns(track.step.fit.prediction.placement) for track in self.tracks)}
        if fresh:
            for turn in TURNS:
                if len(self.tracks) < self.max_faces and not any(t.keyframe.confident for t in self.tracks):
                    self._fill(frame, self._search.everywhere(frame, turn), turn == 0)
                if turn == 0 and not self.tracks:
                    self._fill(frame, [whole_picture(frame)], True)
        elif len(self.tracks) < self.max_faces:
            since_loss = self._now - self._lost_at
            eager = since_loss == 0 or (since_loss < EAGER_TIME and not self.tracks)
            self._fill(frame, self._search.share(frame, elapsed, self._turns, not self.tracks, eager), False)
        else:
            self._take_over(frame, elapsed)

    def _take_over(self, frame: Picture, elapsed: float) -> None:
        """With no room left, a face that changes takes the place of one that never does, or is far smaller.

        One that never changes takes only that of a far smaller one that does not either.
        """
        now = self._now
        moves, size, index = min(
            (not track.stillness.is_still(now), _size_of(track.step.fit), index)
            for index, track in enumerate(self.tracks)
        )
        weakest, larger = self.tracks[index], self.tuning.takeover_size * size
        any_size = not moves and weakest.step.age > CHALLENGE_TIME
        for seen in self._search.larger(frame, elapsed, self._turns, 0 if any_size else larger):
            if not self._is_taken(seen.placement):
                self._rivals.note(frame, seen, now)
        for seen, moved in self._rivals.challengers(frame, now, inf if moves else larger):
            face = self._acquire(frame, seen.placement, seen.score)
            if face and ((moved and any_size) or _size_of(face.fit) > larger):
                self._start(frame, face, now if moved else -inf)
                self.tracks.remove(weakest)
                weakest.person.good.rest()
                return

    def _is_taken(self, window: np.ndarray) -> bool:
        return any(coincide(window, track.step.fit.prediction.placement) for track in self.tracks)

    def _fill(self, frame: Picture, detections: Iterable[Detection], thorough: bool) -> None:
        if thorough and self.max_faces < inf:  # with room for only some, the largest sure ones
            sure = self.models.thresholds.sure_score
            detections = sorted(detections, key=lambda one: (-min(one.score, sure), -one.size))
        for detection in detections:
            if len(self.tracks) >= self.max_faces:
                return
            if face := self._acquire(frame, detection.placement, detection.score, thorough):
                self._start(frame, face)

    def _acquire(
        self, frame: Picture, window: np.ndarray, score: float = 0.0, thorough: bool = False
    ) -> Acquired | None:
        taken = [placement_around(track.step.fit.shape) for track in self.tracks]
        return acquire(self.fitter, frame, window, score, thorough, taken)

    def _start(self, frame: Picture, face: Acquired, changed_at: float = -inf) -> None:
        fit, present = face.fit, [track.person for track in self.tracks]
        first = Check(face.sample, scene_of(frame))
        step = Step(0.0, first_view(self.fitter, fit), None, fit, fit.points, 0.0)
        track = Track(
            self.people.meet(face.sample, present, self._now, self._expected(fit, first)),
            step,
            Keyframe(0.0, fit.bases, False, 0 * fit.prediction.located),
            self.analyser.read(frame, fit, None, 0.0),
            first,
            step.view.cells,
            Stillness.of(frame, fit.prediction.placement, changed_at),
            Budget(self.tuning),
        )
        self.tracks.append(track)
        self._remember(track, fit, None)

    def _expected(self, fit: Fit, new: Check) -> Person | None:
        """Who an unclear newcomer probably is. Once the face is clear, its checks can still say otherwise."""
        for track in reversed(self._ended):
            person, step, away = track.person, track.step, self._now - track.person.last_seen
            if (
                step.restless
                and away < RETURN_TIME
                and coincide(step.fit.prediction.placement, fit.prediction.placement, NEAR + PACE * away)
                and is_unclear(new.sample, person.trusted)
                and is_same_scene(track.check, new)
            ):
                return person
        return None

    def _warm_up(self, analyse: bool) -> None:
        """Follow a box of noise for a frame, so that no real one waits for a file or a kernel to load."""
        if (self.models.folder, analyse) not in _warmed:
            noise = np.random.default_rng(0).integers(256, size=(SIZE, SIZE, 3), dtype=np.uint8)
            self.fit_boxes(noise, [(-SIZE / 2, -SIZE / 2, 2 * SIZE, 2 * SIZE)])
            (track,) = self.tracks
            fit, view = track.step.fit, track.step.view
            for _ in range(2):  # noise earns no good set, and the second time finds a neighbour in it
                self.fitter.admit(track.person.good, fit, view.prediction, view.refined, fit, 0.0)
            self.analyser.read(noise, fit, track.reading, 1.0)
            self.update(noise)
            self.models.detector.detect(noise)
            self.reset()
            _warmed.add((self.models.folder, analyse))


def _size_of(fit: Fit) -> float:
    return side_of(fit.prediction.placement)
