"""What a fitted face means: every value of the schema, from its shape and the networks' readings."""

from functools import lru_cache

import numpy as np

from tracker.alignment.aligner import Fit
from tracker.alignment.evaluator import cap_by_visibility
from tracker.alignment.models import Models
from tracker.analysis.baseline import Baseline
from tracker.analysis.expression import (
    BOWED,
    hide_lowered_lids,
    write_expression,
    write_gaze,
    write_presences,
)
from tracker.analysis.head_fit import NO_ROTATION, HeadFit, HeadModel, fit_head
from tracker.analysis.openings import write_openings
from tracker.analysis.pose import Camera, along_the_line, in_camera
from tracker.analysis.reading import (
    EYE,
    FALLEN,
    NOTHING,
    READING,
    SHAPES,
    Reading,
    read_next,
    read_still,
)
from tracker.geometry.kernel import is_nan, kernel
from tracker.geometry.picture import Picture
from tracker.geometry.shapes import POINTS
from tracker.results import WIDTH, Face, Intrinsics

FrameSize = tuple[int, int]  # width and height in pixels
ROTATION_NOISE = np.radians(3.0)  # of the rotation network's answer
HIDDEN_SAY = 0.3  # a hidden point's weight in the pose; the networks' guess at it is still worth something
# Where each run of a face's values starts.
_CONFIDENCE, _PARTS, _POINTS, _FILLED, _POSE, _ANGLES, _SOLID, _OPENINGS = (
    output.at.start
    for output in (
        Face.confidence, Face.part_confidence, Face.landmarks, Face.filled,
        Face.pose, Face.head_angles, Face.landmarks_3d, Face.eye_open_left,
    )
)  # fmt: skip
_GAZES, _IRISES, _UNITS, _PRESENT, _SHAPES = (
    output.at.start
    for output in (
        Face.gaze_right,
        Face.iris_left,
        Face.action_units,
        Face.action_units_present,
        Face.blendshapes,
    )
)


@kernel
def _in_view(
    shape: np.ndarray,
    visibility: np.ndarray,
    frame_size: FrameSize,
    intrinsics: Intrinsics,
    known: bool,
    noise: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]:
    """Each point's visibility, which is 0 outside the picture; its say in the pose; `along_the_line`."""
    seen, sureness = np.empty(POINTS, np.float32), np.empty(POINTS)
    for i in range(POINTS):
        inside = -0.5 <= shape[i, 0] <= frame_size[0] - 0.5 and -0.5 <= shape[i, 1] <= frame_size[1] - 0.5
        seen[i] = inside * visibility[i]
        sureness[i] = (HIDDEN_SAY + (1 - HIDDEN_SAY) * seen[i]) / noise[i]
    points, line, distance = along_the_line(shape, intrinsics, known)
    return seen, sureness, points, line, distance


@kernel
def _placed(
    shape: np.ndarray,
    scores: np.ndarray,
    visibility: np.ndarray,
    reading: np.ndarray,
    own: np.ndarray,
    head: tuple[np.ndarray, float, np.ndarray, np.ndarray, np.ndarray],
    line: np.ndarray,
    intrinsics: Intrinsics,
) -> tuple[np.ndarray, np.ndarray]:
    """A face's values but for gaze and expression, and what `write_openings` returns."""
    values, scores, (turn, scale, centre, _, solid) = np.full(WIDTH, np.nan), scores.copy(), head
    cap_by_visibility(scores, visibility)
    values[_CONFIDENCE], values[_FILLED] = scores[0], 0
    for k in range(1, len(scores)):
        values[_PARTS + k - 1] = scores[k]
    for i in range(2 * POINTS):
        values[_POINTS + i] = shape[i // 2, i % 2]
    pose = values[_POSE:]
    in_camera(shape, intrinsics, line, turn, scale, centre, solid, pose, values[_ANGLES:], values[_SOLID:])
    lids = reading[READING - 1], reading[READING - 1 - EYE]
    pixels, is_read = intrinsics[1] / pose[2], not is_nan(reading[0])
    return values, write_openings(shape, visibility, own, turn, pixels, lids, is_read, values[_OPENINGS:])


@kernel
def _express(
    values: np.ndarray,
    reading: np.ndarray,
    rest: np.ndarray,
    shape: np.ndarray,
    visibility: np.ndarray,
    openings: np.ndarray,
    line: np.ndarray,
    turn: np.ndarray,
    gains: np.ndarray,
    bars: np.ndarray,
) -> None:
    present, shapes = values[_PRESENT:], values[_SHAPES:]
    look = write_gaze(reading, shape, openings, line, turn, values[_GAZES:], values[_IRISES:])
    write_expression(reading, rest, visibility, look, openings[2], gains, present, shapes)
    if values[_ANGLES] > BOWED and not reading[FALLEN]:
        hide_lowered_lids(present, bars, shapes)
    write_presences(present, bars, values[_UNITS:])


class Analyser:
    def __init__(self, pack: Models, camera: Camera, analyse: bool) -> None:
        """Without `analyse`, only points, pose and openings are worked out."""
        self._pack, self._intrinsics, self._analyse = pack, lru_cache(4)(camera.intrinsics), analyse
        self._model = HeadModel.of(pack.head)
        self._all_modes = np.concatenate([self._model.identity, self._model.expression])
        self._known = bool(camera.fx or camera.fy)

    def read(
        self, frame: Picture, fit: Fit, last: Reading | None, elapsed: float, unchanged: bool = False
    ) -> Reading:
        """`last` is the track's reading before, and `unchanged` the motion gate's verdict."""
        if not self._analyse:
            return NOTHING
        if last is None:
            return read_still(self._pack, frame, fit.prediction.placement, fit.points)
        return read_next(self._pack, frame, fit, last, elapsed, unchanged)

    def learn(self, baseline: Baseline, fit: Fit, reading: np.ndarray, frame_size: FrameSize) -> None:
        """Learn from a keyframe fit: a track's first, and later ones that are confident and checked."""
        self.learn_head(baseline, fit, frame_size)
        if self._analyse:
            baseline.add_expression(reading[:SHAPES], self._pack.units["rest"], self._pack.units["most_rest"])

    def learn_head(self, baseline: Baseline, fit: Fit, frame_size: FrameSize) -> None:
        model, seen, network = self._model, fit.prediction, self._pack.rotation_net
        if not baseline.is_head_held:
            # Points alone hardly tell a nod from a long nose. The network sees more, and so sets the shape.
            turn = seen.rotation
            if turn is None:
                turn = network.read(seen.window, seen.placement).rotation
            assert turn is not None
            head = self._fit(
                fit.shape, seen.visibility, model.mean, self._all_modes, frame_size, turn / ROTATION_NOISE**2
            )[0]
            calm = 1 / (1 + np.square(head.weights[len(model.identity) :]).sum())
            baseline.add_view(model, head, calm * (fit.confidence + 0.02))

    def describe(
        self,
        shape: np.ndarray,
        scores: np.ndarray,
        visibility: np.ndarray,
        reading: np.ndarray,
        baseline: Baseline,
        frame_size: FrameSize,
    ) -> np.ndarray:
        """A face's `values`. `scores` are the confidence in the face and then in each part."""
        own = self._model.mean if baseline.head is None else baseline.head
        head, visibility, line = self._fit(shape, visibility, own, self._model.expression, frame_size)
        intrinsics = self._intrinsics(*frame_size)
        values, openings = _placed(shape, scores, visibility, reading, own, head[:5], line, intrinsics)
        if reading.item(0) >= 0:
            units, rest = self._pack.units, baseline.rest
            _express(
                values, reading, units["rest"] if rest is None else rest, shape, visibility, openings,
                line, head.rotation, units["gains"], units["bars"],
            )  # fmt: skip
            if baseline.calibration:
                shapes = values[Face.blendshapes.at]
                np.minimum(shapes * baseline.calibration.gain, 1, out=shapes)
        return values

    def _fit(
        self,
        shape: np.ndarray,
        visibility: np.ndarray,
        mean: np.ndarray,
        modes: np.ndarray,
        frame_size: FrameSize,
        expected: np.ndarray = NO_ROTATION,
    ) -> tuple[HeadFit, np.ndarray, np.ndarray]:
        """The head, what is in view of it, and the line along which it was fitted."""
        model, intrinsics = self._model, self._intrinsics(*frame_size)
        visibility, sureness, points, line, distance = _in_view(
            shape, visibility, frame_size, intrinsics, self._known, model.noise
        )
        return fit_head(points, sureness, mean, modes, model.slide, distance, expected), visibility, line
