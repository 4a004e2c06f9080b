"""Runs one peer inside its own environment, and answers frames on stdin with landmarks on stdout.

Request: int32 height and width, then BGR bytes; height 0 starts a new clip.
Answer: float64 seconds, face count and row width, then a row of float64 for each face: 68 × 2 of landmarks
and, from Face Landmarker, the irises (right, left), the rotation, the blendshapes and Intel's gaze.
"""

import itertools
import json
import os
import struct
import sys
import time

import numpy as np

DLIB_MODEL = "/usr/share/dlib/shape_predictor_68_face_landmarks.dat"  # Debian's libdlib-data


def weights_of(data, refine):
    """From MediaPipe's mesh to 68 points."""
    weights = np.zeros((68, 478 if refine else 468))
    with open(f"{data}/mediapipe_to_68.json") as file:
        for point, pairs in enumerate(json.load(file)["refine" if refine else "plain"]):
            for vertex, weight in pairs:
                weights[point, vertex] += weight
    return weights


def mediapipe_tracker(refine, still, faces, data):
    from mediapipe.python.solutions.face_mesh import FaceMesh

    mesh = FaceMesh(static_image_mode=still, max_num_faces=faces, refine_landmarks=refine)
    weights = weights_of(data, refine)

    def track(frame):
        rgb = np.ascontiguousarray(frame[..., ::-1])
        start = time.perf_counter()
        found = mesh.process(rgb).multi_face_landmarks or []
        seconds = time.perf_counter() - start
        meshes = [np.array([(p.x, p.y) for p in face.landmark]) for face in found]
        return seconds, [weights @ (points * frame.shape[1::-1] - 0.5) for points in meshes]

    return track


def landmarker_tracker(with_gaze, still, faces, data):
    """Face Landmarker with everything on. Rotations are ours, and measured from the line to the camera."""
    import mediapipe
    from mediapipe.tasks.python import BaseOptions, vision
    from scipy.spatial.transform import Rotation

    options = vision.FaceLandmarkerOptions(
        BaseOptions(f"{data}/labellers/face_landmarker.task"),
        vision.RunningMode.IMAGE if still else vision.RunningMode.VIDEO,
        faces,
        output_face_blendshapes=True,
        output_facial_transformation_matrixes=True,
    )
    marker, weights = vision.FaceLandmarker.create_from_options(options), weights_of(data, True)
    clock, flip = itertools.count(0, 33), np.diag([1, -1, -1])
    gaze_of = intel_gaze(data) if with_gaze else lambda *_: np.full(3, np.nan)

    def track(frame):
        image = mediapipe.Image(mediapipe.ImageFormat.SRGB, np.ascontiguousarray(frame[..., ::-1]))
        start = time.perf_counter()
        found = marker.detect(image) if still else marker.detect_for_video(image, next(clock))
        seconds, rows = time.perf_counter() - start, []
        for face, matrix, shapes in zip(
            found.face_landmarks, found.facial_transformation_matrixes, found.face_blendshapes, strict=True
        ):
            points = np.array([(p.x, p.y) for p in face]) * frame.shape[1::-1] - 0.5
            to_axis = Rotation.align_vectors([[0, 0, 1]], [flip @ matrix[:3, 3]])[0]
            turn = to_axis * Rotation.from_matrix(flip @ matrix[:3, :3] @ flip)
            values = [shape.score for shape in shapes[1:]]  # by name; the first is "_neutral"
            gaze = gaze_of(frame, points[[33, 133, 362, 263]], turn)
            parts = weights @ points, points[[468, 473]], turn.as_matrix(), values, gaze
            rows.append(np.concatenate(parts, axis=None))
        return seconds, rows

    return track


def intel_gaze(data):
    """Intel's network, from a frame, the four eye corners and the head's rotation."""
    import cv2
    import openvino
    from scipy.spatial.transform import Rotation

    path = f"{data}/labellers/gaze-estimation-adas-0002.xml"
    network = openvino.Core().compile_model(path, "CPU", {"INFERENCE_NUM_THREADS": 1})

    def gaze_of(frame, corners, turn):
        roll, crops = np.arctan2(*(corners[3] - corners[0])[::-1]), []
        for first, second in corners.reshape(2, 2, 2):
            centre, scale = (first + second) / 2, 60 / (1.8 * np.linalg.norm(second - first))
            matrix = cv2.getRotationMatrix2D(centre.tolist(), np.degrees(roll), scale)
            matrix[:, 2] += 29.5 - centre
            crop = cv2.warpAffine(frame, matrix, (60, 60), borderMode=cv2.BORDER_REPLICATE)
            crops.append(crop.transpose(2, 0, 1)[None].astype(np.float32))
        rolled = Rotation.from_euler("z", roll)
        yaw, pitch, _ = (rolled.inv() * turn).as_euler("YXZ", degrees=True)
        angles = np.float32([[-yaw, pitch, 0]])
        inputs = {"left_eye_image": crops[0], "right_eye_image": crops[1], "head_pose_angles": angles}
        x, y, z = network(inputs)[0][0]
        return rolled.apply([x, -y, -abs(z)]) / np.linalg.norm([x, y, z])

    return gaze_of


def dlib_tracker():
    import dlib

    detector, predictor = dlib.get_frontal_face_detector(), dlib.shape_predictor(DLIB_MODEL)

    def track(frame):
        """Only the predictor is timed. Detection runs on a copy at most 400 pixels wide."""
        rgb = np.ascontiguousarray(frame[..., ::-1])
        step = -(-max(frame.shape) // 400)
        boxes = detector(np.ascontiguousarray(rgb[::step, ::step]))
        start = time.perf_counter()
        found = [predictor(rgb, dlib.scale_rect(box, step)) for box in boxes]
        seconds = time.perf_counter() - start
        return seconds, [np.array([(p.x, p.y) for p in face.parts()], float) for face in found]

    return track


def main():
    name, data = sys.argv[1:]
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    track = None
    while header := sys.stdin.buffer.read(8):
        height, width = struct.unpack("ii", header)
        if height == 0:  # the width is then the most faces wanted, negative for still pictures
            if name == "dlib":
                track = track or dlib_tracker()
            elif name in ("landmarker", "labeller"):
                track = landmarker_tracker(name == "labeller", width < 0, abs(width), data)
            else:
                track = mediapipe_tracker(name == "refined", width < 0, abs(width), data)
            continue
        frame = np.frombuffer(sys.stdin.buffer.read(height * width * 3), np.uint8)
        seconds, shapes = track(frame.reshape(height, width, 3))
        answers.write(
            np.concatenate([[seconds, len(shapes), np.size(shapes[:1])], np.ravel(shapes)]).tobytes()
        )
        answers.flush()


if __name__ == "__main__":
    main()
