"""Calibrating the expression: everyone's face at rest, each shape's gain, and when a unit is present."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tracker.alignment.models import Models
from tracker.analysis.blendshapes import CHANNELS, MIRRORED, channels
from tracker.analysis.expression import write_expression
from tracker.analysis.reading import SHAPES, read_still
from tracker.errors import TrackerError
from tracker.geometry.measures import openings
from tracker.geometry.shapes import POINTS
from tracker.results import BLENDSHAPES, PRESENCE_UNITS
from tracker.training.data import bank
from tracker.training.data.bank import Bank
from tracker.training.data.samples import Sample
from tracker.training.data.selection import is_found, is_neutral

# What was learnt from the labeller on real faces has this share in the shapes that it sees well.
LABELLER_SHARES = {
    "browDown": 0.4, "browInnerUp": 0.25, "browOuterUp": 0.3, "mouthSmile": 0.5, "jawOpen": 0.3,
    "mouthPucker": 0.55, "mouthPress": 0.2, "mouthRoll": 0.2, "mouthShrugLower": 0.2, "mouthUpperUp": 0.3,
}  # fmt: skip
# The most of a shape that can be someone's rest. People do hold a smile, parted jaws or shut eyes through a
# clip, but high brows or a turned-down mouth throughout are their own.
MOST_REST, MOST_HELD = 0.45, 0.12
HELD = channels("mouthSmile", "cheekSquint", "jawOpen", "eyeBlink", "mouthLowerDown", "cheekPuff")
MOST_GAIN = 1.55  # more lifts a resting face too far
# Neutral and nearly neutral faces show how often a unit fires for nothing.
SLACK, FALSE_PRESENCE = 1.3, 0.04
MOST_FACES = 1500
FAINTER = 0.7  # a real face reads about this share of a puppet that looks the same
LEAST_BAR = 0.7  # of 5
PRESENT_FROM = 1.25  # of 5: where a puppet's unit counts as present


class Readings(NamedTuple):
    values: np.ndarray  # (N, READING)
    mouths: np.ndarray  # (N,) openings


def mix() -> np.ndarray:
    shares = [
        next((v for stem, v in LABELLER_SHARES.items() if name.startswith(stem)), 0) for name in CHANNELS
    ]
    return np.array(shares, np.float32)


def readings_of(models: Models, faces: Bank | Sample) -> Readings:
    placement = bank.stored_placement(faces.picture.shape[1])[:2]
    rows = zip(faces.picture, faces.shape.astype(np.float32), strict=True)
    values = [read_still(models, picture, placement, shape).values for picture, shape in rows]
    return Readings(np.array(values), np.array([openings(shape)[2] for shape in faces.shape]))


def _intensities(
    shapes: np.ndarray, mouths: np.ndarray, rest: np.ndarray, gains: np.ndarray
) -> Iterator[np.ndarray]:
    """Every unit's, unit 28's too."""
    for row, mouth in zip(shapes.astype(np.float32), mouths, strict=True):
        units = np.empty(len(PRESENCE_UNITS))
        write_expression(
            row, rest, np.ones(POINTS, np.float32), (False, 0.0, 0.0), mouth, gains, units,
            np.empty(len(BLENDSHAPES)),
        )  # fmt: skip
        yield units


def calibrated(models: Models, faces: Bank, puppets: Sample) -> dict[str, np.ndarray]:
    """A bar best tells a puppet's unit from its absence, unless neutral real faces would then pass it."""
    models.units = {"mix": mix()}
    calm = is_neutral(faces, SLACK)
    neutral = readings_of(
        models, faces.take(np.flatnonzero(calm if calm.any() else is_found(faces))[:MOST_FACES])
    )
    most = np.full(SHAPES, MOST_REST, np.float32)
    most[HELD] = MOST_HELD
    # Below the median, so that a photo's faint units are not all cut to zero.
    rest = np.quantile([*neutral.values[:, :SHAPES], *neutral.values[:, MIRRORED]], 0.25, 0)
    rest = rest.clip(max=MOST_HELD).astype(np.float32)
    usable = np.isfinite(puppets.expression[:, 0]) & (np.abs(puppets.rotation[:, 2, 0]) < 0.6)
    if not usable.any():
        raise TrackerError("too few open faces: none of those held back is neutral enough to act")
    puppets = Sample(*(column[usable] for column in puppets))
    drawn, truth = readings_of(models, puppets), puppets.expression
    shapes = (drawn.values[:, :SHAPES] - rest) / (1 - rest)
    # A network hedges, so that a full shape reads less than full.
    strong = (truth > 0.6) & (puppets.visible[:, 17:].mean(1, keepdims=True) > 0.9)
    gains = ((truth * strong).sum(0) + 1) / ((shapes * strong).sum(0).clip(0) + 1)
    gains = ((gains + gains[MIRRORED]) / 2).clip(1, MOST_GAIN).astype(np.float32)
    at_rest, read = (
        np.array(list(_intensities(one.values, one.mouths, rest, gains))) for one in (neutral, drawn)
    )
    true = np.array(list(_intensities(truth, drawn.mouths, 0 * rest, gains**0))) >= PRESENT_FROM
    tried = np.linspace(LEAST_BAR, 3, 47)
    fired = read[..., None] >= tried
    f1 = (fired & true[..., None]).sum(0) / (fired.sum(0) + true.sum(0)[:, None] + 1)
    bars = np.maximum(
        np.maximum(FAINTER * tried[f1.argmax(1)], LEAST_BAR), np.quantile(at_rest, 1 - FALSE_PRESENCE, 0)
    )
    return {"mix": mix(), "rest": rest, "most_rest": most, "gains": gains, "bars": bars}
