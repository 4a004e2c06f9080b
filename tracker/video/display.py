"""From a decoded frame to the picture that a player shows."""

import re
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any

import av
import av.filter
import cv2
import numpy as np
from av.video.reformatter import ColorRange

from tracker.geometry.limits import check_size
from tracker.geometry.picture import Luma, Picture

# Pixel formats whose first plane is the luma, with the bit depth where it is not 8.
_LUMA_FIRST = re.compile(r"(?:yuv[ja]?4\d\dp|nv12|nv21|gray)(?:(\d+)le)?")
_BOTTOM_FIELD_FIRST = (3, 5)  # FFmpeg's AV_FIELD_BB and AV_FIELD_BT
_SCALER_KNOWS = (0, 1, 2, 4, 5, 6, 7, 9)  # FFmpeg's numbers of the colour matrices that it converts
_YCGCO = (8, 16, 17)
_FROM_YCGCO = np.array([(1, -1, -1, 256), (1, 1, 0, -128), (1, -1, 1, 0)], np.float32)  # to BGR
_TO_CENTRES = np.array([0, 0, 0.5])


@dataclass(frozen=True)
class Display:
    """Fixed by a stream's first frame; later frames of another size are fitted into it."""

    size: tuple[int, int]  # width and height with square pixels, before any turn
    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False
    first_field: int = 0
    pixel_aspect: float = 1.0

    @classmethod
    def of(cls, frame: av.VideoFrame, stream: av.VideoStream, name: object) -> Display:
        width = max(1, round(frame.width * float(stream.sample_aspect_ratio or 1)))
        check_size(width, frame.height, name)
        matrix = frame.side_data.get("DISPLAYMATRIX")
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
        turned, field = abs(b) > abs(a), _is_bottom_first(frame, stream)
        flips = (c if turned else a) < 0, (b if turned else d) < 0
        return cls((width, frame.height), turned, *flips, int(field), width / frame.width)

    @property
    def to_stored(self) -> np.ndarray:
        """From shown pixels to distances from the corner of the unturned picture of `size`."""
        width, height = self.size[::-1] if self.transpose else self.size
        across = (-1, 0, width) if self.flip_x else (1, 0, 0)
        down = (0, -1, height) if self.flip_y else (0, 1, 0)
        matrix = np.array([down, across] if self.transpose else [across, down], float)
        matrix[:, 2] += matrix[:, :2].sum(1) / 2
        return matrix

    def picture(self, frame: av.VideoFrame, stretch: float, colour: bool) -> Picture:
        """`stretch` is the shape of this frame's pixels over that of the first frame's.

        Grey is the luma plane in place: converting a whole frame would cost more than tracking it.
        """
        aspect = self.pixel_aspect * stretch
        if colour:
            return self._bgr(frame, aspect)
        layout = _layout(self, frame.format.name, frame.color_range, frame.width, frame.height, aspect)
        if layout is None:
            return cv2.cvtColor(self._bgr(frame, aspect), cv2.COLOR_BGR2GRAY)
        kind, gain, black, shape, to_plane = layout
        plane = self._one_field(_rows(frame.planes[0], kind)[:, : frame.width], frame)
        return Luma(
            plane,
            gain,
            black,
            shape,
            to_plane,
            partial(_chroma, frame, kind) if len(frame.planes) > 1 else None,
        )

    def _one_field(self, picture: np.ndarray, frame: av.VideoFrame) -> np.ndarray:
        """Of an interlaced frame, keep the field that the timestamp is of."""
        if not frame.interlaced_frame or len(picture) <= 3:
            return picture
        picture = picture.copy()  # the decoder still needs its own
        kept = picture[self.first_field :: 2]
        picture[self.first_field + 1 :: 2][: len(kept) - 1] = cv2.addWeighted(
            kept[:-1], 0.5, kept[1:], 0.5, 0
        )
        return picture

    def _bgr(self, frame: av.VideoFrame, aspect: float) -> np.ndarray:
        picture = fitted(self._one_field(_colours(frame), frame), self.size, aspect)
        if self.transpose:
            picture = cv2.transpose(picture)
        if self.flip_x or self.flip_y:
            picture = cv2.flip(picture, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return picture


def _rows(plane: av.video.plane.VideoPlane, kind: str) -> np.ndarray:
    return np.frombuffer(memoryview(plane), kind).reshape(plane.height, -1)


def _chroma(frame: av.VideoFrame, kind: str) -> tuple[np.ndarray, np.ndarray]:
    first, width = _rows(frame.planes[1], kind), frame.planes[1].width
    if len(frame.planes) > 2:
        return first[:, :width], _rows(frame.planes[2], kind)[:, :width]
    even, odd = first[:, : 2 * width : 2], first[:, 1 : 2 * width : 2]
    return (odd, even) if frame.format.name == "nv21" else (even, odd)


def _is_bottom_first(frame: av.VideoFrame, stream: av.VideoStream) -> bool:
    """DV says so only in each frame, where PyAV cannot read it. FFmpeg's first field shows it."""
    if not frame.interlaced_frame or frame.height % 2:
        return stream.codec_context.field_order in _BOTTOM_FIELD_FIRST
    graph = av.filter.Graph()
    source = graph.add_buffer(
        width=frame.width, height=frame.height, format=frame.format, time_base=Fraction(1)
    )
    graph.link_nodes(source, graph.add("separatefields"), graph.add("buffersink")).configure()
    graph.push(frame)
    return graph.vpull().planes[0].buffer_ptr != frame.planes[0].buffer_ptr


def _colours(frame: av.VideoFrame) -> np.ndarray:
    """BGR. FFmpeg refuses the rarer matrices: BT.2020's is near enough to all of those but YCgCo."""
    if frame.colorspace in _SCALER_KNOWS:
        return frame.to_ndarray(format="bgr24")
    if frame.colorspace not in _YCGCO:
        return frame.to_ndarray(format="bgr24", src_colorspace="BT2020")
    planes = frame.to_ndarray(
        format="yuv444p", src_colorspace="BT2020", dst_colorspace="BT2020", dst_color_range=ColorRange.JPEG
    )
    return cv2.transform(cv2.merge(list(planes)), _FROM_YCGCO)


def _box(width: int, height: int, size: tuple[int, int], aspect: float) -> tuple[int, int, int, int]:
    """Left, top, width and height of a picture that is centred in `size`, as large as fits unstretched."""
    scale = min(size[0] / (width * aspect), size[1] / height)
    across, down = max(round(width * aspect * scale), 1), max(round(height * scale), 1)
    return (size[0] - across) // 2, (size[1] - down) // 2, across, down


def fitted(picture: np.ndarray, size: tuple[int, int], aspect: float = 1.0) -> np.ndarray:
    """The picture in a frame of `size`, with black bars if it has another shape."""
    left, top, across, down = _box(picture.shape[1], picture.shape[0], size, aspect)
    if picture.shape[:2] != (down, across):
        picture = cv2.resize(picture, (across, down))
    if (across, down) == size:
        return picture
    bars = top, size[1] - down - top, left, size[0] - across - left
    return cv2.copyMakeBorder(picture, *bars, cv2.BORDER_CONSTANT, value=(0, 0, 0))


@lru_cache(maxsize=8)
def _layout(
    display: Display, name: str, colour_range: int, width: int, height: int, aspect: float
) -> tuple[Any, ...] | None:
    """The type of a luma plane's values, then the rest of its `Luma`. None if there is no such plane."""
    known = _LUMA_FIRST.fullmatch(name)
    if known is None:
        return None
    bits, full = int(known[1] or 8), colour_range == ColorRange.JPEG or name.startswith(("yuvj", "gray"))
    gain, black = (255 / (2**bits - 1), 0) if full else (255 / 219 / 2 ** (bits - 8), 16 * 255 / 219)
    left, top, across, down = _box(width, height, display.size, aspect)
    to_plane = (display.to_stored - [[0, 0, left], [0, 0, top]]) * [
        [width / across],
        [height / down],
    ] - _TO_CENTRES
    shape = display.size if display.transpose else display.size[::-1]
    return "u1" if bits == 8 else "<u2", gain, black, shape, to_plane
