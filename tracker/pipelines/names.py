"""The name that a video's results take, by the rule that nothing of the user's is lost.

A file is replaced only if the user named it, or if it is unchanged since we wrote it, is of the same
recording, and covers no more than the new results.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from math import inf
from pathlib import Path
from typing import Any

from tracker.errors import TrackerError
from tracker.output.files import FORMAT, BusyError, Claim, Record, digest, installed_version, numbered
from tracker.output.summary import Summary
from tracker.pipelines.options import Options
from tracker.pipelines.outputs import VIDEO_OUTPUTS, asked_for
from tracker.video.source import Source


@dataclass(frozen=True)
class Job:
    video: Path
    csv: Path
    named: bool = False  # the user chose this very name
    reason: str = ""  # why it is not the first choice


def record_of(csv: Path) -> Record:
    return Record(csv.with_suffix(".json"))


def choices(video: Path, folder: Path) -> Iterator[Path]:
    """talk.csv, talk.mp4.csv, talk.mp4-2.csv, …"""
    if not video.is_dir():
        yield folder / f"{video.stem}.csv"
    yield from numbered(folder / f"{video.name}.csv")


def objection(job: Job, record: Record, source: Source, options: Options) -> str:
    """Why the results cannot go under this name; empty if they can."""
    if record.problem:
        return record.problem
    wanted = [path for output in asked_for(options) for path in output.existing(job.csv)]
    if any(path.exists() and path.samefile(job.video) for path in (job.csv, record.path, *wanted)):
        return f"an output would overwrite the input {job.video}"
    if not job.named and record.files:
        if options.openface:
            return f"{job.csv} holds results in facetrack's own layout"
        if not source.is_same(record.fields.get("source", {})):
            return f"{job.csv} holds another recording's results"
        if not _covers(options, record.fields.get("settings", {})):
            return f"{job.csv} holds results that cover more"
        if record.is_edited:
            return f"{record.path} has been changed since it was written"
    return next(filter(None, map(record.objection, wanted if job.named else [job.csv, *wanted])), "")


def _covers(options: Options, earlier: dict[str, Any]) -> bool:
    return (
        options.start <= earlier.get("start", 0)
        and (options.end or inf) >= (earlier.get("end") or inf)
        and (options.max_faces or inf) >= (earlier.get("max_faces") or inf)
        and options.people.keys() >= earlier.get("people", {}).keys()
        and (bool(options.neutral) or not earlier.get("neutral"))
        and all(getattr(options, name) or not earlier.get(name) for name in Options.ADDING)
    )


def finished(record: Record, source: Source, options: Options) -> Summary | None:
    """The summary of an earlier run that gave all that this one would, if its files are still there."""
    fields, csv = record.fields, record.path.with_suffix(".csv")
    if not record.is_finished or (fields["format"], fields.get("version")) != (FORMAT, installed_version()):
        return None
    if not source.is_same(fields["source"]) or source.was_rewritten(fields["source"]):
        return None
    extras, earlier, files = {output.option for output in VIDEO_OUTPUTS}, fields["settings"], record.files
    if not (options.face_crops or options.mouth_crops):
        extras |= {"crop_size", "crop_margin"}
    if any(earlier.get(key) != value for key, value in options.as_record().items() if key not in extras):
        return None
    for output in asked_for(options):
        if not earlier.get(output.option) and not any(output.made(csv, path) for path in files):
            return None
    return Summary.from_record(fields["summary"]) if len(files) == len(record.digests) else None


def twin_of(job: Job, new: Path) -> Path | None:
    """An earlier name that holds these very rows. Results with no record can be known only so."""
    earlier = takewhile(lambda csv: csv != job.csv, () if job.named else choices(job.video, job.csv.parent))
    alike = (csv for csv in earlier if csv.is_file() and csv.stat().st_size == new.stat().st_size)
    return next((csv for csv in alike if digest(csv) == digest(new)), None)


def claimed(job: Job, source: Source, options: Options) -> tuple[Job, Claim]:
    """Hold the job's name or, if it must be left alone, the next that is free."""
    others = choices(job.video, job.csv.parent)
    while True:
        try:
            claim = Claim(job.csv.with_suffix(".json"))
        except BusyError as error:
            reason = str(error)
        else:
            if not (reason := objection(job, claim, source, options)):
                return job, claim
            claim.close()
        if job.named:
            raise TrackerError(f"{reason}; choose another output name")
        job = Job(job.video, next(others), reason=job.reason or reason)


def replace_results(job: Job, claim: Claim, options: Options) -> list[str]:
    """Publish the CSV. Files made from other rows would mislead beside it: they are remade or moved aside."""
    csv, notes = job.csv, []
    earlier = claim.digests.get(csv.name)
    claim.publish(csv, named=job.named)
    for path in claim.files if claim.digests[csv.name] != earlier else ():
        if path == csv or path.samefile(job.video):
            continue
        if any(output.made(csv, path) for output in asked_for(options)) and not claim.objection(path):
            path.unlink()
        else:
            moved = claim.set_aside(path, csv.with_suffix(".earlier" + path.name.removeprefix(csv.stem)))
            notes.append(f"{path.name} was made from the earlier results, and is now {moved.name}")
    return notes
