"""Working out what a damaged video lost, from the signs that reading it gave."""

from array import array

import numpy as np

GAP = 1.5  # usual steps between two frames, from which one is missing
BEFORE, AFTER = 4, 32  # frames round a sign in which its gap lies: decoders and their threads run behind
LEAST_HOLE = 1024  # bytes; containers put less than this between packets
MARGIN = 0.5  # seconds before a wanted stretch in which damage may spill into it


class Damage:
    """A gap in time is a loss only beside a sign of damage, since cameras drop frames too."""

    def __init__(self) -> None:
        self.times = array("d")  # of every frame so far
        self.spoilt: list[float] = []  # times of frames that decoded with errors
        self.endings: list[str] = []  # why it ended early
        self._lost: list[float] = []
        self._signs: list[int] = []  # how many frames there were at each
        self._failures: list[int] = []  # the signs that were a whole packet
        self._holes: list[tuple[int, int]] = []

    def lost(self, time: float) -> None:
        self._lost.append(time)

    def sign(self, whole_packet: bool = False) -> None:
        (self._failures if whole_packet else self._signs).append(len(self.times))

    def hole(self, size: int) -> None:
        """Bytes that the demuxer passed over in silence. A sign, if far more than this file's padding."""
        if size > LEAST_HOLE:
            self._holes.append((size, len(self.times)))

    @property
    def just_failed(self) -> bool:
        return any(mark >= len(self.times) - AFTER for mark in self._failures[-1:] + self._signs[-1:])

    def describe(self, start: float) -> str:
        """What was lost from `start` seconds on; empty if nothing was."""
        lost, failures = self._lost + self._in_gaps(), self._times_at(self._failures)
        signs = self._times_at(self._signs)
        lost, spoilt, signs = (
            sorted(time for time in group if time >= start - MARGIN)
            for group in (lost or failures, self.spoilt, signs)  # at either end, a loss leaves no gap
        )
        parts = [f"{len(lost)} frame(s) lost {_where(lost)}"] if lost else []
        parts += [f"{len(spoilt)} frame(s) damaged {_where(spoilt)}"] if spoilt else []
        parts += [f"damaged {_where(signs)}"] if signs and not parts else []
        return "; ".join(parts + self.endings)

    def _times_at(self, marks: list[int]) -> list[float]:
        return [self.times[min(mark, len(self.times) - 1)] for mark in marks if self.times]

    def _in_gaps(self) -> list[float]:
        holes = sorted(self._holes, reverse=True)
        rare = 3 + len(self.times) // 100
        padding = holes[rare][0] if len(holes) > rare else 0
        marks = self._failures + self._signs + [at for size, at in holes if size > 2 * padding]
        if not marks or len(self.times) < 2:
            return []
        steps = np.diff(self.times)
        usual, near = np.median(steps), np.zeros(len(steps), bool)
        for mark in marks:
            near[max(mark - BEFORE, 0) : mark + AFTER] = True
        return [
            self.times[index] + missing * usual
            for index in np.flatnonzero(near & (steps > GAP * usual))
            for missing in range(1, min(round(steps[index] / usual), 1_000_000))  # a wild stamp has no limit
        ]


def _where(times: list[float]) -> str:
    first, last = f"{times[0]:.2f} s", f"{times[-1]:.2f} s"
    return f"at {first}" if first == last else f"from {first} to {last}"
