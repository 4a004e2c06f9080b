"""Fitting the odds that two faces are one person's, on look-alikes in one light.

Each held-back photo gives several puppets, all lit alike before one wall. Its look-alikes are the people whom
the labeller finds most like it.
"""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import minimize

from tracker.alignment.identity import embedding
from tracker.alignment.models import Models
from tracker.tracking.identity import Odds, pair_odds, sample_from
from tracker.training.augment.spoil import Spoiler, on_picture
from tracker.training.data.bank import Bank, Pictured, pictured
from tracker.training.data.selection import is_neutral
from tracker.training.puppets.acting import Act, any_act, head_rotation
from tracker.training.puppets.film import Role, filmed
from tracker.training.puppets.puppet import Puppet
from tracker.training.puppets.rig import Rig

WIDTH = 128  # of a sample's vector
WHITENING = 0.5  # the power of its spread that each direction is divided by
VIEWS, HARMED = 5, 0.4  # puppets of each person, and the share that is spoilt
ALIKE = 0.05  # share of the others who count as a person's look-alikes
WALL, PLACE, FOCAL = np.full((176, 176), 150, np.uint8), np.array([0, 0, 1000.0]), 650.0


def whitening(models: Models, faces: Bank) -> dict[str, np.ndarray]:
    """What many faces share, such as age and sex, says least about who one is, and so is played down."""
    vectors = np.array([embedding(models, *face) for face in pictured(faces)])
    variances, axes = np.linalg.eigh(np.cov(vectors.T) + 1e-6 * np.eye(vectors.shape[1]))
    matrix = axes[:, -WIDTH:] / variances[-WIDTH:] ** (WHITENING / 2)
    return {"mean": vectors.mean(0), "whitening": np.ascontiguousarray(matrix, np.float32)}


def _views(photo: Bank, rig: Rig, spoiler: Spoiler, rng: np.random.Generator) -> Iterator[Pictured]:
    puppet = Puppet(rig, photo, bool(is_neutral(photo)), rng)
    for _ in range(VIEWS):
        puppet.restyle(rng, in_place=True)
        pitch, yaw = rng.normal(0, (0.25, 0.55)).clip(-1.3, 1.3)
        act = any_act(rng, head_rotation(pitch, yaw, 0))
        act = act if puppet.neutral else Act(act.rotation, 0 * act.look, 0 * act.expression)
        ((picture, (truth,)),) = filmed([Role(puppet, [act], PLACE)], WALL, FOCAL)
        yield (
            on_picture(lambda one: spoiler.spoilt(one, 2.0), picture) if rng.random() < HARMED else picture,
            truth.points,
        )


def fitted_odds(
    models: Models, photos: Bank, vectors: np.ndarray, rig: Rig, spoiler: Spoiler, rng: np.random.Generator
) -> Odds:
    """`vectors` are the labeller's, of the photos."""
    samples = np.vstack(
        [sample_from(models, *view) for one in photos.each() for view in _views(one, rig, spoiler, rng)]
    )
    cosines, who = vectors @ vectors.T - 2 * np.eye(len(vectors)), np.repeat(range(len(vectors)), VIEWS)
    alike = cosines >= np.quantile(cosines, 1 - ALIKE, 1, keepdims=True)
    pairs = [np.nonzero(chosen) for chosen in (np.triu(who[:, None] == who, 1), alike[who[:, None], who])]
    cosine, clear = pair_odds(samples, samples, Odds(np.array([1.0, 0]), np.zeros(2)))
    sides = [(cosine[pair].astype(float), clear[pair].astype(float)) for pair in pairs]

    def loss(values: np.ndarray) -> float:
        same, different = ((values[0] + values[1] * q) * (c - values[2] - values[3] * q) for c, q in sides)
        return float(np.logaddexp(0, -same).mean() + np.logaddexp(0, different).mean())

    values = minimize(loss, (5, 20, 0.4, 0), bounds=[(0, 60), (0, 60), (-1, 1), (-1, 3)]).x
    return Odds(values[:2], values[2:])
