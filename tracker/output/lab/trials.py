"""The study's measures for each person in each trial, or in each bin of time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import batched
from math import ceil
from typing import Any, NamedTuple

import numpy as np

from tracker.output.lab.people import Behaviour
from tracker.output.lab.study import NOBODY, STUDY_COLUMNS, measures

AT_ONCE = 4096  # stretches
SLIVER = 1e-3  # seconds; a last bin as short is rounding


class Stretch(NamedTuple):
    start: float  # seconds
    end: float
    cells: dict[str, Any]  # the sheet's, and the bin's number


def trial_columns(sheet: Sequence[str], binned: bool) -> list[str]:
    return list(dict.fromkeys([*(sheet or ["video", "start", "end"]), *["bin"] * binned, *STUDY_COLUMNS]))


def bins_of(stretch: Stretch, seconds: float) -> Iterator[Stretch]:
    """The last may be shorter."""
    for number in range(max(ceil((stretch.end - stretch.start - SLIVER) / seconds), 1)):
        start, end = (stretch.start + step * seconds for step in (number, number + 1))
        end = stretch.end if end > stretch.end - SLIVER else end
        yield Stretch(start, end, stretch.cells | {"bin": number + 1})


def trial_rows(people: list[Behaviour], stretches: Iterator[Stretch]) -> Iterator[dict[str, Any]]:
    """A row for each person who is seen in a stretch, or one with nobody."""
    for some in batched(stretches, AT_ONCE, strict=False):
        # To the microsecond, as the frames' times are, so that a frame on a boundary falls to one side.
        times = np.round([stretch[:2] for stretch in some], 6)
        merged: dict[str | int, tuple[Behaviour, defaultdict[str, Any]]] = {}
        for person in people:
            sums = merged.setdefault(person.name or person.face_id, (person, defaultdict(int)))[1]
            for name, values in person.sums(times):
                sums[name] += values
        tables = [(first, list(sums), np.round(list(sums.values()), 9).T) for first, sums in merged.values()]
        for index, (start, end, cells) in enumerate(some):
            rows = [
                {"face_id": first.face_id, "person": first.name, **dict(measures(own))}
                for first, names, table in tables
                if table[index].any() and (own := dict(zip(names, table[index].tolist(), strict=True)))
            ]
            yield from (cells | {"start": start, "end": end} | row for row in rows or [NOBODY])
