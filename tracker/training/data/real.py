"""Samples of real faces and real eyes."""

from collections.abc import Iterator

import cv2
import numpy as np

from tracker.analysis.blendshapes import CHANNELS, channels
from tracker.geometry.shapes import LEFT_EYE, LOWER, MIRROR, POINTS, RIGHT_EYE, UPPER
from tracker.training.augment.lids import shut_eyes
from tracker.training.data import bank
from tracker.training.data.bank import VIEW, Bank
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
from tracker.training.data.selection import LEAST_SHARPNESS, is_neutral
from tracker.training.puppets.dress import Outfit
from tracker.training.puppets.puppet import PHOTO_DISTANCE, fitted_head, projection
from tracker.training.puppets.rig import Rig

DRESSED, LOWERED = 0.25, 0.14  # shares of the faces that are shown again in glasses or a mask, or blinking
MOVED = 0.6  # share that is set into other scenery: a tight crop has only smears round it
OPEN_FROM, SHUT_BELOW = 0.035, 0.015  # window units between the lids
_SIDES = np.sign(np.arange(POINTS) - MIRROR)  # 1 for the picture's right
_SIDES[[55, 56, 58, 59, 65, 67]] = 1, 1, -1, -1, 1, -1
_BLINKS = channels("eyeBlink")[::-1]  # right, left
_RARE = channels("cheekPuff", "jawForward", "jawLeft", "jawRight", "mouthClose", "mouthLeft", "mouthRight")
_NOT_IN_A_SMILE = channels("mouthFrown", "mouthPucker", "mouthFunnel", "mouthShrug", "lipsTight", "mouthRoll")
_AXIS = np.abs(bank.from_pixels(np.arange(SIDE), SIDE))
_REACH = ((_AXIS**4 + _AXIS[:, None] ** 4) ** 0.25).astype(np.float32)  # from the middle, in window units


def _visible(face: Bank, usual_doubts: np.ndarray) -> np.ndarray:
    """A real face may wear sunglasses or turn a side away, so only plain points are known to be in view."""
    visible = np.where(face.doubts < 1.7 * usual_doubts, 1.0, np.nan)
    x, y = bank.to_pixels(face.shape).astype(int).clip(5, bank.SIDE - 6).T
    skin = np.median(face.picture[y[[29, 30, 31, 35, 8]], x[[29, 30, 31, 35, 8]]])
    for eye in (RIGHT_EYE, LEFT_EYE):
        if (
            np.percentile(
                face.picture[y[eye].min() - 4 : y[eye].max() + 5, x[eye].min() : x[eye].max() + 1], 85
            )
            < 0.45 * skin
        ):
            visible[eye] = np.nan
    if not abs(face.rotation[2, 0]) < 0.45:
        visible[np.where(face.shape[30, 0] < 0, -1, 1) * _SIDES > 0] = np.nan
    return visible


def _known_expression(face: Bank, rng: np.random.Generator) -> np.ndarray:
    """The shapes that the labeller's reading rules out. It cannot be trusted with how strong any is."""
    known = np.full(len(CHANNELS), np.nan)

    def most(*stems: str) -> float:
        return face.blendshapes[channels(*stems)].max()

    if is_neutral(face):  # which is what zero means for the puppets too
        known[:], known[channels("eye", "brow")] = 0, np.nan
    if most("browDown") < 0.25:
        known[channels("browDown", "noseSneer")] = 0
    if most("browInnerUp") < 0.25 and most("browOuterUp") < 0.4:
        known[channels("browInnerUp", "browOuterUp")] = 0
    if most("mouthSmile") < 0.05:
        known[channels("mouthSmile")] = 0
    if most("mouthSmile") > 0.7 and most("mouthUpperUp") > 0.2:
        known[_NOT_IN_A_SMILE] = 0
    if face.blendshapes[_RARE].max() < 0.05 and rng.random() < 0.5:  # hardly any photo shows these
        known[_RARE] = 0
    # A photo seldom catches a blink, so narrow eyes are looking down or smiling.
    gaps = (face.shape[LOWER[:4], 1] - face.shape[UPPER[:4], 1]).reshape(2, 2).mean(1)
    shut = (gaps < SHUT_BELOW) & (face.blendshapes[_BLINKS] > 0.6)
    known[_BLINKS] = np.where(gaps > OPEN_FROM, 0, np.where(shut, 1, np.nan))
    return known


def real_samples(
    faces: Bank, rig: Rig, scenery: list[np.ndarray], rng: np.random.Generator
) -> Iterator[tuple[Sample, list[EyeSample]]]:
    """Each face as it is, and some again with lowered lids, or in glasses or a mask."""
    usual = np.median(faces.doubts, 0)
    for face in faces.each():
        expression, visible = _known_expression(face, rng), _visible(face, usual)
        yield (plain := _sample(face, visible, expression, scenery, rng)), _eyes(face, expression)
        if rng.random() < LOWERED and (expression[_BLINKS] == 0).all():
            amount, wink, expression = min(rng.uniform(0.3, 1.7), 1), rng.integers(5), expression.copy()
            expression[_BLINKS] = amounts = amount * (wink != 0), amount * (wink != 1)
            picture, points = shut_eyes(
                face.picture, bank.to_pixels(face.shape), amounts, rng.uniform(0.04, 0.1)
            )
            blinking = face._replace(picture=picture, shape=bank.from_pixels(points))
            sample = _sample(blinking, visible, expression, scenery, rng)
            yield sample._replace(peer=sample.peer * np.nan), _eyes(blinking, expression)
        if rng.random() < DRESSED:
            fit, dressed = fitted_head(rig, face, rig.identity[:10]), plain.picture.astype(np.float32)
            to_pixels = np.column_stack(
                [np.eye(2) * fit.scale * SIDE / 2 / VIEW, bank.to_pixels(fit.centre, SIDE)]
            )
            hidden = Outfit(rng.choice(3, p=(0.25, 0.4, 0.35)), int(rng.integers(2**32))).draw(
                dressed, projection(rig, fit.rotation, PHOTO_DISTANCE, to_pixels), fit.rotation,
                bank.to_pixels(face.shape, SIDE), float(plain.picture[72:104, 72:104].mean()),
            )  # fmt: skip
            yield plain._replace(picture=as_bytes(dressed), visible=np.where(hidden, 0, visible)), []


def _sample(
    face: Bank,
    visible: np.ndarray,
    expression: np.ndarray,
    scenery: list[np.ndarray],
    rng: np.random.Generator,
) -> Sample:
    picture = cv2.resize(face.picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    if rng.random() < MOVED:
        outside = ((_REACH - rng.uniform(0.88, 1.15)) / rng.uniform(0.04, 0.3)).clip(0, 1)
        picture = as_bytes(picture + outside * (any_scenery(scenery, (SIDE, SIDE), rng) - picture))
    return Sample(
        picture, face.shape, face.doubts, visible, face.rotation, expression, face.blendshapes, face.photo
    )


def _eyes(face: Bank, expression: np.ndarray) -> list[EyeSample]:
    eyes = []
    for side, centre in enumerate(eye_middles(face.shape)):
        labelled = face.sharpness > LEAST_SHARPNESS and np.isfinite(face.gaze[0])
        if labelled and face.rotation[2, 0] * (2 * side - 1) < 0.6:
            matrix = to_patch(centre) @ np.linalg.inv(bank.stored_placement())
            patch = cv2.warpAffine(
                face.picture, matrix, EYE_PATCH, None, cv2.INTER_CUBIC, cv2.BORDER_REPLICATE
            )
            eyes.append(
                eye_sample(side, patch, face.shape, face.rotation, face.irises, face.gaze, expression)
            )
    return eyes
