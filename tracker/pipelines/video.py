"""One video, from file to results."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import av

from tracker.errors import DamagedVideoError, TrackerError, describe
from tracker.geometry.kernel import PlainInterrupts
from tracker.output.files import (
    CsvFile,
    check_record_is_free,
    partial_path,
    read_record,
    write_csv,
    write_record,
)
from tracker.output.overlay import write_overlay
from tracker.output.summary import Summary
from tracker.pack.manifest import bundled
from tracker.pipelines.options import Options
from tracker.results import FrameResult
from tracker.tracking.base import BaseTracker
from tracker.tracking.recording import Recording
from tracker.video.pictures import pictures_in
from tracker.video.read_ahead import read_ahead
from tracker.video.reader import Video

DEMO_CLIP = bundled("demos") / "sample.mp4"
OVERLAY_SUFFIX, REPORT_SUFFIX = ".overlay.mp4", ".report.html"
# Wraps one stage's results to show progress; it is told the stage's name and the video.
Progress = Callable[[Iterable[FrameResult], str, Video], Iterable[FrameResult]]


def track_video(video: str | Path, **options: Any) -> Iterator[FrameResult]:
    """Each frame's faces, lazily, in one pass. `options` are the fields of `Options`."""
    chosen = Options(**options)
    return tracked(Video(video, chosen.fps), chosen.tracker(), chosen)


def process_video(video: str | Path, output: str | Path, **options: Any) -> Summary:
    """Track a video in two passes and write its CSV. `options` are the fields of `Options`.

    A damaged video raises `DamagedVideoError` after everything that decodes has been written.
    """
    with PlainInterrupts():
        summary = run_video(Path(video), Path(output), Options(**options))
    if summary.error:
        raise DamagedVideoError(summary.error)
    return summary


def tracked(video: Video, tracker: BaseTracker, options: Options) -> Iterator[FrameResult]:
    for frame in read_ahead(video.frames(options.start, options.end)):
        yield FrameResult(frame.number, frame.timestamp, tracker.update(frame.pixels, frame.timestamp))


def source_record(path: Path) -> dict[str, Any]:
    """Enough to tell whether an input has changed, without reading all of it."""
    files = pictures_in(path) if path.is_dir() else [path]
    stamps = [(file.name, (status := file.stat()).st_size, status.st_mtime_ns) for file in files]
    return {"path": str(path.resolve()), "stamp": hashlib.sha256(ascii(stamps).encode()).hexdigest()[:16]}


def outputs_of(csv: Path, options: Options) -> list[Path]:
    """Every name that a job may write to, the per-person files aside."""
    suffixes = [".json"] + [OVERLAY_SUFFIX] * options.overlay + [REPORT_SUFFIX] * options.report
    finished = [csv, *map(csv.with_suffix, suffixes)]
    return finished + [partial_path(path) for path in finished]


def run_video(
    path: Path, csv: Path, options: Options, progress: Progress = lambda results, *_: results
) -> Summary:
    video, tracker = Video(path, options.fps), options.tracker()
    if csv.suffix.lower() != ".csv" or csv.is_dir():
        raise TrackerError(f"{csv}: the output must be a file whose name ends in .csv")
    try:
        if any(output.exists() and output.samefile(path) for output in outputs_of(csv, options)):
            raise TrackerError(f"{path}: an output would overwrite this input; choose another name")
        check_record_is_free(csv)
        about = {"source": source_record(path), "settings": options.as_record()}
        revising = options.second_pass and options.locator
        with closing(CsvFile(csv)) as rows, closing(Recording(tracker, csv.parent, revising)) as recording:
            damage = _first_pass(
                progress(tracked(video, tracker, options), "tracking", video), rows, recording
            )
            revised = revising and recording.revise()
            earlier = (read_record(csv) or {}).get("files", [])
            write_record(csv, **about)  # with no summary, it tells a rerun that the job is unfinished
            if revised:
                rows.finish_revised(recording.results(), lambda _: True)
            else:
                rows.finish()
            for name in earlier:  # they show the earlier results
                if (stale := csv.with_name(Path(name).name)) != csv and stale.resolve() != path.resolve():
                    stale.unlink(missing_ok=True)
            summary = Summary.of(recording.results(), damage)
            files = [csv, *_extras(video, csv, recording, summary, options, progress)]
        write_record(csv, **about, files=[file.name for file in files], summary=asdict(summary))
    except (OSError, av.FFmpegError) as error:
        kept = f"; the rows so far are in {partial_path(csv)}" if partial_path(csv).exists() else ""
        raise TrackerError(f"cannot write the results for {path}: {describe(error)}{kept}") from None
    return summary


def _first_pass(results: Iterable[FrameResult], rows: CsvFile, recording: Recording) -> str:
    """Returns what was lost to damage, if anything."""
    try:
        for result in results:
            rows.write(result)
            recording.add(result)
    except DamagedVideoError as error:
        return str(error)
    return ""


def _extras(
    video: Video, csv: Path, recording: Recording, summary: Summary, options: Options, progress: Progress
) -> Iterator[Path]:
    for face_id in summary.face_ids if options.per_person else ():
        path = csv.with_suffix(f".face{face_id}.csv")
        write_csv(path, (
            replace(result, faces=[face for face in result.faces if face.face_id == face_id])
            for result in recording.results()
        ))  # fmt: skip
        yield path
    if options.overlay and summary.frames:
        path = csv.with_suffix(OVERLAY_SUFFIX)
        write_overlay(
            path, video, progress(recording.results(), "overlay", video), options.start, options.end
        )
        yield path
    if options.report:
        from tracker.output.report import write_report  # pandas and Matplotlib are slow to import

        write_report(path := csv.with_suffix(REPORT_SUFFIX), video, csv, summary)
        yield path
