"""One person's signals and events over a video, as a picture."""

import io

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tracker.analysis.events import KINDS, Signals
from tracker.output.lab.people import Behaviour
from tracker.output.lab.shading import LEFT, RIGHT

WIDTH = 900  # pixels
UNIT_NAMES = {
    "AU01": "inner brow up", "AU02": "outer brow up", "AU04": "brow down", "AU05": "upper lid up",
    "AU06": "cheek up", "AU07": "lids tight", "AU09": "nose wrinkle", "AU10": "upper lip up",
    "AU12": "lip corner up", "AU14": "dimple", "AU15": "lip corner down", "AU17": "chin up",
    "AU20": "lip stretch", "AU23": "lips tight", "AU25": "lips apart", "AU26": "jaw drop", "AU45": "blink",
}  # fmt: skip
_COLOURS = 7  # of Matplotlib's cycle, whose next is grey
_UNSEEN = "#d8d8d8"


def timeline(person: Behaviour, start: float, end: float) -> bytes:
    """A PNG. Gaps in a line, and grey among the units, are what was not seen."""
    signals, figure = person.signals, Figure((WIDTH / 100, 8.2), dpi=100)
    figure.subplots_adjust(LEFT, 0.055, RIGHT, 0.99, hspace=0.12)
    events, score, head, gaze, openings, units = figure.subplots(
        6, sharex=True, height_ratios=(7, 2.5, 4, 4, 4, 12)
    )
    end, (*across, away) = max(end, start + 0.1), signals.gaze.T
    _events(events, person)
    _units(units, signals, start, end)
    for axes, values, label, names in (
        (score, signals.confidence, "confidence", None),
        (head, np.degrees(signals.head_angles), "head, °", ["pitch", "yaw", "roll"]),
        (
            gaze,
            np.degrees(np.arctan2(across, [-away, np.hypot(across[0], away)]).T),
            "gaze, °",
            ["right", "down"],
        ),
        (
            openings,
            np.c_[signals.eye_open, signals.mouth_open],
            "opening",
            ["left eye", "right eye", "mouth"],
        ),
    ):
        axes.plot(signals.clock.time, values, linewidth=1, label=names)
        axes.set_ylabel(label, fontsize=9)
        if names:
            axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8, handlelength=1)
    score.set(ylim=(-0.05, 1.05))
    units.set(xlim=(start, end), xlabel="seconds")
    for axes in figure.axes:
        axes.tick_params(labelsize=8)
    figure.savefig(buffer := io.BytesIO(), format="png")
    return buffer.getvalue()


def _events(axes: Axes, person: Behaviour) -> None:
    for lane, kind in enumerate(KINDS):
        bars = [(event.start, event.end - event.start) for event in person.events if event.kind == kind]
        axes.broken_barh(
            bars, (lane - 0.35, 0.7), color=f"C{lane % _COLOURS}", linewidth=0.6
        )  # the edge shows a brief one
        if not person.watched[kind].any():
            axes.axhspan(lane - 0.5, lane + 0.5, color=_UNSEEN, linewidth=0)
    axes.set_yticks(range(len(KINDS)), KINDS)
    axes.set_ylim(len(KINDS) - 0.5, -0.5)


def _units(axes: Axes, signals: Signals, start: float, end: float) -> None:
    """Each column of pixels shows the highest intensity in its time, so a long video hides no brief one."""
    edges, clock = np.linspace(start, end, WIDTH * 3 // 4), signals.clock
    first = np.searchsorted(clock.until, edges, "right")  # the sample at each edge, or the next
    there = np.append(clock.time, np.inf)[first[:-1]] < edges[1:]
    highest = [np.fmax.reduceat(np.append(unit, np.nan), first)[:-1] for unit in signals.units.values()]
    shown = axes.imshow(
        np.where(there, highest, np.nan), colormaps["Reds"].with_extremes(bad=_UNSEEN), vmin=0, vmax=5,
        aspect="auto", interpolation="nearest", extent=(start, end, len(highest) - 0.5, -0.5),
    )  # fmt: skip
    axes.set_yticks(range(len(highest)), [f"{UNIT_NAMES[unit]} {unit[2:]}" for unit in signals.units])
    axes.figure.colorbar(shown, axes.inset_axes((1.02, 0, 0.015, 1)), label="action unit's intensity")
