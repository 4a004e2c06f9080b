"""What every source gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from tracker.geometry.picture import Picture


@dataclass(frozen=True)
class Frame:
    number: int  # from 1
    timestamp: float  # seconds from the first frame
    pixels: Any  # a BGR array, or a grey `Picture`
    colour: Any = None  # BGR as well, where both were asked for


class Shot(NamedTuple):
    """A frame whose pixels are made only if they are wanted."""

    number: int
    timestamp: float
    picture: Callable[[bool], Picture | None]  # BGR if asked for colour; None if it is lost
