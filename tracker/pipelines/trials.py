"""A study's trials: checking a sheet against the recordings, and measuring it from results on disk."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import batched, chain
from math import inf
from pathlib import Path, PurePosixPath
from typing import Any

from tracker.cores import core_count
from tracker.errors import TrackerError, describe
from tracker.output.files import BusyError, Claim
from tracker.output.lab.people import Behaviour, behaviours
from tracker.output.lab.shading import with_trials
from tracker.output.lab.signals import Gathered
from tracker.output.lab.study import StudyVideo, write_table
from tracker.output.lab.trials import Stretch, bins_of, trial_columns, trial_rows
from tracker.pipelines.sheet import NEEDED, Sheet, Trial, read_sheet
from tracker.video.reader import Video

SLACK = 0.5  # seconds by which a trial may overrun: people round a recording's length
SHORTEST_BIN = 0.01  # seconds
MOST_THREADS = 4  # each holds one recording's signals


@dataclass(frozen=True)
class Trials:
    columns: list[str]  # the sheet's; none if there are only bins
    by_video: dict[Path, list[Trial]]
    bins: float | None

    @classmethod
    def checked(cls, sheet: Path | None, bins: float | None, videos: list[Path], fps: float) -> Trials:
        if bins is not None and not SHORTEST_BIN <= bins < inf:
            raise TrackerError(f"--bins must be {SHORTEST_BIN} seconds or more")
        if sheet is None:
            return cls([], {}, bins)
        read = read_sheet(sheet)
        return cls(read.columns, _by_video(read, videos, fps), bins)

    def write(self, path: Path, place: Path, videos: list[StudyVideo]) -> None:
        """`place` is the study's folder."""
        chosen = [video for video in videos if not self.columns or video.path in self.by_video]
        chosen.sort(key=lambda video: (video.name, (video.totals or {}).get("start", 0)))
        threads = min(core_count(), MOST_THREADS)

        def rows() -> Iterator[dict[str, Any]]:
            with ThreadPoolExecutor(threads) as pool:
                for few in batched(chosen, threads, strict=False):
                    read = pool.map(lambda video: _read_back(place, video), few)
                    for video, (people, problem) in zip(few, read, strict=True):
                        parts = [other for other in chosen if other.path == video.path]
                        yield from self._rows(video, parts, people, problem)

        write_table(path, trial_columns(self.columns, bool(self.bins)), rows())

    def shade(self, place: Path, video: StudyVideo) -> None:
        """Show the trials in its report, unless that has become the user's."""
        if not (self.columns and video.report and video.csv and video.totals):
            return
        trials = [
            (trial.start, trial.end, " ".join(v for k, v in trial.cells.items() if k not in NEEDED))
            for trial in self.by_video.get(video.path, [])
        ]
        report = place / video.report
        with suppress(BusyError), Claim((place / video.csv).with_suffix(".json")) as claim:
            if not claim.objection(report):
                page = with_trials(
                    report.read_text("utf-8"), trials, video.totals["start"], video.totals["end"]
                )
                claim.draft(report).write_text(page, "utf-8")
                claim.publish(report)
                claim.save(**claim.contents)

    def _rows(
        self, video: StudyVideo, parts: list[StudyVideo], people: list[Behaviour] | None, problem: str
    ) -> Iterator[dict[str, Any]]:
        """`parts` are all the results of this recording, which may have been tracked in stretches."""
        about = {"video": video.name, "results": video.csv and video.csv.as_posix(), "problem": problem}
        first, last = _covered(video)
        stretches = [] if self.columns else [Stretch(first, last, about)]
        for trial in self.by_video.get(video.path, []):
            holders = [part for part in parts if _overlap(part, trial) > 0] or parts[:1]
            if any(part is video for part in holders):
                missing = (length := trial.end - trial.start) - _overlap(video, trial)
                short = people is not None and missing > min(SLACK, length / 10)
                note = f"tracked only from {first:.1f} to {last:.1f} s" if short else ""
                cells = trial.cells | about | {"problem": problem or note}
                stretches.append(Stretch(trial.start, trial.end, cells))
        if people is None:
            for start, end, cells in stretches:
                yield cells | ({"start": start, "end": end} if self.columns else {})
        else:
            parted = (bins_of(one, self.bins) if self.bins else [one] for one in stretches)
            yield from trial_rows(people, chain.from_iterable(parted))


def _covered(video: StudyVideo) -> tuple[float, float]:
    return (video.totals["start"], video.totals["end"]) if video.totals else (0.0, 0.0)


def _overlap(video: StudyVideo, trial: Trial) -> float:
    first, last = _covered(video)
    return min(last, trial.end) - max(first, trial.start)


def _read_back(place: Path, video: StudyVideo) -> tuple[list[Behaviour] | None, str]:
    if not (video.csv and video.totals):
        return None, video.summary.error
    rows, people = Gathered(), video.totals["people"]
    try:
        rows.read(place / video.csv)
    except (TrackerError, OSError) as error:
        return None, describe(error)
    names = {person["face_id"]: person["person"] for person in people}
    still = {person["face_id"] for person in people if person["sums"].get("still")}
    return behaviours(rows, names, still), video.summary.error


def _by_video(sheet: Sheet, videos: list[Path], fps: float) -> dict[Path, list[Trial]]:
    exact, loose = _spellings(videos)
    trials = defaultdict(list)

    @cache
    def length_of(video: Path) -> float:
        with suppress(TrackerError, OSError):  # it is reported when it is tracked
            return Video(video, fps).duration or inf
        return inf

    for trial in sheet.trials:
        typed = _folded(trial.video)
        found = sorted(exact.get(typed) or loose.get(typed) or [])
        if not found:
            what = f"{trial.video!r} is none of the recordings" if trial.video else "video is empty"
            raise sheet.refusal(trial.line, what)
        if len(found) > 1:
            raise sheet.refusal(trial.line, f"{trial.video!r} may be {found[0]} or {found[1]}; say which")
        if trial.end > (length := length_of(found[0])) + SLACK:
            why = f"{found[0].name} ends at {length:.1f} s, but the trial at {trial.end:g} s"
            hint = " (a spreadsheet may have turned m:ss into hours)" * (trial.cells["end"].count(":") == 2)
            raise sheet.refusal(trial.line, why + hint)
        trials[found[0]].append(trial)
    return dict(trials)


def _spellings(videos: list[Path]) -> tuple[Mapping[str, set[Path]], Mapping[str, set[Path]]]:
    """The ends of each path; and those without the ending, or the zeros that a spreadsheet takes off."""
    exact, loose = defaultdict(set), defaultdict(set)
    for video in videos:
        for first in range(len(video.parts)):
            exact[_folded(str(tail := Path(*video.parts[first:])))].add(video)
            loose[_folded(str(tail.with_suffix("")))].add(video)
        if video.stem.isdecimal():
            loose[str(int(video.stem))].add(video)
    return exact, loose


def _folded(name: str) -> str:
    return str(PurePosixPath(unicodedata.normalize("NFC", name).casefold().replace("\\", "/")))
