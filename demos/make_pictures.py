"""Make the pictures in docs/, from the bundled clip and the 3D face."""

from pathlib import Path

import cv2
import numpy as np

from tracker import DEMO_CLIP, Camera, Face, FaceTracker, draw_faces
from tracker.alignment.models import load_models
from tracker.analysis.analyser import Analyser
from tracker.analysis.baseline import Baseline
from tracker.analysis.pose import rotation
from tracker.analysis.reading import UNREAD
from tracker.output.drawing import write
from tracker.results import projected

DOCS = Path(__file__).parents[1] / "docs"

clip, tracker = cv2.VideoCapture(str(DEMO_CLIP)), FaceTracker()
for _ in range(70):  # until the ball is over her mouth
    frame = clip.read()[1]
    faces = tracker.update(frame)
cv2.imwrite(str(DOCS / "demo.jpg"), draw_faces(frame, faces))

head, intrinsics, panels = load_models().head["mean"].T, Camera(fx=700).intrinsics(240, 240), []
analyser = Analyser(load_models(), Camera(fx=700), False)
for axis, name in enumerate(("Rx", "Ry", "Rz")):
    landmarks = projected(head @ rotation(*np.eye(3)[axis] * 0.5).T + (0, 22, 800), intrinsics)
    values = analyser.describe(landmarks, np.ones(7), np.ones(68), UNREAD, Baseline(), (240, 240))
    panel = draw_faces(np.full((240, 240, 3), 40, np.uint8), [Face(0, values, intrinsics)])
    panel[: int(landmarks[:, 1].min()) - 3] = 40  # no label
    write(panel, f"pose_{name} = +0.5", 55, 28)
    panels.append(panel)
cv2.imwrite(str(DOCS / "pose.png"), np.hstack(panels))
