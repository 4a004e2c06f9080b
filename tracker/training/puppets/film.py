"""Puppet videos: moving faces whose points, pose, gaze and expression are known exactly."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d

from tracker.analysis.blendshapes import CHANNELS
from tracker.geometry.shapes import transformed
from tracker.training.puppets.acting import BLINK, Act, act, any_expression, head_rotation
from tracker.training.puppets.dress import Outfit
from tracker.training.puppets.puppet import Puppet, projection


class Role(NamedTuple):
    puppet: Puppet
    acts: Sequence[Act]  # one for each frame
    places: np.ndarray  # (frames, 3) or (3,): mm from the camera
    outfit: Outfit | None = None


class Truth(NamedTuple):
    act: Act  # its directions are measured from the line to the camera
    points: np.ndarray  # (68, 2) pixels
    irises: np.ndarray  # (2, 2): right, left
    visible: np.ndarray  # (68,) bool


def filmed(roles: list[Role], backdrop: np.ndarray, focal: float) -> Iterator[tuple[np.ndarray, list[Truth]]]:
    """Grey frames of the backdrop's size. A later role is drawn over an earlier one."""
    middle = np.array(backdrop.shape[::-1]) / 2
    for number in range(len(roles[0].acts)):
        frame, truths = backdrop.astype(np.float32), []
        for puppet, acts, places, outfit in roles:
            place = np.broadcast_to(places, (len(acts), 3))[number]
            posed, per_mm = puppet.posed(acts[number], float(np.linalg.norm(place))), focal / place[2]
            to_pixels = np.column_stack([per_mm * np.eye(2), middle + per_mm * place[:2]])
            frame, visible = puppet.drawn(posed, to_pixels, frame)
            points = transformed(posed.points[:, :2], to_pixels)
            if outfit:
                project = projection(puppet.rig, posed.act.rotation, posed.distance, to_pixels)
                visible &= ~outfit.draw(frame, project, posed.act.rotation, points, puppet.skin)
            truths.append(Truth(posed.act, points, transformed(posed.irises, to_pixels), visible))
        yield cv2.convertScaleAbs(cv2.GaussianBlur(frame, (3, 3), 0.55)), truths


def wander(rng: np.random.Generator, frames: int, *dimensions: int, pace: float) -> np.ndarray:
    """Smooth noise with a spread near 1, which takes about `pace` frames to change."""
    steps = gaussian_filter1d(rng.standard_normal((frames + 60, *dimensions)), pace, axis=0)
    return steps[30:-30] * np.sqrt(3.5 * pace)


def lively(rng: np.random.Generator, frames: int, turn: float = 0.3) -> list[Act]:
    """At 30 fps: the head turns by about `turn` radians, the eyes dart and blink, and the face works."""
    angles = wander(rng, frames, 3, pace=12) * turn * np.array([0.45, 1, 0.3])
    looks = np.repeat(rng.normal(0, (0.2, 0.13), (frames // 12 + 1, 2)), 12, 0)[:frames]
    held = [any_expression(rng) * (number % 2) for number in range(frames // 18 + 1)]
    expressions = gaussian_filter1d(np.repeat(held, 18, 0)[:frames], 2.5, axis=0)
    expressions[:, BLINK] = 0
    for blink in rng.integers(frames, size=frames // 70 + 1):
        expressions[:, BLINK] += (1.4 - np.abs(np.arange(frames) - blink) / 2.5).clip(0, 1)[:, None]
    return [
        act(head_rotation(*row), look, shapes)
        for row, look, shapes in zip(angles, looks, expressions, strict=True)
    ]


def at_rest(pitch: float = 0, yaw: float = 0, roll: float = 0, **shapes: float) -> Act:
    """Looking straight ahead, with some channels set by name."""
    return act(
        head_rotation(pitch, yaw, roll), np.zeros(2), np.array([shapes.get(name, 0.0) for name in CHANNELS])
    )
