"""Made-up faces must carry true labels. The shipped networks are the judge."""

import numpy as np
import pytest

from tracker import FaceTracker
from tracker.alignment.models import load_models
from tracker.geometry.measures import nme
from tracker.geometry.picture import SAME
from tracker.geometry.window import FOLDED, SIZE, standardise
from tracker.training.augment.lids import shut_eyes
from tracker.training.augment.sequences import animated
from tracker.training.chunks import columns
from tracker.training.data.bank import Bank, face_of, from_pixels, pictured, stacked

torch = pytest.importorskip("torch")

from tracker.training.augment import spoil, tensors  # noqa: E402
from tracker.training.augment import windows as augment  # noqa: E402
from tracker.training.data import pool, stock  # noqa: E402


@pytest.fixture
def faces(demo_frames):
    torch.manual_seed(0)
    frames = demo_frames[:30:10]
    return stacked(face_of(frame, face.landmarks) for frame in frames for face in FaceTracker().update(frame))


def pool_of(faces):
    return stock.pool_of(Bank(*columns(faces.each())))


def error_of(source, change=lambda pictures: pictures):
    placements = augment.jitters(tensors.tensor([1] * 40), 0.04)
    pictures, shapes, _ = augment.windows(source, source.rows(40), SIZE, placements)
    read = load_models().confirmation_net.read
    seen = [read(window, SAME).located[:, :2] for window in change(pictures).byte().cpu().numpy()]
    return nme(np.array(seen), shapes.cpu().numpy()).mean()


def test_labels_follow_windows_morphs_and_lowered_lids(faces):
    real = pool_of(faces)
    assert error_of(real) < 2
    assert error_of(pool.morphs(real, 40)) < 2.5
    shut = [shut_eyes(*face, (1, 0.5), 0.07) for face in pictured(faces)]
    assert error_of(pool_of(stacked(Bank(picture, from_pixels(shape)) for picture, shape in shut))) < 2.5


def test_spoiling_harms_a_face_without_moving_it(faces):
    real, spoiler = (
        pool_of(faces),
        spoil.Spoiler([faces.picture[0, :30]], np.zeros((1, 2, 100, 100), np.uint8)),
    )
    assert error_of(real) < error_of(real, lambda pictures: spoiler.spoilt(pictures, 2)) < 5


def test_labels_follow_an_animation(faces):
    frames = animated(*pictured(faces)[0], 10, 160, np.random.default_rng(0))
    errors = [min(nme(f.landmarks, truth) for f in FaceTracker().update(frame)) for frame, truth in frames]
    assert np.mean(errors) < 2


def test_networks_are_given_the_same_input_in_training_as_in_tracking():
    window = np.random.default_rng(0).integers(90, 140, (SIZE, SIZE), np.uint8)
    batch = augment.network_input(tensors.tensor(window[None]))
    np.testing.assert_allclose(batch.cpu(), standardise(window, np.empty(FOLDED, np.float32)), atol=1e-4)
