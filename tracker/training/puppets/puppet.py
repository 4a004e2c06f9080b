"""A photo puppet: ICT's head, fitted to one photo and textured from it, that can be drawn doing anything."""

from typing import NamedTuple

import cv2
import numpy as np

from tracker.analysis.blendshapes import CHANNELS, channels
from tracker.analysis.head_fit import JAW, NO_ROTATION, HeadFit, fit_head
from tracker.geometry.shapes import LEFT_EYE, LOWER, RIGHT_EYE, UPPER, transformed
from tracker.training.data import bank
from tracker.training.data.bank import VIEW, Bank
from tracker.training.puppets import shading, wrinkles
from tracker.training.puppets.acting import BLINK, Act
from tracker.training.puppets.dress import Project
from tracker.training.puppets.raster import interpolated, normals_of, rasterised
from tracker.training.puppets.rig import LEFT_BALL, SCALP, Rig
from tracker.training.puppets.shading import PUPIL_DEPTH, Colouring, shaded

PHOTO_DISTANCE = 1200.0  # mm; what photos are taken to be shot from
ROTATION_NOISE = np.radians(2.0)  # of a labeller's rotation
SURENESS = 1 / np.repeat([3.5, 2.5, 1.4, 1.0, 1.4], [17, 10, 9, 12, 20])  # jaw, brows, nose, eyes, mouth
_FITTED = channels("jawOpen", "mouthSmile", "mouthUpperUp", "mouthLowerDown", "mouthStretch", "mouthPucker")
_LIDS = [
    channels(*(f"eye{name}{side}" for name in ("Blink", "LookDown", "Squint"))) for side in ("Right", "Left")
]
_YIELDING = [
    channels(*(f"eye{name}{side}" for name in ("LookDown", "LookUp", "Squint"))) for side in ("Left", "Right")
]
_LOOK_DOWN = channels("eyeLookDown")
_EYE_CENTRES = np.array([(-31.7, -35.7, -83.0), (31.7, -35.7, -83.0)])  # of real eyes, in ICT's frame
ONE_SIDED_FROM = 0.2  # radians of yaw from which the photo's near side stands for both
HIDDEN_BY = 9.0  # mm of head in front of a point


class Posed(NamedTuple):
    """A puppet in one act. Places are in mm across the line of sight, at the head's distance."""

    act: Act
    distance: float
    seen: np.ndarray  # (V, 3): x, y and depth
    layers: np.ndarray  # (V, LAYERS)
    wrinkles: np.ndarray
    pupils: np.ndarray  # (2, 3) in the head
    points: np.ndarray  # (68, 3), as `seen`
    irises: np.ndarray  # (2, 2)


def seen_from(points: np.ndarray, rotation: np.ndarray, distance: float) -> np.ndarray:
    turned = points @ rotation.T.astype(points.dtype)
    near = distance / (distance + turned[:, 2])
    turned[:, 0] *= near
    turned[:, 1] *= near
    return turned


def projection(rig: Rig, rotation: np.ndarray, distance: float, to_pixels: np.ndarray) -> Project:
    return lambda flat: transformed(seen_from(rig.placed(flat), rotation, distance)[:, :2], to_pixels)


def fitted_head(rig: Rig, photo: Bank, modes: np.ndarray) -> HeadFit:
    expected = photo.rotation / ROTATION_NOISE**2 if np.isfinite(photo.rotation).all() else NO_ROTATION
    mean, modes = rig.at_landmarks(rig.mean), rig.at_landmarks(modes)
    return fit_head(photo.shape.astype(float), SURENESS, mean, modes, rig.slide, PHOTO_DISTANCE, expected)


class Puppet:
    """A `neutral` photo's puppet takes any expression and gaze. Another keeps the photo's own."""

    def __init__(self, rig: Rig, photo: Bank, neutral: bool, rng: np.random.Generator) -> None:
        self.rig, self.photo, self.neutral = rig, photo, neutral
        modes = np.concatenate([rig.identity, 0.35 * rig.expression[_FITTED[: 0 if neutral else None]]])
        self.fit = fit = fitted_head(rig, photo, modes)
        vertices = rig.mean + np.tensordot(fit.weights.astype(np.float32), modes, 1)
        # What the modes leave unexplained bends the mesh, so that lids and lips lie on their edges.
        seen = seen_from(rig.points_of(vertices, fit.rotation), fit.rotation, PHOTO_DISTANCE)
        misses = ((photo.shape - fit.centre) / fit.scale - seen[:, :2]) @ fit.rotation[:2]
        misses[:JAW] = cv2.blur(misses[:JAW], (1, 3))
        if neutral:
            misses[UPPER[4:]] = misses[LOWER[4:]] = (misses[UPPER[4:]] + misses[LOWER[4:]]) / 2
        self.vertices = vertices + rig.bend @ misses.astype(np.float32)
        self.vertices[rig.part >= LEFT_BALL, 2] += 0.8  # so that no bent lid is pierced
        after, usual = self.vertices[rig.landmarks], rig.mean[rig.landmarks]
        self.openness = _lid_gaps(after) / _lid_gaps(usual)
        self._eyes = rig.placed(_EYE_CENTRES) + rng.normal(0, 0.25, (2, 3))
        for eye, points in zip(self._eyes, (RIGHT_EYE, LEFT_EYE), strict=True):
            eye += (after - usual)[points].mean(0)
        self._normals = normals_of(self.vertices, rig.triangles)
        self._all_round = self._texture_places(rng)
        self._wrinkles = wrinkles.wrinkle_maps(rng) if neutral else {}
        self.restyle(rng)

    def restyle(self, rng: np.random.Generator, in_place: bool = False) -> None:
        """New light, hair, eyes and teeth. `in_place` keeps the photo's light and hair."""
        picture, shape = self.photo.picture, self.photo.shape
        self._in_photo = self._as_shot if in_place else self._all_round
        x, y = (
            bank.to_pixels((shape[[2, 14, 28, 29]] + shape[[31, 35, 28, 29]]) / 2)
            .astype(int)
            .clip(0, len(picture) - 1)
            .T
        )
        self.skin = skin = float(picture[y, x].mean()) + 2
        white = min(skin * rng.uniform(0.7, 1.3) + rng.uniform(0, 35), 245)
        self._colours = Colouring(
            skin * rng.uniform(0.6, 1), skin * rng.uniform(0.08, 0.5),
            min(skin * rng.uniform(0.7, 1.4) + rng.uniform(0, 45), 245), white,
            0.08 + 0.6 * rng.random() ** 2, rng.uniform(5.3, 6.7), rng.uniform(1.2, 3.0),
            max(rng.uniform(-120, 220), 0), rng.normal(0, 1.8), rng.normal(-1, 1.3), rng.uniform(0.3, 1.3),
        )  # fmt: skip
        light = rng.normal(0, 0.6, 3) + (0, -0.6, -1)
        self._light = (light / np.linalg.norm(light)).astype(np.float32)
        self._folds, self._relight = rng.uniform(0.3, 1.1), 0.0 if in_place else rng.uniform(0, 0.55)
        self._lid_shadow, self._lashes = rng.uniform(0.3, 0.95), rng.uniform(0.1, 0.9)
        self._gains = rng.uniform(0.85, 1.15, len(CHANNELS))
        self._gains[[*BLINK, *channels("jawOpen", "mouthClose")]] = 1
        for lids, openness in zip(_LIDS, self.openness.clip(0.5, 1.4), strict=True):
            self._gains[lids] *= openness * 1.04
        self._hairline = np.full(len(self.vertices), -9, np.float32)
        if not in_place and rng.random() < 0.8:
            _, y, z = self.rig.flat.T
            behind = np.minimum(z - rng.uniform(-62, -5), rng.normal([-25, 20, 200][rng.integers(3)], 10) - y)
            above = rng.uniform(-115, -78) - y + 0.45 * np.maximum(z + 85, 0)
            self._hairline = (np.maximum(behind, above) / rng.uniform(4, 14)).astype(np.float32)
        strands = cv2.resize(rng.standard_normal((rng.integers(4, 40), 96), np.float32), (128, 128))
        self._hair = (skin * rng.uniform(0.3, 1.1) ** 2 * np.exp(rng.uniform(0.1, 0.4) * strands)).astype(
            np.float32
        )

    def posed(self, act: Act, distance: float) -> Posed:
        rig, local, shown = self.rig, self.vertices.copy(), act.expression * self._gains
        for blink, others in zip(BLINK, _YIELDING, strict=True):
            shown[others] *= 1 - act.expression[blink]
        lines = np.zeros((wrinkles.BOTTOM - wrinkles.TOP, 2 * wrinkles.HALF_WIDTH), np.float32)
        for channel in np.flatnonzero(shown).tolist():
            cv2.scaleAdd(rig.expression[channel], shown[channel], local, local)
            if channel in self._wrinkles:
                lines += self._wrinkles[channel] * np.float32(act.expression[channel] ** 1.2)
        normals, light = normals_of(local, rig.triangles), self._light @ act.rotation.astype(np.float32)
        fall = normals @ light
        layers = np.empty((len(local), shading.LAYERS), np.float32)
        layers[:, : shading.FLAT], layers[:, shading.FLAT : shading.LIGHT] = self._in_photo, rig.flat
        folds = (1 + self._folds * (fall - self._normals @ light)).clip(0.4, 1.5)
        layers[:, shading.LIGHT] = folds * (1 + self._relight * (1.25 * np.maximum(fall, 0.1) - 1))
        layers[:, shading.LID] = (
            np.minimum(shown[BLINK] + 0.6 * shown[_LOOK_DOWN], 1).astype(np.float32) @ rig.lids
        )
        layers[:, shading.HAIR], layers[:, shading.LOCAL :] = self._hairline, local
        seen, pupils = seen_from(local, act.rotation, distance), self._eyes + PUPIL_DEPTH * act.gaze_in_head
        points, irises = rig.points_of(seen, act.rotation), seen_from(pupils, act.rotation, distance)[:, :2]
        # Lids and lips that are pressed together meet; they do not pass through each other.
        crossed = (local[rig.landmarks[LOWER], 1] < local[rig.landmarks[UPPER], 1])[:, None]
        middles = (points[UPPER] + points[LOWER]) / 2
        for side in (UPPER, LOWER):
            points[side] = np.where(crossed, middles, points[side])
        return Posed(act, distance, seen, layers, np.exp(lines), pupils, points.astype(float), irises)

    def drawn(
        self, posed: Posed, to_pixels: np.ndarray, behind: np.ndarray, eyes_only: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The puppet over a grey picture, as float32, and which points the head itself does not hide."""
        rig, (height, width), per_mm = self.rig, behind.shape, float(np.hypot(*to_pixels[:, 0]))
        triangles = rig.round_the_eyes if eyes_only else rig.triangles
        hit, weights, depth = rasterised(posed.seen, to_pixels, triangles, width, height)
        layers, part = interpolated(hit, weights, triangles, posed.layers, rig.part)
        x, y, z = layers[shading.FLAT : shading.LIGHT]
        skin = _sampled(self.photo.picture, layers[0], layers[1]).astype(np.float32)
        skin *= _sampled(posed.wrinkles, x + wrinkles.HALF_WIDTH, y - wrinkles.TOP)
        hair = _sampled(self._hair, 0.45 * (z + x) + 64, 0.4 * y + 64)
        picture = shaded(
            layers, part, skin, hair, posed.pupils, posed.act.gaze_in_head,
            np.ascontiguousarray(posed.act.rotation[2]), self._colours, self.neutral,
        )  # fmt: skip
        if self.neutral:
            outer = ((part >= 0) & (part <= SCALP)).astype(np.float32)
            shadow = _softened(outer, 1.3 * per_mm, 1.2 * per_mm)
            picture *= 1 - self._lid_shadow * shadow * (1 - outer)
            balls = (part >= LEFT_BALL).astype(np.float32)
            picture *= 1 - self._lashes * outer * _softened(balls, 0.8 * per_mm, -1.2 * per_mm)
        solid = (part >= 0).astype(np.float32)
        opacity = _softened(solid, max(0.8 * per_mm, 0.6), 0) * solid
        x, y = np.rint(posed.points[:, :2] @ to_pixels[:, :2].T + to_pixels[:, 2]).astype(int).T
        nearest = cv2.dilate(depth, np.ones((3, 3)))[y.clip(0, height - 1), x.clip(0, width - 1)]
        return behind + opacity * (picture - behind), nearest > posed.points[:, 2] - HIDDEN_BY

    def setting(self, to_pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        """The photo, as it lies behind a puppet that is drawn in the photo's own pose."""
        per_mm = self.fit.scale * len(self.photo.picture) / 2 / VIEW
        to_photo = np.column_stack([np.eye(2) * per_mm, bank.to_pixels(self.fit.centre)])
        matrix = to_pixels @ np.vstack([cv2.invertAffineTransform(to_photo), (0, 0, 1)])
        return cv2.warpAffine(
            self.photo.picture, matrix, size, None, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE
        ).astype(np.float32)

    def _texture_places(self, rng: np.random.Generator) -> np.ndarray:
        """(V, 2) pixels of the photo."""
        rig, fit = self.rig, self.fit
        places = seen_from(self.vertices, fit.rotation, PHOTO_DISTANCE)[:, :2] * fit.scale + fit.centre
        self._as_shot = bank.to_pixels(places).astype(np.float32)
        facing = -(self._normals @ fit.rotation[2])
        # Skin that the photo saw at a graze, or not at all, would take the background's colour.
        graze = ((1 - facing).clip(0, 1) ** 2 * (self.vertices[:, 2] > 15) * (rig.part <= SCALP))[:, None]
        places += (self.photo.shape[27:31].mean(0) - places) * graze * rng.uniform(0.04, 0.16)
        if abs(yaw := -fit.rotation[2, 0]) > ONE_SIDED_FROM:
            far = rig.flat[:, 0] * yaw < 0
            places[far] = places[rig.twin[far]]
        return bank.to_pixels(places).astype(np.float32)


def _lid_gaps(points: np.ndarray) -> np.ndarray:
    return (points[LOWER[:4], 1] - points[UPPER[:4], 1]).reshape(2, 2).mean(1)


def _sampled(picture: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT)


def _softened(mask: np.ndarray, spread: float, down: float) -> np.ndarray:
    return cv2.GaussianBlur(np.roll(mask, round(down), 0), (2 * int(2 * spread + 0.5) + 1,) * 2, spread)
