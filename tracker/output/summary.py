"""A tracked video in a few numbers."""

from collections.abc import Iterable
from dataclasses import dataclass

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
    def of(cls, results: Iterable[FrameResult], error: str) -> "Summary":
        frames = tracked = faces = 0
        confidence = longest = 0.0
        ids, gap_start = set(), None
        for result in results:
            frames += 1
            if gap_start is not None:
                longest = max(longest, result.timestamp - gap_start)
            if result.faces:
                tracked, gap_start = tracked + 1, None
            elif gap_start is None:
                gap_start = result.timestamp
            for face in result.faces:
                faces, confidence = faces + 1, confidence + face.confidence
                ids.add(face.face_id)
        return cls(
            frames, tracked / max(frames, 1), longest, tuple(sorted(ids)), confidence / max(faces, 1), error
        )

    def cells(self) -> dict[str, str]:
        return {
            "frames": str(self.frames),
            "tracked": f"{self.tracked:.1%}",
            "longest gap": f"{self.longest_gap:.2f} s",
            "people": str(len(self.face_ids)),
            "mean confidence": f"{self.mean_confidence:.2f}" if self.face_ids else "-",
        }
