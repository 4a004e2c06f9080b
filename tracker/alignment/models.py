"""A pack's files as working parts, each read when first needed."""

from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from tracker.alignment.detector import Detector
from tracker.alignment.evaluator import Evaluator
from tracker.alignment.gallery import Gallery
from tracker.alignment.locator import Locator, Prediction
from tracker.alignment.network import BoundNetwork, Network, WindowNetwork
from tracker.alignment.published import PublishedAligner
from tracker.geometry.mesh import Mesh
from tracker.geometry.picture import Picture
from tracker.pack.manifest import Pack, located


class Models(Pack):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._networks: dict[Path, Network] = {}

    def network(self, role: str) -> Network:
        """Roles that share a file share its session."""
        if (path := self.path(role)) not in self._networks:
            self._networks[path] = Network(path)
        return self._networks[path]

    @cached_property
    def detector(self) -> Detector:
        return Detector(self.network("detector"))

    @cached_property
    def keyframe_net(self) -> Locator:
        """The larger: for first frames, keyframes and rescues."""
        return Locator(self.network("keyframe"))

    @cached_property
    def frame_net(self) -> Locator:
        """The smaller: for ordinary frames."""
        return Locator(self.network("frame"))

    @cached_property
    def confirmation_net(self) -> Locator:
        """Checks detections, and knows profiles."""
        return self._keyframe_or("confirmation")

    @cached_property
    def rotation_net(self) -> Locator:
        """Gives the head's rotation, from which a person's head is learnt."""
        return self._keyframe_or("rotation")

    def _keyframe_or(self, role: str) -> Locator:
        """A pack whose keyframe network knows no profiles has another network for these."""
        return self.keyframe_net if self.path(role) == self.path("keyframe") else Locator(self.network(role))

    def settle(self, picture: Picture, placement: np.ndarray, presence: float) -> Prediction | None:
        """From a rough window to a well-placed one; None if there is no face in it.

        Where the larger network confirms, the frame network first turns most lookalikes away, far cheaper.
        """
        is_large = self.confirmation_net is self.keyframe_net
        seen = (self.frame_net if is_large else self.confirmation_net).predict(picture, placement)
        for least in (presence - 5 - 2 * is_large, presence - 2):  # a badly placed face looks less like one
            if seen.presence < least:
                return None
            seen = self.confirmation_net.predict(picture, seen.next_placement)
        return seen if seen.presence >= presence else None

    @cached_property
    def expression_net(self) -> WindowNetwork:
        return WindowNetwork(self.network("expression"))

    @cached_property
    def eye_net(self) -> BoundNetwork:
        return BoundNetwork(self.network("eyes"))

    @cached_property
    def identity_net(self) -> WindowNetwork:
        return WindowNetwork(self.network("identity"))

    @cached_property
    def odds(self) -> dict[str, np.ndarray]:
        return self.arrays("odds")

    @cached_property
    def mesh(self) -> Mesh:
        return Mesh(**self.arrays("mesh"))

    @cached_property
    def gallery(self) -> Gallery:
        return Gallery(**self.arrays("gallery"))

    @cached_property
    def priors(self) -> dict[str, np.ndarray]:
        return self.arrays("priors")

    @cached_property
    def appearance_model(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The fixed arrays of LC-AAM's energy."""
        return self.priors["whitening"], self.priors["stiffness"], *self.mesh

    @cached_property
    def head(self) -> dict[str, np.ndarray]:
        return self.arrays("head")

    @cached_property
    def units(self) -> dict[str, np.ndarray]:
        return self.arrays("units")

    @cached_property
    def still_evaluator(self) -> Evaluator:
        return Evaluator.of(**self.arrays("evaluator_still"))

    @cached_property
    def tracked_evaluator(self) -> Evaluator:
        return Evaluator.of(**self.arrays("evaluator_tracked"))

    @cached_property
    def published(self) -> PublishedAligner:
        arrays = self.arrays("published")
        gallery = Gallery(arrays["basis"], arrays["codes"])
        return PublishedAligner(self.mesh, gallery, arrays["shapes"], arrays["keys"], arrays["projection"])

    @cached_property
    def published_evaluator(self) -> Evaluator:
        return Evaluator.of(**self.arrays("evaluator_published"))


@lru_cache(maxsize=4)
def load_models(folder: str | Path | None = None) -> Models:
    return Models(located(folder))
