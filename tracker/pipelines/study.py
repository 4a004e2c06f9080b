"""Keeping a results folder's study.csv and index page true to the records in it."""

from contextlib import suppress
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from tracker.output.files import FOLDER_RECORD, Record
from tracker.output.folder import Folder
from tracker.output.lab.index import write_index
from tracker.output.lab.study import StudyVideo, write_study
from tracker.output.summary import Summary
from tracker.pipelines.names import Job, record_of
from tracker.pipelines.outputs import REPORT
from tracker.pipelines.trials import Trials
from tracker.pipelines.video import Outcome
from tracker.video.source import Source

TABLE, TRIALS, INDEX = "study.csv", "study.trials.csv", "index.html"
SLACK = 1e-3  # seconds by which stretches that only meet may seem to overlap


class _Member(NamedTuple):
    video: StudyVideo
    content: str  # empty unless it has finished results
    present: bool  # whether the recording is still where it was
    fullness: tuple[float, ...] = ()  # what its results hold, the weightiest first


def is_study(place: Path) -> bool:
    return "study" in Record(place / FOLDER_RECORD).fields.get("kept", {})


def recordings_of(place: Path) -> list[Path]:
    """Those of earlier runs that are still where they were."""
    entries = Record(place / FOLDER_RECORD).fields.get("kept", {}).get("study", {})
    return [path for entry in entries.values() if (path := Path(entry["video"])).exists()]


def update_study(
    place: Path, done: dict[Job, Outcome | None], trials: Trials | None = None
) -> tuple[list[Path], list[str]]:
    """Add a run's videos, finished or not, to those of earlier runs. Returns the files, and notes on them."""
    place = place.absolute()
    with Folder(place) as folder:
        entries = folder.kept.setdefault("study", {})  # by results, oldest first
        for job, outcome in done.items():
            csv = outcome.csv if outcome else job.csv
            entries.pop(key := folder.name_of(csv), None)
            entries[key] = {
                "name": folder.name_of(csv.with_name(job.video.name)),
                "video": str(job.video),
                "error": outcome.summary.error.removeprefix(f"{job.video}: ") if outcome else "",
            }
        videos = _current([_member(place, Path(key), entry) for key, entry in entries.items()])
        with folder.writing(place / TABLE, []) as draft:
            write_study(draft, videos)
        if trials:
            with folder.writing(place / TRIALS, []) as draft:
                trials.write(draft, place, videos)
            for video in videos:
                trials.shade(place, video)
        if any(video.report for video in videos) or INDEX in folder.digests:
            with folder.writing(place / INDEX, []) as draft:
                write_index(draft, videos)
    return list(folder.written.values()), folder.notes


def _member(place: Path, csv: Path, entry: dict[str, Any]) -> _Member:
    record, path = record_of(place / csv), Path(entry["video"])
    if not record.is_finished or not (place / csv).exists():
        failed = StudyVideo(entry["name"], path, Summary(error=entry["error"] or "not tracked"))
        return _Member(failed, "", path.exists())
    fields, report = record.fields, csv.with_suffix(REPORT.suffix)
    with suppress(OSError):
        if not Source.of(path).is_same(fields["source"]):  # it was trimmed, say, and saved under its name
            return _Member(
                StudyVideo(entry["name"], path, Summary(error="changed since it was tracked")), "", True
            )
    summary, settings = Summary.from_record(fields["summary"]), fields["settings"]
    video = StudyVideo(
        entry["name"],
        path,
        summary,
        fields.get("totals"),
        csv,
        report if place / report in record.files else None,
    )
    fullness = (
        summary.frames, settings.get("analyse", True), settings.get("locator", True),
        settings.get("max_faces") or inf, len(settings.get("people", {})), settings.get("second_pass", True),
    )  # fmt: skip
    return _Member(video, fields["source"]["content"], path.exists(), fullness)


def _current(members: list[_Member]) -> list[StudyVideo]:
    """No stretch of a recording is counted twice: the fullest results stand, and of those the newest."""
    finished = [member for member in reversed(members) if member.content]
    latest = {member.video.name: member.content for member in reversed(finished)}
    standing: dict[str, list[_Member]] = {}
    for member in sorted(finished, key=lambda member: (member.fullness, member.present), reverse=True):
        others = standing.setdefault(member.content, [])
        if latest[member.video.name] == member.content and not any(_overlap(one, member) for one in others):
            others.append(member)
    missing = {
        each.video.name: each.video for each in members if each.present and each.video.name not in latest
    }
    return [member.video for group in standing.values() for member in group] + list(missing.values())


def _overlap(one: _Member, other: _Member) -> bool:
    """Of two results of the same content. Under two names they are copies, unless one was renamed."""
    (start, end), (other_start, other_end) = (
        (totals.get("start", 0), totals.get("end", inf))
        for totals in (one.video.totals or {}, other.video.totals or {})
    )
    same = one.video.name == other.video.name or one.present != other.present
    return same and min(end, other_end) - max(start, other_start) > SLACK
