"""Making a pack: label the open faces, draw puppets, train each network, export it, fit every threshold."""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from tracker.alignment.models import Models
from tracker.errors import TrackerError
from tracker.pack.manifest import (
    FORMAT,
    MANIFEST,
    OPEN_TERMS,
    Pack,
    located,
    write_manifest,
    write_thresholds,
)
from tracker.pack.migration import UNSTATED_TERMS
from tracker.training.fitting.fitter import Fitter
from tracker.training.labelling.recogniser import Recogniser
from tracker.training.landmarks import Landmarks
from tracker.training.materials import Materials
from tracker.training.networks.detector import train_detector
from tracker.training.networks.export import export
from tracker.training.networks.expression import train_expression
from tracker.training.networks.eyes import train_eyes
from tracker.training.networks.identity import train_identity
from tracker.training.networks.loop import Run
from tracker.training.sources import OpenData


class Stage(NamedTuple):
    file: str
    given: tuple[str, ...] = ()  # the options whose data, beside the open data, go into it
    after: tuple[str, ...] = ()  # the stages that it is built from or measured on


_POINTS = ("faces", "start")
STAGES = {
    "expression": Stage("expression.onnx"),
    "eyes": Stage("eyes.onnx"),
    "identity": Stage("identity.onnx"),
    "units": Stage("units.npz", (), ("expression", "eyes")),
    "odds": Stage("odds.npz", (), ("identity",)),
    "detector": Stage("detector.onnx", ("boxes",)),
    "keyframe": Stage("keyframe.onnx", _POINTS, ("detector",)),
    "frame": Stage("frame.onnx", _POINTS, ("detector",)),
    "mesh": Stage("mesh.npz", ("faces",)),
    "published": Stage("published.npz", ("faces",), ("mesh",)),
    "gallery": Stage("gallery.npz", ("faces",), ("mesh",)),
    "head": Stage("head.npz", (), ("keyframe",)),
    "priors": Stage("priors.npz", ("validation",), ("frame", "keyframe", "head")),
    "thresholds": Stage("thresholds.json", ("validation",), ("detector", "keyframe")),
    "evaluator_published": Stage("evaluator_published.npz", ("validation",), ("published",)),
    "evaluator_still": Stage("evaluator_still.npz", (), ("gallery", "priors")),
    "evaluator_tracked": Stage("evaluator_tracked.npz", (), ("evaluator_still", "thresholds", "odds")),
}


def made_from(stage: str) -> set[str]:
    """Every stage that rebuilding this one outdates, directly or not."""
    direct = {later for later, entry in STAGES.items() if stage in entry.after}
    return direct.union(*map(made_from, direct))


@dataclass(frozen=True)
class Recipe:
    data: Path
    output: Path
    checkpoints: Path
    faces: Path | None = None
    validation: Path | None = None
    boxes: Path | None = None
    start: str | None = None  # a pack's name or folder
    terms: str = UNSTATED_TERMS  # of the three folders above
    effort: float = 1.0
    seed: int = 0

    def run(self, announce: Callable[[str], None]) -> None:
        """Build what the output folder lacks. A file that is rebuilt outdates those made from it."""
        self._begin()
        for name, stage in STAGES.items():
            if not (self.output / stage.file).exists():
                announce(stage.file)
                for later in made_from(name):
                    (self.output / STAGES[later].file).unlink(missing_ok=True)
                self.build(name)

    def build(self, name: str) -> None:
        partial = self.checkpoints / STAGES[name].file
        torch.manual_seed(self.seed)
        if self._start and self._is_kept(name):
            shutil.copyfile(self._start.path(name), partial)
        elif name in ("keyframe", "frame"):
            self._landmarks.train(name, partial)
        elif partial.suffix == ".onnx":
            getattr(self, f"_{name}")(partial)
        elif name == "thresholds":
            write_thresholds(self.output, **(numbers := self._fitter.thresholds()))
            partial.write_text(json.dumps(numbers))
        else:
            np.savez(partial, allow_pickle=False, **getattr(self._fitter, name)())
        shutil.move(partial, self.output / partial.name)

    def terms_of(self, name: str) -> set[str]:
        """Whatever binds a stage's file beyond the open data's terms."""
        start, stage = self._start, STAGES[name]
        if start and self._is_kept(name):
            return {start.terms[name]} - {OPEN_TERMS}
        terms = {self.terms for option in stage.given if option != "start" and getattr(self, option)}
        if start and "start" in stage.given:  # its keyframe network labels the faces of both
            terms |= {start.terms[name], start.terms["keyframe"]} - {OPEN_TERMS}
        return terms.union(*map(self.terms_of, stage.after))

    def _is_kept(self, name: str) -> bool:
        """Whether this run has nothing to add to the starting pack's file."""
        stage = STAGES[name]
        given = any(getattr(self, option) for option in stage.given)
        return name != "thresholds" and not given and all(map(self._is_kept, stage.after))

    def _begin(self) -> None:
        """Refuse to resume from the checkpoints of a different run, or to add to another run's files."""
        self._materials.data.check()
        for folder in filter(None, (self.faces, self.validation, self.boxes)):
            if not folder.is_dir():
                raise TrackerError(f"{folder}: no such folder")
        if (
            self.faces
            and self.validation
            and self.faces.resolve() in (where := self.validation.resolve(), *where.parents)
        ):
            raise TrackerError(f"{self.validation}: lies within --faces, so the networks would learn it")
        terms = {name: "; ".join(sorted(self.terms_of(name))) or OPEN_TERMS for name in STAGES}
        roles = {name: (stage.file, terms[name]) for name, stage in STAGES.items() if name != "thresholds"}
        if (self.output / MANIFEST).exists():
            found = Pack(self.output)
            if found.format != FORMAT or any(found.terms[name] != terms[name] for name in roles):
                raise TrackerError(
                    f"{self.output}: holds models of another format or other terms; choose another folder"
                )
        elif any((self.output / stage.file).exists() for stage in STAGES.values()):
            raise TrackerError(f"{self.output}: holds models of unknown terms; choose another folder")
        self.output.mkdir(parents=True, exist_ok=True)
        self.checkpoints.mkdir(parents=True, exist_ok=True)
        record = self.checkpoints / "recipe.json"
        settings = json.dumps(asdict(self) | {"output": None, "checkpoints": None}, default=str)
        if record.exists() and record.read_text() != settings:
            raise TrackerError(f"{self.checkpoints}: holds a run with other settings; choose another folder")
        record.write_text(settings)
        if not (self.output / MANIFEST).exists():
            write_manifest(
                self.output, roles | dict.fromkeys(("confirmation", "rotation"), roles["keyframe"])
            )

    @cached_property
    def _start(self) -> Pack | None:
        return Pack(located(self.start)) if self.start else None

    @cached_property
    def _materials(self) -> Materials:
        return Materials(OpenData(self.data), Run(self.checkpoints, self.effort, self.seed))

    @cached_property
    def _landmarks(self) -> Landmarks:
        start = {name: self._start.path(name) for name in ("keyframe", "frame")} if self._start else {}
        return Landmarks(self._materials, self.output / "detector.onnx", self.faces, self.validation, start)

    @property
    def _fitter(self) -> Fitter:
        return Fitter(self._materials, self.faces, self.validation, Models(self.output))

    def _expression(self, path: Path) -> None:
        made = self._materials
        export(*train_expression(made.real[0], made.puppets[0], made.spoiler, made.run), path)

    def _eyes(self, path: Path) -> None:
        made = self._materials
        export(*train_eyes(made.puppets[1], made.real[1], made.spoiler, made.run), path, together=2)

    def _identity(self, path: Path) -> None:
        made, recogniser = self._materials, Recogniser(self._materials.data.recogniser)
        export(*train_identity(made.real[0], made.puppets[0], recogniser, made.spoiler, made.run), path)

    def _detector(self, path: Path) -> None:
        made = self._materials
        export(*train_detector(made.crops(self.boxes), made.spoiler, made.run), path, any_size=True)
