"""One video, from file to results."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from math import inf
from pathlib import Path
from typing import Any

import av

from tracker.errors import DamagedVideoError, TrackerError, describe
from tracker.geometry.kernel import PlainInterrupts
from tracker.output.files import Claim
from tracker.output.rows import Csv, PartialCsv
from tracker.output.sink import pour
from tracker.output.summary import Summary, Tally
from tracker.pack.manifest import bundled
from tracker.pipelines.names import Job, claimed, replace_results, twin_of
from tracker.pipelines.options import Options
from tracker.pipelines.outputs import OPTIONAL_OUTPUTS, Tracked, asked_for
from tracker.results import FrameResult
from tracker.tracking.base import BaseTracker
from tracker.tracking.recording import Recording
from tracker.video.read_ahead import read_ahead
from tracker.video.reader import Video
from tracker.video.source import Source

_log = logging.getLogger("tracker")
DEMO_CLIP = bundled("demos") / "sample.mp4"
# Wraps one stage's results to show progress; it is told the stage's name and the video.
Progress = Callable[[Iterable[FrameResult], str, Video], Iterable[FrameResult]]


@dataclass(frozen=True)
class Outcome:
    csv: Path
    summary: Summary
    notes: list[str] = field(default_factory=list)  # what the user should know, short of an error


def track_video(video: str | Path, *, pictures: bool = False, **options: Any) -> Iterator[FrameResult]:
    """Each frame's faces, lazily, in one pass. `options` are the fields of `Options` that need no file.

    With `pictures`, each result has its frame as BGR, in the landmarks' coordinates.
    """
    chosen = Options.of({"second_pass": False} | options)
    for name in ("second_pass", "openface", "blendshapes", *(output.option for output in OPTIONAL_OUTPUTS)):
        if getattr(chosen, name):
            raise TrackerError(f"track_video makes one pass and no files; for {name}, use process_video")
    _check_neutral(opened := Video(video, chosen.fps), chosen)
    return tracked(opened, chosen.tracker(), chosen, _log.warning, pictures)


def process_video(video: str | Path, output: str | Path, **options: Any) -> Summary:
    """Track a video in two passes and write its CSV. `options` are the fields of `Options`.

    A damaged video raises `DamagedVideoError` after everything that decodes has been written.
    """
    with PlainInterrupts():
        outcome = run_video(Job(Path(video), Path(output), named=True), Options.of(options))
    for note in outcome.notes:
        _log.warning(note)
    if outcome.summary.error:
        raise DamagedVideoError(outcome.summary.error)
    return outcome.summary


def tracked(
    video: Video,
    tracker: BaseTracker,
    options: Options,
    announce: Callable[[str], None],
    pictures: bool = False,
    will_revise: bool = False,
) -> Generator[FrameResult]:
    told, (first, last) = "", options.neutral or (inf, inf)
    rests_first = options.neutral and not (
        will_revise and options.start <= first and last <= (options.end or inf)
    )
    if rests_first:
        _learn_rest(video, tracker, first, last)
    with closing(read_ahead(video.frames(options.start, options.end, both=pictures))) as frames:
        for frame in frames:
            faces = tracker.update(frame.pixels, frame.timestamp)
            if first <= frame.timestamp < last and not rests_first:
                tracker.take_rest()
            yield FrameResult(frame.number, frame.timestamp, faces, frame.colour)
            if not told and (told := limit_passed(tracker)):
                announce(f"{video.path}: {told}")


def _check_neutral(video: Video, options: Options) -> None:
    if options.neutral and 0 < video.duration <= options.neutral[0]:
        raise TrackerError(f"{video.path}: ends at {video.duration:.2f} s, before the seconds of --neutral")


def _learn_rest(video: Video, tracker: BaseTracker, first: float, last: float) -> None:
    """Ahead of the rest of the video, where no second pass could apply it with hindsight."""
    with suppress(DamagedVideoError), closing(read_ahead(video.frames(first, last))) as frames:
        for frame in frames:
            tracker.update(frame.pixels, frame.timestamp)
            tracker.take_rest()
    tracker.lose_tracks()


def _never_rested(video: Video, tracker: BaseTracker, options: Options) -> list[str]:
    count = sum(not person.baseline.has_rested for person in tracker.people.known.values())
    why = f"{count} face id(s) were not seen in the seconds of --neutral, and are measured as without it"
    return [f"{video.path}: {why}"] if count and options.neutral else []


def limit_passed(tracker: BaseTracker) -> str:
    if not tracker.people.forgotten:
        return ""
    most = tracker.tuning.remembered_people
    return f"more than {most:,} people; those away longest are forgotten, and get new ids if they return"


def run_video(job: Job, options: Options, progress: Progress = lambda results, *_: results) -> Outcome:
    if job.csv.suffix.lower() != ".csv" or (job.named and job.csv.is_dir()):
        raise TrackerError(f"{job.csv}: the output must be a file whose name ends in .csv")
    video, tracker, source = Video(job.video, options.fps), options.tracker(), Source.of(job.video)
    _check_neutral(video, options)
    about = {"source": asdict(source), "settings": options.as_record()}
    job, claim = claimed(job, source, options)
    csv, tally = job.csv, Tally()
    notes = [f"{job.reason}, so the new results are in {csv.name}"] if job.reason else []
    revising = options.second_pass and options.locator
    with claim, closing(PartialCsv(csv, options.layout())) as rows:
        try:
            with closing(Recording(tracker, csv.parent, revising)) as recording:
                results = progress(
                    tracked(video, tracker, options, notes.append, False, revising), "tracking", video
                )
                damage = _first_pass(results, rows, recording)
                if revising:
                    recording.revise()
                notes += _never_rested(video, tracker, options)
                pour(recording.results(), [tally, Csv(claim.draft(csv), options.layout())])
                if options.openface and (twin := twin_of(job, claim.draft(csv))):
                    rows.path.unlink()
                    return Outcome(twin, tally.summary(damage))
                notes += replace_results(job, claim, options)
                rows.path.unlink()
                _record(claim, options, **about)  # with no summary, it tells a rerun that this is unfinished
                summary = tally.summary(damage)
                done = Tracked(
                    video, summary, tally.seen, options, lambda end: claim.draft(csv.with_suffix(end)), notes
                )
                totals = _write_outputs(done, recording.results(), progress)
            for path in claim.drafted:
                claim.publish(path)
            _record(claim, options, **about, summary=asdict(summary), totals=totals)
        except (OSError, av.FFmpegError) as error:
            kept = f"; the rows so far are in {rows.path}" if rows.path.exists() and rows.has_rows else ""
            raise TrackerError(f"cannot write the results for {job.video}: {describe(error)}{kept}") from None
    return Outcome(csv, summary, notes)


def _record(claim: Claim, options: Options, **fields: object) -> None:
    if options.openface:  # its readers take every file in the folder for a CSV
        claim.path.unlink(missing_ok=True)
    else:
        claim.save(**fields)


def _write_outputs(
    done: Tracked, results: Iterable[FrameResult], progress: Progress
) -> dict[str, Any] | None:
    """Returns what a study's table needs of this video."""
    if not (outputs := asked_for(done.options)):
        return None
    if any(output.needs_pictures for output in outputs):
        results = progress(_with_pictures(results, done.video, done.options), "drawing", done.video)
    pour(results, chain([done.observer], (output.sink(done, output.suffix) for output in outputs)))
    return done.observer.totals()


def _with_pictures(results: Iterable[FrameResult], video: Video, options: Options) -> Iterator[FrameResult]:
    with closing(read_ahead(video.frames(options.start, options.end, colour=True))) as frames:
        for result, frame in zip(results, frames, strict=False):  # so damage is not raised a second time
            yield replace(result, picture=frame.pixels)


def _first_pass(results: Iterable[FrameResult], rows: PartialCsv, recording: Recording) -> str:
    """Returns what was lost to damage, if anything."""
    damage = ""
    try:
        for result in results:
            rows.write(result)
            recording.add(result)
    except DamagedVideoError as error:
        damage = str(error)
    rows.finish()
    return damage
