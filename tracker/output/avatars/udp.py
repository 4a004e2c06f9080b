"""Sending packets to the address that the user gave."""

import re
import socket
from contextlib import suppress

from tracker.errors import TrackerError


class UdpTarget:
    """`option` names the address in messages, and `usual_port` is their example."""

    def __init__(self, address: str, option: str, usual_port: int) -> None:
        match = re.fullmatch(r"([^\s:/]+):([0-9]{1,5})", address)
        if not match or not 0 < int(match[2]) < 65536:
            raise TrackerError(f"{option} needs HOST:PORT, such as 127.0.0.1:{usual_port}, not {address!r}")
        try:
            host = socket.gethostbyname(match[1])  # IPv4, which is all that the receivers listen on
        except OSError, UnicodeError:
            raise TrackerError(f"{option}: unknown host {match[1]!r}") from None
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)  # a full buffer drops a packet rather than stall the camera
        try:
            self._socket.connect((host, int(match[2])))  # sends nothing, but finds an address with no route
        except OSError as error:
            self.close()
            raise TrackerError(f"{option}: cannot send to {address}: {error.strerror}") from None

    def send(self, packet: bytes) -> None:
        with suppress(OSError):  # a receiver not yet started, or a dropped network, must not end a recording
            self._socket.send(packet)

    def close(self) -> None:
        self._socket.close()
