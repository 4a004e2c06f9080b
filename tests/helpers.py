import subprocess
import sys
from fractions import Fraction

import av
import cv2
import numpy as np

FACETRACK = [sys.executable, "-m", "tracker"]


def facetrack(*arguments, **settings):
    return subprocess.run(
        [*FACETRACK, *map(str, arguments)], capture_output=True, text=True, timeout=200, **settings
    )


def encode(
    path,
    frames,
    codec="libx264",
    pixels="yuv420p",
    times=None,
    options=None,
    prepare=None,
    sound=0,
    **container,
):
    """Write BGR frames at 25 fps or at `times` (ms), with `sound` seconds of a tone."""
    with av.open(str(path), "w", **container) as output:
        height, width = frames[0].shape[:2]
        options = ({"crf": "10", "preset": "veryfast"} if codec == "libx264" else {}) | (options or {})
        stream = output.add_stream(codec, 25, options, width=width, height=height, pix_fmt=pixels)
        if codec != "libx264":
            stream.codec_context.bit_rate = 6_000_000
        if times is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(stream)
        if sound:
            add_tone(output, sound)
        for number, picture in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "bgr24")
            if times is not None:
                frame.pts, frame.time_base = times[number], Fraction(1, 1000)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return path


def add_tone(output, seconds):
    stream = output.add_stream("aac", 44100, layout="mono")
    wave = np.sin(np.arange(int(44100 * seconds), dtype=np.float32) * 0.06)[None] / 2
    frame = av.AudioFrame.from_ndarray(wave, "fltp", "mono")
    frame.sample_rate, frame.pts = 44100, 0
    output.mux(stream.encode(frame) + stream.encode())


class FrameMaker:
    """Puts pictures on a plain wall: scene((picture, x, y), ...) with x, y their top-left corners."""

    def __call__(self, *placed, size=(720, 360)):
        frame = np.full((size[1], size[0], 3), 90, np.uint8)
        for picture, x, y in placed:
            shift = np.array([[1.0, 0, x], [0, 1, y]])
            cv2.warpAffine(picture, shift, size, frame, borderMode=cv2.BORDER_TRANSPARENT)
        return frame
