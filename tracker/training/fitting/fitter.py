"""Every file of a pack that is no network. Each method gives the arrays of the role that it is named for."""

from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from tracker.alignment.aligner import REACH, Aligner
from tracker.alignment.evaluator import Evaluator
from tracker.alignment.locator import Prediction, consensus
from tracker.alignment.models import Models
from tracker.errors import TrackerError
from tracker.geometry.mesh import mesh_of
from tracker.geometry.window import placement_around
from tracker.pack.thresholds import USUAL_PRESENCE, USUAL_SPREAD, Thresholds
from tracker.training.augment.tensors import DEVICE
from tracker.training.data.bank import USUAL_DOUBTS, Bank, Pictured, pictured
from tracker.training.data.faces import mean_shape, rarity, window_shapes
from tracker.training.data.samples import Sample
from tracker.training.data.selection import is_texture, is_trusted
from tracker.training.data.stock import pool_of
from tracker.training.fitting import examples, odds, priors
from tracker.training.fitting.evaluator import train_evaluator
from tracker.training.fitting.gallery import build_gallery, build_published, gallery_views
from tracker.training.fitting.head import build_head
from tracker.training.fitting.units import calibrated
from tracker.training.labelling.recogniser import Recogniser
from tracker.training.materials import Materials, labelled_faces
from tracker.training.networks.identity import embeddings
from tracker.tuning import Tuning

# How many of each are used.
GALLERY, AVERAGED, UNSEEN, UNSEEN_PUPPETS, TURNED = 2800, 3000, 300, 4000, 70
Stored = dict[str, np.ndarray]


@dataclass(frozen=True)
class Fitter:
    materials: Materials
    faces: Path | None  # the user's own
    validation: Path | None
    models: Models  # the pack so far

    def _some(self, count: int, rare: bool = False) -> Bank:
        """Of the open faces that the labeller can be trusted with."""
        bank, rng = self.materials.bank, np.random.default_rng(self.materials.run.seed)
        rows = np.flatnonzero(is_trusted(bank))
        weights = rarity(bank.shape[rows]) ** (2 * rare)
        return bank.take(rng.choice(rows, min(count, len(rows)), False, weights / weights.sum()))

    @cached_property
    def _faces(self) -> Bank:
        return labelled_faces(self.faces) if self.faces else self._some(GALLERY, rare=True)

    @cached_property
    def _unseen(self) -> Bank:
        return (
            labelled_faces(self.validation)
            if self.validation
            else self.materials.held_back.take(np.s_[:UNSEEN])
        )

    @cached_property
    def _puppets(self) -> Sample:
        return self.materials.puppets_of("held-back-puppets", self.materials.held_back, UNSEEN_PUPPETS)[0]

    def _judged(self) -> list[Pictured]:
        """For the evaluators. Labelled photos have no profiles, so puppets stand in for those."""
        rows = np.flatnonzero(np.abs(self._puppets.rotation[:, 2, 0]) > 0.8)[::7][:TURNED]
        return pictured(self._unseen) + pictured(Sample(*(column[rows] for column in self._puppets)))

    def _seen(self, faces: Bank) -> list[Prediction]:
        network = self.models.keyframe_net
        views = (network.predict(picture, placement_around(shape)) for picture, shape in pictured(faces))
        return [consensus([view, network.mirrored(view)]) for view in views]

    def _evaluator(self, fits: list[examples.Example]) -> Stored:
        """A network agrees with the labeller that taught it better than it would with people."""
        return train_evaluator(fits, 0.0 if self.validation else 100 * USUAL_DOUBTS).stored()

    def units(self) -> Stored:
        return calibrated(self.models, self.materials.bank, self._puppets)

    def odds(self) -> Stored:
        made = self.materials
        self.models.odds = odds.whitening(self.models, self._some(AVERAGED))
        photos = made.held_back.take(is_texture(made.held_back))
        vectors = embeddings(
            Recogniser(made.data.recogniser), pool_of(photos), torch.arange(len(photos.photo), device=DEVICE)
        )
        rng = np.random.default_rng(made.run.seed)
        fitted = odds.fitted_odds(self.models, photos, vectors.cpu().numpy(), made.rig, made.spoiler, rng)
        return self.models.odds | fitted._asdict()

    def mesh(self) -> Stored:
        return mesh_of(mean_shape(self._faces).astype(float))._asdict()

    def published(self) -> Stored:
        built = build_published(self._faces, self.models.mesh)
        return _halved(
            **asdict(built.gallery), shapes=built.shapes, keys=built.keys, projection=built.projection
        )

    def gallery(self) -> Stored:
        views = list(gallery_views(self._faces, placement_around))
        return _halved(**asdict(build_gallery(views, self.models.mesh, REACH)))

    def head(self) -> Stored:
        """From the labeller's rotations and the pack's own points, so that those give the same zero."""
        faces, rig = self._some(AVERAGED), self.materials.rig
        faces = faces._replace(shape=np.array([seen.located[:, :2] for seen in self._seen(faces)]))
        return build_head(rig, faces, self.materials.run.seed)._asdict() | {"licence": np.array(rig.licence)}

    def priors(self) -> Stored:
        return {
            "whitening": priors.whitening(
                Aligner(self.models, Tuning()), pool_of(self._unseen), self.materials.spoiler
            ),
            "stiffness": priors.stiffness(window_shapes(self._faces), self.models.head["mean"]),
        }

    def thresholds(self) -> dict[str, float]:
        presence, spread = np.median([(seen.presence, seen.spread) for seen in self._seen(self._unseen)], 0)
        scales = {"presence": presence / USUAL_PRESENCE, "spread": spread / USUAL_SPREAD}
        return {
            name: round(float(value * scales.get(name.rpartition("_")[2], 1)), 4)
            for name, value in asdict(Thresholds()).items()
        }

    def evaluator_published(self) -> Stored:
        fits = examples.published_examples(self.models, pictured(self._unseen), self.materials.spoiler)
        return self._evaluator(list(fits))

    def evaluator_still(self) -> Stored:
        self.models.still_evaluator = Evaluator.constant(0.0)
        fits = examples.still_examples(Aligner(self.models, Tuning()), self._judged(), self.materials.spoiler)
        return self._evaluator(list(fits))

    def evaluator_tracked(self) -> Stored:
        self.models.tracked_evaluator = Evaluator.constant(5.0)
        if not (fits := list(examples.tracked_examples(self.models, self._judged(), self.materials.spoiler))):
            raise TrackerError("the new networks can follow no face; train with more --effort")
        return self._evaluator(fits)


def _halved(**arrays: np.ndarray) -> Stored:
    return {name: array.astype(np.float16) for name, array in arrays.items()}
