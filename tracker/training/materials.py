"""What the networks learn from, each part made when first needed and kept with the checkpoints."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tracker.training.augment.spoil import Spoiler, cut_out
from tracker.training.augment.tensors import ON_GPU
from tracker.training.chunks import columns, in_chunks
from tracker.training.data import jobs as jobs_of
from tracker.training.data.bank import Bank, face_of
from tracker.training.data.drawn import puppet_samples
from tracker.training.data.real import real_samples
from tracker.training.data.samples import EyeSample, Sample
from tracker.training.data.scenes import Crop
from tracker.training.data.selection import is_found, is_held_back, is_texture, is_trusted
from tracker.training.labelling.labels import open_bank
from tracker.training.networks.loop import Run
from tracker.training.puppets.rig import Rig
from tracker.training.sources import OpenData
from tracker.video.pictures import labelled_pictures, read_picture

PUPPETS, CROPS = 128_000 if ON_GPU else 64_000, 160_000
CHUNK = 2000  # samples in a file
Samples = tuple[Sample, EyeSample]


def labelled_faces(folder: Path) -> Bank:
    """Of pictures with .pts files."""
    return Bank(*columns(face_of(*pair) for pair in labelled_pictures(folder)))


@dataclass(frozen=True)
class Materials:
    """It reads the open data alone. Anything else is an argument of the method that uses it."""

    data: OpenData
    run: Run

    @cached_property
    def rig(self) -> Rig:
        return Rig(self.data.head)

    @cached_property
    def scenery(self) -> list[np.ndarray]:
        return self.data.scenery()

    @cached_property
    def spoiler(self) -> Spoiler:
        return Spoiler(self.scenery, np.stack([cut_out(read_picture(path)) for path in self.data.hands()]))

    @cached_property
    def _splits(self) -> tuple[Bank, Bank]:
        faces = open_bank(self.data, self.run.checkpoints)
        held = is_held_back(faces.photo)
        return faces.take(~held), faces.take(held & is_trusted(faces))

    @property
    def bank(self) -> Bank:
        """The open faces that may be learnt."""
        return self._splits[0]

    @property
    def held_back(self) -> Bank:
        return self._splits[1]

    @cached_property
    def real(self) -> Samples:
        return self.samples_of("real", self.bank.take(is_found(self.bank)))

    @cached_property
    def puppets(self) -> Samples:
        return self.puppets_of("puppets", self.bank, PUPPETS)

    def samples_of(self, name: str, faces: Bank) -> Samples:
        jobs = [(faces.take(np.s_[first : first + CHUNK]),) for first in range(0, len(faces.photo), CHUNK)]
        return self._sampled(name, real_samples, jobs)

    def puppets_of(self, name: str, faces: Bank, count: int) -> Samples:
        count, rows = max(self.run.scaled(count), 24), np.flatnonzero(is_texture(faces))
        files = min(-(-count // CHUNK), len(rows))
        return self._sampled(
            name, puppet_samples, [(faces.take(rows[k::files]), count // files) for k in range(files)]
        )

    def _sampled(self, name: str, samples: Callable[..., Any], jobs: list[tuple[Any, ...]]) -> Samples:
        jobs = [(samples, self.data, (self.run.seed, number), *job) for number, job in enumerate(jobs)]
        arrays = in_chunks(self.run.checkpoints / name, jobs_of.samples, jobs)
        return Sample(*arrays[: len(Sample._fields)]), EyeSample(*arrays[len(Sample._fields) :])

    def crops(self, boxes: Path | None) -> Crop:
        """For the detector, of real faces and a third as many puppets."""
        count, (real, puppets) = max(self.run.scaled(CROPS), 24), (self.real[0], self.puppets[0])
        files, jobs = -(-count // (4 * CHUNK)), []
        for k in range(files):
            some = (
                np.concatenate([a[k::files], b[k :: 8 * files]]) for a, b in zip(real, puppets, strict=True)
            )
            jobs.append((self.data, boxes, (self.run.seed, k), Sample(*some), count // files))
        return Crop(*in_chunks(self.run.checkpoints / "crops", jobs_of.crops, jobs))
