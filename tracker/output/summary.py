"""A tracked video in a few numbers."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

from tracker.output.sink import Sink
from tracker.results import FrameResult


@dataclass(frozen=True)
class Summary:
    frames: int = 0
    tracked: float = 0.0  # share of frames with a face
    longest_gap: float = 0.0  # seconds without one
    face_ids: tuple[int, ...] = ()
    mean_confidence: float = 0.0
    error: str = ""

    @classmethod
    def from_record(cls, fields: dict[str, Any]) -> Self:
        return replace(cls(**fields), face_ids=tuple(fields["face_ids"]))

    def cells(self) -> dict[str, str]:
        return {
            "frames": str(self.frames),
            "tracked": f"{self.tracked:.1%}",
            "longest gap": f"{self.longest_gap:.2f} s",
            "people": str(len(self.face_ids)),
            "mean confidence": f"{self.mean_confidence:.2f}" if self.face_ids else "-",
        }


class Tally(Sink):
    def __init__(self) -> None:
        self._frames = self._tracked = 0
        self._confidence = self._longest = 0.0
        self.seen = Counter[int]()  # frames, by face id
        self._gap_start: float | None = None

    def write(self, result: FrameResult) -> None:
        self._frames += 1
        if self._gap_start is not None:
            self._longest = max(self._longest, result.timestamp - self._gap_start)
        if result.faces:
            self._tracked, self._gap_start = self._tracked + 1, None
        elif self._gap_start is None:
            self._gap_start = result.timestamp
        for face in result.faces:
            self._confidence += face.confidence
            self.seen[face.face_id] += 1

    def summary(self, error: str) -> Summary:
        share, confidence = self._tracked / max(self._frames, 1), self._confidence / max(self.seen.total(), 1)
        return Summary(self._frames, share, self._longest, tuple(sorted(self.seen)), confidence, error)
