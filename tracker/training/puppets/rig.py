"""ICT-FaceKit's head in our axes and with our expression channels."""

from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from tracker.analysis.blendshapes import CHANNELS, channels
from tracker.analysis.head_fit import JAW
from tracker.errors import TrackerError
from tracker.geometry.shapes import MIRROR

FACE, SCALP, MOUTH, SOCKETS, TEETH, LEFT_BALL, LEFT_IRIS, RIGHT_BALL, RIGHT_IRIS = range(9)  # its parts
TILT = -1.8  # degrees nose down, at which MediaPipe reads a drawn head as level
IDENTITIES = 40
YAWS = np.radians(np.linspace(-90, 90, 19))
BEND_REACH = 16.0  # mm over which moving a landmark moves the skin
# ICT's brows and lids move less than people's do in these.
GAINS = {"browDown": 1.5, "browInnerUp": 1.3, "eyeSquint": 1.25, "mouthFrown": 1.2, "mouthLowerDown": 1.4}
# Landmarks' moves in mm at full strength, on the person's left, for what ICT's shapes leave out.
LEFT_MOVES: dict[str, dict[int, tuple[float, float, float]]] = {
    "browDownLeft": {22: (-1.2, 1.8, 0), 23: (-0.6, 0.8, 0)},
    "lipsTight": {
        51: (0, 2.4, 1), 52: (-0.4, 3.2, 1), 53: (-1.2, 2.4, 0.5), 54: (-2.5, 0, 0), 64: (-2.2, 0, 0),
        55: (-1.2, -2.4, 0.5), 56: (-0.5, -3.4, 1.5), 57: (0, -3.8, 1.5),
    },
}  # fmt: skip


class Rig:
    """Vertices are (V, 3) float32 mm, round the landmarks' centre."""

    def __init__(self, path: Path) -> None:
        try:
            with np.load(path) as file:
                stored = dict(file)
            self.licence, self.part = str(stored["licence"]), stored["part"]
        except ValueError, KeyError:
            raise TrackerError(f"{path}: not the ICT head") from None
        self.landmarks = stored["landmarks68"].astype(int)
        self.flat = stored["mean"]  # ICT's own frame, in which wrinkles and hair are laid out
        self._tilt = Rotation.from_euler("x", TILT, degrees=True).as_matrix().T.astype(np.float32)
        self._centre = self.flat[self.landmarks].mean(0)
        self.mean = self.placed(self.flat)
        self.identity = stored["identity"][:IDENTITIES].astype(np.float32) @ self._tilt
        triangles = stored["triangles"].astype(np.int32)
        self.triangles = triangles[~np.isin(self.part[triangles[:, 0]], (LEFT_IRIS, RIGHT_IRIS))]
        middles = self.flat[self.triangles[:, 0]]
        self.round_the_eyes = self.triangles[
            (np.abs(middles[:, 1] + 35) < 52)
            & (middles[:, 2] < -20)
            & ~np.isin(self.part[self.triangles[:, 0]], (MOUTH, TEETH))
        ]
        self.twin = KDTree(self.flat).query(self.flat * (-1, 1, 1))[1]
        self._shapes = dict(zip(stored["expression_names"].tolist(), stored["expression"], strict=True))

    def placed(self, flat: np.ndarray) -> np.ndarray:
        """From ICT's frame to ours."""
        return ((flat - self._centre) @ self._tilt).astype(np.float32)

    @cached_property
    def bend(self) -> np.ndarray:
        """(V, 68): how each vertex follows the landmarks, by Gaussian-process regression."""
        apart = cdist(self.mean, self.mean[self.landmarks]) / BEND_REACH
        nearness = (1 + apart) * np.exp(-apart)
        return (nearness @ np.linalg.inv(nearness[self.landmarks] + 2e-3 * np.eye(68))).astype(np.float32)

    @cached_property
    def expression(self) -> np.ndarray:
        """(channels, V, 3)."""
        result = np.zeros((len(CHANNELS), *self.mean.shape), np.float32)
        for shape, name in zip(result, CHANNELS, strict=True):
            stem = name.removesuffix("Left").removesuffix("Right")
            sides = {"Left": ["_L"], "Right": ["_R"], "": ["_L", "_R"]}[name[len(stem) :]]
            keys = [name] if name in self._shapes else [stem + side for side in sides]
            shape += GAINS.get(stem, 1) * sum(self._shapes.get(key, 0) for key in keys)
            if stem == "cheekSquint":
                shape += 0.5 * self._shapes["cheekRaiser" + sides[0]]
            if stem == "noseSneer":  # ICT's lowers the brows too, so a frown would be read as a sneer alone
                shape *= np.interp(self.flat[:, 1], (-52, -36), (0.25, 1))[:, None]
            moves = np.zeros((68, 3), np.float32)
            for point, move in LEFT_MOVES.get(name.replace("Right", "Left"), {}).items():
                if not name.endswith("Left"):
                    moves[MIRROR[point]] = np.multiply(move, (-1, 1, 1))
                if not name.endswith("Right"):
                    moves[point] = move
            shape += self.bend @ moves * (self.part <= SCALP)[:, None]
        return result @ self._tilt

    @cached_property
    def lids(self) -> np.ndarray:
        """(2, V), left first: the skin that comes into view as each upper lid falls, lashes aside."""
        result = []
        for blink, edge in zip(
            self.expression[channels("eyeBlink")], (slice(42, 46), slice(36, 40)), strict=True
        ):
            shut = self.mean + blink
            x, y, _ = shut[self.landmarks[edge]].T
            above = np.interp(shut[:, 0], x, y) - shut[:, 1]
            result.append(0.85 * ((blink[:, 1] - 0.7) / 2).clip(0, 1) * ((above - 0.8) / 1.5).clip(0, 1))
        return np.array(result, np.float32)

    @cached_property
    def outline(self) -> np.ndarray:
        """(yaws, 17): the vertices that stand for the jaw's points, which 300-W puts on the outline.

        The far side's points march over the cheek towards the middle, for as far as it bulges most.
        """
        skin, mean = np.flatnonzero(self.part == FACE), self.mean
        tree, table = KDTree(mean[skin]), np.tile(self.landmarks[:JAW], (len(YAWS), 1))
        for point in range(8):
            x, y, z = mean[self.landmarks[point]]
            # A path round the face, which ends on the brow, the cheek or the chin.
            end_x, end_y = (
                np.interp(point, (0, 3, 5, 7), (-30, -34, -24, -6)),
                y - np.interp(point, (0, 2, 3, 5, 7), (14, 0, 0, 7, 4)),
            )
            path = [self.landmarks[point]]
            for share in np.linspace(0, 1, 24)[1:]:
                across = x + (end_x - x) * share**1.6, y + (end_y - y) * share
                near = skin[(np.abs(mean[skin, :2] - across) < 2.5).all(1) & (mean[skin, 2] < z)]
                depth = mean[near, 2].min() if len(near) else z
                path.append(skin[tree.query((*across, depth))[1]])
            for row, yaw in enumerate(YAWS):
                if yaw > 0:  # the nose goes to the picture's left, so this side is the far one
                    reach = mean[path] @ (np.cos(yaw), 0, np.sin(yaw))
                    table[row, point] = vertex = path[int(reach.argmin())]
                    table[-1 - row, JAW - 1 - point] = self.twin[vertex]
        return table

    @cached_property
    def slide(self) -> np.ndarray:
        """(yaws, 3, 17), as `HeadModel` has it."""
        return np.ascontiguousarray((self.mean[self.outline] - self.mean[self.landmarks[:JAW]]).mT)

    def points_of(self, vertices: np.ndarray, rotation: np.ndarray) -> np.ndarray:
        """(68, ...) of the landmarks' values, for a head that is seen with this rotation."""
        place = np.interp(np.arctan2(-rotation[2, 0], abs(rotation[2, 2])), YAWS, range(len(YAWS)))
        low, points = min(int(place), len(YAWS) - 2), vertices[self.landmarks]
        first, second = vertices[self.outline[low : low + 2]]
        points[:JAW] = first + (place - low) * (second - first)
        return points

    def at_landmarks(self, modes: np.ndarray) -> np.ndarray:
        """(..., V, 3) → (..., 3, 68), as `HeadModel` has them."""
        return np.ascontiguousarray(modes[..., self.landmarks, :].mT)
