"""Track videos, or folders of them, to CSV."""

import argparse
import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

from tqdm import tqdm

from tracker.cli.common import STDOUT, add_tracking, expanded, flag, options_from, positive, printable, say
from tracker.cli.passed_over import say_passed_over
from tracker.errors import TrackerError
from tracker.output.rows import StdoutRows
from tracker.output.sink import pour
from tracker.output.summary import Summary
from tracker.pipelines.batch import run_locally
from tracker.pipelines.cluster import run_on_cluster
from tracker.pipelines.names import Job
from tracker.pipelines.options import Options
from tracker.pipelines.outputs import OPTIONAL_OUTPUTS
from tracker.pipelines.plan import Plan, find_videos, plan
from tracker.pipelines.study import TRIALS, is_study, recordings_of, update_study
from tracker.pipelines.trials import Trials
from tracker.pipelines.video import Outcome, run_video, tracked
from tracker.results import FrameResult
from tracker.video.reader import DEFAULT_RATE, Video


def _stretch(text: str) -> tuple[float, float]:
    try:
        start, end = map(float, text.split(":"))
    except ValueError:
        raise argparse.ArgumentTypeError(f"must be two times in seconds, like 0:5, not {text!r}") from None
    return start, end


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
    for option, outputs in groupby(OPTIONAL_OUTPUTS, lambda output: output.option):
        files = "; and ".join(f"NAME{output.suffix}: {output.about}" for output in outputs)
        add(flag(option), action="store_true", help=f"also write {files}")
    add("--trials", type=Path, metavar="SHEET", help=f"write {TRIALS}, for a CSV of video, start and end")
    add("--bins", type=float, metavar="SECONDS", help="the same for equal stretches, of each trial if given")
    add("--neutral", type=_stretch, metavar="START:END", help="the seconds in which everyone is at rest")
    add("--crop-size", type=positive, metavar="PIXELS", help="the crops' side (default: 224; mouths 96)")
    add("--crop-margin", type=float, default=0.0, metavar="SHARE", help="widen them by this on each side")
    add("--openface", action="store_true", help="write the CSV exactly as OpenFace 2 does, and nothing else")
    add("--start", type=float, default=0.0, metavar="SECONDS", help="track from this time")
    add("--end", type=float, metavar="SECONDS", help="track up to this time")
    add("--fps", type=float, default=DEFAULT_RATE, help="the rate of a folder of pictures (default: 30)")
    add("--one-pass", dest="second_pass", action="store_false", help="skip the second pass")
    add("--jobs", type=positive, metavar="N", help="videos at once (default: one for each core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, which must see the same paths")
    add_tracking(parser)
    parser.set_defaults(interrupted="interrupted; any unfinished rows are in files named *.partial.csv")


def run(arguments: argparse.Namespace) -> int:
    options, output, videos = (
        options_from(arguments),
        arguments.output,
        find_videos(expanded(arguments.videos)),
    )
    to_file = output.suffix.lower() == ".csv" and not output.is_dir()
    if (to_file or output == STDOUT) and len(videos) > 1:
        raise TrackerError(f"{len(videos)} videos need a folder for their results, not {output}")
    place = output.parent if to_file else output
    trials = _trials(arguments, options, [*videos, *recordings_of(place)])
    say_passed_over(expanded(arguments.videos), [*videos, *filter(None, [arguments.trials])], "videos")
    if output == STDOUT:
        return _stream(next(iter(videos)), options)
    if to_file:
        planned = Plan([Job(next(iter(videos)), output.absolute(), named=True)])
    else:
        planned = plan(videos, output, options, study=bool(trials))
    many = len(videos) > 1 or any(
        path.is_dir() and path.absolute() not in videos for path in arguments.videos
    )
    study, written = trials or (options.events and not to_file and (many or is_study(output))), list[Path]()
    try:
        run_jobs(planned, options, arguments.jobs, arguments.scheduler)
    finally:
        if study and (is_study(place) or any(each.summary.frames for each in planned.done.values())):
            written, notes = update_study(place, {job: planned.done.get(job) for job in planned.jobs}, trials)
            for note in notes:
                say(note)
    status = report(planned)
    if written:
        say(f"the study as a whole: {', '.join(map(_short, written))}")
    return status


def _trials(arguments: argparse.Namespace, options: Options, videos: list[Path]) -> Trials | None:
    if arguments.trials is None and arguments.bins is None:
        return None
    if arguments.output == STDOUT or options.openface:
        raise TrackerError("--trials and --bins need facetrack's own result files, not -o - or --openface")
    return Trials.checked(arguments.trials, arguments.bins, videos, options.fps)


def run_jobs(
    planned: Plan, options: Options, workers: int | None = None, scheduler: str | None = None
) -> None:
    """Fills in `planned.done` as videos finish."""
    jobs, done = planned.jobs, planned.done
    if skipped := sum(bool(outcome.summary.frames) for outcome in done.values()):
        say(f"skipping {skipped} finished video(s)")
    waiting = [job for job in jobs if job not in done]
    if len(jobs) == 1 and waiting and not scheduler:
        done[jobs[0]] = run_video(jobs[0], options, _progress)
    elif waiting:
        outcomes = (
            run_on_cluster(waiting, options, scheduler, say)
            if scheduler
            else run_locally(waiting, options, workers)
        )
        with closing(outcomes):  # stops the workers now, if we are interrupted
            bar = tqdm(outcomes, total=len(jobs), initial=len(done), unit="video", leave=False, disable=None)
            done.update(iter(bar))


def report(planned: Plan) -> int:
    """Print how each video went, and return the exit status."""
    done = {job: planned.done[job] for job in planned.jobs}
    _print_table(done)
    for outcome in done.values():
        for note in outcome.notes:
            say(note)
    errors = [outcome.summary.error for outcome in done.values() if outcome.summary.error]
    if errors:
        say(errors[0] if len(done) == 1 else f"{len(errors)} of {len(done)} videos had errors")
    return int(bool(errors))


def _stream(path: Path, options: Options) -> int:
    if outputs := [output for output in OPTIONAL_OUTPUTS if getattr(options, output.option)]:
        raise TrackerError(f"{flag(outputs[0].option)} needs an output file, not -o -")
    pour(tracked(Video(path, options.fps), options.tracker(), options, say), [StdoutRows(options.layout())])
    return 0


def _progress(results: Iterable[FrameResult], stage: str, video: Video) -> Iterator[FrameResult]:
    total = round(video.duration * video.rate) or None
    with tqdm(desc=stage, total=total, unit="frame", leave=False, disable=None) as bar:
        for result in results:
            bar.update(result.frame - bar.n)
            yield result


def _short(path: Path) -> str:
    return printable(os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path))


def _print_table(done: dict[Job, Outcome]) -> None:
    rows = [["video", *Summary().cells(), "results", "error"]]
    for job, outcome in done.items():
        summary = outcome.summary
        cells = [*summary.cells().values(), _short(outcome.csv)]
        error = printable(summary.error.removeprefix(f"{job.video}: "))
        rows.append([_short(job.video), *(cells if summary.frames else "-" * len(cells)), error])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())
