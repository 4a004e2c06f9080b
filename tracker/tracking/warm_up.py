"""Paying the one-off costs before frames arrive, so that no frame stalls on loading or compiling."""

from functools import lru_cache

import numpy as np

from tracker.alignment.identity import embedding
from tracker.alignment.lcaam import ALL_VISIBLE
from tracker.alignment.models import Models
from tracker.analysis.analyser import UNREAD, Analyser, Baseline
from tracker.analysis.pose import Camera
from tracker.geometry.window import SIZE, cut, side_of
from tracker.tracking.fitter import PersonFitter
from tracker.tracking.people import People
from tracker.tracking.track import FRAME_TIME, Track
from tracker.tuning import Tuning


@lru_cache(maxsize=4)
def warm_up(models: Models) -> None:
    """Take a track through every stage on a picture of noise."""
    tuning = Tuning(
        admit_above=0.0, admit_parts_above=0.0, novelty=np.inf, unchanged_below=0.0, recentre_beyond=-1.0
    )
    picture = np.random.default_rng(0).integers(256, size=(SIZE, SIZE), dtype=np.uint8)
    placement, fitter = np.array([[1.0, 0, 1], [0, 1, 1]]) * SIZE / 2, PersonFitter(models, tuning)
    models.detector.detect(picture)
    side_of(placement)
    cut(np.dstack([picture] * 3), 2 * placement)
    sighting, look = models.locator.look(picture, placement), embedding(models.identity, picture, placement)
    track = Track(fitter, People(tuning).meet(look, []), fitter.first_fit(picture, sighting), sighting, look)
    track.placement = placement
    track.glance(picture, FRAME_TIME)
    track.follow()
    track.rescue()
    track.study()
    Analyser(models, Camera(), True).describe(
        track.fit.shape, track.fit.scores, ALL_VISIBLE, UNREAD, Baseline(), (SIZE, SIZE)
    )
