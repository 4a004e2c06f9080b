"""The trained files, and their format on disk."""

import hashlib
import json
import zipfile
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from tracker.alignment.detector import Detector
from tracker.alignment.evaluator import Evaluator
from tracker.alignment.gallery import Gallery
from tracker.alignment.locator import Locator
from tracker.alignment.network import Network, WindowNetwork
from tracker.alignment.published import PublishedAligner
from tracker.errors import TrackerError
from tracker.geometry.mesh import Mesh
from tracker.geometry.shapes import POINTS

FORMAT = 2  # 1 had no expert and no handedness, and ran its read-outs in ONNX
MANIFEST = "format.json"


def bundled(name: str) -> Path:
    """A folder that a wheel carries inside the package, and a checkout has beside it."""
    package = Path(__file__).parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


class Models:
    """One folder of trained files, each read when first needed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.format = json.loads((folder / MANIFEST).read_bytes())["format"]
        except (OSError, ValueError, KeyError):
            raise TrackerError(f"{folder}: not a folder of models: no readable {MANIFEST}") from None
        if self.format not in range(1, FORMAT + 1):
            raise TrackerError(f"{folder}: model format {self.format} needs a newer lcaam-tracker")

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        path = self.folder / f"{name}.npz"
        try:
            with np.load(path) as file:
                stored = dict(file)
        except (OSError, ValueError, EOFError, zipfile.BadZipFile):
            raise TrackerError(f"{path}: missing or damaged") from None
        return {k: v.astype(np.float32) if v.dtype == np.float16 else v for k, v in stored.items()}

    def network(self, name: str) -> Network:
        return Network(self.folder / f"{name}.onnx")

    @cached_property
    def digest(self) -> str:
        paths = sorted([*self.folder.glob("*.onnx"), *self.folder.glob("*.npz")])
        return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).hexdigest()[:16]

    @cached_property
    def detector(self) -> Detector:
        return Detector(self.network("detector"))

    @cached_property
    def locator(self) -> Locator:
        return Locator(self.network("locator"))

    @cached_property
    def expert(self) -> Locator:
        return self.locator if self.format == 1 else Locator(self.network("expert"))

    @cached_property
    def follower(self) -> Locator:
        return Locator(self.network("follower"))

    @cached_property
    def identity(self) -> WindowNetwork:
        return WindowNetwork(self.network("identity"))

    @cached_property
    def mesh(self) -> Mesh:
        return Mesh(**self.arrays("mesh"))

    @cached_property
    def gallery(self) -> Gallery:
        return Gallery(**self.arrays("gallery"))

    @cached_property
    def priors(self) -> dict[str, np.ndarray]:
        absent = {"handedness": np.zeros((POINTS, 2), np.float32)} if self.format == 1 else {}
        return self.arrays("priors") | absent

    @cached_property
    def head(self) -> dict[str, np.ndarray]:
        return self.arrays("head")

    @cached_property
    def still_evaluator(self) -> Evaluator:
        return Evaluator(**self.arrays("evaluator_still"))

    @cached_property
    def tracked_evaluator(self) -> Evaluator:
        return Evaluator(**self.arrays("evaluator_tracked"))

    @cached_property
    def published(self) -> PublishedAligner:
        arrays = self.arrays("published")
        gallery = Gallery(arrays["basis"], arrays["codes"])
        return PublishedAligner(self.mesh, gallery, arrays["shapes"], arrays["keys"], arrays["projection"])

    @cached_property
    def published_evaluator(self) -> Evaluator:
        return Evaluator(**self.arrays("evaluator_published"))


@lru_cache(maxsize=4)
def load_models(folder: str | Path | None = None) -> Models:
    return Models(Path(folder or bundled("models")))
