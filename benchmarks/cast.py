"""Puppets of photos that no network has learnt from."""

from functools import cache
from itertools import groupby

import numpy as np

from benchmarks.clips import noisy
from tracker import Face, FaceTracker
from tracker.geometry.shapes import LOWER, UPPER
from tracker.results import UNSEEN
from tracker.training.data.bank import face_of
from tracker.training.puppets.film import Role, filmed
from tracker.training.puppets.puppet import Puppet
from tracker.training.puppets.rig import Rig
from tracker.video.pictures import pictures_in, read_picture

BACKDROP = np.full((288, 352), 110, np.uint8)
FOCAL, PLACE = 600.0, np.array([0, 0, 620.0])  # a face about 135 pixels high
SETTLE = 45  # frames at rest, in which a tracker may learn the person
SWELL = np.array([0.2, 0.5, 0.8, 1, 0.999, 0.7, 0.3, 0])  # an expression coming and going


@cache
def rig_of(data):
    return Rig(data / "head/ict_head.npz")


def _is_plain(shape):
    """Frontal, with eyes open, lips shut and no smile."""
    gaps, span = shape[LOWER, 1] - shape[UPPER, 1], shape[45, 0] - shape[36, 0]
    level = shape[[48, 54], 1].mean() > shape[62, 1] - 0.015 and shape[54, 0] - shape[48, 0] < 0.6 * span
    return level and abs(shape[30, 0]) < 0.15 and gaps[:4].min() > 0.065 and gaps[4:].max() < 0.03


def puppets(data, split, count):
    """The London set's for `test`, and 300-W's validation faces' for `tune`."""
    aligner, rng = FaceTracker().fitter, np.random.default_rng(0)
    paths = pictures_in(data / ("london" if split == "test" else "300w/validation"))
    for path in rng.permutation(paths):
        picture = read_picture(path)
        for face in aligner.models.detector.detect(picture)[:1]:
            seen = aligner.models.settle(picture, face.placement, -np.inf)
            photo = face_of(picture, aligner.first_fit(picture, seen).shape)
            if split == "test" or _is_plain(photo.shape):
                yield Puppet(rig_of(data), photo, True, rng)
                if (count := count - 1) == 0:
                    return


def film_of(puppet, acts):
    """Frames with a little noise, and their truths. An act that repeats is drawn once."""
    rng = np.random.default_rng(0)
    for _, run in groupby(acts, id):
        same = list(run)
        ((frame, (truth,)),) = filmed([Role(puppet, same[:1], PLACE)], BACKDROP, FOCAL)
        yield from ((noisy(frame, 1.5, rng), truth) for _ in same)


def tracked(puppet, acts, **settings):
    """A face for each frame, with nothing in it where the puppet was lost; and the truths."""
    tracker, (frames, truths) = FaceTracker(1, **settings), zip(*film_of(puppet, acts), strict=True)
    return [[*tracker.update(frame), Face(-1, UNSEEN, (1, 1, 0, 0))][0] for frame in frames], truths
