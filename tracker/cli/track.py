"""Track videos, or folders of them, to CSV."""

import argparse
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from tqdm import tqdm

from tracker.cli.common import STDOUT, add_tracking, options_from, positive, printable, say, stdout_rows
from tracker.errors import TrackerError
from tracker.output.summary import Summary
from tracker.pipelines.batch import finished, run_locally, run_on_cluster
from tracker.pipelines.options import Options
from tracker.pipelines.plan import Job, plan
from tracker.pipelines.video import run_video, tracked
from tracker.results import FrameResult
from tracker.video.reader import DEFAULT_RATE, Video


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "videos",
        nargs="+",
        type=Path,
        metavar="VIDEO",
        help="a file, a folder of them, or a folder of numbered pictures",
    )
    add(
        "-o",
        "--output",
        type=Path,
        default=Path(),
        help="NAME.csv, a folder, or - for stdout (default: this folder)",
    )
    add("--overlay", action="store_true", help="also write NAME.overlay.mp4")
    add("--report", action="store_true", help="also write NAME.report.html")
    add("--per-person", action="store_true", help="also write NAME.faceID.csv, with a row for every frame")
    add("--start", type=float, default=0.0, metavar="SECONDS")
    add("--end", type=float, metavar="SECONDS")
    add("--fps", type=float, default=DEFAULT_RATE, help="the rate of a folder of pictures (default: 30)")
    add("--one-pass", dest="second_pass", action="store_false", help="skip the second pass")
    add("--jobs", type=positive, metavar="N", help="videos at once (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, which must see the same paths")
    add_tracking(parser)


def run(arguments: argparse.Namespace) -> int:
    options, output = options_from(arguments), arguments.output
    to_file = output.suffix.lower() == ".csv" and not output.is_dir()
    jobs = plan(arguments.videos, Path() if to_file or output == STDOUT else output, options)
    if (to_file or output == STDOUT) and len(jobs) > 1:
        raise TrackerError(f"{len(jobs)} videos need a folder for their results, not {output}")
    if output == STDOUT:
        return _stream(jobs[0].video, options)
    if to_file:
        jobs = [Job(jobs[0].video, output.absolute())]
    return run_jobs(jobs, options, not to_file, arguments.jobs, arguments.scheduler)


def run_jobs(
    jobs: list[Job], options: Options, resume: bool, workers: int | None = None, scheduler: str | None = None
) -> int:
    done = {job: summary for job in jobs if resume and (summary := finished(job, options))}
    if done:
        say(f"skipping {len(done)} finished video(s)")
    waiting = [job for job in jobs if job not in done]
    if len(jobs) == 1 and waiting and not scheduler:
        done[jobs[0]] = run_video(jobs[0].video, jobs[0].csv, options, _progress)
    elif waiting:
        outcomes = (
            run_on_cluster(waiting, options, scheduler)
            if scheduler
            else run_locally(waiting, options, workers)
        )
        done |= dict(
            iter(tqdm(outcomes, total=len(jobs), initial=len(done), unit="video", leave=False, disable=None))
        )
    _print_table([(job, done[job]) for job in jobs])
    errors = [summary.error for summary in done.values() if summary.error]
    if errors:
        say(errors[0] if len(jobs) == 1 else f"{len(errors)} of {len(jobs)} videos had errors")
    return int(bool(errors))


def _stream(path: Path, options: Options) -> int:
    if options.overlay or options.report or options.per_person:
        raise TrackerError("--overlay, --report and --per-person need an output file, not -o -")
    write = stdout_rows()
    for result in tracked(Video(path, options.fps), options.tracker(), options):
        write(result)
    return 0


def _progress(results: Iterable[FrameResult], stage: str, video: Video) -> Iterator[FrameResult]:
    total = round(video.duration * video.rate) or None
    with tqdm(desc=stage, total=total, unit="frame", leave=False, disable=None) as bar:
        for result in results:
            bar.update(result.frame - bar.n)
            yield result


def _print_table(outcomes: list[tuple[Job, Summary]]) -> None:
    def short(path: Path) -> str:
        return printable(os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path))

    rows = [["video", *Summary().cells(), "results", "error"]]
    for job, summary in outcomes:
        cells = [*summary.cells().values(), short(job.csv)]
        error = printable(summary.error.removeprefix(f"{job.video}: "))
        rows.append([short(job.video), *(cells if summary.frames else "-" * len(cells)), error])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
