"""Face Mesh and dlib, as a script that speaks as the labeller's server does."""

import runpy
import sys
import time
from pathlib import Path

import numpy as np

SERVER = runpy.run_path(Path(__file__).parents[1] / "tracker/training/labelling/server.py")
DLIB_MODEL = "/usr/share/dlib/shape_predictor_68_face_landmarks.dat"  # Debian's libdlib-data


def mediapipe_tracker(refine, still, faces, data):
    from mediapipe.python.solutions.face_mesh import FaceMesh

    mesh = FaceMesh(static_image_mode=still, max_num_faces=faces, refine_landmarks=refine)
    weights = SERVER["weights_of"](data, refine)

    def track(frame):
        rgb = np.ascontiguousarray(frame[..., ::-1])
        start = time.perf_counter()
        found = mesh.process(rgb).multi_face_landmarks or []
        seconds = time.perf_counter() - start
        meshes = [np.array([(p.x, p.y) for p in face.landmark]) for face in found]
        return seconds, [weights @ (points * frame.shape[1::-1] - 0.5) for points in meshes]

    return track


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


if __name__ == "__main__":
    name, data = sys.argv[1:]
    if name == "dlib":
        tracker = dlib_tracker()
        SERVER["serve"](lambda *_: tracker)
    else:
        SERVER["serve"](lambda still, faces: mediapipe_tracker(name == "refined", still, faces, data))
