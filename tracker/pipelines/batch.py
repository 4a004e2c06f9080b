"""Many videos at once, on this machine's cores or on a Dask cluster."""

import multiprocessing
import signal
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

import cv2

from tracker.cores import core_count
from tracker.errors import TrackerError, describe
from tracker.output.files import installed_version, read_record
from tracker.output.summary import Summary
from tracker.pipelines.options import Options
from tracker.pipelines.plan import Job
from tracker.pipelines.video import run_video, source_record

CONNECT_TIMEOUT = 10  # seconds


def finished(job: Job, options: Options) -> Summary | None:
    """The summary of an earlier run of just this job, if all its files are still there."""
    record = read_record(job.csv)
    if record is None or "summary" not in record or not job.video.exists():
        return None
    now = {
        "version": installed_version(),
        "source": source_record(job.video),
        "settings": options.as_record(),
    }
    if any(record[key] != value for key, value in now.items()):
        return None
    if not all(job.csv.with_name(name).exists() for name in record["files"]):
        return None
    return Summary(**record["summary"] | {"face_ids": tuple(record["summary"]["face_ids"])})


def run_job(job: Job, options: Options) -> Summary:
    cv2.setNumThreads(1)  # the other cores have videos of their own
    try:
        return run_video(job.video, job.csv, options)
    except Exception as error:  # whatever one file does, the rest go on
        return Summary(error=describe(error))


def run_locally(
    jobs: list[Job], options: Options, workers: int | None = None
) -> Iterator[tuple[Job, Summary]]:
    """Jobs as they finish. After a worker crashes, halving finds the file that did it."""
    context, before = multiprocessing.get_context("spawn"), set(multiprocessing.active_children())
    # Workers ignore Ctrl-C and are stopped from here. Their rows are on disk already.
    pool = ProcessPoolExecutor(
        workers or core_count(), context, signal.signal, (signal.SIGINT, signal.SIG_IGN)
    )
    crashed = []
    try:
        for job, outcome in _outcomes(pool, jobs, options):
            if isinstance(outcome, BrokenProcessPool) and len(jobs) > 1:
                crashed.append(job)
            else:
                yield job, _as_summary(job, outcome)
    finally:
        for worker in set(multiprocessing.active_children()) - before:
            worker.terminate()
        pool.shutdown(cancel_futures=True)
    for half in filter(None, (crashed[: len(crashed) // 2], crashed[len(crashed) // 2 :])):
        yield from run_locally(half, options, workers)


def run_on_cluster(jobs: list[Job], options: Options, scheduler: str) -> Iterator[tuple[Job, Summary]]:
    """Every worker must see the same paths. Dask gives a lost worker's job to another."""
    try:
        from distributed import Client
    except ImportError:
        raise TrackerError("--scheduler needs Dask: install lcaam-tracker with the [cluster] extra") from None
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TrackerError(f"no Dask scheduler at {scheduler}: {error}") from None
    with client:
        for job, outcome in _outcomes(client.get_executor(pure=False), jobs, options):
            yield job, _as_summary(job, outcome)


def _outcomes(
    executor: Executor, jobs: list[Job], options: Options
) -> Iterator[tuple[Job, Summary | Exception]]:
    futures = {executor.submit(run_job, job, options): job for job in jobs}
    for future in as_completed(futures):
        try:
            outcome: Summary | Exception = future.result()
        except Exception as error:
            outcome = error
        yield futures[future], outcome


def _as_summary(job: Job, outcome: Summary | Exception) -> Summary:
    if isinstance(outcome, Summary):
        return outcome
    return Summary(error=f"{job.video}: its worker died ({type(outcome).__name__})")
