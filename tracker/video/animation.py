"""One picture file that holds many frames: a TIFF's pages, or an animated PNG or WebP."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from tracker.errors import TrackerError
from tracker.geometry.limits import check_size
from tracker.geometry.picture import grey
from tracker.video.damage import Damage
from tracker.video.display import fitted
from tracker.video.frame import Shot

if TYPE_CHECKING:
    from PIL.Image import Image

_SUFFIXES = {".png", ".tif", ".tiff", ".webp"}


def is_animated(path: Path) -> bool:
    if path.suffix.lower() in _SUFFIXES:
        from PIL import Image  # only pictures need it

        with suppress(Exception), Image.open(path) as image:  # the reader of stills says what is wrong
            size = image.size
            image.seek(1)
            return image.size == size  # a smaller second page is a thumbnail
    return False


class Animation:
    """Pages come at `rate`; an animation has its own delays."""

    origin = duration = 0.0

    def __init__(self, path: Path, rate: float) -> None:
        from PIL import Image

        self._path, self._open = path, partial(Image.open, path)
        with self._open() as image:
            check_size(*image.size, path)
            with suppress(Exception):  # `shots` reports it
                image.load()
            self.rate = 1000 / delay if (delay := image.info.get("duration")) else rate

    def shots(self, damage: Damage) -> Iterator[Shot]:
        time, size = 0.0, None
        with self._open() as image:
            first = int(image.info.get("default_image", False))  # a still for viewers that cannot animate
            for number, picture in enumerate(self._pictures(image, first), 1):
                if picture is None:
                    damage.endings.append(f"damaged at {time:.2f} s, and all after it is lost")
                    return
                size = size or (picture.shape[1], picture.shape[0])
                yield Shot(number, round(time, 6), partial(_as_asked, fitted(picture, size)))
                time += image.info.get("duration", 0) / 1000 or 1 / self.rate

    def _pictures(self, image: "Image", first: int) -> Iterator[np.ndarray | None]:
        """BGR, and then None if the rest cannot be read."""
        from PIL.ImageOps import exif_transpose

        # Counting a TIFF's pages would stumble on damage before the good ones were read.
        count = None if image.format == "TIFF" else getattr(image, "n_frames", 1)
        try:
            while first != count:
                image.seek(first)
                check_size(*image.size, self._path)
                upright, first = exif_transpose(image), first + 1
                if upright.mode.startswith("I;16"):
                    yield cv2.cvtColor((np.asarray(upright) >> 8).astype(np.uint8), cv2.COLOR_GRAY2BGR)
                else:
                    yield cv2.cvtColor(np.asarray(upright.convert("RGB")), cv2.COLOR_RGB2BGR)
        except TrackerError:
            raise
        except Exception as error:  # Pillow has no one exception for damage
            if count or not isinstance(error, EOFError):
                yield None


def _as_asked(picture: np.ndarray, colour: bool) -> np.ndarray:
    return picture if colour else grey(picture)
