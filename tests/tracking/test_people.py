from dataclasses import replace

import cv2
import numpy as np
import pytest

from tracker import FaceTracker
from tracker.alignment.models import load_models
from tracker.geometry.measures import nme
from tracker.tracking.good_set import GoodSet, key_of
from tracker.tracking.people import People
from tracker.tuning import Tuning


def ids(faces):
    return [face.face_id for face in sorted(faces, key=lambda face: face.landmarks[30, 0])]


def test_two_who_cross_keep_their_ids(scene, collins, hopper):
    tracker = FaceTracker()
    before = ids(tracker.update(scene((collins, 0, 40), (hopper, 440, 40))))
    for x in [*range(0, 440, 8), *[440] * 15]:
        faces = tracker.update(scene((collins, x, 40), (hopper, 440 - x, 40)))
        assert len(set(ids(faces))) == len(faces)
    assert len(before) == 2 and ids(faces) == before[::-1]


def test_a_cut_gives_a_new_id_and_a_return_the_old_one(scene, collins, hopper):
    tracker, seen = FaceTracker(), []
    dimmer = (cv2.resize(collins, None, None, 0.7, 0.7) * 0.6).astype(np.uint8)
    for placed in ((collins, 40, 40), (hopper, 40, 30), (dimmer, 450, 100)):
        shot = [tracker.update(scene(placed)) for _ in range(20)]
        assert shot[0][0].good_frames <= 1 or seen[1:]
        seen.append({tuple(ids(faces)) for faces in shot})
    assert seen == [{(0,)}, {(1,)}, {(0,)}]


@pytest.mark.parametrize("length", [6, 20])
def test_a_dissolve_to_someone_else_gives_a_new_id(collins, hopper, length):
    start, end = (FaceTracker().update(picture)[0].landmarks for picture in (collins, hopper))
    in_her_place = cv2.warpAffine(hopper, cv2.estimateAffinePartial2D(end, start)[0], hopper.shape[1::-1])
    tracker, shares = FaceTracker(), np.arange(-40, length + 45).clip(0, length) / length
    seen = [
        ids(tracker.update(cv2.addWeighted(collins, 1 - share, in_her_place, share, 0))) for share in shares
    ]
    assert seen[39] == [0] and seen[-1] not in ([], [0])


def test_an_unsure_frame_caps_only_the_scores_of_frames_like_it(collins):
    tracker = FaceTracker()
    tracker.update(collins)
    (track,) = tracker.tracks
    unsure, fit = replace(track.person.good.entries[0], ceiling=np.full(7, 0.1)), track.step.fit
    key = key_of(track.step.view.prediction.located, fit.prediction.window)
    for offset, capped in ((0.0, True), (0.03, False)):
        track.person.good.keep([replace(unsure, key=key + np.float32(offset))])
        near = track.person.good.neighbours(key)
        assert (
            tracker.fitter.follow(fit.prediction, near, fit.bases, fit.points, 0.0).confidence <= 0.1
        ) == capped


def test_newcomers_are_found_in_time(scene, collins, hopper):
    for picture, frames in ((hopper, 15), (cv2.resize(hopper, None, None, 0.31, 0.31, cv2.INTER_AREA), 60)):
        for wait in (1, 8):
            tracker = FaceTracker()
            alone, both = (
                scene((collins, 100, 100), *more, size=(1920, 1080)) for more in ([], [(picture, 1500, 700)])
            )
            assert [len(tracker.update(alone)) for _ in range(wait)] == [1] * wait
            assert [len(tracker.update(both)) for _ in range(frames)][-1] == 2


def test_a_planted_wrong_fit_leaves_the_good_set(collins):
    tracker = FaceTracker()
    truth = tracker.update(collins)[0].landmarks
    (track,) = tracker.tracks
    view = track.step.view
    wrong = tracker.fitter.entry(
        track.step.fit, track.step.fit.points + np.float32([0.08, 0.05]), view.prediction, view.refined
    )
    track.person.good.keep([wrong])
    errors = [nme(tracker.update(collins)[0].landmarks, truth) for _ in range(100)]
    assert max(errors) > 4  # it did harm
    assert errors[-1] < 1.5 and not any(entry is wrong for entry in track.person.good.entries)


@pytest.mark.parametrize("haze, stays", [(1.0, True), (1.4, False)])
def test_a_sharp_frame_replaces_a_hazy_one_that_is_nearly_like_it(collins, haze, stays):
    tracker = FaceTracker()
    tracker.update(collins)
    (track,) = tracker.tracks
    first = track.person.good.entries[0]
    step = np.float32(1.3 * Tuning().novelty / len(first.key) ** 0.5)
    track.person.good.keep([other := replace(first, key=first.key + step, error=haze * first.error)])
    tracker.fitter.admit(
        track.person.good, track.step.fit, track.step.view.prediction, track.step.view.refined, None
    )
    assert any(entry is other for entry in track.person.good.entries) == stays


def test_a_full_good_set_drops_the_commonplace_and_keeps_the_rare(collins):
    tracker, good = FaceTracker(), GoodSet(Tuning(capacity=5))
    tracker.update(collins)
    usual, rng = tracker.tracks[0].person.good.entries[0], np.random.default_rng(0)
    rare = replace(usual, key=usual.key + 0.05, error=1.0)
    good.add(rare)
    for _ in range(30):
        good.add(replace(usual, key=usual.key + rng.normal(0, 0.005, len(usual.key)).astype(np.float32)))
    assert len(good) == 5 and good.neighbours(rare.key).entries[0] is rare


def test_people_are_bounded_and_ids_are_never_reused():
    people = People(Tuning(remembered_people=3), load_models().thresholds)
    assert [people.meet(look, []).id for look in np.eye(6)] == list(range(6))
    assert len(people.known) == 3


def test_two_who_were_seen_together_are_never_joined():
    people, look = People(Tuning(), load_models().thresholds), np.eye(4)[0]
    first = people.meet(look, [])
    twin = people.meet(look, [first])
    assert people.join_if_known(twin) is twin
    assert people.meet(look, []).id == 2  # it could be either, so it is neither
