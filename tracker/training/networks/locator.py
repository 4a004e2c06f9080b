"""The landmark networks' recipe: points, spreads, presence, visibility and rotation."""

from dataclasses import dataclass
from math import pi
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from tracker.geometry.measures import nme
from tracker.geometry.picture import SAME
from tracker.geometry.shapes import POINTS
from tracker.geometry.window import SIZE
from tracker.training.augment.spoil import Spoiler
from tracker.training.augment.tensors import any_of, batch_size, sampled, tensor, turned, uniform
from tracker.training.augment.windows import jitters, network_input, seen_through
from tracker.training.data.pool import Pool
from tracker.training.data.stock import Stock
from tracker.training.networks.layers import LocatorNetwork
from tracker.training.networks.loop import RATE, Run, train_network
from tracker.training.networks.losses import gap_error, known_entropy, point_error, spread_error

FACES, NO_FACES, COVERED = map(batch_size, (480, 12, 96))  # in a batch; the second, of each of four kinds
RESTORED_RATE = 1e-3  # a network from a file has no batch norms, and much to lose


class Course(NamedTuple):
    steps: int
    looseness: float  # of the windows
    bend: float  # bends falsify the rotation, so a network that reads it gets slight ones
    harm: float


# The first course's network labels the real profiles that the others learn from.
COURSES = {
    "first": Course(4000, 1.0, 0.5, 0.5),
    "keyframe": Course(11_000, 0.9, 0.5, 0.7),
    "frame": Course(14_000, 0.75, 0.8, 0.8),
}


@dataclass(frozen=True)
class Lessons:
    stocks: list[tuple[Stock, float]]  # with their shares; the first is of real faces
    validation: Pool
    spoiler: Spoiler
    lookalikes: Tensor | None = None  # a pool's pictures, of things that the detector took for faces

    def batch(self, course: Course) -> tuple[Tensor, ...]:
        """Network inputs, faces first, and those faces' shapes, doubts, visibility and rotation."""
        total = sum(share for _, share in self.stocks)
        parts = [
            stock.drawn(int(FACES * share / total) + 1, course.looseness, course.bend)
            for stock, share in self.stocks
        ]
        order = uniform(0, 1, sum(len(part[0]) for part in parts)).argsort()[:FACES]
        pictures, shapes, doubts, visible, rotation = (
            torch.cat(one)[order] for one in zip(*parts, strict=True)
        )
        pictures[:COVERED], opacity = self.spoiler.cover(pictures[:COVERED])
        visible[:COVERED] = torch.where(
            sampled(opacity, shapes[:COVERED, None])[:, 0] > 0.5, 0, visible[:COVERED]
        )
        pictures = self.spoiler.spoilt(torch.cat([pictures, *self._no_faces()]), course.harm, may_cover=False)
        return network_input(pictures), shapes, doubts, visible, rotation

    def _no_faces(self) -> list[Tensor]:
        """Scenery, lookalikes, faces the wrong way up, and what a track is left on when its face moves off:
        hair, neck, an ear.
        """
        count, faces = NO_FACES, self.stocks[0][0].pool
        angle, scale = uniform(0, 2 * pi, count), uniform(0.3, 1, count, 1, 1)
        beside = jitters(uniform(2, 2, count)) * scale
        beside[..., 2] += (0.8 + 0.7 * scale[:, 0]) * torch.stack([angle.cos(), angle.sin()], 1)
        toppled = turned(jitters(uniform(2, 4, count)).mT, uniform(0.6 * pi, 1.4 * pi, count, 1)).mT
        kinds = [
            self.spoiler.covered(self.spoiler.textures(count // 2, SIZE)),
            self.spoiler.textures(count // 2, SIZE),
            seen_through(
                faces.pictures[faces.rows(2 * count)], torch.cat([beside, toppled]), SIZE, "reflection"
            ),
        ]
        if self.lookalikes is not None and len(self.lookalikes):
            some = any_of(self.lookalikes, count)
            kinds.append(seen_through(some, jitters(uniform(2, 6, count), 0.06), SIZE, "reflection"))
        return kinds


def train_locator(name: str, network: LocatorNetwork, lessons: Lessons, run: Run) -> None:
    def loss_of(inputs: Tensor, truth: Tensor, doubts: Tensor, visible: Tensor, rotation: Tensor) -> Tensor:
        points, rest = network(inputs)
        points, is_face = points[:FACES], (torch.arange(len(inputs), device=inputs.device) < FACES).float()
        loss = point_error(points, truth) + gap_error(points, truth) + spread_error(points, truth, doubts)
        loss = loss + 0.5 * functional.binary_cross_entropy_with_logits(rest[:, 0], is_face)
        loss = loss + 0.025 * known_entropy(rest[:FACES, 1 : 1 + POINTS], visible)
        if rest.shape[1] > 1 + POINTS:
            turn = rotation.flatten(1)
            miss = (rest[:FACES, 1 + POINTS :] - turn.nan_to_num()) * turn.isfinite()
            loss = loss + 2 * (miss.square().sum(1) + 1e-4).sqrt().mean()
        return loss

    def report() -> str:
        unseen = lessons.validation
        pictures = seen_through(unseen.pictures, tensor([SAME] * len(unseen.pictures)), SIZE)
        points = network(network_input(pictures))[0][..., :2]
        return f"validation NME {nme(points.cpu().numpy(), unseen.shapes.cpu().numpy()).mean():.3f}"

    course, is_new = COURSES[name], any(isinstance(one, torch.nn.BatchNorm2d) for one in network.modules())
    rate = RATE if is_new else RESTORED_RATE
    train_network(name, network, lambda: lessons.batch(course), loss_of, course.steps, run, report, rate)
