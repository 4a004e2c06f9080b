"""Packets and CSV rows as Epic's Live Link Face app makes them in its ARKit mode, for Unreal and Blender."""

import struct
from collections.abc import Iterator, Sequence

import numpy as np
import orjson

from tracker.output.avatars.motion import AvatarPose
from tracker.output.avatars.sender import AvatarSender, Calibrations
from tracker.output.avatars.udp import UdpTarget
from tracker.results import BLENDSHAPES

VERSION = 6
DEVICE = b"FACE7BAC-0000-4000-8000-000000000001"  # some receivers assume 36 characters; ours names no machine
SUBJECT = b"ftrack"  # some receivers read 312 bytes, which leaves room for six letters
CLOCK_RATE = 60  # frames a second of the packet's time code, as the app's
# Unreal's EARFaceBlendShape has these Left before Right; the app's own CSV header has them the other way.
_SWAPPED = {
    "jawRight": "jawLeft",
    "jawLeft": "jawRight",
    "mouthRight": "mouthLeft",
    "mouthLeft": "mouthRight",
}
ORDER = tuple(_SWAPPED.get(name, name) for name in BLENDSHAPES)
_OPENING = bytes([VERSION]) + b"".join(struct.pack(">i", len(text)) + text for text in (DEVICE, SUBJECT))
_ANGLES = [part + angle for part in ("Head", "LeftEye", "RightEye") for angle in ("Yaw", "Pitch", "Roll")]
_COLUMNS = [name[0].upper() + name[1:] for name in (*BLENDSHAPES, *_ANGLES)]
CSV_HEADER = ",".join(["Timecode", "BlendShapeCount", *_COLUMNS]).encode() + b"\n"
# The angles are radians. The head's are positive to its left, up and to its right shoulder; an eye's, to its
# right and down.
_SIGNS = np.repeat([1, -1, 1], [len(BLENDSHAPES), 3, 6])


def _values(pose: AvatarPose, order: Sequence[str]) -> np.ndarray:
    turns = (pose.head, pose.left_eye, pose.right_eye)
    angles = (angle for turn in turns for angle in (turn.yaw, turn.pitch, turn.roll))
    return np.array([*(pose.shapes[name] for name in order), *angles]).T * _SIGNS


def csv_rows(poses: AvatarPose, times: np.ndarray) -> bytes:
    """The time code is hours, minutes, seconds, and sixtieths with three decimals."""
    seconds, ticks = np.divmod(np.rint(times * CLOCK_RATE * 1000).astype(int), CLOCK_RATE * 1000)
    codes = np.column_stack([seconds // 3600, seconds // 60 % 60, seconds % 60, *np.divmod(ticks, 1000)])
    values = np.ascontiguousarray(_values(poses, BLENDSHAPES).round(4) + 0.0)
    cells = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2].split(b"],[")
    return b"".join(
        b"%02d:%02d:%02d:%02d.%03d" % tuple(code) + b",%d,%b\n" % (len(_COLUMNS), row)
        for code, row in zip(codes.tolist(), cells, strict=True)
    )


class LiveLinkSender(AvatarSender):
    def __init__(
        self, address: str, mirror: bool = False, neutral: bool = True, people: Calibrations = None
    ) -> None:
        super().__init__(UdpTarget(address, "--livelink", 11111), mirror, neutral, people)

    def packets(self, pose: AvatarPose, time: float) -> Iterator[bytes]:
        values = _values(pose, ORDER).tolist()
        frame, fraction = divmod(time * CLOCK_RATE, 1)
        yield _OPENING + struct.pack(">ifiiB61f", int(frame), fraction, CLOCK_RATE, 1, len(values), *values)
