"""Long work in pieces, on every core. Each piece's arrays are kept in a file, so that a run can resume."""

import multiprocessing
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from tracker.cores import core_count

Arrays = list[np.ndarray]


def columns(rows: Iterable[Sequence[np.ndarray]]) -> Arrays:
    """Pictures and text as they are, and numbers as float32."""
    stacks = map(np.stack, zip(*rows, strict=True))
    return [one if one.dtype.kind in "uU" else one.astype(np.float32) for one in stacks]


def kept(path: Path, make: Callable[..., Arrays], *arguments: Any) -> Arrays:
    _keep(path, make, *arguments)
    with np.load(path) as file:
        return list(file.values())


def in_chunks(stem: Path, make: Callable[..., Arrays], jobs: Sequence[tuple[Any, ...]]) -> Arrays:
    """What `make` gives for each job's arguments, joined column by column."""
    paths = [stem.with_name(f"{stem.name}-{number}.npz") for number in range(len(jobs))]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(core_count(), context, cv2.setNumThreads, (1,)) as pool:
        waiting = [
            pool.submit(_keep, p, make, *job) for p, job in zip(paths, jobs, strict=True) if not p.exists()
        ]
        try:
            for job in tqdm(waiting, stem.name, disable=None if waiting else True):
                job.result()
        finally:
            pool.shutdown(cancel_futures=True)
    chunks = [arrays for path in paths if (arrays := kept(path, list))]
    return [np.concatenate(column) for column in zip(*chunks, strict=True)]


def _keep(path: Path, make: Callable[..., Arrays], *arguments: Any) -> None:
    if not path.exists():
        np.savez(partial := path.with_suffix(".partial.npz"), *make(*arguments), allow_pickle=False)
        partial.replace(path)
