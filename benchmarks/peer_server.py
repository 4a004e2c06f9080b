"""Runs one peer inside its own environment, and answers frames on stdin with landmarks on stdout.

Request: int32 height and width, then BGR bytes; height 0 starts a new clip.
Answer: float64 seconds and face count, then 68 × 2 float64 for each face.
"""

import json
import os
import struct
import sys
import time

import numpy as np

DLIB_MODEL = "/usr/share/dlib/shape_predictor_68_face_landmarks.dat"  # Debian's libdlib-data


def mediapipe_tracker(refine, still, faces, mapping):
    from mediapipe.python.solutions.face_mesh import FaceMesh

    mesh = FaceMesh(static_image_mode=still, max_num_faces=faces, refine_landmarks=refine)
    weights = np.zeros((68, 478 if refine else 468))
    with open(mapping) as file:
        for point, pairs in enumerate(json.load(file)["refine" if refine else "plain"]):
            for vertex, weight in pairs:
                weights[point, vertex] += weight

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


def main():
    name, mapping = sys.argv[1:]
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    track = None
    while header := sys.stdin.buffer.read(8):
        height, width = struct.unpack("ii", header)
        if height == 0:  # the width is then the most faces wanted, negative for still pictures
            if name == "dlib":
                track = track or dlib_tracker()
            else:
                track = mediapipe_tracker(name == "refined", width < 0, abs(width), mapping)
            continue
        frame = np.frombuffer(sys.stdin.buffer.read(height * width * 3), np.uint8)
        seconds, shapes = track(frame.reshape(height, width, 3))
        answers.write(np.concatenate([[seconds, len(shapes)], np.ravel(shapes)]).tobytes())
        answers.flush()


if __name__ == "__main__":
    main()
