"""Finding faces and their eye centres in a picture, a tile at a time."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import batched
from math import ceil, exp, hypot, log

import cv2
import numpy as np

from tracker.alignment.network import Network
from tracker.geometry.picture import SAME, Picture, resampled
from tracker.geometry.window import FOLD, MARGIN, fold

STRIDE = 8  # level pixels for each output cell
SMALLEST, LARGEST = 17.0, 96.0  # the face sizes, in level pixels, that the network knows
UNIT_SIZE = 40.0
LEVEL_RATIO = 2.5  # so that every face is well inside that range on some level
FINEST_SIDE = 1024  # level pixels: finds a 40-pixel face in 1080p
FINEST_SCALE = 0.75  # faces under 23 pixels carry too little to fit
COARSE_AREA = 420 * 240  # level pixels; larger levels are only for small faces
TILE = 272  # level pixels; bounds what one frame pays
OVERLAP = 48
LEAST_SCORE = 0.3
# Log brightness makes a change of exposure a change of offset, which the network ignores easily.
LOG_GREY = np.interp(np.log(np.arange(256) + 6), np.log([6, 261]), (0, 255)).astype(np.uint8)
LOG_GREY_ZERO, LOG_GREY_GAIN = 160.0, 0.02
_AROUND = np.ones((3, 3), np.uint8)
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
Point = np.ndarray | tuple[float, float]


@dataclass(frozen=True)
class Detection:
    score: float
    centre: np.ndarray
    size: float  # the longer side of the landmarks' box, in pixels
    eyes: np.ndarray  # (2, 2), the person's right first

    @property
    def placement(self) -> np.ndarray:
        across = complex(*(self.eyes[1] - self.eyes[0]))
        turn = np.exp(1j * np.angle(across)) * self.size * MARGIN / 2
        x, y = self.centre
        return np.array([[turn.real, -turn.imag, x], [turn.imag, turn.real, y]])


@dataclass(frozen=True)
class Tile:
    scale: float  # level pixels for each picture pixel
    left: int  # this and the rest in level pixels
    top: int
    width: int
    height: int


def _level(height: int, width: int, scale: float) -> list[Tile]:
    def spans(extent: float) -> list[tuple[int, int]]:
        count = max(1, ceil((extent - OVERLAP) / (TILE - OVERLAP) - 0.25))
        step = (extent - OVERLAP) / count
        return [(round(i * step), 16 * ceil((step + OVERLAP) / 16)) for i in range(count)]

    return [
        Tile(scale, left, top, across, down)
        for top, down in spans(height * scale)
        for left, across in spans(width * scale)
    ]


@lru_cache(maxsize=16)
def tiles_of(height: int, width: int) -> tuple[tuple[Tile, ...], tuple[Tile, ...]]:
    """Coarse tiles, which see most faces, and fine ones, which see the small rest."""
    coarse: list[Tile] = []
    fine: list[Tile] = []
    scale = min(FINEST_SCALE, FINEST_SIDE / max(height, width))
    while True:
        (coarse if height * width * scale**2 <= COARSE_AREA else fine).extend(_level(height, width, scale))
        if min(height, width) * scale <= LARGEST:
            return tuple(coarse), tuple(fine)
        scale /= LEVEL_RATIO


@lru_cache(maxsize=16)
def finest_tiles_of(height: int, width: int) -> tuple[Tile, ...]:
    """For frames so large that the fine tiles miss a 40-pixel face. They reach that size in 4K."""
    side = max(height, width)
    return tuple(_level(height, width, min(0.5, 2 * FINEST_SIDE / side))) if side > 2.2 * FINEST_SIDE else ()


def detector_input(level: np.ndarray) -> np.ndarray:
    folded = np.empty((1, len(level) // FOLD, level.shape[1] // FOLD, FOLD * FOLD), np.float32)
    return fold(cv2.LUT(level, LOG_GREY), LOG_GREY_ZERO, LOG_GREY_GAIN, folded)


def _level_pixels(picture: Picture, tile: Tile) -> np.ndarray:
    """Sample rather than shrink the picture, so that a 4K frame costs what a small one does."""
    step = 1 / tile.scale
    corner = (tile.left * step - 0.5, tile.top * step - 0.5)
    return resampled(picture, SAME, corner, step, (tile.width, tile.height))


def _peaks(cells: np.ndarray, least: float) -> list[list[int]]:
    """The row and column of each logit that is over `least`, and no less than those round it."""
    logits = cells[..., 0].copy()
    peaks = cv2.findNonZero((logits >= np.maximum(cv2.dilate(logits, _AROUND), least)).view(np.uint8))
    return [] if peaks is None else peaks.reshape(-1, 2)[:, ::-1].tolist()


class Detector:
    def __init__(self, network: Network) -> None:
        self._network = network

    def detect(
        self,
        picture: Picture,
        tiles: tuple[Tile, ...] | None = None,
        least: float = LEAST_SCORE,
        quarter_turns: int = 0,
    ) -> list[Detection]:
        """Faces in these tiles, or in the whole picture, best first.

        Those found are upright to within about 45°, or else turned clockwise by so many quarter turns.
        """
        if tiles is None:
            tiles = sum(tiles_of(*picture.shape[:2]), ())
        found = [
            detection for tile in tiles for detection in self._in_tile(picture, tile, least, quarter_turns)
        ]
        kept: list[Detection] = []
        for new in sorted(found, key=lambda detection: -detection.score):
            if not any(overlap(new.centre, new.size, old.centre, old.size) for old in kept):
                kept.append(new)
        return kept

    def _in_tile(self, picture: Picture, tile: Tile, least: float, turns: int) -> list[Detection]:
        level = _level_pixels(picture, tile)
        level = cv2.rotate(level, _ROTATIONS[turns]) if turns else level
        cells, turn, found = self._network(detector_input(level))[0][0], 1j**turns, []
        middle = complex(tile.left + tile.width / 2, tile.top + tile.height / 2)
        for row, column in _peaks(cells, log(least / (1 - least))):
            logit, log_size, *offsets = cells[row, column].tolist()
            size = UNIT_SIZE * exp(log_size)
            place = complex(column + 0.5 - cells.shape[1] / 2, row + 0.5 - len(cells) / 2) * STRIDE
            spots = (
                (middle + turn * (place + size * complex(*xy))) / tile.scale
                for xy in batched(offsets, 2, strict=True)
            )
            points = np.array([(spot.real - 0.5, spot.imag - 0.5) for spot in spots])
            found.append(Detection(1 / (1 + exp(-logit)), points[0], size / tile.scale, points[1:]))
        return found


def whole_picture(picture: Picture) -> Detection:
    """A guess for a tight crop, which leaves the network too little round the face to know it by."""
    height, width = picture.shape[:2]
    return Detection(
        0.0, np.array([0.5 * width, 0.55 * height]), 0.7 * min(height, width), np.array([(0, 0), (1, 0)])
    )


def overlap(centre: Point, size: float, other: Point, other_size: float) -> bool:
    """Whether two face boxes are so near that they must be of one face."""
    return bool(hypot(centre[0] - other[0], centre[1] - other[1]) < 0.4 * max(size, other_size))
