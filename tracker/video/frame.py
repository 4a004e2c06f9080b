"""What every source gives."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Frame:
    number: int  # from 1
    timestamp: float  # seconds from the first frame
    pixels: Any  # a BGR array, or a grey `Picture`
    colour: Any = None  # BGR as well, where both were asked for
