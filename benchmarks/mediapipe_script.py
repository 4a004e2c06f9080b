"""The plain MediaPipe script that `facetrack track` is timed against: VIDEO CSV MAPPING."""

import json
import sys

import cv2
import numpy as np
from mediapipe.python.solutions.face_mesh import FaceMesh

video, output, mapping = sys.argv[1:]
with open(mapping) as file:
    points = json.load(file)["plain"]
capture, mesh = cv2.VideoCapture(video), FaceMesh(max_num_faces=1)
with open(output, "w") as rows:
    while (read := capture.read())[0]:
        height, width = read[1].shape[:2]
        for face in mesh.process(cv2.cvtColor(read[1], cv2.COLOR_BGR2RGB)).multi_face_landmarks or []:
            marks = face.landmark
            shape = [
                (sum(w * marks[v].x for v, w in pairs), sum(w * marks[v].y for v, w in pairs))
                for pairs in points
            ]
            rows.write(
                ",".join(
                    f"{value:.2f}" for value in (np.array(shape) * (width, height) - 0.5).ravel().tolist()
                )
                + "\n"
            )
