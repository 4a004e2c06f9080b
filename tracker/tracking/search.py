"""Looking for newcomers a little at a time, so that no frame pays for a whole scan."""

from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache

import cv2
import numpy as np

from tracker.alignment.detector import (
    FINEST_SCALE,
    LARGEST,
    LEAST_SCORE,
    STRIDE,
    Detection,
    Tile,
    finest_tiles_of,
    tiles_of,
)
from tracker.alignment.models import Models
from tracker.geometry.picture import SAME, Picture, resampled
from tracker.tuning import Tuning

TURNS = (0, 1, 2, 3)  # quarter turns; the detector knows faces within about 45° of each
STILL = 20  # grey levels; a tile in which no cell has changed by this much holds no newcomer
Tiles = tuple[Tile, ...]


@lru_cache(maxsize=16)
def _by_size(height: int, width: int, idle: bool) -> tuple[Tiles, Tiles, Tiles]:
    """For large, small and the smallest faces. While one is tracked, even a small frame has small ones."""
    coarse, fine = tiles_of(height, width)
    large = tuple(tile for tile in coarse if idle or tile.scale < FINEST_SCALE)
    return large, coarse[: len(coarse) - len(large)] + fine, finest_tiles_of(height, width)


@lru_cache(maxsize=256)
def _coarse_enough(height: int, width: int, size: int) -> Tiles:
    return tuple(tile for tile in sum(tiles_of(height, width), ()) if tile.scale * size < 0.6 * LARGEST)


class Search:
    """Each set of tiles, at each turn, has a rota that gets through it in a given period."""

    def __init__(self, models: Models, tuning: Tuning) -> None:
        self._detector, self._least, self._tuning = models.detector, models.thresholds.start_score, tuning
        # How many tiles each rota has had. Turns start apart, so that they fall due on different frames.
        self._progress: dict[int, list[float]] = defaultdict(lambda: [turn / 4 for turn in TURNS])
        self._empty: dict[tuple[Tile, int], np.ndarray] = {}  # how tiles looked when they held no face

    def everywhere(self, frame: Picture, turn: int) -> list[Detection]:
        """For a first frame, which may be a photo and get no second chance. Upright, faint faces count."""
        self._empty.clear()
        tiles = sum(_by_size(*frame.shape[:2], True)[: 2 if turn else 3], ())
        return self._detector.detect(frame, tiles, self._least if turn else LEAST_SCORE, turn)

    def share(
        self, frame: Picture, elapsed: float, usual: set[int], idle: bool, eager: bool
    ) -> Iterator[Detection]:
        """This frame's share, lazily, large faces first. `eager` takes all the usual turns' coarse tiles."""
        tuning = self._tuning
        periods = tuning.coarse_scan, tuning.fine_scan, tuning.finest_scan
        slower = tuning.turned_idle if idle else tuning.turned_busy
        for rota, tiles in enumerate(_by_size(*frame.shape[:2], idle or eager)):
            part = elapsed / periods[rota]
            for turn in TURNS if rota <= idle else usual:
                whole = eager and rota == 0
                yield from self._due(
                    frame, tiles, rota, turn, max(part, whole) if turn in usual else part / slower
                )

    def larger(self, frame: Picture, elapsed: float, usual: set[int], size: float) -> list[Detection]:
        """Faces over `size` pixels, from only the levels that are coarse enough to hold one."""
        tiles, part = _coarse_enough(*frame.shape[:2], int(size)), elapsed / self._tuning.takeover_scan
        return [one for turn in usual for one in self._due(frame, tiles, -1, turn, part) if one.size > size]

    def _due(self, frame: Picture, tiles: Tiles, rota: int, turn: int, part: float) -> list[Detection]:
        before = self._progress[rota][turn]
        after = self._progress[rota][turn] = before + len(tiles) * min(part, 1)
        found: list[Detection] = []
        for index in range(int(before), int(after)):
            tile = tiles[index % len(tiles)]
            corner, cells = (
                (tile.left / tile.scale, tile.top / tile.scale),
                (tile.width // STRIDE, tile.height // STRIDE),
            )
            looks, empty = (
                resampled(frame, SAME, corner, STRIDE / tile.scale, cells),
                self._empty.get((tile, turn)),
            )
            if empty is None or cv2.norm(looks, empty, cv2.NORM_INF) > STILL:
                faces = self._detector.detect(frame, (tile,), LEAST_SCORE, turn)
                if not faces:
                    self._empty[tile, turn] = looks
                found += [face for face in faces if face.score >= self._least]
        return found and sorted(found, key=lambda face: -face.score)
