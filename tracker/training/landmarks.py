"""The two landmark networks: which faces they learn from, and who labels those."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from tracker.alignment.detector import Detector
from tracker.alignment.network import Network
from tracker.training.augment.tensors import DEVICE
from tracker.training.chunks import kept
from tracker.training.data.bank import Bank
from tracker.training.data.faces import mean_shape, rarity
from tracker.training.data.pool import Pool, morphs
from tracker.training.data.samples import Sample
from tracker.training.data.scenes import lookalikes
from tracker.training.data.selection import is_trusted
from tracker.training.data.stock import Stock, pool_of
from tracker.training.labelling.relabel import corrected, relabelled
from tracker.training.materials import Materials, labelled_faces
from tracker.training.networks.export import export_locator
from tracker.training.networks.layers import LocatorNetwork
from tracker.training.networks.locator import COURSES, Lessons, train_locator
from tracker.training.networks.restore import restored_locator

MORPHS, PUPPETS = 120_000, 64_000
# Shares of a batch: open faces, their morphs, turned open faces, puppets, the user's faces, their morphs.
OPEN_SHARES, OWN_SHARES = (0.35, 0.17, 0.15, 0.33, 0, 0), (0.22, 0, 0.1, 0.2, 0.18, 0.3)


def _by_rarity(samples: Sample) -> Stock:
    return Stock.of(samples, rarity(samples.shape))


@dataclass(frozen=True)
class Landmarks:
    materials: Materials
    detector: Path
    faces: Path | None  # the user's own
    validation: Path | None
    start: dict[str, Path]  # the networks to go on from, if any

    @cached_property
    def unseen(self) -> Bank:
        return labelled_faces(self.validation) if self.validation else self.materials.held_back

    @cached_property
    def own(self) -> Bank | None:
        """A network that has learnt faces before evens out slips in their labels."""
        faces = labelled_faces(self.faces) if self.faces else None
        return corrected(faces, self._new("keyframe"), 0.5) if faces and self.start else faces

    @cached_property
    def frontal(self) -> Bank:
        """The open faces that the labeller can be trusted with. A starting pack knows them better."""
        faces = self.materials.bank.take(is_trusted(self.materials.bank))
        return corrected(faces, self._new("keyframe"), 1.0) if self.start else faces

    def _new(self, name: str) -> LocatorNetwork:
        torch.manual_seed(self.materials.run.seed)
        if self.start:
            return restored_locator(self.start[name])
        return LocatorNetwork(mean_shape(self.frontal), name)

    @cached_property
    def _lookalikes(self) -> torch.Tensor:
        def found() -> list[np.ndarray]:
            return [lookalikes(self.materials.scenery, Detector(Network(self.detector)))]

        return torch.from_numpy(kept(self.materials.run.checkpoints / "lookalikes.npz", found)[0]).to(DEVICE)

    def _real(self, name: str, faces: Bank) -> Stock:
        return _by_rarity(self.materials.samples_of(name, faces)[0])

    def _frontal(self) -> Stock:
        if self.start:
            return self._real("frontal", self.frontal)
        real = self.materials.real[0]
        return _by_rarity(Sample(*(column[np.isin(real.photo, self.frontal.photo)] for column in real)))

    def _morphs(self, stock: Stock) -> Stock:
        torch.manual_seed(self.materials.run.seed)
        bare = stock.visible.nan_to_num(1).mean(1) > 0.95  # half a mask is no face of anyone's
        weights = stock.pool.weights[bare]
        pool = Pool(*(column[bare] for column in stock.pool))._replace(weights=weights / weights.sum())
        return Stock.of_points(morphs(pool, self.materials.run.scaled(MORPHS)))

    @cached_property
    def _first_stocks(self) -> list[Stock | None]:
        materials, real = self.materials, self._frontal()
        puppets: Sample = (
            materials.puppets_of("own-puppets", self.frontal, PUPPETS) if self.start else materials.puppets
        )[0]
        turned = 0.6 + np.abs(puppets.rotation[:, 2, 0])
        drawn = Stock.of(puppets, turned * np.where(np.isnan(puppets.expression[:, 0]), 1.6, 1))
        if self.own is None:
            return [real, self._morphs(real), None, drawn, None, None]
        return [real, None, None, drawn, own := self._real("own", self.own), self._morphs(own)]

    def _lessons(self, stocks: list[Stock | None], lookalikes: torch.Tensor | None = None) -> Lessons:
        shares = OPEN_SHARES if self.own is None else OWN_SHARES
        present = [(stock, share) for stock, share in zip(stocks, shares, strict=True) if stock]
        return Lessons(present, pool_of(self.unseen), self.materials.spoiler, lookalikes)

    @cached_property
    def _first(self) -> LocatorNetwork:
        """It knows profiles from puppets alone."""
        train_locator(
            "first", network := self._new("keyframe"), self._lessons(self._first_stocks), self.materials.run
        )
        return network

    @cached_property
    def _all_lessons(self) -> Lessons:
        bank, stocks = self.materials.bank, self._first_stocks.copy()
        others = bank.take(~is_trusted(bank))
        if len(others.photo) and len((turned := relabelled(others, self._first)).photo):
            stocks[2] = self._real("turned", turned)
        return self._lessons(stocks, self._lookalikes)

    def train(self, name: str, path: Path) -> None:
        lessons, network = self._all_lessons, self._first if name == "keyframe" else self._new(name)
        train_locator(name, network, lessons, self.materials.run)
        export_locator(network, lambda: lessons.batch(COURSES[name])[0], path)
