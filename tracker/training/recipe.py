"""Making every file of a models folder, in the order that each needs the ones before."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from tracker.alignment.aligner import REACH, Aligner
from tracker.alignment.evaluator import Evaluator
from tracker.alignment.models import FORMAT, MANIFEST, Models
from tracker.errors import TrackerError
from tracker.geometry.mesh import mesh_of
from tracker.geometry.window import placement_around
from tracker.training import detector, examples, identity, locator, priors, teacher
from tracker.training.evaluator import train_evaluator
from tracker.training.export import export, export_locator
from tracker.training.faces import (
    FINE_WINDOW,
    LabelledFace,
    load_backgrounds,
    load_faces,
    mean_shape,
    window_shapes,
)
from tracker.training.gallery import build_gallery, build_published, gallery_views
from tracker.training.head import learn_head
from tracker.training.loop import Run
from tracker.training.pool import pool_of
from tracker.training.scenes import Scene, load_scenes
from tracker.training.spoil import Spoiler
from tracker.training.unlabelled import boxed_faces, lookalikes, portraits
from tracker.tuning import Tuning


@dataclass(frozen=True)
class Recipe:
    faces: Path
    validation: Path
    boxes: Path
    backgrounds: Path
    people: list[Path]
    openings: Path | None
    output: Path
    checkpoints: Path
    backbone: str  # a DINOv2 model's name on the Hugging Face hub, or its folder
    effort: float = 1.0
    seed: int = 0

    def run(self, announce: Callable[[str], None]) -> None:
        """Build what the output folder lacks. A file that is rebuilt outdates those made from it."""
        stages: dict[str, tuple[Callable[[Path], None], set[str]]] = {
            "detector.onnx": (self._detector, set()),
            "locator.onnx": (self._locator, set()),
            "follower.onnx": (self._locator, set()),
            "expert.onnx": (self._locator, set()),
            "identity.onnx": (self._identity, set()),
            "head.npz": (self._head, set()),
            "mesh.npz": (self._mesh, set()),
            "published.npz": (self._published, {"mesh.npz"}),
            "gallery.npz": (self._gallery, {"mesh.npz"}),
            "priors.npz": (self._priors, {"locator.onnx"}),
            "evaluator_published.npz": (self._published_evaluator, {"published.npz"}),
            "evaluator_still.npz": (self._still_evaluator, {"gallery.npz", "priors.npz", "expert.onnx"}),
            "evaluator_tracked.npz": (self._tracked_evaluator, {"evaluator_still.npz", "follower.onnx"}),
        }
        self._begin()
        for name, (build, _) in stages.items():
            if not (self.output / name).exists():
                announce(name)
                for later in (later for later, (_, needs) in stages.items() if name in needs):
                    (self.output / later).unlink(missing_ok=True)
                partial = self.checkpoints / name
                torch.manual_seed(self.seed)
                build(partial)
                (self.output / name).write_bytes(partial.read_bytes())

    def _begin(self) -> None:
        """Refuse to resume from the checkpoints of a different run, or to add to an older format's files."""
        if (self.output / MANIFEST).exists() and (found := Models(self.output).format) != FORMAT:
            raise TrackerError(f"{self.output}: holds models of format {found}; train into another folder")
        self.output.mkdir(parents=True, exist_ok=True)
        self.checkpoints.mkdir(parents=True, exist_ok=True)
        record = self.checkpoints / "recipe.json"
        settings = json.dumps(asdict(self) | {"output": None, "checkpoints": None}, default=str)
        if record.exists() and record.read_text() != settings:
            raise TrackerError(f"{self.checkpoints}: holds a run with other settings; choose another folder")
        record.write_text(settings)
        (self.output / MANIFEST).write_text(json.dumps({"format": FORMAT}) + "\n")

    @cached_property
    def _faces(self) -> list[LabelledFace]:
        return load_faces(self.faces)

    @cached_property
    def _unseen(self) -> list[LabelledFace]:
        return load_faces(self.validation, FINE_WINDOW)

    @cached_property
    def _scenes(self) -> list[Scene]:
        return load_scenes(self.boxes)

    @cached_property
    def _backgrounds(self) -> list[np.ndarray]:
        return load_backgrounds(self.backgrounds)

    @cached_property
    def _spoiler(self) -> Spoiler:
        return Spoiler(self._backgrounds)

    @property
    def _run(self) -> Run:
        return Run(self.checkpoints, self.effort, self.seed)

    @cached_property
    def _labels(self) -> teacher.Labels:
        faces = load_faces(self.faces, FINE_WINDOW)
        openings = load_faces(self.openings, FINE_WINDOW) if self.openings else []
        found = Models(self.output).detector
        people = [portraits(folder, found) for folder in self.people]
        trained = teacher.train_teacher(
            faces, openings, self._unseen, self._spoiler, self.backbone, self._run
        )
        return teacher.label_all(trained, faces, people, boxed_faces(self._scenes), openings)

    @cached_property
    def _lessons(self) -> locator.Lessons:
        false_faces = lookalikes(
            [*self._scenes, *map(Scene.empty, self._backgrounds)], Models(self.output).detector
        )
        return locator.lessons_of(self._labels, self._unseen, false_faces, self._spoiler, self._run)

    def _detector(self, path: Path) -> None:
        sampler = detector.SceneSampler(self._faces, self._scenes, self._spoiler)
        network = detector.train_detector(sampler, self._run)
        export(network, lambda: sampler.batch()[0], path, any_size=True)

    def _locator(self, path: Path) -> None:
        network = locator.train_locator(path.stem, self._lessons, self._run)
        export_locator(network, lambda: self._lessons.batch(1.0)[0], path)

    def _identity(self, path: Path) -> None:
        people = [*self._labels.people, *([face] for face in self._labels.faces)]
        export(*identity.train_identity(people, self._spoiler, self._run), path)

    def _head(self, path: Path) -> None:
        _save(path, learn_head(window_shapes(self._faces), self.seed))

    def _mesh(self, path: Path) -> None:
        _save(path, mesh_of(mean_shape(self._faces))._asdict())

    def _published(self, path: Path) -> None:
        built = build_published(self._faces, Models(self.output).mesh)
        _save(
            path,
            _halved(
                **asdict(built.gallery), shapes=built.shapes, keys=built.keys, projection=built.projection
            ),
        )

    def _gallery(self, path: Path) -> None:
        views = list(gallery_views(self._faces, placement_around))
        _save(path, _halved(**asdict(build_gallery(views, Models(self.output).mesh, REACH))))

    def _priors(self, path: Path) -> None:
        network = Models(self.output).locator
        arrays = {
            "whitening": priors.whitening(network, pool_of(self._unseen, locator.SIDE), self._spoiler),
            "stiffness": priors.stiffness(window_shapes(self._faces)),
            "handedness": priors.handedness(network, self._faces),
        }
        _save(path, arrays)

    def _published_evaluator(self, path: Path) -> None:
        fits = examples.published_examples(Models(self.output), self._unseen, self._spoiler)
        _save(path, train_evaluator(list(fits))._asdict())

    def _still_evaluator(self, path: Path) -> None:
        models = Models(self.output)
        models.still_evaluator = Evaluator.constant(0.0)
        fits = examples.still_examples(Aligner(models, Tuning()), self._unseen, self._spoiler)
        _save(path, train_evaluator(list(fits))._asdict())

    def _tracked_evaluator(self, path: Path) -> None:
        models = Models(self.output)
        models.tracked_evaluator = Evaluator.constant(5.0)
        fits = examples.tracked_examples(models, self._unseen, self._spoiler)
        _save(path, train_evaluator(list(fits))._asdict())


def _halved(**arrays: np.ndarray) -> dict[str, np.ndarray]:
    return {name: array.astype(np.float16) for name, array in arrays.items()}


def _save(path: Path, arrays: dict[str, np.ndarray]) -> None:
    np.savez(path, allow_pickle=False, **arrays)
