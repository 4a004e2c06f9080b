"""Trials on a report's timelines. They lie over the pictures, so a finished report can be given others."""

import re
from collections.abc import Iterable

from tracker.output.lab.page import Html, tag

LEFT, RIGHT = 0.135, 0.89  # of a timeline's width: where its time starts and ends
_OPENING, _CLOSING = "<!--trials-->", "<!--/trials-->"
NO_TRIALS = Html(_OPENING + _CLOSING)


def with_trials(page: str, trials: Iterable[tuple[float, float, str]], start: float, end: float) -> str:
    """`trials` are starts, ends and labels. The page's timelines run from `start` to `end`."""

    def place(time: float) -> float:
        return 100 * (LEFT + (RIGHT - LEFT) * min(max((time - start) / max(end - start, 0.1), 0), 1))

    bands = "".join(
        tag("div", label, class_="trial", title=label, style=f"left:{place(a):.2f}%;width:{width:.2f}%")
        for a, b, label in trials
        if (width := place(b) - place(a))
    )
    return re.sub(f"{_OPENING}.*?{_CLOSING}", lambda _: _OPENING + bands + _CLOSING, page, flags=re.DOTALL)
