"""What a fitted face means: every value of the schema, from its shape and the networks' readings."""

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
    EYES,
    FALLEN,
    READING,
    SHAPES,
    UNREAD,
    Reading,
    read_next,
    read_still,
)
from tracker.geometry.kernel import kernel
from tracker.geometry.picture import Picture
from tracker.geometry.shapes import POINTS
from tracker.results import UNSEEN, Face, Intrinsics

FrameSize = tuple[int, int]  # width and height in pixels
ROTATION_NOISE = np.radians(3.0)  # of the rotation network's answer
HIDDEN_SAY = 0.3  # a hidden point's weight in the pose; the networks' guess at it is still worth something
_NOTHING = Reading(UNREAD, UNREAD, UNREAD)
_NO_LIDS = np.empty(0, np.float32)
_GAZES = slice(Face.gaze_right.at.start, Face.gaze_angle.at.stop)
_IRISES = slice(Face.iris_left.at.start, Face.iris_right.at.stop)
_UNITS, _PRESENT, _SHAPES = Face.action_units.at, Face.action_units_present.at, Face.blendshapes.at
_POSE, _ANGLES, _SOLID = Face.pose.at, Face.head_angles.at, Face.landmarks_3d.at
_OPENINGS = slice(Face.eye_open_left.at.start, Face.mouth_open.at.stop)


@kernel
def _in_view(
    shape: np.ndarray, visibility: np.ndarray, frame_size: FrameSize, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's visibility, which is 0 outside the picture; and its weight in the pose."""
    seen, sureness = np.empty(POINTS, np.float32), np.empty(POINTS)
    for i in range(POINTS):
        inside = -0.5 <= shape[i, 0] <= frame_size[0] - 0.5 and -0.5 <= shape[i, 1] <= frame_size[1] - 0.5
        seen[i] = inside * visibility[i]
        sureness[i] = (HIDDEN_SAY + (1 - HIDDEN_SAY) * seen[i]) / noise[i]
    return seen, sureness


class Analyser:
    def __init__(self, pack: Models, camera: Camera, analyse: bool) -> None:
        """Without `analyse`, only points, pose and openings are worked out."""
        self._pack, self._camera, self._analyse = pack, camera, analyse
        self._model = HeadModel.of(pack.head)
        self._all_modes = np.concatenate([self._model.identity, self._model.expression])
        self._known = bool(camera.fx or camera.fy)

    def read(
        self, frame: Picture, fit: Fit, last: Reading | None, elapsed: float, unchanged: bool = False
    ) -> Reading:
        """`last` is the track's reading before, and `unchanged` the motion gate's verdict."""
        if not self._analyse:
            return _NOTHING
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
            sureness = _in_view(fit.shape, seen.visibility, frame_size, model.noise)[1]
            head = self._fit(
                fit.shape, sureness, model.mean, self._all_modes, frame_size, turn / ROTATION_NOISE**2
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
        model, values, is_read = self._model, UNSEEN.copy(), reading.item(0) >= 0
        own = model.mean if baseline.head is None else baseline.head
        visibility, sureness = _in_view(shape, visibility, frame_size, model.noise)
        cap_by_visibility(scores := scores.copy(), visibility)
        values[Face.confidence.at], values[Face.part_confidence.at] = scores[0], scores[1:]
        values[Face.landmarks.at], values[Face.filled.at] = shape.ravel(), 0
        head, line, intrinsics = self._fit(shape, sureness, own, model.expression, frame_size)
        in_camera(
            shape, intrinsics, line, head.rotation, head.scale, head.centre, head.shape,
            values[_POSE], values[_ANGLES], values[_SOLID],
        )  # fmt: skip
        lids = reading[READING - 1 : EYES : -EYE].copy() if is_read else _NO_LIDS
        pixels = intrinsics[1] / values.item(_POSE.start + 2)
        openings = write_openings(shape, visibility, own, head.rotation, pixels, lids, values[_OPENINGS])
        if is_read:
            units = self._pack.units
            look = write_gaze(reading, shape, openings, line, head.rotation, values[_GAZES], values[_IRISES])
            rest, present = units["rest"] if baseline.rest is None else baseline.rest, values[_PRESENT]
            write_expression(
                reading, rest, visibility, look, openings.item(2), units["gains"], present, values[_SHAPES]
            )
            if values.item(_ANGLES.start) > BOWED and not reading.item(FALLEN):
                hide_lowered_lids(present, units["bars"], values[_SHAPES])
            write_presences(present, units["bars"], values[_UNITS])
            if baseline.calibration:
                np.minimum(values[_SHAPES] * baseline.calibration.gain, 1, out=values[_SHAPES])
        return values

    def _fit(
        self,
        shape: np.ndarray,
        sureness: np.ndarray,
        mean: np.ndarray,
        modes: np.ndarray,
        frame_size: FrameSize,
        expected: np.ndarray = NO_ROTATION,
    ) -> tuple[HeadFit, np.ndarray, Intrinsics]:
        intrinsics = self._camera.intrinsics(*frame_size)
        points, line, distance = along_the_line(shape, intrinsics, self._known)
        return (
            fit_head(points, sureness, mean, modes, self._model.slide, distance, expected),
            line,
            intrinsics,
        )
