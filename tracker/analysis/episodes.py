"""Finding stretches of a signal over time. NaN is unseen, and no stretch ever contains it.

A stretch is a slice of the samples. `time` and `until` give when each sample starts and ends, in seconds.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

REBOUND = 1.3  # times the level that parts two humps, which each must pass; less is a wobble


@dataclass(frozen=True)
class Clock:
    time: np.ndarray
    until: np.ndarray

    @cached_property
    def step(self) -> float:
        """The usual seconds between samples. A lone frame has no length, and counts as a slow video."""
        spans = self.until - self.time
        return float(np.median(spans[spans > 0])) if spans.any() else 1.0

    def length(self, stretch: slice) -> float:
        return float(self.until[stretch.stop - 1] - self.time[stretch.start])

    def windows(self, signal: np.ndarray, seconds: float, beyond: float = np.nan) -> np.ndarray:
        """(N, odd): a view of the samples within half of `seconds` of each."""
        reach = round(seconds / 2 / self.step)
        return sliding_window_view(np.pad(signal, reach, constant_values=beyond), 2 * reach + 1)


class Stroke(NamedTuple):
    """A movement one way, between two samples."""

    first: int
    last: int
    change: float


def runs(chosen: np.ndarray) -> list[slice]:
    edges = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).tolist()
    return list(map(slice, edges[::2], edges[1::2], strict=True))


def level(signal: np.ndarray, percentile: float) -> float:
    seen = signal[~np.isnan(signal)]
    return float(np.percentile(seen, percentile)) if len(seen) else np.nan


def noise(signal: np.ndarray) -> float:
    """The standard deviation of the jitter, from second differences, which steady movement leaves alone."""
    return level(np.abs(np.diff(signal, 2)), 50) / 0.6745 / np.sqrt(6)


def smoothed(clock: Clock, signal: np.ndarray, seconds: float) -> np.ndarray:
    """The mean of what was seen within half of `seconds`. A sample at the edge counts in part, so that
    every frame rate is smoothed alike.
    """
    seen, reach = ~np.isnan(signal), seconds / 2 / clock.step
    weights = (reach + 0.5 - np.abs(np.arange(-round(reach), round(reach) + 1))).clip(1e-9, 1)
    total, count = (
        np.convolve(each, weights)[round(reach) :][: len(signal)] for each in (np.nan_to_num(signal), seen)
    )
    return np.where(seen, total / np.maximum(count, 1e-9), np.nan)


def without_dips(clock: Clock, signal: np.ndarray, seconds: float) -> np.ndarray:
    """The signal with every dip shorter than `seconds` filled in: a morphological closing."""
    highest = np.where(np.isnan(signal), np.nan, np.fmax.reduce(clock.windows(signal, seconds), 1))
    return np.fmin.reduce(clock.windows(highest, seconds), 1)


def above(signal: np.ndarray, low: float, high: float) -> list[slice]:
    """Where the signal stays over `low` and at some moment reaches `high`."""
    return [run for run in runs(signal > low) if signal[run].max() >= high]


def humps(signal: np.ndarray, low: float, high: float, share: float) -> list[slice]:
    """As `above`, but parted wherever the signal falls under a `share` of that stretch's highest."""
    return [
        slice(run.start + part.start, run.start + part.stop)
        for run in above(signal, low, high)
        for part in above(
            signal[run], share * signal[run].max(), max(high, REBOUND * share * signal[run].max())
        )
    ]


def marked(stretches: list[slice], length: int) -> np.ndarray:
    chosen = np.zeros(length, bool)
    for stretch in stretches:
        chosen[stretch] = True
    return chosen


def joined(clock: Clock, stretches: list[slice], seconds: float, seen: np.ndarray) -> list[slice]:
    """Stretches under `seconds` apart become one, unless something between them was not `seen`."""
    result = stretches[:1]
    for stretch in stretches[1:]:
        last = result[-1]
        if (
            clock.time[stretch.start] - clock.until[last.stop - 1] < seconds
            and seen[last.stop : stretch.start].all()
        ):
            result[-1] = slice(last.start, stretch.stop)
        else:
            result.append(stretch)
    return result


def strokes(clock: Clock, signal: np.ndarray, least: float, longest: float) -> list[Stroke]:
    """Movements by `least` or more that take `longest` seconds at most."""
    speed = np.diff(signal) / np.maximum(np.diff(clock.time), 1e-6)
    slowest = least / longest
    found = [
        Stroke(run.start, run.stop, signal[run.stop] - signal[run.start])
        for run in runs(speed > slowest) + runs(speed < -slowest)
    ]
    return sorted(
        stroke
        for stroke in found
        if abs(stroke.change) >= least and clock.time[stroke.last] - clock.time[stroke.first] <= longest
    )


def to_and_fro(clock: Clock, moves: list[Stroke], fewest: int, pause: float, seen: np.ndarray) -> list[slice]:
    """Chains of strokes under `pause` seconds apart that go one way and the other, `fewest` times in all."""
    chains: list[list[Stroke]] = []
    for before, stroke in zip([None, *moves], moves, strict=False):
        if (
            before is None
            or clock.time[stroke.first] - clock.time[before.last] >= pause
            or not seen[before.last : stroke.first].all()
        ):
            chains.append([])
        chains[-1].append(stroke)
    return [
        slice(chain[0].first, chain[-1].last + 1)
        for chain in chains
        if 1 + np.count_nonzero(np.diff([stroke.change > 0 for stroke in chain])) >= fewest
    ]
