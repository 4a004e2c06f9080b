"""Every sink that a user can ask for. A new output is a `Sink`, and an entry in one of the lists below.

A video's output also needs a field of its name in `Options`.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tracker.analysis.calibration import Calibration
from tracker.output.crops import Cropper, CropVideos
from tracker.output.lab.people import Observer
from tracker.output.lab.study import EventsCsv
from tracker.output.overlay import Overlay
from tracker.output.rows import PerPersonCsv
from tracker.output.sink import Sink
from tracker.output.summary import Summary
from tracker.pipelines.options import Options
from tracker.video.reader import Video

FACE_ID = "ID"  # in a suffix, stands for any face id
MOST_CROPPED = 64  # people; each has an encoder and two files open
MOST_ANIMATED = 32  # people; each has a row for every frame of the video
TAKE_CSV, TAKE_GLB = f".face{FACE_ID}.livelink.csv", f".face{FACE_ID}.glb"


@dataclass(frozen=True)
class Tracked:
    """A video whose CSV is finished."""

    video: Video
    summary: Summary
    seen: Counter[int]  # frames, by face id
    options: Options
    draft: Callable[[str], Path]  # from a suffix, where to write that file
    notes: list[str]  # for the user; an output may add to them
    observer: Observer = field(default_factory=Observer)  # it is finished before any output


@dataclass(frozen=True)
class VideoOutput:
    option: str  # a field of `Options`, and so a flag of `facetrack track`
    suffix: str
    about: str
    sink: Callable[[Tracked, str], Sink]  # given its suffix
    needs_pictures: bool = False

    def could_make(self, path: Path) -> bool:
        return re.search(self._pattern + "$", path.name) is not None

    @property
    def _pattern(self) -> str:
        return re.escape(self.suffix).replace(FACE_ID, r"\d+")

    def made(self, csv: Path, path: Path) -> bool:
        """Whether `path` is a name that this output takes beside `csv`."""
        return re.fullmatch(re.escape(csv.stem) + self._pattern, path.name) is not None

    def existing(self, csv: Path) -> list[Path]:
        if FACE_ID not in self.suffix:
            return [path for path in [csv.with_suffix(self.suffix)] if path.exists()]
        return [
            path for path in csv.parent.glob("*" + self.suffix.replace(FACE_ID, "*")) if self.made(csv, path)
        ]


@dataclass(frozen=True)
class Avatar:
    mirror: bool
    neutral: bool  # take the first second of face as the one at rest
    vmc_shapes: str
    calibrations: dict[str, Calibration]


@dataclass(frozen=True)
class LiveOutput:
    option: str  # a flag of `facetrack live` that takes HOST:PORT
    about: str
    sink: Callable[[str, Avatar], Sink]
    needs_analysis: bool = False


def _per_person(done: Tracked, suffix: str) -> Sink:
    paths = {number: done.draft(suffix.replace(FACE_ID, str(number))) for number in done.summary.face_ids}
    return PerPersonCsv(paths, done.options.layout())


def _longest_seen(done: Tracked, most: int, what: str) -> list[int]:
    if len(done.seen) > most:
        done.notes.append(f"{done.video.path}: {what} are of the {most} people seen longest")
    return [number for number, _ in done.seen.most_common(most)]


def _crops(part: str, done: Tracked, suffix: str) -> Sink:
    chosen = _longest_seen(done, MOST_CROPPED, f"{part} crops")
    cropper = Cropper(part, done.options.crop_size, done.options.crop_margin)
    return CropVideos(((n, done.draft(suffix.replace(FACE_ID, str(n)))) for n in chosen), done.video, cropper)


def _overlay(done: Tracked, suffix: str) -> Sink:
    return Overlay(done.draft(suffix), done.video)


def _report(done: Tracked, suffix: str) -> Sink:
    from tracker.output.lab.report import Report  # Matplotlib is slow to import

    return Report(done.draft(suffix), done.observer, done.video, done.summary, done.options.as_record())


def _events(done: Tracked, suffix: str) -> Sink:
    return EventsCsv(done.draft(suffix), done.observer)


def _elan(done: Tracked, suffix: str) -> Sink:
    from tracker.output.lab.elan import Elan

    return Elan(done.draft(suffix), done.observer, done.video.path)


def _takes(done: Tracked, _: str) -> Sink:
    from tracker.output.avatars.takes import Files, Takes  # SciPy's rotations are slow to import

    files = {
        number: Files(*(done.draft(suffix.replace(FACE_ID, str(number))) for suffix in (TAKE_CSV, TAKE_GLB)))
        for number in _longest_seen(done, MOST_ANIMATED, "animations")
    }
    return Takes(files, done.options.calibrations)


def _opentrack(address: str, _: Avatar) -> Sink:
    from tracker.output.avatars.opentrack import OpentrackSender  # SciPy's rotations are slow to import

    return OpentrackSender(address)


def _vmc(address: str, avatar: Avatar) -> Sink:
    from tracker.output.avatars.vmc import VmcSender

    return VmcSender(address, avatar.mirror, avatar.neutral, avatar.vmc_shapes, avatar.calibrations)


def _livelink(address: str, avatar: Avatar) -> Sink:
    from tracker.output.avatars.livelink import LiveLinkSender

    return LiveLinkSender(address, avatar.mirror, avatar.neutral, avatar.calibrations)


OVERLAY = VideoOutput("overlay", ".overlay.mp4", "the video with the fit drawn on it", _overlay, True)
REPORT = VideoOutput("report", ".report.html", "a page to check the tracking by", _report)
OPTIONAL_OUTPUTS = [
    VideoOutput("per_person", f".face{FACE_ID}.csv", "each person, with a row for every frame", _per_person),
    OVERLAY,
    REPORT,
    VideoOutput("elan", ".eaf", "the events, for ELAN", _elan),
    VideoOutput("animation", TAKE_CSV, "each take, as Live Link Face records it", _takes),
    VideoOutput("animation", TAKE_GLB, "a head that acts it", lambda *_: Sink()),  # that sink writes both
    VideoOutput(
        "face_crops", f".face{FACE_ID}.crop.mp4", "each face, steadied", partial(_crops, "face"), True
    ),
    VideoOutput("mouth_crops", f".face{FACE_ID}.mouth.mp4", "each mouth", partial(_crops, "mouth"), True),
]
VIDEO_OUTPUTS = [VideoOutput("events", ".events.csv", "blinks, smiles, nods", _events), *OPTIONAL_OUTPUTS]
LIVE_OUTPUTS = [
    LiveOutput("vmc", "drive an avatar by the VMC protocol (VSeeFace, VNyan, Warudo)", _vmc, True),
    LiveOutput("livelink", "drive an avatar as Live Link Face does (Unreal, Blender)", _livelink, True),
    LiveOutput("opentrack", "send head pose to opentrack", _opentrack),
]


def asked_for(options: Options) -> list[VideoOutput]:
    return [output for output in VIDEO_OUTPUTS if getattr(options, output.option)]
