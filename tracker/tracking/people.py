"""Who has been seen, and who a new face is."""

from dataclasses import dataclass, field

import numpy as np

from tracker.analysis.analyser import Baseline
from tracker.pack.thresholds import Thresholds
from tracker.tracking.good_set import GoodSet
from tracker.tuning import Tuning

LOOKS = 24  # identity vectors kept for each person
NEW_LOOK = 0.95  # likeness to every kept vector under which another is worth keeping


@dataclass(eq=False)
class Person:
    id: int
    good: GoodSet
    looks: np.ndarray  # (n, width) identity vectors
    clear: bool  # some of them are of a clear face
    baseline: Baseline = field(default_factory=Baseline)
    last_seen: float = 0.0
    seen_with: set[int] = field(default_factory=set)  # ids that shared a frame, so are other people

    def likeness(self, looks: np.ndarray) -> float:
        """The mean of the best few cosines between these identity vectors and the person's."""
        return float(np.sort(self.looks @ looks.T, axis=None)[-2:].mean())

    def forget(self, looks: list[np.ndarray]) -> None:
        """Drop these identity vectors. The one that the person was met by stays."""
        for look in looks:
            self.looks = np.vstack([self.looks[0], self.looks[1:][(self.looks[1:] != look).any(1)]])

    def add_look(self, look: np.ndarray, clear: bool) -> None:
        """Unclear looks are kept only until there is a clear one."""
        if clear and not self.clear:
            self.looks, self.clear = look[None], True
        if clear != self.clear:
            return
        if (self.looks @ look).max() < NEW_LOOK:
            self.looks = np.vstack([self.looks, look])
        if len(self.looks) > LOOKS:  # the most redundant goes
            self.looks = np.delete(self.looks, np.triu(self.looks @ self.looks.T, 1).max(0).argmax(), 0)


class People:
    def __init__(self, tuning: Tuning, limits: Thresholds) -> None:
        self._tuning, self._limits = tuning, limits
        self.known: dict[int, Person] = {}
        self.merged: dict[int, int] = {}  # an id given in doubt → the id it turned out to be
        self.count = 0

    def meet(self, look: np.ndarray, present: list[Person], clear: bool = True) -> Person:
        """Who a face that has just appeared is, given who is in the frame already."""
        ids = {person.id for person in present}
        person = self._recognise(look, ids, clear) or self._add(look, ids, clear)
        person.seen_with |= ids
        for other in present:
            other.seen_with.add(person.id)
        return person

    def _recognise(self, looks: np.ndarray, excluded: set[int], clear: bool) -> Person | None:
        """The one person whom these looks clearly match. In doubt, nobody."""
        ranked = sorted(
            ((person.likeness(looks), person) for person in self.known.values() if person.id not in excluded),
            key=lambda pair: -pair[0],
        )
        if not ranked:
            return None
        (best, person), margin = ranked[0], self._limits.margin
        # Any two dark, tiny or half-hidden faces look somewhat alike.
        bar = self._limits.same_person if clear and person.clear else self._limits.same_when_unclear
        if best < bar:
            return None
        # A close second is no reason for doubt when it looks like the first one's split twin.
        rivals = (other for likeness, other in ranked[1:] if likeness > best - margin)
        if any(other.id in person.seen_with or person.likeness(other.looks) < bar for other in rivals):
            return None
        return person

    def _add(self, look: np.ndarray, present: set[int], clear: bool) -> Person:
        """A new person. Past the bound, whoever has been away longest is forgotten."""
        absent = [person for person in self.known.values() if person.id not in present]
        if len(self.known) >= self._tuning.remembered_people and absent:
            forgotten = min(absent, key=lambda person: person.last_seen).id
            del self.known[forgotten]
            for person in self.known.values():
                person.seen_with.discard(forgotten)
        person = Person(self.count, GoodSet(self._tuning), look[None], clear)
        self.known[person.id] = person
        self.count += 1
        return person

    def join_if_known(self, person: Person) -> Person:
        """Merge a person with the one they clearly are, if any. The older id stays."""
        other = self._recognise(person.looks, person.seen_with | {person.id}, person.clear)
        if other is None:
            return person
        kept, gone = sorted((person, other), key=lambda one: one.id)
        for entry in gone.good.entries:
            kept.good.add(entry)
        for look in gone.looks:
            kept.add_look(look, gone.clear)
        kept.baseline.merge(gone.baseline)
        kept.seen_with |= gone.seen_with
        for other_id in gone.seen_with & self.known.keys():
            self.known[other_id].seen_with.add(kept.id)
        del self.known[gone.id]
        self.merged[gone.id] = kept.id
        return kept

    def final_id(self, face_id: int) -> int:
        while face_id in self.merged:
            face_id = self.merged[face_id]
        return face_id
