"""Head pose as opentrack's "UDP over network" input reads it."""

import socket
import struct
from contextlib import suppress
from math import degrees

from tracker.errors import TrackerError
from tracker.results import Face


class OpentrackSender:
    def __init__(self, address: str) -> None:
        host, _, port = address.rpartition(":")
        if not host or not port.isdecimal() or not 0 < int(port) < 65536:
            raise TrackerError(f"--opentrack needs HOST:PORT, such as 127.0.0.1:4242, not {address!r}")
        try:
            self._address = (socket.gethostbyname(host), int(port))
        except (OSError, UnicodeError):
            raise TrackerError(f"--opentrack: unknown host {host!r}") from None
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._followed: int | None = None

    def send(self, faces: list[Face]) -> None:
        """Stay with one person while they are in view; send nothing while nobody is."""
        if not faces:
            return
        face = min(faces, key=lambda face: (face.face_id != self._followed, face.pose.tz))
        self._followed, pose = face.face_id, face.pose
        values = (
            pose.tx / 10,
            -pose.ty / 10,
            pose.tz / 10,
            degrees(pose.ry),
            -degrees(pose.rx),
            degrees(pose.rz),
        )
        with suppress(OSError):  # a dropped network must not end a recording
            self._socket.sendto(struct.pack("<6d", *values), self._address)

    def close(self) -> None:
        self._socket.close()
