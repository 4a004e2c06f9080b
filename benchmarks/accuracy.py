"""Measures against labels: cold starts, confidence, and tracking of animated stills."""

from functools import cache

import cv2
import numpy as np
from scipy import stats

from benchmarks import clips
from benchmarks.ours import one_and_two_passes
from tracker import FaceTracker
from tracker.geometry.measures import FAILED_NME, USABLE_NME, nme
from tracker.pipelines.evaluation import Evaluation, evaluate
from tracker.training.augment.sequences import animated
from tracker.video.pictures import labelled_pictures

FOLDERS = {"test": ("common", "challenging"), "tune": ("validation",)}
SEQUENCE_FRAMES, SEQUENCE_SIZE = 84, 256
# Two spoilt stretches: one at the very start, which only hindsight can mend, and one later.
SPOILT_START, SPOILT_LATER = (
    np.arange(SEQUENCE_FRAMES) < clips.SPOILT,
    clips.is_spoilt(np.arange(SEQUENCE_FRAMES)),
)
SPOILT = SPOILT_START | SPOILT_LATER
BINS = (0, 0.5, 0.8, 0.9, 0.97, 1.001)


@cache
def labelled(data, split):
    return {name: list(labelled_pictures(data / "300w" / name)) for name in FOLDERS[split]}


def all_labelled(data, split):
    return sum(labelled(data, split).values(), [])


def least_error(shapes, truth):
    return min((float(nme(shape, truth)) for shape in shapes), default=np.inf)


def cold_start(data, split, runners):
    table = {}
    for runner in runners:
        errors = {}
        for name, pairs in labelled(data, split).items():
            runner.start(faces=5, still=True)
            errors[name] = []
            for picture, truth in pairs:
                if hasattr(runner, "tracker"):
                    runner.tracker.reset()
                errors[name].append(least_error(runner.step(picture)[1], truth))
        full = Evaluation(np.concatenate(list(errors.values())), None)
        table[runner.name] = {name: Evaluation(np.array(values), None).nme for name, values in errors.items()}
        table[runner.name] |= {"full": full.nme, "found %": 100 * full.found, "failure %": 100 * full.failure}
    return table


def confidence_scores(errors, scores):
    reported = np.isfinite(errors)
    errors, scores = errors[reported], scores[reported]
    good, bins, sure = errors < USABLE_NME, np.minimum(scores * 10, 9).astype(int), scores >= 0.9
    return {
        "Spearman": stats.spearmanr(scores, errors)[0],
        "Pearson": stats.pearsonr(scores, errors.clip(max=25))[0],
        "AUROC": stats.mannwhitneyu(scores[good], scores[~good])[0] / good.sum() / (~good).sum(),
        "calibration error": np.abs(np.bincount(bins, scores - good)).sum() / len(scores),
        "scored ≥ 0.9 %": 100 * sure.mean(),
        "of those, NME > 8 %": 100 * (errors[sure] > FAILED_NME).mean(),
    }


def by_bin(errors, scores):
    table = {}
    for low, high in zip(BINS, BINS[1:], strict=False):
        chosen = errors[(scores >= low) & (scores < high) & np.isfinite(errors)]
        if len(chosen):
            row = {
                "fits": len(chosen),
                "median NME": np.median(chosen),
                "NME < 6 %": 100 * (chosen < USABLE_NME).mean(),
            }
            table[f"{low} to {min(high, 1)}"] = row
    return table


def sequences(data, split, every):
    """(frames, true shapes) for every so many faces, with cover, blur and dark by turns."""
    harms = list(clips.HARMS.values())
    for index, (picture, shape) in enumerate(all_labelled(data, split)[::every]):
        rng, grey = np.random.default_rng(index), cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY)
        frames, truths = zip(*animated(grey, shape, SEQUENCE_FRAMES, SEQUENCE_SIZE, rng), strict=True)
        yield (
            [
                clips.noisy(frame, 2, rng)
                for frame in clips.spoilt(frames, truths, harms[index % 3], SPOILT.__getitem__)
            ],
            truths,
        )


def sequence_scores(errors):
    """From (sequences, frames) errors. A lost frame is a failure."""
    stretches = {"clean": ~SPOILT, "spoilt later": SPOILT_LATER, "spoilt start": SPOILT_START}
    scores = {
        name: Evaluation(np.asarray(errors)[:, chosen].ravel(), None) for name, chosen in stretches.items()
    }
    return {name: score.nme for name, score in scores.items()} | {
        f"{name}: failure %": 100 * scores[name].failure for name in list(scores)[:2]
    }


def judged(results, truths):
    """(frames, 2) of error and confidence."""
    pairs = zip(results, truths, strict=True)
    return [
        min(((float(nme(f.landmarks, truth)), f.confidence) for f in faces), default=(np.inf, 0))
        for faces, truth in pairs
    ]


def while_tracking(data, split, peers, every, **settings):
    """Tables of error while tracking, of the confidence's quality, and of error by confidence."""
    errors, ours = {peer.name: [] for peer in peers}, []
    for frames, truths in sequences(data, split, every):
        ours.append(
            [judged(results, truths) for results in one_and_two_passes(FaceTracker(**settings), frames)]
        )
        for peer in peers:
            shapes = clips.track(peer, (cv2.cvtColor(frame, cv2.COLOR_GRAY2BGR) for frame in frames))
            errors[peer.name].append(np.nan_to_num(nme(shapes, np.array(truths)), nan=np.inf))
    first, second = np.array(ours).transpose(1, 3, 0, 2)
    errors = {"ours": first[0], "ours, second pass": second[0]} | errors
    stills = evaluate(FaceTracker(**settings), all_labelled(data, split))
    quality = {
        "stills": confidence_scores(stills.errors, stills.confidences),
        "tracked frames": confidence_scores(*second[..., ~SPOILT].reshape(2, -1)),
        "spoilt frames": confidence_scores(*second[..., SPOILT].reshape(2, -1)),
    }
    return (
        {name: sequence_scores(rows) for name, rows in errors.items()},
        quality,
        by_bin(stills.errors, stills.confidences),
    )
