"""Time per frame on one pinned core, beside MediaPipe in the same run."""

import os
from contextlib import contextmanager

import cv2
import numpy as np

from benchmarks import clips
from benchmarks.ours import Ours
from benchmarks.peers import Peer

WARM_UP = 10  # frames of each clip that are left out
REPEATS = 10  # of the four-face clip, which alone is over too soon to average out a machine's noise
SIZES = {"VGA": (640, 480), "1080p": (1920, 1080), "4K": (3840, 2160)}


@contextmanager
def one_core():
    """Peers started inside inherit it."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(before)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def times(runner, frames, faces):
    runner.start(faces)
    return np.array([runner.step(frame)[0] for frame in frames])


def compared(sources, peer, faces, peer_faces, analyse=False, **settings):
    """Each clip's own ratio, so that long, still clips cannot hide the rest.

    `sources` each give a clip's frames anew, so both sides get every frame fresh from a decoder.
    """
    pairs = [
        (times(Ours(analyse=analyse, **settings), source(), faces), times(peer, source(), peer_faces))
        for source in sources
    ]
    ours, theirs = (np.array([pair[side][WARM_UP:].mean() for pair in pairs]) for side in (0, 1))
    slow = np.percentile(np.concatenate([own[1:] for own, _ in pairs]), 99)
    return {
        "ours ms": 1e3 * np.median(ours),
        "peer ms": 1e3 * np.median(theirs),
        "times faster, median clip": np.median(theirs / ours),
        "worst clip": (theirs / ours).min(),
        "our p99 / peer's mean": slow / theirs.mean(),
    }


def per_frame(data, split, with_dlib):
    paths = [clip["path"] for clip in clips.listed(data, split, "one")]
    longest = sorted(clips.listed(data, split, "one"), key=lambda clip: -int(clip["frames"]))
    four = [clip["path"] for clip in longest[:4]]

    def resized(path, size):
        for frame in clips.frames_of(path, 350):
            scale = min(size[0] / frame.shape[1], size[1] / frame.shape[0])
            frame = cv2.resize(frame, None, None, scale, scale)
            yield cv2.copyMakeBorder(
                frame, 0, size[1] - frame.shape[0], 0, size[0] - frame.shape[1], cv2.BORDER_CONSTANT
            )

    def mosaic():
        for tiles in zip(*(resized(path, (480, 360)) for path in four), strict=False):
            yield np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])

    whole = [lambda path=path: clips.frames_of(path) for path in paths]
    with one_core():
        peer, landmarker = Peer("mediapipe", data), Peer("landmarker", data)
        table = {
            "points and pose, max_faces=1, against Face Mesh": compared(whole, peer, 1, 1),
            "the same, watching for newcomers": compared(whole, peer, None, 1),
            "everything on, max_faces=1, against Face Landmarker": compared(whole, landmarker, 1, 1, True),
        }
        table["open pack: points and pose"] = compared(whole, peer, 1, 1, models="open")
        table["open pack: watching for newcomers"] = compared(whole, peer, None, 1, models="open")
        table["open pack: everything on"] = compared(whole, landmarker, 1, 1, True, models="open")
        for name, size in SIZES.items():
            table[f"points and pose, {name}"] = compared(
                [lambda path=path, size=size: resized(path, size) for path in four], peer, 1, 1
            )
        table["points and pose, four faces"] = compared([mosaic] * REPEATS, peer, 4, 4)
        empty = [
            lambda clip=clip: clips.frames_of(clip["path"]) for clip in clips.listed(data, "test", "none")
        ]
        table["no face"] = compared(empty, peer, None, 1)
        if with_dlib:
            table["beside dlib's predictor alone"] = compared(whole[-2:], Peer("dlib", data), 1, 1)
    return table
