"""Samples of puppets, whose points, pose, gaze and expression are exact."""

from collections.abc import Iterator
from itertools import cycle

import cv2
import numpy as np

from tracker.analysis.blendshapes import CHANNELS, MEASURED
from tracker.geometry.shapes import LEFT_EYE, RIGHT_EYE, transformed
from tracker.geometry.window import placement_around, roll_of, to_window
from tracker.training.data import bank
from tracker.training.data.bank import Bank
from tracker.training.data.samples import (
    EYE_PATCH,
    SIDE,
    EyeSample,
    Sample,
    any_scenery,
    as_bytes,
    eye_middles,
    eye_sample,
    to_patch,
)
from tracker.training.data.selection import is_neutral
from tracker.training.puppets import acting
from tracker.training.puppets.dress import GLASSES, MASK, SUNGLASSES, Outfit
from tracker.training.puppets.puppet import PHOTO_DISTANCE, Puppet, projection
from tracker.training.puppets.rig import Rig

PUPPET_DOUBTS = 0.7 * bank.USUAL_DOUBTS  # people's labels of a puppet would miss its true points by as much
PER_PHOTO = {True: 12, False: 3}  # puppets in a row from a neutral photo, and from another
NEUTRAL_SHARE = 0.38  # of the photos, which makes seven puppets in ten act


def puppet_samples(
    photos: Bank, rig: Rig, scenery: list[np.ndarray], count: int, rng: np.random.Generator
) -> Iterator[tuple[Sample, list[EyeSample]]]:
    """A third are far turned. Of the rest, many change only the expression, in the photo's own setting."""
    neutral = is_neutral(photos)
    rows = {kind: cycle(rng.permutation(np.flatnonzero(neutral == kind))) for kind in (False, True)}
    while count > 0:
        kind = bool(neutral.all() or (neutral.any() and rng.random() < NEUTRAL_SHARE))
        puppet = Puppet(rig, photos.take(next(rows[kind])), kind, rng)
        for _ in range(min(PER_PHOTO[kind], count)):
            yield puppet_sample(puppet, scenery, rng)
            count -= 1


def puppet_sample(
    puppet: Puppet, scenery: list[np.ndarray], rng: np.random.Generator
) -> tuple[Sample, list[EyeSample]]:
    chance, photo = rng.random(), puppet.photo
    in_place = puppet.neutral and chance < 0.35
    puppet.restyle(rng, in_place)
    rotation = (
        puppet.fit.rotation
        if in_place
        else acting.any_rotation(rng, chance > (0.72 if puppet.neutral else 0.45))
    )
    act = (
        acting.any_act(rng, rotation)
        if puppet.neutral
        else acting.Act(rotation, np.zeros(2), np.zeros(len(CHANNELS)))
    )
    posed = puppet.posed(act, PHOTO_DISTANCE if in_place else 1 / rng.uniform(1 / 4000, 1 / 450))
    placement = placement_around(np.ascontiguousarray(posed.points[:, :2]))
    from_mm = np.vstack([cv2.invertAffineTransform(placement), (0, 0, 1)])
    to_pixels = bank.stored_placement(SIDE)[:2] @ from_mm
    behind = puppet.setting(to_pixels, (SIDE, SIDE)) if in_place else any_scenery(scenery, (SIDE, SIDE), rng)
    outfit = (
        int(rng.choice([GLASSES, SUNGLASSES, MASK, -1], p=(0.13, 0.05, 0.04, 0.78))),
        int(rng.integers(2**32)),
    )

    def drawn(matrix: np.ndarray, behind: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        picture, visible = puppet.drawn(posed, matrix, behind, matrix is not to_pixels)
        if outfit[0] >= 0:
            project = projection(puppet.rig, rotation, posed.distance, matrix)
            visible &= ~Outfit(*outfit).draw(
                picture, project, rotation, transformed(posed.points[:, :2], matrix), puppet.skin
            )
        return picture, visible

    picture, visible = drawn(to_pixels, behind)
    level = roll_of(placement).T
    shape, turned = to_window(np.ascontiguousarray(posed.points[:, :2]), placement), level @ rotation
    expression = act.expression if puppet.neutral else np.full(len(CHANNELS), np.nan)
    peer = np.full(MEASURED, np.nan)
    if not puppet.neutral and abs(puppet.fit.rotation[2, 0]) < 0.2:  # or its texture is one side's, twice
        peer = photo.blendshapes
    eyes = []
    for side, (centre, eye) in enumerate(zip(eye_middles(shape), (RIGHT_EYE, LEFT_EYE), strict=True)):
        if puppet.neutral and visible[eye].mean() > 0.7 and rng.random() < 0.7:
            matrix = to_patch(centre) @ from_mm
            back = matrix @ np.vstack([cv2.invertAffineTransform(to_pixels), (0, 0, 1)])
            patch = drawn(matrix, cv2.warpAffine(behind, back, EYE_PATCH))[0]
            patch = as_bytes(cv2.GaussianBlur(patch, (3, 3), rng.uniform(0.45, 0.8)))
            eyes.append(
                eye_sample(
                    side,
                    patch,
                    shape,
                    turned,
                    transformed(posed.irises, from_mm[:2]),
                    level @ act.gaze,
                    expression,
                )
            )
    picture = cv2.GaussianBlur(picture, (3, 3), rng.uniform(0.3, 0.6))
    return Sample(
        as_bytes(picture),
        shape,
        PUPPET_DOUBTS,
        visible,
        turned,
        expression,
        peer,
        photo.photo,
    ), eyes
