"""Scoring a tracker on labelled pictures, each from a cold start."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tracker.geometry.measures import FAILED_NME, FOUND_NME, nme
from tracker.tracking.base import BaseTracker


@dataclass(frozen=True)
class Evaluation:
    errors: np.ndarray  # NME for each picture; infinite where no face was reported
    confidences: np.ndarray

    @property
    def found(self) -> float:
        return float(np.mean(self.errors < FOUND_NME))

    @property
    def nme(self) -> float:
        return float(self.errors[self.errors < FOUND_NME].mean()) if self.found else float("nan")

    @property
    def failure(self) -> float:
        return float(np.mean(self.errors > FAILED_NME))

    def plot(self, path: Path) -> None:
        from matplotlib.figure import Figure  # slow to import

        figure, bars = Figure((6, 4), layout="constrained"), np.linspace(0, 10, 201)
        axes = figure.subplots()
        axes.plot(bars, (self.errors <= bars[:, None]).mean(1))
        axes.set(
            xlabel="NME (% of the outer eye corners' distance)",
            ylabel="share of faces",
            xlim=(0, 10),
            ylim=(0, 1),
        )
        axes.grid()
        figure.savefig(path)


def evaluate(tracker: BaseTracker, labelled: Iterable[tuple[np.ndarray, np.ndarray]]) -> Evaluation:
    """A picture may hold unlabelled faces too, so the fit nearest to the label is the one judged."""
    rows = []
    for picture, truth in labelled:
        tracker.reset()
        fits = [(float(nme(face.landmarks, truth)), face.confidence) for face in tracker.update(picture)]
        rows.append(min(fits, default=(np.inf, 0.0)))
    return Evaluation(*np.array(rows).T)
