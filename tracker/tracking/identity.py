"""Whether two faces are one person's: prior odds from the situation, times the odds that the faces give.

A *sample* is one row: a face's embedding as a unit vector, its clarity, and its colours.
"""

from math import log
from typing import NamedTuple

import numpy as np

from tracker.alignment.colours import COLOURS, colours_of
from tracker.alignment.identity import embedding
from tracker.alignment.models import Models
from tracker.geometry.change import compare
from tracker.geometry.picture import Picture

VECTOR, CLARITY, COLOUR = np.s_[: -COLOURS - 1], -COLOURS - 1, np.s_[-COLOURS:]  # in a sample
SURE = log(0.95 / 0.05)  # log odds from which two faces count as one person; a merge is worse than a split
BEYOND_DOUBT = 2 * SURE  # halfway through a dissolve a face can still be surely the first person's
# Prior log odds that a followed face is still its person's. It is low, since the odds are of pictures that
# may be from other days, and one shot's are far more alike.
FOLLOWED, DOUBTED = 3.7, 2.0  # the second after a doubtful check
EXCUSED = 8.0  # the same for a face that is hidden or blurred, in an unchanged scene
# Correlations between whole frames. A dissolve between close-ups leaves less than the first.
SAME_SCENE, OTHER_SCENE = 0.65, 0.3
IN_VIEW, UNCLEAR = 0.9, 0.82  # the least mean visibility; and share of the person's best clarity
CUT_BELOW = 0.7  # correlation of a window's least changed half with the last; cuts stay under it
# How far each colour strays for one person in one recording, and the most that all count against them.
COLOUR_SPREADS = np.array([0.07, 0.07, 0.14, 0.14, 0.07, 0.09, 0.6, 0.22, 0.22], np.float32)
USUAL_APART, MOST_FOR_COLOUR = 0.5, 4.0
UNMET = 2  # people whom a face may be, beside those that it is compared with
MOST_COSINE = 0.97  # two pictures of one moment say no more than this
MOST_TRUSTED = 16  # samples of a person
_NO_COLOURS = np.zeros(COLOURS)


class Odds(NamedTuple):
    """The log likelihood ratio of one person to two look-alikes is `slope` × (atanh(cosine) − `even`).

    Each is linear in the product of the two clarities: its value at 0, and its rise.
    """

    slope: np.ndarray
    even: np.ndarray

    @classmethod
    def of(cls, models: Models) -> Odds:
        return cls(models.odds["slope"], models.odds["even"])


class Check(NamedTuple):
    """What a track's check sees, and once it has passed, what is kept."""

    sample: np.ndarray
    scene: np.ndarray  # the whole frame's cells; those of the latest check that left no doubt are kept
    odds: float = BEYOND_DOUBT  # the faces' own evidence


class Circumstances(NamedTuple):
    jump: float | None  # if the window changed abruptly, its least changed half's correlation
    restless: bool  # the frame before jumped too, or was doubtful
    visibility: float  # the inner points' mean

    @property
    def may_be_cut(self) -> bool:
        return self.jump is not None and self.jump < CUT_BELOW


def sample_of(models: Models, vector: np.ndarray, colours: np.ndarray = _NO_COLOURS) -> np.ndarray:
    """(1, width), from the network's vector."""
    own = np.einsum("k,kj->j", vector - models.odds["mean"], models.odds["whitening"])
    parts = own / np.sqrt(own @ own + 1e-12), [np.sqrt(vector @ vector)], colours
    return np.concatenate(parts, dtype=np.float32)[None]


def sample_from(models: Models, picture: Picture, shape: np.ndarray) -> np.ndarray:
    return sample_of(models, embedding(models, picture, shape), colours_of(picture, shape))


def pair_odds(first: np.ndarray, second: np.ndarray, odds: Odds) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of samples: the log likelihood ratio, and how clear the two are."""
    cosine = np.einsum("ik,jk->ij", first[:, VECTOR], second[:, VECTOR])
    likeness = np.arctanh(cosine.clip(-MOST_COSINE, MOST_COSINE))
    clear = np.outer(first[:, CLARITY], second[:, CLARITY])
    return (odds.slope[0] + odds.slope[1] * clear) * (likeness - odds.even[0] - odds.even[1] * clear), clear


def evidence(first: np.ndarray, second: np.ndarray, odds: Odds, one_light: bool = False) -> float:
    """The log likelihood ratio for two sets of samples. Frames of one video are far from independent,
    so it is the pairs' mean ratio, led by the clearest, and not their product.

    Within one recording, unlike colours count against it. Like ones say little: a studio gives them to many.
    """
    ratios, clear = pair_odds(first, second, odds)
    if one_light:
        apart = np.square((first[:, None, COLOUR] - second[:, COLOUR]) / COLOUR_SPREADS).mean(2)
        ratios = ratios - (apart - USUAL_APART).clip(0, 1) * MOST_FOR_COLOUR
    weights, most = clear**4 + 1e-12, ratios.max()
    return float(most + np.log((np.exp(ratios - most) * weights).sum() / weights.sum()))


def checked(new: Check, last: Check, trusted: np.ndarray, step: Circumstances, odds: Odds) -> Check | None:
    """None unless a track is still on its person.

    A dissolve leads from each sample to the next, so only trusted ones can show it. But none is as abrupt as
    a jump, so across one the `last` sample counts too.
    """
    own = evidence(trusted, new.sample, odds)
    if step.jump is not None:
        own = max(own, evidence(last.sample, new.sample, odds))
    signs, is_same = (step.visibility < IN_VIEW, is_unclear(new.sample, trusted)), is_same_scene(last, new)
    is_poor = any(signs)
    if step.may_be_cut and step.restless:  # a camera that swings with the face changes the scene in part
        likeness = compare(last.scene, new.scene)[0]
        prior = float(np.interp(likeness, (OTHER_SCENE, SAME_SCENE), (0, EXCUSED)))
    elif step.may_be_cut:  # out of the blue. One masked face after another is hidden, but no less clear
        prior = EXCUSED if is_same and (all(signs) or (is_poor and last.odds < BEYOND_DOUBT)) else 0.0
    elif is_poor and (is_same or last.odds >= SURE):
        prior = EXCUSED
    else:
        prior = FOLLOWED if last.odds + DOUBTED >= SURE else DOUBTED
    # What an abrupt change does to the scene of a sure face is a cover's doing, and no dissolve's.
    is_known = max(own, last.odds if step.jump is not None else 0) >= BEYOND_DOUBT
    return Check(new.sample, new.scene if is_known else last.scene, own) if own + prior >= SURE else None


def is_unclear(sample: np.ndarray, trusted: np.ndarray) -> bool:
    return bool(sample[0, CLARITY] < UNCLEAR * trusted[:, CLARITY].max())


def is_same_scene(one: Check, other: Check) -> bool:
    return compare(one.scene, other.scene)[0] >= SAME_SCENE


def is_sure(own: float, rivals: list[float], compared: int) -> bool:
    """Whether one of so many is surely the one, when a stranger is as likely as they and a few more."""
    return bool(own - np.logaddexp.reduce([log(compared + UNMET), *rivals]) >= SURE)


def varied_rows(samples: np.ndarray) -> np.ndarray:
    """All but the less clear of the two most alike, for as long as there are too many."""
    rows = np.arange(len(samples))
    while len(rows) > MOST_TRUSTED:
        cosines = np.triu(np.einsum("ik,jk->ij", *[samples[rows, VECTOR]] * 2), 1)
        pair = divmod(int(cosines.argmax()), len(rows))
        rows = np.delete(rows, min(pair, key=lambda k: samples[rows[k], CLARITY]))
    return rows


def varied(samples: np.ndarray) -> np.ndarray:
    return samples[varied_rows(samples)]
