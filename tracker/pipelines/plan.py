"""Which videos a batch holds, where each one's results go, and which are there already."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from tracker.errors import TrackerError, describe
from tracker.output.rows import PARTIAL_SUFFIX
from tracker.output.summary import Summary
from tracker.pipelines.names import Job, choices, finished, objection, record_of
from tracker.pipelines.options import Options
from tracker.pipelines.outputs import VIDEO_OUTPUTS, asked_for
from tracker.pipelines.study import TABLE, TRIALS, is_study
from tracker.pipelines.video import Outcome
from tracker.video.pictures import pictures_in
from tracker.video.source import Source

VIDEO_SUFFIXES = {
    ".264", ".265", ".3g2", ".3gp", ".apng", ".asf", ".avi", ".dif", ".divx", ".dv", ".dvr-ms", ".f4v",
    ".flv", ".gif", ".h264", ".h265", ".hevc", ".ivf", ".m1v", ".m2p", ".m2t", ".m2ts", ".m2v", ".m4v",
    ".mj2", ".mjpeg", ".mjpg", ".mkv", ".mod", ".mov", ".mp4", ".mpe", ".mpeg", ".mpg", ".mpv", ".mts",
    ".mxf", ".nut", ".ogm", ".ogv", ".qt", ".rm", ".rmvb", ".tod", ".trp", ".ts", ".vob", ".vro", ".webm",
    ".wmv", ".wtv", ".y4m",
}  # fmt: skip


@dataclass
class Plan:
    jobs: list[Job] = field(default_factory=list)
    done: dict[Job, Outcome] = field(default_factory=dict)  # at first, those finished earlier or unreadable


def videos_under(folder: Path) -> Iterator[Path]:
    """Video files at any depth, and folders that hold numbered pictures and no video."""
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        shown = (Path(parent, name) for name in sorted(names) if not name.startswith("."))
        videos = [path for path in shown if path.suffix.lower() in VIDEO_SUFFIXES]
        yield from (path for path in videos if not any(output.could_make(path) for output in VIDEO_OUTPUTS))
        stems = [] if videos else [path.stem for path in pictures_in(Path(parent))]
        if sum(any(map(str.isdigit, stem)) for stem in stems) > 1 or any(map(str.isdigit, stems)):
            yield Path(parent)


def find_videos(inputs: list[Path]) -> dict[Path, Path]:
    """Each video, with the folder that mirrors its own among the results, so that equal names stay apart."""
    videos, roots = [], []
    for given in (Path(os.path.abspath(path)) for path in inputs):
        found = list(videos_under(given)) if given.is_dir() else [given]
        if not found and not pictures_in(given):
            raise TrackerError(f"{given}: no videos or numbered pictures in this folder")
        videos += found or [given]
        roots.append(given.parent if given in videos else given)
    root = os.path.commonpath(roots) if len({path.anchor for path in roots}) == 1 else None
    return {video: video.parent.relative_to(root or video.anchor) for video in videos}


def plan(
    videos: dict[Path, Path], folder: Path, options: Options, resume: bool = True, study: bool = False
) -> Plan:
    if folder.exists() and not folder.is_dir():
        raise TrackerError(f"{folder}: the output must be a folder, or a name that ends in .csv")
    tables = (TABLE, TRIALS) if study or len(videos) > 1 or is_study(folder) else ()
    result, taken = Plan(), {str(folder.absolute() / name).casefold() for name in tables}
    for video, place in videos.items():
        jobs = (Job(video, csv) for csv in choices(video, folder.absolute() / place))
        free = (job for job in jobs if taken.isdisjoint(_names(job.csv, options)))
        try:
            job, summary = _choose(free, Source.of(video), options, resume)
        except OSError as error:
            job, summary = (
                Job(video, folder.absolute() / place / f"{video.name}.csv"),
                Summary(error=describe(error)),
            )
        taken.update(_names(job.csv, options))
        result.jobs.append(job)
        if summary:
            result.done[job] = Outcome(job.csv, summary)
    return result


def _names(csv: Path, options: Options) -> list[str]:
    """Folded, since macOS and Windows do not tell A.csv from a.csv."""
    suffixes = [".csv", PARTIAL_SUFFIX, *(output.suffix for output in asked_for(options))]
    return [str(csv.with_suffix(suffix)).casefold() for suffix in suffixes]


def _choose(
    jobs: Iterator[Job], source: Source, options: Options, resume: bool
) -> tuple[Job, Summary | None]:
    """The name that holds just these results already, or else the first that can take them."""
    chosen, first = None, ""
    for job in jobs:
        record = record_of(job.csv)
        if resume and (summary := finished(record, source, options)):
            return job, summary
        if chosen and not record.path.exists():
            break
        if not chosen:
            reason = objection(job, record, source, options)
            chosen, first = None if reason else job, first or reason
    assert chosen
    return replace(chosen, reason=first), None
