"""How a face window has changed since an earlier frame, judged cheaply on 4 × 4 pixel cells."""

import numpy as np

from tracker.geometry.kernel import kernel
from tracker.geometry.picture import Picture
from tracker.geometry.window import CONTRAST_FLOOR, FOLD, SIZE, cut

CELLS = SIZE // FOLD
RIM = 2  # cells left out all round: background
# How much a change in each cell matters. The fit follows a head's slow turn, but not a lid or a lip.
_MATTERS = np.full((CELLS, CELLS), 0.4, np.float32)
_MATTERS[3:8, 5:19] = _MATTERS[13:19, 8:16] = 1


@kernel
def cells_of(window: np.ndarray) -> np.ndarray:
    """Cell means, standardised."""
    cells, line = np.empty((CELLS, CELLS), np.float32), np.empty(SIZE, np.float32)
    for y in range(CELLS):
        a, b, c, d = (window[FOLD * y], window[FOLD * y + 1], window[FOLD * y + 2], window[FOLD * y + 3])
        for x in range(SIZE):
            line[x] = np.float32(a[x]) + np.float32(b[x]) + np.float32(c[x]) + np.float32(d[x])
        for x in range(CELLS):
            cells[y, x] = line[FOLD * x] + line[FOLD * x + 1] + line[FOLD * x + 2] + line[FOLD * x + 3]
    total, squares, count = 0.0, 0.0, (CELLS - 4 * RIM) ** 2
    for y in range(2 * RIM, CELLS - 2 * RIM):
        for x in range(2 * RIM, CELLS - 2 * RIM):
            total, squares = total + cells[y, x], squares + float(cells[y, x]) ** 2
    mean = total / count
    gain = 1 / (np.sqrt(max(squares / count - mean * mean, 0.0)) + CONTRAST_FLOOR * FOLD**2)
    for y in range(CELLS):
        for x in range(CELLS):
            cells[y, x] = (cells[y, x] - np.float32(mean)) * np.float32(gain)
    return cells


@kernel
def compare(old: np.ndarray, new: np.ndarray) -> tuple[float, float, float, float]:
    """The correlation of their edges; the shift in x and y, in window units, that best explains the
    difference; and the largest difference that it leaves, in standard deviations of brightness
    and weighted by where it is.
    """
    xx = xy = yy = xe = ye = both = one = other = 1e-6
    for y in range(RIM, CELLS - RIM):
        for x in range(RIM, CELLS - RIM):
            ax, ay = old[y, x + 1] - old[y, x - 1], old[y + 1, x] - old[y - 1, x]
            bx, by = new[y, x + 1] - new[y, x - 1], new[y + 1, x] - new[y - 1, x]
            both, one, other = (both + ax * bx + ay * by, one + ax * ax + ay * ay, other + bx * bx + by * by)
            gx, gy, error = (ax + bx) / 4, (ay + by) / 4, old[y, x] - new[y, x]
            xx, xy, yy, xe, ye = (xx + gx * gx, xy + gx * gy, yy + gy * gy, xe + gx * error, ye + gy * error)
    determinant = xx * yy - xy * xy + 1e-6
    dx, dy, largest = (yy * xe - xy * ye) / determinant, (xx * ye - xy * xe) / determinant, 0.0
    for y in range(RIM + 1, CELLS - RIM - 1):
        for x in range(2 * RIM, CELLS - 2 * RIM):
            gx = old[y, x + 1] - old[y, x - 1] + new[y, x + 1] - new[y, x - 1]
            gy = old[y + 1, x] - old[y - 1, x] + new[y + 1, x] - new[y - 1, x]
            largest = max(largest, _MATTERS[y, x] * abs(old[y, x] - new[y, x] - (gx * dx + gy * dy) / 4))
    return both / np.sqrt(one * other), dx * 2 / CELLS, dy * 2 / CELLS, largest


def scene_of(frame: Picture) -> np.ndarray:
    """The cells of a whole frame."""
    height, width = frame.shape[:2]
    half = max(height, width) / 2
    return cells_of(cut(frame, np.array([[half, 0, width / 2], [0, half, height / 2]])))


@kernel
def best_half(old: np.ndarray, new: np.ndarray) -> float:
    """The correlation of their edges in the half that changed least. Cover spares one, and a cut none."""
    sums, best = np.zeros((4, 3)), -1.0  # of the left, the right, the upper and the lower half
    for y in range(RIM, CELLS - RIM):
        for x in range(RIM, CELLS - RIM):
            ax, ay = old[y, x + 1] - old[y, x - 1], old[y + 1, x] - old[y - 1, x]
            bx, by = new[y, x + 1] - new[y, x - 1], new[y + 1, x] - new[y - 1, x]
            for half in (2 * x // CELLS, 2 + 2 * y // CELLS):
                sums[half, 0] += ax * bx + ay * by
                sums[half, 1] += ax * ax + ay * ay
                sums[half, 2] += bx * bx + by * by
    for half in range(4):
        best = max(best, sums[half, 0] / np.sqrt(sums[half, 1] * sums[half, 2] + 1e-5))
    return best
