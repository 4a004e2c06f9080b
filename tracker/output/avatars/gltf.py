"""A take as binary glTF 2.0: a head with ARKit's morph targets, its eyes, and one animation.

glTF has metres, y up and z out of the face, so our y and z are negated. The animation goes straight to its
place in the file, a block at a time, so a long take needs no more memory than a short one.
"""

import struct
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson
from scipy.spatial.transform import Rotation

from tracker.output.avatars.motion import AvatarPose
from tracker.pack.manifest import bundled
from tracker.results import BLENDSHAPES

PIVOT = (0, 50, 90)  # mm from the landmarks' centre to the top of the neck
BALLS = {"LeftEye": 5, "RightEye": 7}  # among the head's parts
# Linear RGB of each part: skin, scalp, the mouth's inside, sockets, teeth.
COLOURS = np.array([(0.5, 0.5, 0.5), (0.5, 0.5, 0.5), (0.3, 0.08, 0.08), (0.5, 0.3, 0.3), (0.9, 0.9, 0.85)])
PUPIL, IRIS = 2.5, 6.0  # mm from the eye's axis
_AXES = np.array([1, -1, -1]) / 1000
_FLOAT, _SHORT, _VERTICES, _INDICES = 5126, 5123, 34962, 34963
_KINDS = {1: "SCALAR", 3: "VEC3", 4: "VEC4"}
_HEAD, _FACE, _LEFT, _RIGHT = range(4)  # nodes
_ROOM = 64  # bytes kept free in the JSON, for the first and the last time


class _Document:
    """glTF's JSON, and the bytes that its accessors point into."""

    def __init__(self) -> None:
        self.json: dict[str, Any] = {"bufferViews": [], "accessors": []}
        self.data, self.size = b"", 0

    def view(self, size: int, **more: int) -> int:
        self.json["bufferViews"].append({"buffer": 0, "byteOffset": self.size, "byteLength": size, **more})
        self.size += size + -size % 4
        return len(self.json["bufferViews"]) - 1

    def stored(self, values: np.ndarray, **more: int) -> int:
        data = values.astype("<f4" if values.dtype.kind == "f" else "<u2").tobytes()
        self.data += data + bytes(-len(data) % 4)
        return self.view(len(data), **more)

    def accessor(self, count: int, width: int, **more: Any) -> int:
        self.json["accessors"].append({"componentType": _FLOAT, "count": count, "type": _KINDS[width]} | more)
        return len(self.json["accessors"]) - 1

    def attribute(self, values: np.ndarray) -> int:
        view = self.stored(values, target=_VERTICES)
        return self.accessor(len(values), 3, bufferView=view, **_bounds(values))

    def target(self, moves: np.ndarray) -> dict[str, int]:
        """Only the vertices that move are stored. glTF wants at least one."""
        moved = np.union1d(np.flatnonzero(moves.any(1)), [0])
        sparse = {
            "count": len(moved),
            "indices": {"bufferView": self.stored(moved), "componentType": _SHORT},
            "values": {"bufferView": self.stored(moves[moved])},
        }
        return {"POSITION": self.accessor(len(moves), 3, sparse=sparse, **_bounds(moves))}

    def primitive(self, points: np.ndarray, triangles: np.ndarray, colours: np.ndarray) -> dict[str, Any]:
        first, second, third = points[triangles.T]
        np.add.at(normals := np.zeros_like(points), triangles.T, np.cross(second - first, third - first))
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        named = {"POSITION": points, "NORMAL": normals, "COLOR_0": colours}
        view = self.stored(triangles, target=_INDICES)
        return {
            "attributes": {name: self.attribute(values) for name, values in named.items()},
            "indices": self.accessor(triangles.size, 1, bufferView=view, componentType=_SHORT),
            "material": 0,
        }


def _bounds(values: np.ndarray) -> dict[str, list[float]]:
    stored = values.astype(np.float32)
    return {"min": stored.min(0).tolist(), "max": stored.max(0).tolist()}


@cache
def _head() -> _Document:
    with np.load(bundled("models") / "avatar.npz") as file:
        head, document = dict(file), _Document()
    points, parts = (head["vertices"].astype(float) - PIVOT) * _AXES, head["parts"]

    def piece(chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        used, triangles = np.unique(head["triangles"][chosen[head["triangles"][:, 0]]], return_inverse=True)
        return used, triangles.reshape(-1, 3)

    used, triangles = piece(parts < len(COLOURS))
    face = document.primitive(points[used], triangles, COLOURS[parts[used]])
    moves = dict(zip(head["names"].tolist(), head["moves"].mT[:, used] * (head["step"] * _AXES), strict=True))
    face["targets"] = [document.target(moves.get(name, 0 * points[used])) for name in BLENDSHAPES]
    names = {"weights": [0] * len(BLENDSHAPES), "extras": {"targetNames": BLENDSHAPES}}
    meshes = [{"name": "Face", "primitives": [face], **names}]
    nodes = [{"name": "Head", "children": [_FACE, _LEFT, _RIGHT]}, {"name": "Face", "mesh": 0}]
    for name, part in BALLS.items():
        used, triangles = piece(parts == part)
        low, high = points[used].min(0), points[used].max(0)
        centre = low + (high - low)[[0, 1, 1]] / 2  # the cornea bulges in front
        ball = points[used] - centre
        off_axis = np.where(ball[:, 2] > 0, 1000 * np.hypot(*ball.T[:2]), np.inf)
        colours = np.array([(0, 0, 0), (0.05, 0.12, 0.2), (0.9, 0.9, 0.9)])[
            np.digitize(off_axis, (PUPIL, IRIS))
        ]
        nodes.append({"name": name, "mesh": len(meshes), "translation": centre.tolist()})
        meshes.append({"name": name, "primitives": [document.primitive(ball, triangles, colours)]})
    document.json |= {
        "asset": {"version": "2.0", "generator": "facetrack", "copyright": str(head["licence"])},
        "scene": 0, "scenes": [{"nodes": [_HEAD]}], "nodes": nodes, "meshes": meshes,
        "materials": [{"pbrMetallicRoughness": {"metallicFactor": 0}, "doubleSided": True}],
    }  # fmt: skip
    return document


class AnimatedHead:
    """Writes a file of exactly so many frames. Its times are the video's."""

    def __init__(self, path: Path, frames: int) -> None:
        document = self._document = deepcopy(_head())
        self._places, accessors = [], []
        for count, width in ((frames, 1), (frames * len(BLENDSHAPES), 1), *[(frames, 4)] * 3):
            self._places.append(document.size)
            accessors.append(document.accessor(count, width, bufferView=document.view(4 * count * width)))
        driven = [(_FACE, "weights"), *((node, "rotation") for node in (_HEAD, _LEFT, _RIGHT))]
        animation = {
            "name": "Take",
            "samplers": [{"input": accessors[0], "output": output} for output in accessors[1:]],
            "channels": [{"sampler": k, "target": {"node": n, "path": p}} for k, (n, p) in enumerate(driven)],
        }
        document.json |= {"animations": [animation], "buffers": [{"byteLength": document.size}]}
        self._times = document.json["accessors"][accessors[0]]
        self._length = (len(orjson.dumps(document.json)) + _ROOM) // 4 * 4
        self._last, self._turns = np.float32(-1), np.tile([0.0, 0, 0, 1], (3, 1))
        self._file = path.open("wb")

    def add(self, poses: AvatarPose, times: np.ndarray) -> None:
        stamps = times.astype(np.float32)
        for k in range(len(stamps)):  # glTF's must rise, in single precision
            self._last = stamps[k] = max(stamps[k], np.nextafter(self._last, np.float32(np.inf)))
        self._times |= {"min": self._times.get("min", [stamps.item(0)]), "max": [stamps.item(-1)]}
        blocks = [stamps, np.transpose(list(poses.shapes.values()))]
        for k, (pitch, yaw, roll) in enumerate((poses.head, poses.left_eye, poses.right_eye)):
            turns = Rotation.from_euler("YXZ", np.transpose([yaw, pitch, roll]) * (-1, 1, -1)).as_quat()
            # Blender blends each of the four numbers alone, so neighbours must have the same sign.
            steps = (turns * np.vstack([self._turns[k], turns[:-1]])).sum(1)
            blocks.append(turns * np.cumprod(np.where(steps < 0, -1, 1))[:, None])
            self._turns[k] = blocks[-1][-1]
        for k, block in enumerate(blocks):
            self._file.seek(28 + self._length + self._places[k])
            self._places[k] += self._file.write(block.astype("<f4").tobytes())

    def close(self) -> None:
        document, length = self._document, self._length
        with self._file as file:
            file.seek(0)
            file.write(struct.pack("<4s3I4s", b"glTF", 2, 28 + length + document.size, length, b"JSON"))
            file.write(orjson.dumps(document.json).ljust(length))
            file.write(struct.pack("<I4s", document.size, b"BIN\0") + document.data)
