"""Still pictures, as a viewer shows them."""

import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from tracker.errors import TrackerError
from tracker.geometry.pts import read_pts

PICTURE_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm"}


def read_picture(path: Path) -> np.ndarray:
    """uint8 BGR, turned as its EXIF tag says."""
    try:
        picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    except OSError as error:
        raise TrackerError(f"{path}: {error.strerror}") from None
    except cv2.error:
        picture = None
    if picture is None:
        raise TrackerError(f"{path}: not a picture that can be read")
    return picture


def pictures_in(folder: Path, pattern: str = "*") -> list[Path]:
    """Picture files in natural order: frame2 before frame10."""

    def order(path: Path) -> list[str]:
        return [part.zfill(20) if part.isdigit() else part for part in re.split(r"(\d+)", str(path))]

    depth = len(folder.parts)
    found = (path for path in folder.glob(pattern) if not any(p.startswith(".") for p in path.parts[depth:]))
    return sorted((path for path in found if path.suffix.lower() in PICTURE_SUFFIXES), key=order)


def labelled_pictures(folder: Path) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Each picture under a folder that has a .pts beside it, with its shape."""
    labels = {path.with_suffix(""): path for path in folder.glob("**/*.[pP][tT][sS]")}
    paths = [path for path in pictures_in(folder, "**/*") if path.with_suffix("") in labels]
    if not paths:
        raise TrackerError(f"{folder}: no picture with a .pts file of the same name")
    for path in paths:
        yield read_picture(path), read_pts(labels[path.with_suffix("")])
