"""The Virtual Motion Capture protocol: OSC bundles over UDP, as protocol.vmc.info specifies them."""

import struct
from collections.abc import Iterator
from functools import cache
from math import cos, sin

from pythonosc.osc_message_builder import build_msg
from pythonosc.parsing.osc_types import write_int

from tracker.errors import TrackerError
from tracker.output.avatars.motion import AvatarPose
from tracker.output.avatars.sender import AvatarSender, Calibrations
from tracker.output.avatars.udp import UdpTarget
from tracker.results import BLENDSHAPES, HeadAngles

SHAPE_SETS = ("both", "arkit", "vrm")
# What VRM's blinks and vowels carry already. A model with both sets would make these movements twice over.
IN_VRM_SHAPES = ("eyeBlinkLeft", "eyeBlinkRight", "jawOpen", "mouthClose", "mouthFunnel", "mouthPucker")
LARGEST_PACKET = 1400  # bytes, so that no network splits one
# Metres from each bone's parent in a usual VRM model. The protocol demands positions, and the
# receivers that apply them would sink the head into the neck if they were zero.
OFFSETS = {"Head": (0, 0.075, 0.01), "LeftEye": (-0.016, 0.06, 0.02), "RightEye": (0.016, 0.06, 0.02)}
FULL_VOWEL = 0.6  # of jawOpen, mouthStretch or mouthLowerDown: about as far as speech takes them
_BUNDLE = b"#bundle\0" + struct.pack(">Q", 1)  # the time tag that means "at once"


class VmcSender(AvatarSender):
    def __init__(
        self,
        address: str,
        mirror: bool = False,
        neutral: bool = True,
        shapes: str = "both",
        people: Calibrations = None,
    ) -> None:
        if shapes not in SHAPE_SETS:
            raise TrackerError(f"--vmc-shapes must be one of {', '.join(SHAPE_SETS)}, not {shapes!r}")
        super().__init__(UdpTarget(address, "--vmc", 39539), mirror, neutral, people)
        left_out = {"both": IN_VRM_SHAPES, "arkit": (), "vrm": BLENDSHAPES}[shapes]
        # Some receivers know only `jawOpen`, and others only `JawOpen`. Each message sets a value; none adds.
        self._spellings = {n: (n, n[0].upper() + n[1:]) for n in BLENDSHAPES if n not in left_out}
        self._shapes = shapes

    def packets(self, pose: AvatarPose, time: float) -> Iterator[bytes]:
        bundle = _BUNDLE
        for message in self._messages(pose, time):
            if len(bundle) + len(message) > LARGEST_PACKET:
                yield bundle
                bundle = _BUNDLE
            bundle += message
        yield bundle

    def _messages(self, pose: AvatarPose, time: float) -> Iterator[bytes]:
        yield _message("OK", "i", None, 1)
        yield _message("T", "f", None, time)
        for bone, angles in zip(OFFSETS, (pose.head, pose.left_eye, pose.right_eye), strict=True):
            # Unity's axes (the avatar's right, up, forward) are ours negated, which changes no rotation.
            yield _message("Bone/Pos", "fffffff", bone, *OFFSETS[bone], *_quaternion(angles))
        for name, spellings in self._spellings.items():
            yield from (_message("Blend/Val", "f", spelling, pose.shapes[name]) for spelling in spellings)
        for name, value in vrm_shapes(pose.shapes).items() if self._shapes != "arkit" else ():
            yield _message("Blend/Val", "f", name, value)
        yield _message("Blend/Apply", "", None)


def vrm_shapes(arkit: dict[str, float]) -> dict[str, float]:
    """The blinks and vowels that every VRM model has. They add up in the model, so each group sums to ≤ 1."""

    def either(name: str) -> float:
        return min((arkit[f"{name}Left"] + arkit[f"{name}Right"]) / 2 / FULL_VOWEL, 1)

    left, right = arkit["eyeBlinkLeft"], arkit["eyeBlinkRight"]
    opened = min(max(arkit["jawOpen"] - arkit["mouthClose"], 0) / FULL_VOWEL, 1)
    rounded = max(arkit["mouthPucker"], arkit["mouthFunnel"])
    spread, teeth = max(either("mouthStretch"), either("mouthSmile")), either("mouthLowerDown")
    both = min(left, right)
    return {
        "Blink": both,
        "Blink_L": left - both,
        "Blink_R": right - both,
        "A": opened * (1 - rounded) * (1 - spread),
        "E": opened * (1 - rounded) * spread,
        "O": opened * rounded,
        "U": (1 - opened) * rounded,
        "I": (1 - opened) * (1 - rounded) * min(spread, teeth),  # a closed smile is no vowel
    }


def _quaternion(angles: HeadAngles) -> tuple[float, float, float, float]:
    """x, y, z, w of Ry·Rx·Rz. Spelt out, since SciPy's overhead would count in every frame's lag."""
    (sx, cx), (sy, cy), (sz, cz) = ((sin(angle / 2), cos(angle / 2)) for angle in angles)
    return (
        cy * sx * cz + sy * cx * sz,
        sy * cx * cz - cy * sx * sz,
        cy * cx * sz - sy * sx * cz,
        cy * cx * cz + sy * sx * sz,
    )


def _message(address: str, kinds: str, name: str | None, *numbers: float) -> bytes:
    """One element of a bundle: an OSC message of an optional name and then numbers, after its length."""
    return _opening(address, kinds, name) + struct.pack(f">{kinds}", *numbers)


@cache
def _opening(address: str, kinds: str, name: str | None) -> bytes:
    """All but the numbers. Building a hundred whole messages would take as long as tracking their frame."""
    blanks = [0 if kind == "i" else 0.0 for kind in kinds]
    message = build_msg(f"/VMC/Ext/{address}", [name, *blanks] if name else blanks)
    return write_int(message.size) + message.dgram[: message.size - 4 * len(kinds)]
