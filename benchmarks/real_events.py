"""Events on real clips, against model-made labels."""

import tomllib
from pathlib import Path

import numpy as np

from benchmarks import clips
from benchmarks.events import scored
from benchmarks.repeatability import tracked
from tracker.video.reader import Video

LABELS = tomllib.loads(Path(__file__).with_name("event_labels.toml").read_text())
KINDS = ("blink", "smile", "brow_raise", "nod", "speech")


def true_and_found(path, **options):
    labels = LABELS[path.name]
    times = [frame.timestamp for frame in Video(path).frames(only=set(range(1, labels["frames"] + 1)))]
    times = np.append(times, 2 * times[-1] - times[-2])

    def spans(source):
        return [
            (kind, times[first - 1], times[last]) for kind in KINDS for first, last in source.get(kind, [])
        ]

    def overlaps(event, others):
        return any(event[0] == kind and event[1] < end and start < event[2] for kind, start, end in others)

    true, unsure = spans(labels), spans(labels.get("unsure", {}))
    found = tracked(path, end=times[-1] - 1e-3, **options)[1]
    return true, [event for event in found if overlaps(event, true) or not overlaps(event, unsure)]


def real_events(data, split, **options):
    paths = [clip["path"] for clip in clips.listed(data, split, "one") if clip["file"] in LABELS]
    table = scored([true_and_found(path, **options) for path in paths])
    return {kind: table[kind] for kind in KINDS}
