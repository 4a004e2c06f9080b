"""Events against the script, on videos of two puppets in conversation. Synthetic.

The tracker runs as `facetrack track` does: two passes, and a guessed camera.
"""

from collections import Counter
from contextlib import closing

import numpy as np

from benchmarks.cast import FOCAL, puppets
from benchmarks.event_scripts import Script
from tracker import FaceTracker
from tracker.analysis.events import KINDS
from tracker.output.lab.people import Observer
from tracker.output.sink import pour
from tracker.results import FrameResult
from tracker.tracking.recording import Recording
from tracker.training.puppets.film import Role, filmed

BACKDROP = np.full((256, 640), 110, np.uint8)
SECONDS, RATES = 30, (30, 15, 25)
SEAT = 220.0  # mm to either side of the camera's axis
DISTANCES = (620, 900)  # mm: faces 135 to 95 pixels high
NOISE = 2.0  # grey levels


def conversations(data, split, count):
    """Each video's rate, frames, and the true events of its left and its right person."""
    cast = puppets(data, split, 2 * count)
    for number in range(count):
        rng, rate = np.random.default_rng([split == "test", number]), RATES[number % len(RATES)]
        distance = rng.uniform(*DISTANCES)
        scripts = [Script(rng, SECONDS, rate, side * np.arctan2(distance, SEAT)) for side in (1, -1)]
        roles = [
            Role(next(cast), list(script.acts()), np.array([x, 0, distance]))
            for script, x in zip(scripts, (-SEAT, SEAT), strict=True)
        ]
        frames = (_noisy(frame, rng) for frame, _ in filmed(roles, BACKDROP, FOCAL))
        yield rate, frames, [script.events for script in scripts]


def _noisy(frame, rng):
    return (frame + NOISE * rng.standard_normal(frame.shape, np.float32)).clip(0, 255).astype(np.uint8)


def tracked(frames, rate):
    tracker = FaceTracker()
    with closing(Recording(tracker)) as recording:
        for number, frame in enumerate(frames):
            recording.add(FrameResult(number + 1, number / rate, tracker.update(frame, number / rate)))
        recording.revise()
        return list(recording.results())


def found_in(results):
    """The events of the left and of the right person, under whatever ids."""
    pour(results, [everyone := Observer()])
    sides = [[], []]
    for person in everyone.people:
        side = int(np.nanmedian(person.signals.position[:, 0]) > 0)
        sides[side] += [(event.kind, event.start, event.end) for event in person.events]
    return sides


def matched(true, found):
    """Pairs of one kind that overlap. Each event is used once, so a second piece of one is false."""
    pairs, left = [], list(found)
    for event in true:
        kind, start, end = event
        overlaps = {other: min(end, other[2]) - max(start, other[1]) for other in left if other[0] == kind}
        if overlaps and overlaps[best := max(overlaps, key=overlaps.get)] > 0:
            left.remove(best)
            pairs.append((event, best))
    return pairs


def scored(people):
    """From each person's true and found events."""
    true, found = (Counter(event[0] for person in people for event in person[side]) for side in (0, 1))
    pairs, table = [pair for person in people for pair in matched(*person)], {}
    for kind in KINDS:
        misses = [np.subtract(one[1:], other[1:]) for one, other in pairs if one[0] == kind]
        table[kind] = {
            "true": true[kind],
            "missed": true[kind] - len(misses),
            "false": found[kind] - len(misses),
            "F1": 2 * len(misses) / max(true[kind] + found[kind], 1),
            "median error of start and end, s": float(np.median(np.abs(misses))) if misses else "",
        }
    return table


def events(data, split, count=6):
    people = []
    for rate, frames, true in conversations(data, split, count):
        people += zip(true, found_in(tracked(frames, rate)), strict=True)
    return scored(people)
