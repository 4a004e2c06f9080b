"""MediaPipe's Face Landmarker and Intel's gaze network, as a script for an environment of their own.

It answers pictures on stdin with faces on stdout, and imports nothing of ours.
Request: int32 height and width, then BGR bytes. Height 0 starts a new clip; the width is then the most faces
wanted, negative for still pictures.
Answer: float64 seconds, face count and row width, then a row of float64 for each face: 68 × 2 of landmarks
and, from Face Landmarker, the irises (right, left), the rotation, the blendshapes and Intel's gaze.
"""

import itertools
import json
import os
import struct
import sys
import time
from collections.abc import Callable

import numpy as np

Track = Callable[[np.ndarray], tuple[float, list[np.ndarray]]]  # from a frame to seconds and rows
TO_OUR_AXES = np.diag([1, -1, -1])


def weights_of(data: str, refine: bool) -> np.ndarray:
    """From MediaPipe's mesh to 68 points."""
    weights = np.zeros((68, 478 if refine else 468))
    with open(f"{data}/mediapipe_to_68.json") as file:
        for point, pairs in enumerate(json.load(file)["refine" if refine else "plain"]):
            for vertex, weight in pairs:
                weights[point, vertex] += weight
    return weights


def landmarker(with_gaze: bool, still: bool, faces: int, data: str) -> Track:
    """With everything on. For a face in the picture's middle, its rotation is from the line to the camera.

    The matrix's translation is to a point deep in the skull, so it does not say where that line runs.
    """
    import mediapipe
    from mediapipe.tasks.python import BaseOptions, vision

    options = vision.FaceLandmarkerOptions(
        BaseOptions(f"{data}/labellers/face_landmarker.task"),
        vision.RunningMode.IMAGE if still else vision.RunningMode.VIDEO,
        faces,
        output_face_blendshapes=True,
        output_facial_transformation_matrixes=True,
    )
    marker, weights = vision.FaceLandmarker.create_from_options(options), weights_of(data, True)
    clock, gaze_of = itertools.count(0, 33), intel_gaze(data) if with_gaze else lambda *_: np.full(3, np.nan)

    def track(frame: np.ndarray) -> tuple[float, list[np.ndarray]]:
        image = mediapipe.Image(mediapipe.ImageFormat.SRGB, np.ascontiguousarray(frame[..., ::-1]))
        start = time.perf_counter()
        found = marker.detect(image) if still else marker.detect_for_video(image, next(clock))
        seconds, rows = time.perf_counter() - start, []
        for face, matrix, shapes in zip(
            found.face_landmarks, found.facial_transformation_matrixes, found.face_blendshapes, strict=True
        ):
            points = np.array([(p.x, p.y) for p in face]) * frame.shape[1::-1] - 0.5
            turn = TO_OUR_AXES @ matrix[:3, :3] @ TO_OUR_AXES
            values = [shape.score for shape in shapes[1:]]  # by name; the first is "_neutral"
            gaze = gaze_of(frame, points[[33, 133, 362, 263]], turn)
            rows.append(np.concatenate([weights @ points, points[[468, 473]], turn, values, gaze], axis=None))
        return seconds, rows

    return track


def intel_gaze(data: str) -> Callable[..., np.ndarray]:
    """From a frame, the four eye corners and the head's rotation."""
    import cv2
    import openvino
    from scipy.spatial.transform import Rotation

    path = f"{data}/labellers/gaze-estimation-adas-0002.xml"
    network = openvino.Core().compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": 1})

    def gaze_of(frame: np.ndarray, corners: np.ndarray, turn: np.ndarray) -> np.ndarray:
        roll, crops = np.arctan2(*(corners[3] - corners[0])[::-1]), []
        for first, second in corners.reshape(2, 2, 2):
            centre, scale = (first + second) / 2, 60 / (1.8 * np.linalg.norm(second - first))
            matrix = cv2.getRotationMatrix2D(centre.tolist(), np.degrees(roll), scale)
            matrix[:, 2] += 29.5 - centre
            crop = cv2.warpAffine(frame, matrix, (60, 60), borderMode=cv2.BORDER_REPLICATE)
            crops.append(crop.transpose(2, 0, 1)[None].astype(np.float32))
        rolled = Rotation.from_euler("z", roll)
        yaw, pitch, _ = (rolled.inv() * Rotation.from_matrix(turn)).as_euler("YXZ", degrees=True)
        angles = np.array([[-yaw, pitch, 0]], np.float32)
        inputs = {"left_eye_image": crops[0], "right_eye_image": crops[1], "head_pose_angles": angles}
        x, y, z = network(inputs)[0][0]
        return rolled.apply([x, -y, -abs(z)]) / np.linalg.norm([x, y, z])

    return gaze_of


def serve(start: Callable[[bool, int], Track]) -> None:
    """`start` is given whether the pictures are stills, and the most faces wanted."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while header := sys.stdin.buffer.read(8):
        height, width = struct.unpack("ii", header)
        if height == 0:
            track = start(width < 0, abs(width))
            continue
        frame = np.frombuffer(sys.stdin.buffer.read(height * width * 3), np.uint8)
        seconds, rows = track(frame.reshape(height, width, 3))
        answers.write(np.concatenate([[seconds, len(rows), np.size(rows[:1])], np.ravel(rows)]).tobytes())
        answers.flush()


if __name__ == "__main__":
    serve(lambda still, faces: landmarker(sys.argv[1] == "labeller", still, faces, sys.argv[2]))
