"""Looking for newcomers a little at a time, so that no frame pays for a whole scan."""

from collections import defaultdict
from collections.abc import Iterator

from tracker.alignment.detector import LARGEST, LEAST_SCORE, Detection, Tile, finest_tiles_of, tiles_of
from tracker.alignment.models import Models
from tracker.geometry.picture import Picture
from tracker.tuning import Tuning

TURNS = (0, 1, 2, 3)  # quarter turns; the detector knows faces within about 45° of each


class Search:
    """Each set of tiles, at each turn, has a rota that gets through it in a given period."""

    def __init__(self, models: Models, tuning: Tuning) -> None:
        self._detector, self._least, self._tuning = models.detector, models.thresholds.start_score, tuning
        # How many tiles each rota has had. Turns start apart, so that they fall due on different frames.
        self._progress: dict[int, list[float]] = defaultdict(lambda: [turn / 4 for turn in TURNS])

    def everywhere(self, frame: Picture, turn: int) -> list[Detection]:
        """For a first frame, which may be a photo and get no second chance. Upright, faint faces count."""
        tiles = sum(tiles_of(*frame.shape[:2]), () if turn else finest_tiles_of(*frame.shape[:2]))
        return self._detector.detect(frame, tiles, self._least if turn else LEAST_SCORE, turn)

    def share(
        self, frame: Picture, elapsed: float, usual: set[int], idle: bool, eager: bool
    ) -> Iterator[Detection]:
        """This frame's share, lazily, large faces first. `eager` takes all the usual turns' coarse tiles."""
        tuning, size = self._tuning, frame.shape[:2]
        periods = elapsed if eager else tuning.coarse_scan, tuning.fine_scan, tuning.finest_scan
        for level, tiles in enumerate((*tiles_of(*size), finest_tiles_of(*size))):
            for turn in TURNS:
                if turn in usual:
                    yield from self._due(frame, tiles, level, turn, elapsed / periods[level])
                elif level == 0 or (level == 1 and idle):
                    slower = tuning.turned_idle if idle else tuning.turned_busy
                    period = slower * (tuning.fine_scan if level else tuning.coarse_scan)
                    yield from self._due(frame, tiles, level, turn, elapsed / period)

    def larger(self, frame: Picture, elapsed: float, usual: set[int], size: float) -> Iterator[Detection]:
        """Faces over `size` pixels, from only the levels that are coarse enough to hold one."""
        tiles = tuple(
            tile for tile in sum(tiles_of(*frame.shape[:2]), ()) if tile.scale * size < 0.6 * LARGEST
        )
        for turn in usual:
            found = self._due(frame, tiles, -1, turn, elapsed / self._tuning.takeover_scan)
            yield from (detection for detection in found if detection.size > size)

    def _due(
        self, frame: Picture, tiles: tuple[Tile, ...], rota: int, turn: int, part: float
    ) -> list[Detection]:
        before = self._progress[rota][turn]
        after = self._progress[rota][turn] = before + len(tiles) * min(part, 1)
        due = tuple(tiles[i % len(tiles)] for i in range(int(before), int(after)))
        return self._detector.detect(frame, due, self._least, turn) if due else []
