"""What the live avatar protocols share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping

from tracker.analysis.calibration import Calibration
from tracker.output.avatars.motion import AvatarPose, Neutral, Steadier, channels_of, pose_of, stretched
from tracker.output.avatars.performer import Performer
from tracker.output.avatars.udp import UdpTarget
from tracker.output.sink import Sink
from tracker.results import UNSEEN, FrameResult

Calibrations = Mapping[str, Calibration] | None  # by name


class AvatarSender(Sink, ABC):
    """Sends a pose on every frame, at rest when nobody is there. A protocol gives the packets."""

    def __init__(self, target: UdpTarget, mirror: bool, neutral: bool, people: Calibrations) -> None:
        """With `neutral`, the first second of face is taken as the neutral one."""
        self._target, self._mirror, self._people = target, mirror, people or {}
        self._performer, self._neutral, self._steadier = Performer(), Neutral(neutral), Steadier()
        self._time: float | None = None

    @abstractmethod
    def packets(self, pose: AvatarPose, time: float) -> Iterable[bytes]: ...

    def take_neutral(self) -> None:
        """Take the pose and face of the coming second as the neutral ones."""
        self._neutral.take()

    def write(self, result: FrameResult) -> None:
        elapsed = 0.0 if self._time is None else max(result.timestamp - self._time, 0.0)
        self._time, face = result.timestamp, self._performer.pick(result)
        own = self._people.get(face.person or "") if face else None
        channels = self._neutral.removed_from(
            channels_of(face.values if face else UNSEEN), elapsed, bool(own)
        )
        values, weights, _ = self._steadier.follow(stretched(channels, own)[None], [elapsed], own)
        for packet in self.packets(pose_of(values[0] * weights[0], self._mirror), self._time):
            self._target.send(packet)

    def close(self) -> None:
        self._target.close()
