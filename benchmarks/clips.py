"""The real clips, and the ways in which the measures spoil them."""

import csv
from functools import cache
from itertools import islice

import cv2
import numpy as np

from tracker.video.reader import Video

CLEAN_FRAMES, PERIOD, SPOILT = 60, 30, 12  # after two clean seconds, 12 frames in every 30
DARK_GAIN, DARK_NOISE = 0.15, 5


def listed(data, split, *kinds):
    with open(data / "video/index.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split and row["faces"] in kinds]
    return [row | {"path": data / "video" / row["file"]} for row in rows]


def frames_of(path, count=None):
    return (frame.pixels for frame in islice(Video(path).frames(colour=True), count))


def track(runner, frames):
    """(N, 68, 2), NaN where no face was reported."""
    runner.start()
    return np.stack([[*runner.step(frame)[1], np.full((68, 2), np.nan)][0] for frame in frames])


def is_spoilt(number):
    return (number >= CLEAN_FRAMES) & ((number - CLEAN_FRAMES) % PERIOD < SPOILT)


@cache
def _noise():
    return np.random.default_rng(0).standard_normal(2**23, np.float32)


def noisy(frame, sigma, rng, gain=1.0):
    """The same noise in every colour, so that `sigma` is in grey levels."""
    count = frame.shape[0] * frame.shape[1]
    noise = _noise()[(first := rng.integers(2**23 - count)) : first + count].reshape(frame.shape[:2])
    return cv2.addWeighted(
        frame, gain, noise if frame.ndim == 2 else cv2.merge([noise] * 3), sigma, 0, dtype=cv2.CV_8U
    )


def cover(number, frame, shape, rng):
    """A textured, skin-toned ellipse, sweeping over the mouth and the eyes by turns."""
    size, (stretch, step) = np.ptp(shape, axis=0).max(), divmod(number - CLEAN_FRAMES, PERIOD)
    centre = shape[slice(36, 48) if stretch % 2 else slice(48, 68)].mean(0) + (
        size * 0.7 * (step / (SPOILT - 1) - 0.5),
        0,
    )
    mask = cv2.ellipse(np.zeros(frame.shape[:2], np.uint8), (centre, (size / 2, size * 2 / 3), 0), 255, -1)
    x, y = shape[29].astype(int).clip(3, np.array(mask.shape[::-1]) - 4)
    skin = np.full_like(frame, np.median(frame[y - 3 : y + 4, x - 3 : x + 4], (0, 1)))
    grain = np.random.default_rng(abs(stretch)).standard_normal((64, 64), np.float32)
    matrix = np.column_stack([np.eye(2) * size / 16, centre - 2 * size])
    texture = cv2.warpAffine(grain, matrix, mask.shape[::-1])
    skin = cv2.addWeighted(
        skin, 1, texture if frame.ndim == 2 else cv2.merge([texture] * 3), 15, 0, dtype=cv2.CV_8U
    )
    return cv2.copyTo(skin, mask, frame.copy())


def blur(number, frame, shape, rng):
    return cv2.blur(frame, (int(0.13 * np.ptp(shape, axis=0).max()) | 1, 1))


def dark(number, frame, shape, rng):
    return noisy(frame, DARK_NOISE, rng, DARK_GAIN)


HARMS = {"cover": cover, "blur": blur, "dark": dark}


def spoilt(frames, shapes, harm, when=is_spoilt):
    rng = np.random.default_rng(0)
    return [
        harm(number, frame, shape, rng) if when(number) and np.isfinite(shape).all() else frame
        for number, (frame, shape) in enumerate(zip(frames, shapes, strict=True))
    ]


def shaken(frames):
    """The frames moved by whole pixels, and by how much."""
    height, width = frames[0].shape[:2]
    offsets = np.random.default_rng(0).normal(0, 0.0075 * min(height, width), (len(frames), 2)).round()
    moves = (np.column_stack([np.eye(2), offset]) for offset in offsets)
    border = cv2.BORDER_REPLICATE
    return [
        cv2.warpAffine(f, m, (width, height), borderMode=border) for f, m in zip(frames, moves, strict=True)
    ], offsets


def frozen(frame, count=90):
    rng = np.random.default_rng(0)
    return [noisy(frame, 6, rng) for _ in range(count)]
