"""A video beside a 3D head that its pose, gaze and blendshapes drive.

python demos/driven_head.py [VIDEO [OUTPUT.mp4]]
"""

import sys
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from tracker import DEMO_CLIP, track_video
from tracker.training.puppets.raster import interpolated, normals_of, rasterised

SIDE = 360  # pixels
HEAD = dict(np.load(Path(__file__).parents[1] / "models/avatar.npz"))
TRIANGLES, MOVES = HEAD["triangles"].astype(np.int32), np.float32(HEAD["step"]) * HEAD["moves"].mT
TONES = np.array([200, 200, 60, 120, 250, 250, 0, 250, 0, 40])  # of each part, and last of the background
EYES = {5: "Left", 7: "Right"}  # the parts that are eyeballs


def driven(face):
    """The head as a grey picture. A shape that cannot be seen is left at rest."""
    shapes = {name: np.nan_to_num(value) for name, value in face.blendshapes.items()}
    weights = np.array([shapes[name] for name in HEAD["names"]], np.float32)
    local = HEAD["vertices"] + np.einsum("s,sva->va", weights, MOVES)
    pitch, yaw, roll = face.head_angles
    turned = Rotation.from_euler("YXZ", (yaw, pitch, roll)).apply(local).astype(np.float32, order="C")
    light = 0.3 + 0.7 * np.abs(normals_of(turned, TRIANGLES) @ np.float32((0.3, 0.5, 0.81)))
    hit, shares, _ = rasterised(
        turned, np.array([[1.6, 0, SIDE / 2], [0, 1.6, 0.54 * SIDE]]), TRIANGLES, SIDE, SIDE
    )
    (x, y, _, lit), part = interpolated(
        hit, shares, TRIANGLES, np.column_stack([local, light]), HEAD["parts"]
    )
    picture = TONES[part] * np.where(part < 0, 1, lit)
    for ball, side in EYES.items():
        inward, down = (
            shapes[f"eyeLook{a}{side}"] - shapes[f"eyeLook{b}{side}"]
            for a, b in (("In", "Out"), ("Down", "Up"))
        )
        centre = local[HEAD["parts"] == ball].mean(0)
        iris = np.hypot(x - centre[0] + 7 * inward * np.sign(centre[0]), y - centre[1] - 7 * down) < 5.5
        picture[(part == ball) & iris] = 30
    return picture.astype(np.uint8)


def main(video=DEMO_CLIP, output="driven-head.mp4"):
    if Path(output).exists():
        sys.exit(f"{output} exists; give another name")
    writer = None
    for result in track_video(video, max_faces=1, pictures=True, models="open"):
        shown = cv2.resize(
            result.picture, (2 * round(SIDE / 2 * result.picture.shape[1] / len(result.picture)), SIDE)
        )
        head = driven(result.faces[0]) if result.faces else np.full((SIDE, SIDE), TONES[-1], np.uint8)
        both = np.hstack([shown, cv2.merge([head] * 3)])
        writer = writer or cv2.VideoWriter(output, cv2.VideoWriter.fourcc(*"mp4v"), 30, both.shape[1::-1])
        writer.write(both)
    writer.release()
    print(f"wrote {output}")


if __name__ == "__main__":
    main(*sys.argv[1:])
