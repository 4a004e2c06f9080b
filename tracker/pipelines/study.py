"""Keeping a results folder's study.csv and index page true to the records in it."""

from pathlib import Path
from typing import Any, NamedTuple

from tracker.output.files import FOLDER_RECORD, Record
from tracker.output.folder import Folder
from tracker.output.index import write_index
from tracker.output.study import StudyVideo, write_study
from tracker.output.summary import Summary
from tracker.pipelines.names import Job, record_of
from tracker.pipelines.outputs import REPORT
from tracker.pipelines.video import Outcome

TABLE, INDEX = "study.csv", "index.html"


class _Member(NamedTuple):
    video: StudyVideo
    content: str  # empty unless it has finished results
    present: bool  # whether the recording is still where it was


def is_study(place: Path) -> bool:
    return "study" in Record(place / FOLDER_RECORD).fields.get("kept", {})


def update_study(place: Path, done: dict[Job, Outcome | None]) -> tuple[list[Path], list[str]]:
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
        if any(video.report for video in videos) or INDEX in folder.digests:
            with folder.writing(place / INDEX, []) as draft:
                write_index(draft, videos)
    return list(folder.written.values()), folder.notes


def _member(place: Path, csv: Path, entry: dict[str, Any]) -> _Member:
    record, present = record_of(place / csv), Path(entry["video"]).exists()
    if not record.is_finished or not (place / csv).exists():
        return _Member(StudyVideo(entry["name"], Summary(error=entry["error"] or "not tracked")), "", present)
    fields, report = record.fields, csv.with_suffix(REPORT.suffix)
    summary = Summary.from_record(fields["summary"])
    video = StudyVideo(
        entry["name"], summary, fields.get("totals"), csv, report if place / report in record.files else None
    )
    return _Member(video, fields["source"]["content"], present)


def _current(members: list[_Member]) -> list[StudyVideo]:
    """No stretch of a recording is counted twice: the fullest results stand, and of those the newest."""
    standing: dict[str, list[_Member]] = {}
    finished = [member for member in reversed(members) if member.content]
    for member in sorted(finished, key=lambda member: _span(member)[0] - _span(member)[1]):
        others = standing.setdefault(member.content, [])
        if not any(_supersedes(other, member) for other in others):
            others.append(member)
    tracked = {member.video.name for member in finished}
    missing = {
        each.video.name: each.video for each in members if each.present and each.video.name not in tracked
    }
    return [member.video for group in standing.values() for member in group] + list(missing.values())


def _span(member: _Member) -> tuple[float, float]:
    totals = member.video.totals or {}
    return totals.get("start", 0), totals.get("end", 0)


def _supersedes(one: _Member, other: _Member) -> bool:
    """Of two results of the same content. Under two names they are copies, unless one was renamed."""
    (start, end), (other_start, other_end) = _span(one), _span(other)
    same = one.video.name == other.video.name or (one.present and not other.present)
    return same and start <= other_start and end >= other_end
