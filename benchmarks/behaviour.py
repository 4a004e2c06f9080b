"""Irises, gaze and expression. No real face here has measured gaze or coded units."""

import cv2
import numpy as np
import pandas

from benchmarks import cast, clips
from benchmarks.pose import faces_in
from tracker import FaceTracker
from tracker.analysis.blendshapes import CHANNELS, channels
from tracker.training.puppets.acting import any_act, any_rotation
from tracker.video.pictures import pictures_in, read_picture

MEASURED = CHANNELS[:-1]
CLIP_FRAMES = 210


def degrees_between(first, second):
    cosine = np.sum(first * second, -1) / np.linalg.norm(first, axis=-1) / np.linalg.norm(second, axis=-1)
    return np.degrees(np.arccos(np.clip(cosine, -1, 1)))


def gaze_of(face):
    """Measured from the line to the camera, as the peers' and the puppets' are."""
    x, y = np.tan(face.gaze_angle + np.arctan(np.divide(face.pose[:2], face.pose.tz)))
    return np.array([x, y, -1]) / np.sqrt(x * x + y * y + 1)


def shapes_of(face):
    return np.array([face.blendshapes[name] for name in MEASURED])


def _least_miss(found, truth):
    misses = [np.linalg.norm(pair - truth, axis=1).mean() for pair in found]
    return 100 * min(filter(np.isfinite, misses), default=np.nan) / np.linalg.norm(truth[0] - truth[1])


def irises(data, split, peer, **settings):
    """Over the faces that both find. BioID counts pixels from 1."""
    folder, tracker, errors = (
        data / "pupils" / ("pexels" if split == "test" else "bioid"),
        FaceTracker(**settings),
        [],
    )
    peer.start(faces=3, still=True)
    for file, *pupils in pandas.read_csv(folder / "labels.csv").to_numpy()[:: 1 if split == "test" else 4]:
        picture, truth = read_picture(folder / file), np.reshape(pupils, (2, 2)) - (split != "test")
        peer.step(picture)
        ours = [np.array([face.iris_right, face.iris_left]) for face in faces_in(tracker, picture)]
        errors.append([_least_miss(found, truth) for found in (ours, [one.irises for one in peer.extras])])
    errors = np.array(errors)
    both = (errors < 25).all(1)
    return {
        name: {
            "error %": column[both].mean(),
            "median %": np.median(column[both]),
            "found %": 100 * (column < 25).mean(),
        }
        for name, column in zip(("ours", peer.name), errors.T, strict=True)
    }


def on_london(data, **settings):
    """Neutral faces that look into the camera, each as a single photo."""
    tracker = FaceTracker(1, **settings)
    faces = [face for path in pictures_in(data / "london") for face in faces_in(tracker, read_picture(path))]
    present = 100 * pandas.DataFrame([face.action_units_present for face in faces]).mean()
    misses = degrees_between(np.array([gaze_of(face) for face in faces]), np.array([0, 0, -1]))
    row = {"gaze from the camera °": np.nanmean(misses), "mean unit present %": present.mean()}
    return {"ours": row | {"worst unit present %": present.max(), "which": present.idxmax()}}


def on_puppets(data, split, peer=None, count=40, each=40, **settings):
    """Single pictures of puppets with the head within 45°. Shapes are correlated over all of them."""
    tracker, rng, truths, rows = FaceTracker(1, **settings), np.random.default_rng(0), [], {"ours": []}
    if peer:
        peer.start(still=True)
    for puppet in cast.puppets(data, split, count):
        turns = (any_rotation(rng, False) for _ in range(3 * each))
        acts = [any_act(rng, turn) for turn in turns if turn[2, 2] > np.cos(np.radians(45))][:each]
        for frame, truth in cast.film_of(puppet, acts):
            truths.append(truth.act)
            found = [(gaze_of(face), shapes_of(face)) for face in faces_in(tracker, frame)]
            rows["ours"].append(np.concatenate(found[0]) if found else np.full(3 + len(MEASURED), np.nan))
            if peer:
                peer.step(cv2.merge([frame] * 3))
                found = [np.concatenate([one.gaze, one.blendshapes]) for one in peer.extras]
                rows.setdefault(peer.name, []).append([*found, np.full(3 + len(MEASURED), np.nan)][0])
    table, shapes = {}, pandas.DataFrame([one.expression[:-1] for one in truths], columns=MEASURED)
    open_eyed = np.array([one.expression[channels("eyeBlink")].max() < 0.5 for one in truths])
    for name, values in rows.items():
        values = np.array(values)
        each_shape = (
            pandas.DataFrame(values[:, 3:], columns=MEASURED).corrwith(shapes).fillna(0)
        )  # a shape that is left empty
        table[name] = {
            "gaze °": np.nanmean(
                degrees_between(values[:, :3], np.array([one.gaze for one in truths]))[open_eyed]
            ),
            "median shape's correlation": each_shape.median(),
            "worst shape's": each_shape.min(),
            "which": each_shape.idxmin(),
            "shapes over 0.7": int((each_shape >= 0.7).sum()),
        }
    return table


def on_clips(data, split, peer, **settings):
    """Gaze against Intel's network, less each clip's offset; and the jitter of a frozen, noisy frame."""

    def both(frames):
        tracker, rows = FaceTracker(1, **settings), []
        peer.start()
        for frame in frames:
            peer.step(frame)
            for face, other in zip(tracker.update(frame), peer.extras, strict=False):
                ours = np.concatenate([gaze_of(face), face.iris_right, face.iris_left, shapes_of(face)])
                rows.append([ours, np.concatenate([other.gaze, other.irises.ravel(), other.blendshapes])])
        return np.reshape(rows, (-1, 2, 7 + len(MEASURED)))

    apart, jitters = [], []
    for clip in clips.listed(data, split, "one"):
        frames = list(clips.frames_of(clip["path"], CLIP_FRAMES))
        gazes = both(frames)[..., :3]
        if len(gazes := gazes[np.isfinite(gazes).all((1, 2))]) > 30:
            apart.append(
                degrees_between(gazes[:, 0] - (gazes[:, 0] - gazes[:, 1]).mean(0), gazes[:, 1]).mean()
            )
        if len(rows := both(clips.frozen(frames[0]))[30:]) > 30 and np.isfinite(rows[..., :7]).all():
            steps, span = np.diff(rows, axis=0), np.linalg.norm(rows[0, 0, 3:5] - rows[0, 0, 5:7])
            jitters.append([
                degrees_between(rows[1:, :, :3], rows[:-1, :, :3]).mean(0),
                100 * np.linalg.norm(steps[..., 3:7].reshape(-1, 2, 2, 2), axis=3).mean((0, 2)) / span,
                100 * np.nanmean(np.abs(steps[..., 7:]), (0, 2)),
            ])  # fmt: skip
    names = ("gaze jitter °", "iris jitter %", "blendshape jitter %")
    ours, theirs = (dict(zip(names, column, strict=True)) for column in np.mean(jitters, 0).T)
    return {"ours": ours | {"gaze against Intel's °": np.mean(apart)}, peer.name: theirs}
