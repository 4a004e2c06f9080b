"""Which videos a batch holds, and where each one's results go."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tracker.errors import TrackerError
from tracker.output.files import partial_path, read_record
from tracker.pipelines.options import Options
from tracker.pipelines.video import OVERLAY_SUFFIX, outputs_of
from tracker.video.pictures import pictures_in

VIDEO_SUFFIXES = {
    ".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".h264", ".hevc", ".m2ts", ".m4v", ".mkv",
    ".mod", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob",
    ".webm", ".wmv", ".y4m",
}  # fmt: skip
_OUR_VIDEOS = (OVERLAY_SUFFIX, partial_path(Path("x" + OVERLAY_SUFFIX)).name[1:])


@dataclass(frozen=True)
class Job:
    video: Path
    csv: Path


def videos_under(folder: Path) -> Iterator[Path]:
    """Video files at any depth, and folders that hold numbered pictures and no video."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        shown = (
            name for name in sorted(names) if not name.startswith(".") and not name.endswith(_OUR_VIDEOS)
        )
        videos = [Path(parent, name) for name in shown if Path(name).suffix.lower() in VIDEO_SUFFIXES]
        yield from videos
        if not videos and sum(any(map(str.isdigit, path.stem)) for path in pictures_in(Path(parent))) > 1:
            yield Path(parent)


def plan(inputs: list[Path], folder: Path, options: Options) -> list[Job]:
    """A job for each video. Results mirror the inputs' folders, so equal names stay apart."""
    if folder.exists() and not folder.is_dir():
        raise TrackerError(f"{folder}: the output must be a folder, or a name that ends in .csv")
    videos: dict[Path, None] = {}  # an ordered set
    roots = []
    for given in (Path(os.path.abspath(path)) for path in inputs):
        found = list(videos_under(given)) if given.is_dir() else [given]
        if not found:
            raise TrackerError(f"{given}: no videos or numbered pictures in this folder")
        videos |= dict.fromkeys(found)
        roots.append(given.parent if given in found else given)
    root = os.path.commonpath(roots) if len({path.anchor for path in roots}) == 1 else None
    taken, jobs = {_folded(video) for video in videos}, []
    for video in videos:
        place = folder.absolute() / video.parent.relative_to(root or video.anchor)
        tag = hashlib.sha256(os.fsencode(video)).hexdigest()[:8]
        names = [video.name if video.is_dir() else video.stem, video.name, f"{video.name}-{tag}"]
        choices = [place / f"{name}.csv" for name in names]
        csv = next((csv for csv in choices if _is_free(csv, video, taken, options)), choices[-1])
        taken |= set(map(_folded, outputs_of(csv, options)))
        jobs.append(Job(video, csv))
    return jobs


def _folded(path: Path) -> str:
    return str(path).casefold()  # macOS and Windows do not tell A.csv from a.csv


def _is_free(csv: Path, video: Path, taken: set[str], options: Options) -> bool:
    """Whether this name holds nothing, or only earlier results of the same video."""
    outputs = outputs_of(csv, options)
    if taken.intersection(map(_folded, outputs)):
        return False
    if record := read_record(csv):
        return bool(record.get("source", {}).get("path") == str(video.resolve()))
    return not any(path.exists() for path in outputs[: len(outputs) // 2])
