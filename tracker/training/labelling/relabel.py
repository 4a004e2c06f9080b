"""Labelling real faces again with a landmark network, which may know what the labeller does not: profiles."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tracker.geometry.shapes import POINTS
from tracker.geometry.window import SIZE, placement_around, roll_of, to_window
from tracker.training.augment.tensors import DEVICE, tensor
from tracker.training.augment.windows import network_input, seen_through
from tracker.training.data.bank import SIDE, VIEW, Bank
from tracker.training.data.pool import MIRROR
from tracker.training.data.stock import levelling
from tracker.training.networks.layers import LocatorNetwork

ZOOMS = (1.0, 0.9, 0.95)  # of the views that a label is the mean of, each with its mirror image
LEAST_PRESENCE = 2.0
SUREST = 0.85  # share of the faces with no other label that is kept: those whose views agree best
DOUBT = 0.85  # of the network's spread, which also holds its own error
CHUNK = 500
_WHOLE = tensor(np.diag([VIEW, VIEW, 1]))  # from a window to all that is stored round it


class Opinion(NamedTuple):
    located: np.ndarray  # (N, 68, 3), in the stored pictures' window units
    presence: np.ndarray
    rotation: np.ndarray
    scatter: np.ndarray  # of the views


def corrected(faces: Bank, network: LocatorNetwork, say: float) -> Bank:
    """With their points moved by this share of the way to the network's."""
    located = _opinion(
        network, faces.picture, np.tile(np.eye(2, 3), (len(faces.picture), 1, 1)), ZOOMS
    ).located
    shapes = faces.shape + say * (located[..., :2] - faces.shape)
    return faces._replace(shape=shapes, doubts=DOUBT * np.exp(located[..., 2]))


def relabelled(faces: Bank, network: LocatorNetwork) -> Bank:
    """Those faces that the network is sure of, with its points and rotation, in windows placed anew."""
    placements = np.tile(np.eye(2, 3), (len(faces.picture), 1, 1))
    for zooms in (ZOOMS[:1], ZOOMS[:1], ZOOMS):
        seen = _opinion(network, faces.picture, placements, zooms)
        placements = np.array([placement_around(one[:, :2].astype(float)) for one in seen.located])
    sure = (seen.scatter <= np.quantile(seen.scatter, SUREST)) & (seen.presence > LEAST_PRESENCE)
    faces, seen, placements = faces.take(sure), Opinion(*(column[sure] for column in seen)), placements[sure]
    left, _, right = np.linalg.svd(seen.rotation)
    for row, (placement, located) in enumerate(zip(placements, seen.located, strict=True)):
        picture = seen_through(tensor(faces.picture[row : row + 1]), tensor([placement]) @ _WHOLE, SIDE)
        faces.picture[row] = picture[0].round().byte().cpu().numpy()
        faces.shape[row] = to_window(located[:, :2].astype(float), placement)
        faces.rotation[row] = roll_of(placement).T @ left[row] @ right[row]
    return faces._replace(doubts=DOUBT * np.exp(seen.located[..., 2]), gaze=faces.gaze * np.nan)


@torch.no_grad()
def _opinion(
    network: LocatorNetwork, pictures: np.ndarray, placements: np.ndarray, zooms: tuple[float, ...]
) -> Opinion:
    network, parts = network.to(DEVICE).eval(), []
    for first in range(0, len(pictures), CHUNK):
        some, placed = (tensor(array[first : first + CHUNK]) for array in (pictures, placements))
        views = [_view(network, some, placed, zoom, sign) for zoom in zooms for sign in (1, -1)]
        located, presence, rotation = (torch.stack(column) for column in zip(*views, strict=True))
        scatter = located[..., :2].std(0).norm(dim=2).mean(1)
        parts.append(
            [one.cpu().numpy() for one in (located.mean(0), presence.mean(0), rotation.mean(0), scatter)]
        )
    return Opinion(*map(np.concatenate, zip(*parts, strict=True)))


def _view(
    network: LocatorNetwork, pictures: Tensor, placements: Tensor, zoom: float, sign: int
) -> tuple[Tensor, ...]:
    view, signs = placements * tensor([sign * zoom, zoom, 1]), tensor([sign, 1, 1])
    located, rest = network(network_input(seen_through(pictures, view, SIZE)))
    located = torch.cat([located[..., :2] @ view[..., :2].mT + view[:, None, :, 2], located[..., 2:]], 2)
    rotation = levelling(placements).mT @ (rest[:, 1 + POINTS :].view(-1, 3, 3) * signs * signs[:, None])
    return located if sign == 1 else located[:, MIRROR], rest[:, 0], rotation
