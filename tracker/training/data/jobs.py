"""What a worker makes for one file of samples. It needs no PyTorch."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from tracker.training.chunks import Arrays, columns
from tracker.training.data.bank import Bank
from tracker.training.data.samples import NO_EYE, EyeSample, Sample
from tracker.training.data.scenes import crops_of, load_scenes
from tracker.training.puppets.rig import Rig
from tracker.training.sources import OpenData


def samples(
    make: Callable[..., Iterable[tuple[Sample, list[EyeSample]]]],
    data: OpenData,
    seed: tuple[int, int],
    faces: Bank,
    *count: int,
) -> Arrays:
    drawn = list(make(faces, Rig(data.head), data.scenery(), *count, np.random.default_rng(seed)))
    eyes = columns([NO_EYE, *(eye for _, pair in drawn for eye in pair)])
    return [*columns(face for face, _ in drawn), *(column[1:] for column in eyes)]


def crops(data: OpenData, boxes: Path | None, seed: tuple[int, int], faces: Sample, count: int) -> Arrays:
    scenery, boxed = data.scenery(), load_scenes(boxes) if boxes else []
    return columns(crops_of(faces, boxed, scenery, count, np.random.default_rng(seed)))
