"""What a person did, and when: plain functions from their signals to events.

Units come with the person's rest taken off already. docs/study.md gives the rules in words.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from math import radians
from typing import NamedTuple

import numpy as np

from tracker.analysis.episodes import (
    Clock,
    above,
    humps,
    joined,
    level,
    marked,
    noise,
    runs,
    smoothed,
    strokes,
    to_and_fro,
    without_dips,
)
from tracker.analysis.expression import BOWED

KINDS = tuple("blink closure smile brow_raise nod head_shake speech look_camera look_person".split())
IN_VIEW = 0.5  # the confidence under which a part counts as unseen
HEAD_IN_VIEW = 0.1  # the same for the head's angles, which hold when the points are rough
SLOWEST_STEP = 0.11  # seconds between frames; any longer, and blinks, nods and syllables fall between them
CLEAR_OF_NOISE = 5  # standard deviations of a signal's own jitter that an event must exceed

FINE_ENOUGH = 0.39  # pixels a mm, or 35 across both eyes; on clips shrunk to 30, a fifth of blinks are lost
OPEN_LEVEL = 80  # the percentile of a person's eye opening that is their open eye
NARROWEST_OPEN = 0.15  # eye widths; someone whose eyes never open further has them shut
LONGEST_BLINK = 0.5  # seconds; an eye shut for longer is a closure
BLINK_WINDOW = 0.8  # seconds that hold a slow blink with its lids' fall and rise
BLINK_DEPTH = 0.35  # of the opening just before and after; at 15 fps no frame may catch the lids shut
BLINK_ONSET = 0.25  # the depth at which a blink starts and ends
BLINK_REOPENED = 0.5  # of a blink's depth: lids that rise so far and fall again have blinked twice
# The least of unit 45, which a squint leaves near 0; and for a dip so slow that a frame must show shut lids.
LIDS_DOWN, LIDS_SHUT, SLOW_BLINK = 0.5, 2.5, 0.3  # the last in seconds
SHUT, NEARLY_SHUT = 0.35, 0.5  # of the open eye; looking down or smiling leaves more

SMILE_APEX = 1.4  # of 5, to be reached; an expression lasts while over half of its apex
VOWEL = 0.9  # of 5: how much further a smile must go during speech, which itself pulls the lip corners
SPOKEN_PAUSE = 1.0  # seconds for which speech may hide a smile
SNARL = (0.7, 2.5)  # taken off for a wrinkled nose, and for an upper lip that rises further than in a grin
GRIN_LIP = 0.7  # the most of unit 10 in a grin, as a share of unit 12
BROW_APEX = 1.6  # of 5, in the geometric mean of units 1 and 2
BROW_MM = 0.55  # where those were not measured, what each mm over the person's usual height counts for
RELAXED = 0.25  # of an expression's height, under which it has ended in any case
SHORTEST_EXPRESSION = 0.25  # seconds, and also the shortest pause that parts two

LEAST_NOD, LEAST_SHAKE = radians(4), radians(5)  # of each stroke; talking heads sway by less
LONGEST_STROKE, HEAD_PAUSE = 0.6, 0.2  # seconds; slower is looking somewhere, and a longer pause is too
HEAD_SMOOTHING = 0.08  # seconds, so that jitter does not cut a stroke in two
LEAST_SYLLABLE = 0.02  # eye spans that the lips move, about 2 mm
CLEAR_SYLLABLE = 0.04  # what three of those movements must reach; a smile's lips tremble by less
CLEAR_RATE = 1.0  # and how many of them a second
GRIMACES, GRIMACE = ("AU05", "AU09", "AU15", "AU20"), 2.5  # of 5: nobody speaks with one of these so strong
LONGEST_SYLLABLE, SPEECH_PAUSE = 0.4, 0.7  # seconds: of one opening or closing, and between words

AT_CAMERA, AT_PERSON = radians(7), radians(18)  # between gaze and target; a person's depth is only a guess
LEAVING = 1.4  # times that angle, where a look ends
SHORTEST_LOOK = 0.3  # seconds: one fixation
BROW_POINTS = (*range(18, 26), 36, 39, 42, 45)  # the brows, and then the eyes' corners


@dataclass(frozen=True)
class Signals:
    """One person's arrays, a sample a frame. An absence is one sample of NaN that takes no time."""

    clock: Clock
    confidence: np.ndarray
    parts: dict[str, np.ndarray]  # the confidence in each
    eye_open: np.ndarray  # (N, 2) left, right
    mouth_open: np.ndarray
    brow_height: np.ndarray
    pixels_per_mm: np.ndarray
    head_angles: np.ndarray  # (N, 3) pitch, yaw, roll
    position: np.ndarray  # (N, 3) mm in the camera's frame
    gaze: np.ndarray  # (N, 3) in the camera's frame, of any length
    units: dict[str, np.ndarray]
    present: dict[str, np.ndarray]  # 0 or 1 for each unit
    gaze_angle: np.ndarray  # (N, 2)


class Event(NamedTuple):
    start: float  # seconds
    end: float
    peak: float  # when it was strongest
    kind: str
    confidence: float  # the tracker's, in the part of the face that shows it


class Found(NamedTuple):
    """One kind's stretches."""

    kind: str
    stretches: list[slice]
    strength: np.ndarray  # NaN wherever this kind could not have been seen
    confidence: np.ndarray


def find_events(person: Signals, others: Iterable[Signals] = ()) -> tuple[list[Event], dict[str, np.ndarray]]:
    """The events in order, and for each kind the samples in which one could have been seen."""
    clock, events, watched = person.clock, [], dict.fromkeys(KINDS, np.zeros(len(person.confidence), bool))
    for kind, stretches, strength, confidence in _every_kind(person, others):
        watched[kind] = ~np.isnan(strength)
        for stretch in stretches:
            start, end = clock.time[stretch.start], clock.until[stretch.stop - 1]
            peak = clock.time[stretch.start + np.nanargmax(strength[stretch])]
            events.append(
                Event(float(start), float(end), float(peak), kind, float(confidence[stretch].mean()))
            )
    return sorted(events), watched


def _every_kind(person: Signals, others: Iterable[Signals]) -> Iterator[Found]:
    clock, parts, units = person.clock, person.parts, person.units
    eye_score = np.fmax(parts["eye_left"], parts["eye_right"])
    # The confidence in an eye's points dips as it shuts, which must not hide the blink.
    scores = np.transpose(
        [without_dips(clock, parts[eye], BLINK_WINDOW) for eye in ("eye_left", "eye_right")]
    )
    scores[smoothed(clock, person.pixels_per_mm, 2 * BLINK_WINDOW) < FINE_ENOUGH] = 0
    eyes = eye_openness(_in_view(person.eye_open, scores))
    shut, bowed = closures(clock, eyes), person.head_angles[:, 0] > BOWED
    yield Found("closure", closures(clock, upright := np.where(bowed, np.nan, eyes)), -upright, eye_score)
    blinked, spoken = [], []
    if clock.step <= SLOWEST_STEP:
        yield Found("blink", blinked := blinks(clock, eyes, units["AU45"], shut), -eyes, eye_score)
        lips = _in_view(person.mouth_open, parts["mouth"])
        yield Found("speech", spoken := speech(clock, lips, units), lips, parts["mouth"])
        pitch, yaw = np.where(person.confidence >= HEAD_IN_VIEW, person.head_angles.T[:2], np.nan)
        yield Found("nod", head_gestures(clock, pitch, yaw, LEAST_NOD, 2), pitch, person.confidence)
        swing = np.abs(yaw - smoothed(clock, yaw, 2 * LONGEST_STROKE))
        yield Found("head_shake", head_gestures(clock, yaw, pitch, LEAST_SHAKE, 3), swing, person.confidence)
    yield Found("smile", smiles(clock, units, spoken), units["AU12"], parts["mouth"])
    lift = brow_lift(_in_view(person.brow_height, parts["brows"]), units["AU01"], units["AU02"])
    yield Found("brow_raise", expressions(clock, lift, BROW_APEX), lift, parts["brows"])
    for kind, off, within in (
        ("look_camera", angle_between(person.gaze, -person.position), AT_CAMERA),
        ("look_person", _angle_to_nearest(person, others), AT_PERSON),
    ):
        yield Found(kind, looks(clock, off, within, blinked), -off, eye_score)


def eye_openness(eye_open: np.ndarray) -> np.ndarray:
    """The more open of the seen eyes, so that a wink is no blink; 1 is that eye's own open level."""
    return np.fmax(*(eye / np.maximum(level(eye, OPEN_LEVEL), NARROWEST_OPEN) for eye in eye_open.T))


def closures(clock: Clock, eyes: np.ndarray) -> list[slice]:
    return [run for run in runs(eyes < NEARLY_SHUT) if (eyes[run] < SHUT).sum() * clock.step > LONGEST_BLINK]


def blinks(clock: Clock, eyes: np.ndarray, lids_down: np.ndarray, shut: list[slice]) -> list[slice]:
    """Short dips against the opening on both sides. `lids_down` is unit 45, if that was measured."""
    dip = without_dips(clock, eyes, BLINK_WINDOW) - eyes
    depth = np.where(marked(shut, len(eyes)), 0, dip / np.maximum(eyes + dip, NEARLY_SHUT))
    jitter = CLEAR_OF_NOISE * noise(eyes)
    return [
        run
        for run in humps(depth, BLINK_ONSET, BLINK_DEPTH, BLINK_REOPENED)
        if dip[run].max() > jitter
        and eyes[run].min() < 1 - BLINK_DEPTH
        and not lids_down[run].max() < (LIDS_SHUT if clock.length(run) > SLOW_BLINK else LIDS_DOWN)
    ]


def smiles(clock: Clock, units: dict[str, np.ndarray], spoken: list[slice]) -> list[slice]:
    """Speech makes a smile harder to start, and does not cut one in pieces."""
    corners, speaking = units["AU12"], marked(spoken, len(units["AU12"]))
    snarl = SNARL[0] * np.nan_to_num(units["AU09"]) + SNARL[1] * np.fmax(
        units["AU10"] - GRIN_LIP * corners, 0
    )
    beyond = smoothed(clock, corners - snarl - VOWEL * speaking, SHORTEST_EXPRESSION / 2)
    found = [
        run for run in expressions(clock, corners - snarl, SMILE_APEX) if beyond[run].max() >= SMILE_APEX
    ]
    return joined(clock, found, SPOKEN_PAUSE, speaking & ~np.isnan(corners))


def brow_height(points: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """Millimetres from the eyes' corners up to the brows, along the head's own axis.

    `points` are (N, 12, 3), those of `BROW_POINTS`, and `angles` the pose's.
    """
    (sx, sy, sz), (cx, cy, cz) = np.sin(angles.T), np.cos(angles.T)
    down = np.column_stack([-cy * sz, cx * cz - sx * sy * sz, sx * cz + cx * sy * sz])
    return ((points[:, 8:].mean(1) - points[:, :8].mean(1)) * down).sum(1)


def brow_lift(height: np.ndarray, inner: np.ndarray, outer: np.ndarray) -> np.ndarray:
    """From units 1 and 2, which a tipped head moves far less than it does the points."""
    if np.isnan(inner).all():
        return BROW_MM * (height - level(height, 50))
    return np.sqrt(np.maximum(inner * outer, 0))


def expressions(clock: Clock, raised: np.ndarray, apex: float) -> list[slice]:
    found = humps(smoothed(clock, raised, SHORTEST_EXPRESSION / 2), apex / 2, apex, RELAXED)
    found = joined(clock, found, SHORTEST_EXPRESSION, ~np.isnan(raised))
    return [stretch for stretch in found if clock.length(stretch) >= SHORTEST_EXPRESSION]


def head_gestures(
    clock: Clock, along: np.ndarray, across: np.ndarray, least: float, fewest: int
) -> list[slice]:
    """To and fro in one angle, by `fewest` strokes or more that move the other angle less."""
    least = max(least, CLEAR_OF_NOISE * noise(along))
    along, across = (smoothed(clock, angle, HEAD_SMOOTHING) for angle in (along, across))
    straight = [
        stroke
        for stroke in strokes(clock, along, least, LONGEST_STROKE)
        if abs(across[stroke.last] - across[stroke.first]) < abs(stroke.change)
    ]
    return to_and_fro(clock, straight, fewest, HEAD_PAUSE, ~np.isnan(along))


def speech(clock: Clock, lips: np.ndarray, units: dict[str, np.ndarray]) -> list[slice]:
    """The lips opening and closing twice or more at the pace of syllables, and not only by a tremble."""
    moves, clear = (
        strokes(clock, lips, least, LONGEST_SYLLABLE) for least in (LEAST_SYLLABLE, CLEAR_SYLLABLE)
    )
    clear_starts = [stroke.first for stroke in clear]
    grimace = np.nan_to_num([units[unit] for unit in GRIMACES]).max(0)
    return [
        stretch
        for stretch in to_and_fro(clock, moves, 4, SPEECH_PAUSE, ~np.isnan(lips))
        if bisect_left(clear_starts, stretch.stop) - bisect_left(clear_starts, stretch.start)
        >= max(3, CLEAR_RATE * clock.length(stretch))
        and grimace[stretch].mean() < GRIMACE
    ]


def looks(clock: Clock, off: np.ndarray, within: float, blinked: list[slice]) -> list[slice]:
    """`off` is the angle from gaze to target. A look lasts through a blink, though that hides the gaze."""
    seen, blinking = ~np.isnan(off), marked(blinked, len(off))
    for gap in runs(~seen):
        seen[gap] = blinking[gap].any() and clock.length(gap) <= LONGEST_BLINK
    on_target = above(-smoothed(clock, off, SHORTEST_LOOK / 3), -LEAVING * within, -within)
    held = joined(clock, on_target, SHORTEST_LOOK / 2, seen)
    held = joined(clock, held, LONGEST_BLINK, seen & (blinking | np.isnan(off) | (off < 2 * within)))
    return [stretch for stretch in held if clock.length(stretch) >= SHORTEST_LOOK]


def angle_between(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return np.arctan2(np.linalg.norm(np.cross(one, other), axis=-1), (one * other).sum(-1))


def _angle_to_nearest(person: Signals, others: Iterable[Signals]) -> np.ndarray:
    time, off = person.clock.time, np.full(len(person.gaze), np.nan)
    for other in others:
        if other.clock.time[0] <= time[-1] and time[0] <= other.clock.time[-1]:
            same = np.searchsorted(other.clock.time, time, "right") - 1
            there = np.where((other.clock.time[same] == time)[:, None], other.position[same], np.nan)
            off = np.fmin(off, angle_between(person.gaze, there - person.position))
    return off


def _in_view(signal: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    return np.where(confidence >= IN_VIEW, signal, np.nan)
