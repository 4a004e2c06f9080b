"""Print head pose and mouth opening from a camera:  python demos/webcam.py [INDEX_OR_FILE]"""

import sys
from math import degrees

import cv2

from tracker import FaceTracker

source = sys.argv[1] if len(sys.argv) > 1 else "0"
camera = cv2.VideoCapture(int(source) if source.isdigit() else source)
if not camera.isOpened():
    sys.exit(f"cannot open camera {source}")

tracker = FaceTracker(max_faces=1)
while (read := camera.read())[0]:
    for face in tracker.update(read[1]):
        yaw, pitch = degrees(face.pose.ry), degrees(face.pose.rx)
        print(f"yaw {yaw:+4.0f}  pitch {pitch:+4.0f}  mouth {face.mouth_open:.2f}")
