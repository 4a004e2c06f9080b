"""Measures on real clips: steadiness, spoilt frames, expression, and faces found."""

from collections import defaultdict

import numpy as np

from benchmarks import clips
from tracker.geometry.measures import nme, openings

FRAMES = 210  # of each clip, for the measures that track it five times
CAP = 10  # NME; also what a lost frame counts
TALKING = 0.015  # spread of the mouth's opening above which a clip counts as talking


def variants(frames, reference):
    """(measure, frames, offsets) for each way of disturbing a clip."""
    yield "jitter", clips.frozen(frames[0]), None
    yield "shake", *clips.shaken(frames)
    for name, harm in clips.HARMS.items():
        if len(frames) >= clips.CLEAN_FRAMES + clips.SPOILT:
            yield name, clips.spoilt(frames, reference, harm), None


def disturbance(measure, shapes, clean, offsets):
    if measure == "jitter":
        shapes, clean = shapes[31:], shapes[30:-1]
    elif measure == "shake":
        shapes = shapes - offsets[:, None]
    else:
        chosen = clips.is_spoilt(np.arange(len(shapes)))
        shapes, clean = shapes[chosen], clean[chosen]
    errors = nme(shapes, clean)[np.isfinite(clean[:, 0, 0])]
    return np.nan_to_num(errors, nan=CAP).clip(max=CAP).mean() if len(errors) else np.nan


def steadiness(data, split, runners, reference):
    scores = defaultdict(lambda: defaultdict(list))
    for clip in clips.listed(data, split, "one"):
        frames = list(clips.frames_of(clip["path"], FRAMES))
        clean = {runner.name: clips.track(runner, frames) for runner in runners}
        for measure, changed, offsets in variants(frames, clips.track(reference, frames)):
            for runner in runners:
                scores[runner.name][measure].append(
                    disturbance(measure, clips.track(runner, changed), clean[runner.name], offsets)
                )
    return {
        name: {measure: np.nanmean(values) for measure, values in row.items()} for name, row in scores.items()
    }


def expression_scores(pairs):
    """From each clip's (our shapes, the reference's)."""
    shut, opened, fits = [], [], []
    for shapes, reference in pairs:
        both = np.isfinite(shapes[:, 0, 0] + reference[:, 0, 0])
        if both.sum() < 30:
            continue
        ours, theirs = (np.array([openings(shape) for shape in stack[both]]) for stack in (shapes, reference))
        gap, true_gap = (
            lids / np.percentile(lids, 70) for lids in (ours[:, :2].mean(1), theirs[:, :2].mean(1))
        )
        shut += list(gap[true_gap < 0.3] < 0.5)
        opened += list(gap[true_gap > 0.85] < 0.5)
        mouth, true_mouth = ours[:, 2], theirs[:, 2]
        if true_mouth.std() > TALKING:
            by_lag = [np.corrcoef(np.roll(mouth, -lag)[3:-3], true_mouth[3:-3])[0, 1] for lag in range(-3, 4)]
            fits.append((by_lag[3], np.polyfit(true_mouth, mouth, 1)[0], abs(np.argmax(by_lag) - 3)))
    names = ("mouth correlation", "mouth slope", "mouth lag")
    eyes = {"shut eyes seen %": 100 * np.mean(shut), "open called shut %": 100 * np.mean(opened)}
    median = {"median clip's correlation": np.median(fits, 0)[0]}
    return eyes | dict(zip(names, np.mean(fits, 0), strict=True)) | median


def whole_clips(data, split, runners, reference):
    paths = {kind: [clip["path"] for clip in clips.listed(data, split, kind)] for kind in ("one", "none")}
    truth, table = [clips.track(reference, clips.frames_of(path)) for path in paths["one"]], {}
    for runner in runners:
        shapes = {
            kind: [clips.track(runner, clips.frames_of(path)) for path in paths[kind]] for kind in paths
        }
        found = {
            kind: 100 * np.isfinite(np.concatenate(shapes[kind])[:, 0, 0]).mean()
            for kind in paths
            if paths[kind]
        }
        table[runner.name] = {"tracked %": found["one"], "false faces %": found.get("none", np.nan)}
        table[runner.name] |= expression_scores(zip(shapes["one"], truth, strict=True))
    return table
