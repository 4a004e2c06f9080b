"""Make sample.mp4, which is animated from two public-domain stills.

Eileen Collins (NASA) comes with scikit-image, and Grace Hopper (US Navy) with Matplotlib.
Run from the checkout, after `pip install scikit-image`:  python demos/make_sample.py
"""

from pathlib import Path

import av
import cv2
import numpy as np
from matplotlib import cbook
from skimage import data

WIDTH, HEIGHT, RATE, SECONDS = 640, 360, 30, 8


def portrait(picture, centre, side):
    """A 256-pixel square round the head, with a soft edge as its fourth channel."""
    square = cv2.getRectSubPix(picture, (side, side), centre)
    square = cv2.resize(square, (256, 256), interpolation=cv2.INTER_AREA)
    alpha = cv2.ellipse(np.zeros((256, 256), np.uint8), ((128, 128), (205, 236), 0), 255, -1)
    return np.dstack([square, cv2.GaussianBlur(alpha, (0, 0), 4)])


def paste(frame, layer, x, y, degrees=0.0, scale=1.0):
    middle = np.array(layer.shape[1::-1]) / 2
    matrix = cv2.getRotationMatrix2D(middle, degrees, scale)
    matrix[:, 2] += (x, y) - middle
    moved = cv2.warpAffine(layer, matrix, (WIDTH, HEIGHT)).astype(np.float32)
    frame += (moved[..., :3] - frame) * moved[..., 3:] / 255


def frames():
    collins = portrait(data.astronaut()[..., ::-1].copy(), (224, 118), 230)
    hopper = cv2.imread(str(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False)))
    hopper = portrait(hopper, (262, 205), 410)
    ball = cv2.circle(np.zeros((80, 80, 4), np.uint8), (40, 40), 30, (60, 110, 200, 255), -1, cv2.LINE_AA)
    wall = np.linspace((120, 105, 90), (70, 60, 55), HEIGHT, dtype=np.float32)[:, None]
    for t in np.arange(RATE * SECONDS) / RATE:
        frame = np.repeat(wall, WIDTH, 1)
        away = np.interp(t, (3.5, 4.5, 5.5, 6.5), (0, 300, 300, 0))  # she leaves, and returns
        paste(
            frame,
            hopper,
            470 + away + 12 * np.sin(1.7 * t),
            180 + 8 * np.sin(2.3 * t),
            7 * np.sin(1.1 * t),
            1.15,
        )
        paste(
            frame,
            collins,
            175 + 25 * np.sin(1.3 * t),
            180 + 10 * np.sin(2 * t),
            12 * np.sin(1.5 * t),
            1.2 + 0.1 * np.sin(t),
        )
        paste(frame, ball, np.interp(t, (1.2, 3.2), (-50, 360)), np.interp(t, (2.7, 3.2), (222, 420)))
        yield frame.astype(np.uint8)


def main():
    with av.open(Path(__file__).with_name("sample.mp4"), "w") as output:
        stream = output.add_stream("libx264", RATE, {"crf": "22"}, width=WIDTH, height=HEIGHT)
        for frame in frames():
            output.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "bgr24")))
        output.mux(stream.encode())


if __name__ == "__main__":
    main()
