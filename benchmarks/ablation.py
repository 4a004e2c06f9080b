"""What each stage is worth: the error with the stages added one by one."""

import tempfile
from collections import defaultdict
from dataclasses import replace
from itertools import product
from pathlib import Path

import cv2
import numpy as np

from benchmarks import accuracy, cast, clips
from benchmarks.identity import portraits
from benchmarks.ours import Ours, one_and_two_passes
from benchmarks.steadiness import CAP, disturbance
from tracker import FaceTracker, align_photos
from tracker.alignment.models import load_models
from tracker.geometry.measures import nme
from tracker.geometry.shapes import eye_centres
from tracker.pipelines.evaluation import Evaluation, evaluate
from tracker.tracking.published import PublishedTracker
from tracker.training.data.bank import face_of, stacked
from tracker.training.fitting.gallery import build_published
from tracker.training.puppets import acting, film
from tracker.tuning import Tuning
from tracker.video.pictures import labelled_pictures

EYE_NOISE = 0.04  # of the distance between the eye centres


def summary(errors):
    result = Evaluation(np.array(errors), None)
    return {"NME": result.nme, "found %": 100 * result.found, "failure %": 100 * result.failure}


def grey_levels(window):
    small = (
        cv2.resize(window[14:91, 10:87], (24, 24), interpolation=cv2.INTER_AREA).astype(np.float32).ravel()
    )
    return (small - small.mean()) / (small.std() + 1)


def without_locator(data, split):
    faces, hog, rng = (accuracy.all_labelled(data, split), load_models().published, np.random.default_rng(0))
    eyes = [eye_centres(shape) for _, shape in faces]
    starts = [pair + rng.normal(0, EYE_NOISE * np.linalg.norm(pair[0] - pair[1]), (2, 2)) for pair in eyes]
    by_grey = build_published(
        stacked(face_of(*pair) for pair in labelled_pictures(data / "300w/train")), hog.mesh, grey_levels
    )
    aligners = {"global AAM": replace(hog, neighbours=0)}
    for name, aligner in (("HOG", hog), ("grey", by_grey)):
        aligners |= {f"LC-AAM, {name}, K = {k}": replace(aligner, neighbours=k) for k in (10, 20, 50, 100)}
    table = {
        name: summary(
            [
                nme(aligner.fit(picture, start)[0], truth)
                for (picture, truth), start in zip(faces, starts, strict=True)
            ]
        )
        for name, aligner in aligners.items()
    }
    return table | {
        "LC-AAM, HOG, K = 20, from detected eyes": summary(evaluate(PublishedTracker(), faces).errors)
    }


def cold_start(data, split):
    stages = {
        "keyframe network alone": Tuning(gallery_weight=0.0),
        "+ global PCA basis": Tuning(gallery_neighbours=0),
        "+ gallery neighbours": Tuning(),
    }
    faces = accuracy.all_labelled(data, split)
    return {
        name: summary(evaluate(FaceTracker(tuning=tuning), faces).errors) for name, tuning in stages.items()
    }


def tracking(data, split, every):
    stages = {
        "frame network, with its keyframes' mean correction": Tuning(
            capacity=0, good_weight=0.0, pull=0.0, rescue_below=0.0
        ),
        "+ gallery and last frame": Tuning(capacity=0, rescue_below=0.0),
        "+ good set": Tuning(rescue_below=0.0),
        "+ rescue, β = 1/k": Tuning(solve_blend=False),
        "+ rescue": Tuning(),
        "that, without the good set's appearance term": Tuning(good_weight=0.0),
    }
    errors = {name: [] for name in (*stages, "+ rescue and second pass")}
    for frames, truths in accuracy.sequences(data, split, every):
        for name, tuning in stages.items():
            models = (
                load_models() if tuning.rescue_below else load_models().with_thresholds(rescue_excess=np.inf)
            )
            first, second = one_and_two_passes(
                FaceTracker(models=models, tuning=tuning, analyse=False), frames
            )
            errors[name].append([error for error, _ in accuracy.judged(first, truths)])
            if tuning == Tuning():
                errors["+ rescue and second pass"].append(
                    [error for error, _ in accuracy.judged(second, truths)]
                )
    return {name: accuracy.sequence_scores(rows) for name, rows in errors.items()}


def second_pass(data, split):
    """Error and jitter on spoilt frames: of real clips against their clean track, and of puppets."""
    rng, sources = np.random.default_rng(0), {"real": [], "puppets (synthetic)": []}
    for clip in clips.listed(data, split, "one"):
        if len(frames := list(clips.frames_of(clip["path"], 135))) >= clips.CLEAN_FRAMES + clips.PERIOD:
            sources["real"].append((frames, clips.track(Ours(analyse=False), frames)))
    for puppet in cast.puppets(data, split, 6):
        role = film.Role(puppet, film.lively(rng, 135), cast.PLACE)
        frames, truths = zip(*film.filmed([role], cast.BACKDROP, cast.FOCAL), strict=True)
        sources["puppets (synthetic)"].append((frames, np.array([truth.points for (truth,) in truths])))
    table = {}
    for (source, videos), (name, harm) in product(sources.items(), clips.HARMS.items()):
        scores = [
            [
                _on_spoilt(results, truth)
                for results in one_and_two_passes(
                    FaceTracker(1, analyse=False), clips.spoilt(frames, truth, harm)
                )
            ]
            for frames, truth in videos
        ]
        (error, jitter), (revised, revised_jitter) = np.mean(scores, 0)
        table[f"{source}, {name}"] = {
            "one pass": error,
            "second pass": revised,
            "ratio": revised / error,
            "jitter's ratio": revised_jitter / jitter,
        }
    error, revised = np.mean([under_shake(frames) for frames, _ in sources["real"]], 0)
    return table | {"real, shake": {"one pass": error, "second pass": revised, "ratio": revised / error}}


def under_shake(frames):
    """The shake measure of one pass, and of both."""
    shaken, offsets = clips.shaken(frames)
    moved, clean = (one_and_two_passes(FaceTracker(1, analyse=False), each) for each in (shaken, frames))
    return [disturbance("shake", *map(_shapes_in, pair), offsets) for pair in zip(moved, clean, strict=True)]


def _shapes_in(results):
    return np.array([faces[0].landmarks if faces else np.full((68, 2), np.nan) for faces in results])


def short_losses(data, split):
    """A board twice as wide as the face crosses it in 24 frames. Real clips, against their clean track."""
    lost, errors, hidden = 0, [], 0
    for clip in clips.listed(data, split, "one"):
        if len(frames := list(clips.frames_of(clip["path"], 135))) < clips.CLEAN_FRAMES + clips.PERIOD:
            continue
        truth, behind = clips.track(Ours(analyse=False), frames), set()
        for number in (*range(50, 74), *range(95, 119)):
            if number < len(frames) and np.isfinite(truth[number]).all():
                (left, _), (right, _) = truth[number].min(0), truth[number].max(0)
                edge = left + 3 * (right - left) * ((number - 50) % 45 + 0.5) / 24
                frames[number][:, max(int(edge - 2 * (right - left)), 0) : max(int(edge), 0)] = 70
                behind |= {number} if right < edge < 2 * right - left else set()
        first, second = one_and_two_passes(FaceTracker(1, analyse=False), frames)
        lost += sum(not faces for faces in first)
        filled = [(number, face) for number, faces in enumerate(second) for face in faces if face.filled]
        errors += [nme(face.landmarks, truth[number]) for number, face in filled]
        hidden += sum(number in behind for number, _ in filled)
    row = {"lost in one pass": lost, "filled": len(errors), "their median NME": np.median(errors or np.nan)}
    return {"frames": row | {"filled while wholly hidden": hidden}}


def _on_spoilt(results, truth):
    """The mean error, capped as a lost frame is, and the mean change of that error from frame to frame."""
    shapes = _shapes_in(results)
    chosen = clips.is_spoilt(np.arange(len(truth))) & np.isfinite(truth[:, 0, 0])
    changes = nme(truth[1:] + np.diff(shapes - truth, axis=0), truth[1:])[chosen[1:]]
    return np.nan_to_num(nme(shapes, truth)[chosen], nan=CAP).clip(max=CAP).mean(), np.nanmean(changes)


def _people(data, split, rng):
    """Each person's source and photos, as (picture, true shape). A real photo's truth is its clean fit."""
    fitter, folders = FaceTracker().fitter, sorted((data / "lfw").iterdir())
    for folder in folders[800:] if split == "test" else folders[700:800]:
        found = portraits(folder, fitter.models.detector)
        settled = ((picture, fitter.models.settle(picture, rough, 0)) for picture, rough in found)
        yield "LFW", [(picture, fitter.first_fit(picture, seen).shape) for picture, seen in settled if seen]
    for puppet in cast.puppets(data, split, 30):
        acts = [acting.any_act(rng, acting.any_rotation(rng, False)) for _ in range(9)]
        yield "puppets (synthetic)", [(frame, truth.points) for frame, truth in cast.film_of(puppet, acts)]


def photo_sets(data, split):
    """Every third photo of a person is spoilt, and aligned alone and with the rest."""
    rng, errors = np.random.default_rng(0), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for source, photos in _people(data, split, rng):
            paths, harms = [Path(scratch, f"{number}.png") for number in range(len(photos))], {}
            for number, (picture, truth) in enumerate(photos):
                if number % 3 == 0:
                    harms[number] = list(clips.HARMS)[rng.integers(3)]
                    moment = clips.CLEAN_FRAMES + 30 * int(rng.integers(2)) + 5
                    picture = clips.HARMS[harms[number]](moment, picture, truth, rng)
                cv2.imwrite(paths[number], picture)
            jointly = align_photos(paths)
            for number, harm in harms.items():
                pair = *align_photos([paths[number]]), jointly[number]
                errors[f"{source}, {harm}"].append(
                    [CAP if one.error else min(nme(one.landmarks, photos[number][1]), CAP) for one in pair]
                )
    means = {name: np.mean(errors[name], 0) for name in sorted(errors)}
    return {
        name: {"each alone": alone, "jointly": joint, "ratio": joint / alone}
        for name, (alone, joint) in means.items()
    }
