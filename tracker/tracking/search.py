"""Looking for newcomers a little at a time, so that no frame pays for a whole scan."""

from collections.abc import Iterator

from tracker.alignment.detector import LEAST_SCORE, Detection, Tile, tiles_of
from tracker.alignment.models import Models
from tracker.geometry.picture import Picture
from tracker.tuning import Tuning


class _Rota:
    """Hands out tiles in turn, at the pace that gets through them all in `period` seconds."""

    def __init__(self, period: float) -> None:
        self._period, self._owed, self._next = period, 0.0, 0

    def due(self, tiles: tuple[Tile, ...], elapsed: float) -> tuple[Tile, ...]:
        self._owed += len(tiles) * min(elapsed / self._period, 1)
        count, first = int(self._owed), self._next
        self._owed -= count
        self._next += count
        return tuple(tiles[(first + i) % len(tiles)] for i in range(count))


class Search:
    def __init__(self, models: Models, tuning: Tuning) -> None:
        self._detector, self._least = models.detector, models.thresholds.start_score
        self._rotas = _Rota(tuning.coarse_scan), _Rota(tuning.fine_scan)

    def detections(self, frame: Picture, elapsed: float, urgency: int) -> Iterator[Detection]:
        """Large faces, then small ones, found lazily.

        Urgency 0 searches this frame's share of the tiles, 1 all the coarse ones, and 2 all, for faint
        faces too, as a photo gets no second chance.
        """
        for level, (rota, tiles) in enumerate(zip(self._rotas, tiles_of(*frame.shape[:2]), strict=True)):
            due = tiles if urgency > level else rota.due(tiles, elapsed)
            if due:
                yield from self._detector.detect(frame, due, LEAST_SCORE if urgency == 2 else self._least)
