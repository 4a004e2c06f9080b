"""What a user may ask of a video job."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import partial
from math import inf, isfinite
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from tracker.alignment.models import load_models
from tracker.analysis.calibration import Calibration
from tracker.analysis.pose import Camera
from tracker.errors import TrackerError
from tracker.output import openface
from tracker.output.calibration_file import as_json
from tracker.output.crops import Cropper
from tracker.output.files import digest
from tracker.output.rows import Layout
from tracker.output.table import csv_header, csv_rows
from tracker.pipelines.photos import enrol
from tracker.tracking.base import BaseTracker
from tracker.tracking.people import Enrolment
from tracker.tracking.published import PublishedTracker
from tracker.tracking.tracker import FaceTracker
from tracker.video.reader import DEFAULT_RATE


@dataclass(frozen=True)
class Options:
    max_faces: int | None = None
    start: float = 0.0  # seconds
    end: float | None = None
    fps: float = DEFAULT_RATE  # of a folder of pictures
    camera: Camera = field(default_factory=Camera)
    models: str | Path | None = None
    locator: bool = True  # False fits LC-AAM as published
    second_pass: bool = True
    analyse: bool = True  # False leaves out gaze and expression
    people: dict[str, Enrolment] = field(default_factory=dict)  # as `enrol` gives them
    neutral: tuple[float, float] | None = None  # seconds in which everyone is at rest
    blendshapes: bool = False  # as columns of the CSV
    openface: bool = False  # the CSV in OpenFace's own layout, and no other file
    overlay: bool = False
    report: bool = False
    elan: bool = False
    animation: bool = False
    per_person: bool = False
    face_crops: bool = False
    mouth_crops: bool = False
    crop_size: int | None = None  # pixels
    crop_margin: float = 0.0

    # Results made with one of these hold something that results made without it do not.
    ADDING: ClassVar = ("locator", "second_pass", "analyse", "blendshapes")

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        """From a caller's keywords, in which `people` have photos, or are enrolled already."""
        if unknown := given.keys() - {option.name for option in fields(cls)}:
            raise TrackerError(f"there is no option named {min(unknown)!r}")
        people = given.get("people") or {}
        if not isinstance(people, Mapping):
            raise TrackerError('people must map names to photos, as in {"Ann": "ann.jpg"}')
        photos = {name: each for name, each in people.items() if not isinstance(each, Enrolment)}
        return replace(cls(**given), people=dict(people) | enrol(photos, models=given.get("models")))

    def __post_init__(self) -> None:
        if not (isfinite(self.start) and self.start >= 0):
            raise TrackerError("start must be 0 seconds or more")
        if self.end is not None and not (isfinite(self.end) and self.end > self.start):
            raise TrackerError("end must be later than start")
        if not 0.001 <= self.fps <= 10_000:
            raise TrackerError("fps must be between 0.001 and 10000")
        rest = np.array(self.neutral if self.neutral is not None else (0, 1))
        if rest.shape != (2,) or rest.dtype.kind not in "if" or not 0 <= rest[0] < rest[1] < inf:
            raise TrackerError("neutral must be a start from 0 seconds, and a later end")
        for name in ("blendshapes", "openface", "animation", "neutral"):
            if getattr(self, name) and not self.analyse:
                raise TrackerError(f"--{name} needs the analysis that --landmarks-only leaves out")
        if (self.animation or self.neutral) and not self.locator:
            raise TrackerError("--animation and --neutral need expression, which --no-locator leaves out")
        Cropper("face", self.crop_size, self.crop_margin)
        if (self.crop_size or self.crop_margin) and not (self.face_crops or self.mouth_crops):
            raise TrackerError("--crop-size and --crop-margin need --face-crops or --mouth-crops")
        if self.crop_size and self.crop_size % 2:
            raise TrackerError(f"a video's side must be even, so --crop-size cannot be {self.crop_size}")
        if self.openface and self.people:
            raise TrackerError("--openface has no column for the names that --person gives; leave one out")
        extras = (
            self.blendshapes,
            self.overlay,
            self.report,
            self.elan,
            self.animation,
            self.per_person,
            self.face_crops,
            self.mouth_crops,
        )
        if self.openface and any(extras):
            raise TrackerError(
                "--openface writes OpenFace's columns and nothing else; run again for the rest"
            )

    @property
    def events(self) -> bool:
        return not self.openface

    @property
    def calibrations(self) -> dict[str, Calibration]:
        return {name: known.calibration for name, known in self.people.items() if known.calibration}

    def tracker(self) -> BaseTracker:
        kind = FaceTracker if self.locator else PublishedTracker
        return kind(
            self.max_faces, camera=self.camera, models=self.models, analyse=self.analyse, people=self.people
        )

    def layout(self) -> Layout:
        if self.openface:
            return Layout(openface.HEADER, openface.Rows())
        return Layout(csv_header(self.blendshapes), partial(csv_rows, blendshapes=self.blendshapes))

    def as_record(self) -> dict[str, Any]:
        """For the record beside a CSV: the models by their hash, wherever they are kept.

        Of a person it has a hash too, which shows a change of photos and says nothing about the face.
        """
        people = {
            name: digest(samples.tobytes() + (as_json(own).encode() if own else b""))
            for name, (samples, own) in self.people.items()
        }
        neutral = self.neutral and list(map(float, self.neutral))
        pack = load_models(self.models)
        return asdict(self) | {
            "models": pack.digest,
            "terms": pack.whole_terms,
            "people": people,
            "neutral": neutral,
        }
