"""Making every file of a models folder, in the order that each needs the ones before."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from tracker.alignment.aligner import REACH, Aligner
from tracker.alignment.evaluator import Evaluator
from tracker.alignment.models import FORMAT, MANIFEST, Models
from tracker.errors import TrackerError
from tracker.geometry.mesh import mesh_of
from tracker.geometry.window import placement_around, standardised
from tracker.training import detector, evaluator, identity, locator, priors
from tracker.training.augment import Augmenter
from tracker.training.export import RANGE_SAMPLES, export
from tracker.training.faces import LabelledFace, load_backgrounds, load_faces, mean_shape, window_shapes
from tracker.training.gallery import build_gallery, build_published, gallery_views
from tracker.training.head import learn_head
from tracker.training.unlabelled import Found, boxed_faces, model_labelled, portraits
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
    effort: float = 1.0  # scales every network's steps
    seed: int = 0

    def run(self, announce: Callable[[str], None]) -> None:
        """Build what the output folder lacks. A file that is rebuilt outdates those made from it."""
        stages: dict[str, tuple[Callable[[Path], None], set[str]]] = {
            "detector.onnx": (self._detector, set()),
            "locator.onnx": (self._locator, set()),
            "follower.onnx": (self._follower, set()),
            "identity.onnx": (self._identity, set()),
            "head.npz": (self._head, set()),
            "mesh.npz": (self._mesh, set()),
            "published.npz": (self._published, {"mesh.npz"}),
            "gallery.npz": (self._gallery, {"mesh.npz"}),
            "priors.npz": (self._priors, {"locator.onnx"}),
            "evaluator_published.npz": (self._published_evaluator, {"published.npz"}),
            "evaluator_still.npz": (self._still_evaluator, {"gallery.npz", "priors.npz"}),
            "evaluator_tracked.npz": (self._tracked_evaluator, {"evaluator_still.npz", "follower.onnx"}),
        }
        self._begin()
        for name, (build, _) in stages.items():
            if not (self.output / name).exists():
                announce(name)
                for later in (later for later, (_, needs) in stages.items() if name in needs):
                    (self.output / later).unlink(missing_ok=True)
                partial = self.checkpoints / name
                build(partial)
                (self.output / name).write_bytes(partial.read_bytes())

    def _begin(self) -> None:
        """Refuse to resume from the checkpoints of a different run."""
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
        return load_faces(self.validation)

    @cached_property
    def _backgrounds(self) -> list[np.ndarray]:
        return load_backgrounds(self.backgrounds)

    def _augmenter(self) -> Augmenter:
        return Augmenter(self._backgrounds, np.random.default_rng(self.seed))

    def _schedule(self, path: Path, steps: int) -> tuple[Path, int, int]:
        return path.with_suffix(".pt"), max(1, round(steps * self.effort)), self.seed

    @cached_property
    def _portraits(self) -> list[list[Found]]:
        found = Models(self.output).detector
        return [portraits(folder, found) for folder in self.people]

    def _locator(self, path: Path) -> None:
        self._train_locator(path, locator.STEPS, None)

    def _follower(self, path: Path) -> None:
        # The locator's last snapshot, so that this need not wait for it to finish.
        snapshots = sorted(self.checkpoints.glob("teacher-*.onnx"), key=lambda one: int(one.stem[8:]))
        self._train_locator(path, locator.QUICK_STEPS, (snapshots or [self.output / "locator.onnx"])[-1])

    def _train_locator(self, path: Path, steps: int, teacher: Path | None) -> None:
        openings = load_faces(self.openings) if self.openings else []
        found = [*chain(*self._portraits), *boxed_faces(detector.load_scenes(self.boxes))]
        schedule = self._schedule(path, steps)
        network = locator.train_locator(
            self._faces, openings, self._unseen, self._augmenter(), *schedule, found, teacher
        )
        locator.export_locator(network, self._faces, self._augmenter(), path)

    def _detector(self, path: Path) -> None:
        sampler = detector.SceneSampler(self._faces, detector.load_scenes(self.boxes), self._augmenter())
        network = detector.train_detector(sampler, *self._schedule(path, detector.STEPS))
        rng = np.random.default_rng(self.seed)
        export(network, [sampler.sample(rng)[0] for _ in range(RANGE_SAMPLES)], path, any_size=True)

    def _identity(self, path: Path) -> None:
        follower = Models(self.output).follower
        people = [faces for found in self._portraits if (faces := model_labelled(found, follower))]
        people += [[face] for face in self._faces]
        network = identity.train_identity(people, self._augmenter(), *self._schedule(path, identity.STEPS))
        augmenter, some = self._augmenter(), people[:: 1 + len(people) // RANGE_SAMPLES]
        export(network, [standardised(identity.head_window(faces[0], augmenter)) for faces in some], path)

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
        whitening = priors.whitening(Models(self.output).locator, self._unseen, self._augmenter())
        _save(path, {"whitening": whitening, "stiffness": priors.stiffness(window_shapes(self._faces))})

    def _published_evaluator(self, path: Path) -> None:
        examples = evaluator.published_examples(Models(self.output), self._unseen, self._augmenter())
        _save(path, evaluator.train_evaluator(list(examples))._asdict())

    def _still_evaluator(self, path: Path) -> None:
        models = Models(self.output)
        models.still_evaluator = Evaluator.constant(0.0)
        examples = evaluator.still_examples(Aligner(models, Tuning()), self._unseen, self._augmenter())
        _save(path, evaluator.train_evaluator(list(examples))._asdict())

    def _tracked_evaluator(self, path: Path) -> None:
        models = Models(self.output)
        models.tracked_evaluator = Evaluator.constant(5.0)
        examples = evaluator.tracked_examples(models, self._unseen, self._augmenter())
        _save(path, evaluator.train_evaluator(list(examples))._asdict())


def _halved(**arrays: np.ndarray) -> dict[str, np.ndarray]:
    return {name: array.astype(np.float16) for name, array in arrays.items()}


def _save(path: Path, arrays: dict[str, np.ndarray]) -> None:
    np.savez(path, allow_pickle=False, **arrays)
