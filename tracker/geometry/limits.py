"""What counts as a frame."""

import numpy as np

from tracker.errors import TrackerError
from tracker.geometry.picture import Luma, Picture

MAX_SIDE = 8192  # pixels: 8K video, either way up


def check_size(width: int, height: int, name: object = "frame") -> None:
    if max(width, height) > MAX_SIDE:
        raise TrackerError(f"{name}: {width} × {height} pixels is over the limit of {MAX_SIDE} a side")


def check_frame(frame: Picture) -> Picture:
    """The frame as (H, W) or (H, W, 3), or a TrackerError."""
    if isinstance(frame, Luma):
        return frame
    if not isinstance(frame, np.ndarray) or frame.dtype != np.uint8:
        found = getattr(frame, "dtype", type(frame).__name__)
        raise TrackerError(f"a frame must be a uint8 NumPy array, not {found}")
    if frame.ndim < 2 or frame.shape[2:] not in ((), (1,), (3,)) or frame.size == 0:
        raise TrackerError(f"a frame must be grey (H, W) or BGR (H, W, 3), not {frame.shape}")
    check_size(frame.shape[1], frame.shape[0])
    if frame.shape[2:] == (1,):
        frame = frame[..., 0]
    # OpenCV would copy a flipped or strided view on every call; once is enough.
    packed = frame.strides[1:] == ((1,) if frame.ndim == 2 else (3, 1)) and frame.strides[0] > 0
    return frame if packed else np.ascontiguousarray(frame)
