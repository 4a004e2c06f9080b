"""Expressions that are held from the first frame, which a tracker must not take for the person's rest."""

import numpy as np
import pandas

from benchmarks import cast, clips
from benchmarks.ours import one_and_two_passes
from benchmarks.strangers import views_of
from tracker import FaceTracker
from tracker.analysis.blendshapes import CHANNELS, channels
from tracker.analysis.expression import UNITS
from tracker.training.puppets.acting import DISPLAYS, act
from tracker.training.puppets.film import at_rest

FRAMES = 90
PRESENT, ABSENT = 0.4, 0.05  # of a puppet's shape; between them a unit counts neither way
# Model-labelled frames of deep frowns.
FROWNS = {"liveportrait_d3.mp4": (118, 132, 146, 160, 238, 250, 266)}


def presences(frames, **settings):
    results = one_and_two_passes(FaceTracker(1, **settings), frames)[1]
    return pandas.DataFrame([face.action_units_present for faces in results for face in faces])


def as_a_still(picture):
    rng = np.random.default_rng(0)
    return (clips.noisy(picture, 2, rng) for _ in range(FRAMES))


def on_puppets(data, split, count=40, **settings):
    rng, counts, resting = np.random.default_rng(0), np.zeros(2), []
    for puppet in cast.puppets(data, split, count):
        still, shapes = at_rest(*rng.normal(0, (0.1, 0.15, 0.05))), np.zeros(len(CHANNELS))
        for stem, most in DISPLAYS[-9:][rng.integers(9)][1].items():  # those of several units
            shapes[channels(stem)] = most * rng.uniform(0.6, 1)
        calm, shown = (
            presences((frame for frame, _ in cast.film_of(puppet, [one] * FRAMES)), **settings)
            for one in (still, act(still.rotation, still.look, shapes))
        )
        resting.append(np.nanmean(calm[list(UNITS)]))
        for unit, (stem, _) in UNITS.items():
            true, read = shapes[channels(stem)].mean(), shown[unit].fillna(0).mean() if len(shown) else 0
            counts += (2 * read, 1 + read) if true > PRESENT else (0, read * (true < ABSENT))
    return {"presence F1": counts[0] / counts[1], "false at rest %": 100 * np.mean(resting)}


def held(data, split, **settings):
    def share(pictures, units):
        return 100 * np.nanmean([presences(as_a_still(one), **settings)[units].mean() for one in pictures])

    people = views_of(data).values()
    frowns = (
        frame for name, numbers in FROWNS.items()
        for number, frame in enumerate(clips.frames_of(data / "video" / name), 1) if number in numbers
    )  # fmt: skip
    return {
        "puppets (synthetic)": on_puppets(data, split, **settings),
        "real frowns, unit 4": {"present %": share(frowns, "AU04")},
        "real smiles, unit 12": {"present %": share((views["smiling_front"] for views in people), "AU12")},
        "real neutral faces": {
            "false at rest %": share((views["neutral_front"] for views in people), list(UNITS))
        },
    }
