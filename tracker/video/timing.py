"""From the stamps in a file to times that start at zero and only increase."""

import heapq
from collections import deque
from collections.abc import Iterator
from itertools import islice

import av

from tracker.video.damage import GAP, Damage

LEAST_STEP = 0.001  # seconds between frames that carry the same time
WITNESSES = 3  # frames that are asked whether a jump of the clock is real
WILD = 0.5  # seconds; a stamp that is wrong by more is damage, not a careless muxer
Stamped = tuple[float | None, av.VideoFrame]


def in_time_order(frames: Iterator[av.VideoFrame], depth: int) -> Iterator[Stamped]:
    """Frames leave a decoder in showing order. Hand their stamps out in that order too."""
    waiting: deque[av.VideoFrame] = deque()
    stamps: list[float] = []
    for frame in frames:
        waiting.append(frame)
        if (stamp := frame.time) is not None:
            heapq.heappush(stamps, stamp)
        if len(waiting) > depth:
            yield heapq.heappop(stamps) if stamps else None, waiting.popleft()
    for frame in waiting:
        yield heapq.heappop(stamps) if stamps else None, frame


class Clock:
    """The file's own times, mended where they are missing, wild, or start again."""

    def __init__(self, rate: float, damage: Damage) -> None:
        self._step, self._damage = 1 / rate, damage
        self.origin = 0.0  # the file's own time of its first frame

    def timed(self, frames: Iterator[Stamped]) -> Iterator[tuple[float, av.VideoFrame]]:
        step, ahead = self._step, deque[Stamped]()
        last, offset = -step, None
        while item := ahead.popleft() if ahead else next(frames, None):
            stamp, frame = item
            time = expected = last + step
            if stamp is not None and offset is None:
                offset = self.origin = stamp - expected
            elif stamp is not None and offset is not None:
                time = stamp - offset
                if not last - 2 * step <= time <= last + GAP * step:
                    ahead.extend(islice(frames, WITNESSES - len(ahead)))
                    later = [other - offset for other, _ in ahead if other is not None]
                    reach = time if time > last else last + WILD + WITNESSES * step
                    if onward := [other for other in later if last < other < reach]:  # they ignore the jump
                        if abs(time - expected) > WILD:
                            self._damage.sign()
                        time = min(expected, (last + onward[0]) / 2)
                    elif time < last:  # the clock restarted, as in joined recordings
                        offset, time = stamp - expected, expected
            last = max(time, last + LEAST_STEP) if last >= 0 else time
            yield round(last, 6) + 0.0, frame
