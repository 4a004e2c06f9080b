from dataclasses import replace

import cv2
import numpy as np
import pytest

from benchmarks.ours import one_and_two_passes
from tests.helpers import encode
from tracker import FaceTracker, TrackerError, enrol, track_video
from tracker.alignment.colours import colours_of
from tracker.alignment.models import load_models
from tracker.geometry.measures import nme
from tracker.tracking.good_set import GoodSet
from tracker.tracking.identity import (
    CLARITY,
    SURE,
    VECTOR,
    Check,
    Circumstances,
    Odds,
    checked,
    evidence,
    sample_from,
    sample_of,
)
from tracker.tracking.people import Enrolment, People
from tracker.tuning import Tuning
from tracker.video.reader import Video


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


@pytest.mark.parametrize("length", [6, 30, 90])
def test_a_dissolve_to_someone_else_gives_a_new_id(collins, hopper, length):
    start, end = (FaceTracker().update(picture)[0].landmarks for picture in (collins, hopper))
    in_her_place = cv2.warpAffine(hopper, cv2.estimateAffinePartial2D(end, start)[0], hopper.shape[1::-1])
    tracker, shares = FaceTracker(), np.arange(-40, length + 45).clip(0, length) / length
    seen = [
        ids(tracker.update(cv2.addWeighted(collins, 1 - share, in_her_place, share, 0))) for share in shares
    ]
    assert seen[39] == [0] and seen[-1] not in ([], [0])
    assert all(entry.time < (42 + length / 2) / 30 for entry in tracker.people.known[0].good.entries)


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
        track.person.good, track.step.fit, track.step.view.prediction, track.step.view.refined, None, 0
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


def strangers(count):
    """Of clear faces."""
    vectors = np.random.default_rng(0).normal(size=(count, 256))
    return [sample_of(load_models(), 0.8 * vector / np.linalg.norm(vector)) for vector in vectors]


def test_hundreds_of_people_keep_their_ids_and_only_the_latest_their_good_sets():
    people, samples = People(Tuning(), Odds.of(load_models()), {}), strangers(300)
    for now, sample in enumerate(samples):
        people.meet(sample, [], now).good.entries = ["a frame"]
    assert [people.meet(sample, [], 300).id for sample in samples] == list(range(300))
    assert sum(len(person.good) for person in people.known.values()) == 65 and not people.forgotten


def test_people_are_bounded_and_ids_are_never_reused():
    people = People(Tuning(remembered_people=3), Odds.of(load_models()), {})
    assert [people.meet(sample, [], now).id for now, sample in enumerate(strangers(6))] == list(range(6))
    assert list(people.known) == [3, 4, 5] and people.forgotten == 3


def test_two_who_were_seen_together_are_never_joined_and_neither_gets_the_name():
    (sample,) = strangers(1)
    people = People(Tuning(), Odds.of(load_models()), {"Ann": Enrolment(sample)})
    first = people.meet(sample, [], 0)
    assert first.name == "Ann"
    twin = people.meet(sample, [first], 0)
    assert people.join_if_known(twin) is twin and first.name is twin.name is None
    assert people.meet(sample, [], 0).id == 2  # it could be either, so it is neither


def test_a_likeness_that_would_do_among_few_does_not_among_many():
    first, *others = strangers(200)
    odds = Odds.of(load_models())
    alike = next(
        sample for share in np.linspace(0, 1, 200) for sample in [first + share * (others[-1] - first)]
        if evidence(first, sample, odds) < SURE + 2
    )  # fmt: skip
    for crowd, same in (([], True), (others[:-1], False)):
        people = People(Tuning(), odds, {})
        for sample in (first, *crowd):
            people.meet(sample, [], 0)
        assert (people.meet(alike, [], 1).id == 0) == same


def test_other_colours_count_against_a_face_in_one_recording_only(collins):
    shape, odds = FaceTracker().update(collins)[0].landmarks, Odds.of(load_models())
    grey = cv2.cvtColor(collins, cv2.COLOR_BGR2GRAY)
    own, dim, tinted, plain = (
        sample_from(load_models(), picture, shape)
        for picture in (collins, collins // 4 * 3, collins[..., ::-1].copy(), grey)
    )
    assert evidence(own, dim, odds, True) == pytest.approx(evidence(own, dim, odds))
    assert evidence(own, tinted, odds, True) < evidence(own, tinted, odds) - 2
    assert evidence(plain, plain, odds, True) > SURE


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv444p", "nv12", "yuv420p10le"])
def test_a_decoders_planes_give_the_pictures_colours(collins, tmp_path, pixels):
    shape, path = FaceTracker().update(collins)[0].landmarks, tmp_path / "a.nut"
    (frame,) = Video(encode(path, [collins], "rawvideo", pixels)).frames()
    np.testing.assert_allclose(colours_of(frame.pixels, shape), colours_of(collins, shape), atol=0.08)


def test_a_sharper_face_that_dissolves_in_does_not_inherit_the_id(collins, hopper):
    start, end = (FaceTracker().update(picture)[0].landmarks for picture in (collins, hopper))
    sharp = cv2.warpAffine(hopper, cv2.estimateAffinePartial2D(end, start)[0], hopper.shape[1::-1])
    tracker, hazy = FaceTracker(), cv2.GaussianBlur(collins, (0, 0), 2)
    seen = [
        ids(tracker.update(cv2.addWeighted(hazy, 1 - share, sharp, share, 0)))
        for share in np.arange(-5, 75).clip(0, 20) / 20
    ]
    assert seen[0] == [0] and seen[-1] not in ([], [0])


def test_a_sudden_cover_is_no_new_person(collins):
    tracker = FaceTracker()
    shape = tracker.update(collins)[0].landmarks
    for part in (slice(48, 68), slice(36, 48)):
        covered = cv2.ellipse(collins.copy(), (shape[part].mean(0), (100, 60), 0), (150, 150, 150), -1)
        assert {tuple(ids(tracker.update(frame))) for frame in [collins] * 15 + [covered] * 20} == {(0,)}


def test_people_are_named_from_photos_in_both_passes(demo_frames, collins, hopper, tmp_path):
    cv2.imwrite(tmp_path / "her.png", cv2.flip(collins, 1))
    tracker = FaceTracker(people=enrol({"Eileen": tmp_path}))
    for results in one_and_two_passes(tracker, demo_frames[60:70]):
        assert [face.person for face in sorted(results[-1], key=lambda face: face.pose.tx)] == [
            "Eileen",
            None,
        ]
    tracker.reset()
    assert [face.person for face in tracker.update(collins)] == ["Eileen"]


def test_bad_names_and_photos_are_refused(demo_frames, collins, tmp_path):
    for people, message in (
        ({"": collins}, "name"),
        ({"two\nlines": collins}, "name"),
        ({"Ann": tmp_path}, "photos"),
        ({"Ann": tmp_path / "none.jpg"}, "none.jpg"),
        ({"Ann": 0 * collins}, "no face"),
        ({"Ann": demo_frames[0]}, "several faces"),
        ({"Ann": None}, "frame"),
    ):
        with pytest.raises(TrackerError, match=message):
            enrol(people)
    with pytest.raises(TrackerError, match="enrol"):
        FaceTracker(people={"Ann": "ann.jpg"})


@pytest.mark.parametrize("start", [3.2, 3.24, 3.4, 3.5])
def test_a_lively_singer_keeps_one_id_and_passes_it_to_nobody_at_the_cut(data, start):
    results = list(track_video(data / "video/facerec_short_hamilton_clip.mp4", start=start, end=7.5))
    singer, audience = (
        {face.face_id for result in results if (result.frame >= 212) == after for face in result.faces}
        for after in (False, True)
    )
    assert len(singer) == 1 and audience and not singer & audience


def test_an_embedding_stays_with_its_face_and_is_shorter_when_that_shows_less(collins, hopper):
    models, tracker = load_models(), FaceTracker()
    (shape,), (other,) = ([face.landmarks for face in FaceTracker().update(one)] for one in (collins, hopper))
    plain, dim, stranger, smeared = (
        sample_from(models, picture, points)
        for picture, points in (
            (collins, shape),
            (collins // 2, shape),
            (hopper, other),
            (cv2.blur(collins, (25, 25)), shape),
        )
    )
    odds = tracker.people.odds
    assert evidence(plain, dim, odds) > 10 and evidence(plain, stranger, odds) < -3
    assert smeared[0, CLARITY] < 0.7 * plain[0, CLARITY]


def test_a_face_that_is_checked_in_every_frame_still_comes_to_be_trusted():
    people, (sample,) = People(Tuning(), Odds.of(load_models()), {}), strangers(1)
    person = people.meet(sample, [], 0.0)
    for frame in range(1, 45):
        people.note(person, sample, frame / 30, 9.0)
    assert len(person.trusted) > 1


@pytest.mark.parametrize("clarity, passes", [(0.4, True), (0.8, False)])
def test_a_sudden_cover_is_excused_and_a_cut_between_two_masked_people_is_not(clarity, passes):
    (known,), odds = strangers(1), Odds.of(load_models())
    scene = np.random.default_rng(0).standard_normal((24, 24), np.float32)
    # Too like the person to be ruled out, and too unlike to be sure of.
    sample = known.copy()
    for share in np.linspace(0, 1, 100):
        vector = share * known[0, VECTOR] + (1 - share) * np.roll(known[0, VECTOR], 1)
        sample[0, VECTOR], sample[0, CLARITY] = vector / np.linalg.norm(vector), clarity
        if evidence(known, sample, odds) > 0:
            break
    result = checked(Check(sample, scene), Check(known, scene), known, Circumstances(0.3, False, 0.7), odds)
    assert (result is not None) == passes
