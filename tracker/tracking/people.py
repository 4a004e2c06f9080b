"""Who has been seen, who a new face is, and what they are called."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tracker.analysis.baseline import Baseline
from tracker.analysis.calibration import Calibration
from tracker.tracking.good_set import GoodSet
from tracker.tracking.identity import EXCUSED, SURE, VECTOR, Odds, evidence, is_sure, varied
from tracker.tuning import Tuning

MOST_WAITING = 9  # samples of a person that are not yet trusted
SHORTLIST = 8  # people, by their mean embedding, with whom a face is compared in full
FEWEST_FOR_A_NAME = 8  # comparisons allowed for; a name is sought in many photos and files, each on its own


class Enrolment(NamedTuple):
    """What is known of a name."""

    samples: np.ndarray
    calibration: Calibration | None = None


Enrolled = Mapping[str, Enrolment]


@dataclass(eq=False)
class Person:
    id: int
    good: GoodSet
    trusted: np.ndarray  # identity samples that a followed face is held against
    waiting: list[tuple[float, np.ndarray]] = field(default_factory=list)  # later ones, with their times
    mean: np.ndarray = field(init=False)  # of all their embeddings
    baseline: Baseline = field(default_factory=Baseline)
    last_seen: float = 0.0
    seen_with: set[int] = field(default_factory=set)  # ids that shared a frame, so are other people
    name_odds: dict[str, float] = field(default_factory=dict)
    name: str | None = None

    @property
    def samples(self) -> np.ndarray:
        return np.vstack([self.trusted, *(sample for _, sample in self.waiting)])


class People:
    def __init__(self, tuning: Tuning, odds: Odds, enrolled: Enrolled) -> None:
        self._tuning, self.odds, self._enrolled = tuning, odds, enrolled
        self.known: dict[int, Person] = {}
        self.merged: dict[int, int] = {}  # an id given in doubt → the id it turned out to be
        self.count = self.forgotten = 0

    def meet(
        self, sample: np.ndarray, present: list[Person], now: float, expected: Person | None = None
    ) -> Person:
        """Who a face that has just appeared is, given who is in the frame already and who may be back."""
        ids = {person.id for person in present}
        if person := self._recognise(sample, ids):
            person.trusted, person.waiting = varied(person.samples), [(now, sample)]
        elif (
            expected and self.known.get(expected.id) is expected and expected.id not in ids
            and EXCUSED + evidence(expected.samples, sample, self.odds) >= SURE
        ):  # fmt: skip
            person = expected
        else:
            self._make_room(ids)
            person = self.known[self.count] = Person(self.count, GoodSet(self._tuning), sample)
            self.count += 1
        person.seen_with, person.last_seen = person.seen_with | ids, now
        for other in present:
            other.seen_with.add(person.id)
        self._reconsider(person)
        return person

    def note(self, person: Person, sample: np.ndarray, now: float, odds: float) -> None:
        """Keep a passed check's sample, if the face itself spoke for it. Halfway through a dissolve a face is
        like both people, so a sample is trusted only once the person has surely outlasted it.
        """
        while odds >= SURE and person.waiting and person.waiting[0][0] <= now - self._tuning.dissolve_time:
            person.trusted = varied(np.vstack([person.trusted, person.waiting.pop(0)[1]]))
        if odds > 0:
            # The oldest stay, being the next to be trusted.
            person.waiting = [*person.waiting[: MOST_WAITING - 1], (now, sample)]
            self._reconsider(person)

    def retract(self, person: Person) -> None:
        """The face has slowly become someone else's: drop what may have been learnt of them."""
        entries, times = person.good.entries, [time for time, _ in person.waiting] or [0.0]
        since = min(times[0], times[-1] - self._tuning.dissolve_time)
        person.good.keep(entries[:1] + [entry for entry in entries[1:] if entry.time < since])
        person.waiting = []
        self._reconsider(person)

    def join_if_known(self, person: Person) -> Person:
        """Merge a person with the one they surely are, if any. The older id stays."""
        other = self._recognise(person.samples, person.seen_with | {person.id})
        if other is None:
            return person
        kept, gone = sorted((person, other), key=lambda one: one.id)
        for entry in gone.good.entries:
            kept.good.add(entry)
        kept.trusted = varied(np.vstack([other.samples, person.trusted]))
        kept.waiting = person.waiting
        kept.baseline.merge(gone.baseline)
        kept.seen_with |= gone.seen_with
        for other_id in gone.seen_with & self.known.keys():
            self.known[other_id].seen_with.add(kept.id)
        del self.known[gone.id]
        self.merged[gone.id] = kept.id
        self._reconsider(kept)
        return kept

    def join_all(self) -> None:
        for person in list(self.known.values()):
            if person.id in self.known:
                self.join_if_known(person)

    def final_id(self, face_id: int) -> int:
        while face_id in self.merged:
            face_id = self.merged[face_id]
        return face_id

    def _recognise(self, samples: np.ndarray, excluded: set[int]) -> Person | None:
        """The one person whom these samples surely show. In doubt, nobody."""
        candidates = [person for person in self.known.values() if person.id not in excluded]
        if not candidates:
            return None
        cosines = np.einsum("ik,k->i", [person.mean for person in candidates], samples[:, VECTOR].mean(0))
        shortlist = (candidates[i] for i in np.argsort(-cosines)[:SHORTLIST])
        odds = {person: evidence(person.samples, samples, self.odds, True) for person in shortlist}
        best = max(odds, key=odds.__getitem__)
        # Another id of the same person is no rival.
        rivals = [
            value for other, value in odds.items() if value > 0 and other is not best
            and (other.id in best.seen_with or evidence(best.samples, other.samples, self.odds) < 0)
        ]  # fmt: skip
        return best if is_sure(odds[best], rivals, len(candidates)) else None

    def _reconsider(self, person: Person) -> None:
        """Follow a change of samples. A name has two kinds of rival: other names, and companions' claims."""
        samples = person.samples
        person.mean = samples[:, VECTOR].mean(0)
        person.name_odds = {n: evidence(samples, own.samples, self.odds) for n, own in self._enrolled.items()}
        compared = max(len(self._enrolled) * len(self.known), FEWEST_FOR_A_NAME)
        for one in [person, *self._companions(person)] if self._enrolled else []:
            name = max(one.name_odds, key=one.name_odds.__getitem__)
            rivals = [odds for other, odds in one.name_odds.items() if other != name]
            rivals += [other.name_odds[name] for other in self._companions(one)]
            one.name = name if is_sure(one.name_odds[name], rivals, compared) else None
            one.baseline.calibration = self._enrolled[name].calibration if one.name else None

    def _companions(self, person: Person) -> list[Person]:
        return [self.known[other] for other in person.seen_with if other in self.known]

    def _make_room(self, present: set[int]) -> None:
        """Whoever has been away longest first loses their good set, and in the end is forgotten."""
        absent = sorted((p for p in self.known.values() if p.id not in present), key=lambda p: p.last_seen)
        for person in [person for person in absent if person.good.entries][: -self._tuning.kept_good_sets]:
            person.good.keep([])
        if absent and len(self.known) >= self._tuning.remembered_people:
            for other in self._companions(absent[0]):
                other.seen_with.discard(absent[0].id)
            del self.known[absent[0].id]
            self.forgotten += 1
