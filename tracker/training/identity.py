"""The identity network's recipe."""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from tracker.alignment.identity import HEAD_WINDOW
from tracker.geometry.window import standardised
from tracker.training.augment import Augmenter
from tracker.training.faces import LabelledFace
from tracker.training.loop import tensor, train_network
from tracker.training.networks import IDENTITY_WIDTH, IdentityNetwork

STEPS = 22_000
BATCH = 128
MARGIN, SHARPNESS = 0.25, 24.0  # of the CosFace loss (Wang et al., 2018)


def head_window(face: LabelledFace, augmenter: Augmenter) -> np.ndarray:
    """A spoilt view of a head, often on another background: a room is not who someone is."""
    window, _ = augmenter.window(face, looseness=1, bend=1.1, lids=0.05, frame=HEAD_WINDOW)
    if augmenter.rng.random() < 0.5:
        mask = np.full_like(window, 255)
        axes = len(window) * augmenter.rng.uniform((0.75, 1.05), (1.0, 1.3))
        cv2.ellipse(mask, ((len(window) / 2, len(window) / 2), axes.tolist(), 0), 0, -1)
        cv2.copyTo(augmenter.texture(), mask, window)
    return augmenter.spoilt(window, 0.8)


def train_identity(
    people: list[list[LabelledFace]], augmenter: Augmenter, checkpoint: Path, steps: int, seed: int
) -> IdentityNetwork:
    """`people` holds each person's photos. Those with a single photo still teach what differs."""
    torch.manual_seed(seed)
    network, centres = IdentityNetwork(), nn.Linear(IDENTITY_WIDTH, len(people), bias=False)
    photos = [(label, face) for label, faces in enumerate(people) for face in faces]
    weights = np.array([1 if len(people[label]) > 1 else 0.6 for label, _ in photos])

    def loss_of_batch(rng: np.random.Generator) -> Tensor:
        augmenter.rng = rng
        batch = [photos[i] for i in rng.choice(len(photos), BATCH, p=weights / weights.sum())]
        windows = [standardised(head_window(face, augmenter)) for _, face in batch]
        labels = tensor([label for label, _ in batch]).long()
        vectors = functional.normalize(network(tensor(np.concatenate(windows))))
        cosines = (vectors @ functional.normalize(centres.weight).T).float()
        margins = MARGIN * functional.one_hot(labels, len(people))
        return functional.cross_entropy(SHARPNESS * (cosines - margins), labels)

    train_network(nn.ModuleList([network, centres]), loss_of_batch, steps, checkpoint, seed)
    return network
