"""Head pose as opentrack's "UDP over network" input reads it."""

import struct

from scipy.spatial.transform import Rotation

from tracker.output.avatars.performer import Performer
from tracker.output.avatars.udp import UdpTarget
from tracker.output.sink import Sink
from tracker.results import FrameResult


class OpentrackSender(Sink):
    """opentrack centres, mirrors and filters for itself, so the pose goes as measured."""

    def __init__(self, address: str) -> None:
        self._target, self._performer = UdpTarget(address, "--opentrack", 4242), Performer()

    def write(self, result: FrameResult) -> None:
        if face := self._performer.pick(result):
            x, y, z = (millimetres / 10 for millimetres in face.pose[:3])
            # opentrack applies yaw first. The camera's frame, so that leaning does not turn the view.
            yaw, pitch, roll = Rotation.from_euler("XYZ", face.pose[3:]).as_euler("YXZ", degrees=True)
            self._target.send(struct.pack("<6d", x, -y, z, yaw, -pitch, roll))

    def close(self) -> None:
        self._target.close()
