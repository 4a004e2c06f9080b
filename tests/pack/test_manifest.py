import io
import json
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import pytest

from tracker import FaceTracker, TrackerError
from tracker.alignment.evaluator import Evaluator, confidences
from tracker.alignment.models import Models, load_models
from tracker.geometry.measures import nme
from tracker.pack.manifest import MANIFEST, write_thresholds
from tracker.tracking.published import PublishedTracker


def released(commit, tmp_path_factory):
    command = ["git", "-C", Path(__file__).parents[2], "archive", commit, "models"]
    if not shutil.which("git") or (run := subprocess.run(command, capture_output=True)).returncode:
        pytest.skip("the released models are only in the repository's history")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(run.stdout)) as archive:
        archive.extractall(folder, filter="data")
    return folder / "models"


@pytest.fixture(scope="module")
def format_2(tmp_path_factory):
    return released("7f6abfe", tmp_path_factory)


def test_format_3_keeps_its_own_networks_but_that_of_identity(tmp_path_factory, collins):
    old = FaceTracker(models=(folder := released("631253a", tmp_path_factory)))
    (face,) = [old.update(collins) for _ in range(5)][-1]
    assert face.face_id == 0 and face.action_units["AU12"] > 2 and face.confidence > 0.9
    assert {role for role in old.models.terms if old.models.path(role).parent != folder} == {
        "identity",
        "odds",
    }


def test_released_models_track_with_their_own_files_and_are_left_as_they_were(format_2, demo_frames):
    before = {path: path.read_bytes() for path in format_2.iterdir()}
    old, new = FaceTracker(models=format_2), FaceTracker()
    for frame in demo_frames[:20]:
        for one, other in zip(old.update(frame), new.update(frame), strict=True):
            assert nme(one.landmarks, other.landmarks) < 4 and one.confidence > 0.9
            assert abs(one.pose.ry - other.pose.ry) < 0.15
    assert len(PublishedTracker(models=format_2).update(demo_frames[0])) == 2
    assert old.models.format == 2 and old.models.path("frame") == format_2 / "follower.onnx"
    assert old.models.path("head") == load_models().path("head")
    assert before == {path: path.read_bytes() for path in format_2.iterdir()}


def test_a_released_evaluator_keeps_every_weight(format_2):
    with np.load(format_2 / "evaluator_tracked.npz") as stored:
        assert np.abs(Models(format_2).tracked_evaluator.ramps).sum() == pytest.approx(
            np.abs(stored["ramps"]).sum()
        )


def test_features_go_by_name():
    stored, features = (
        load_models().still_evaluator.stored(),
        load_models().still_evaluator.knots[:, 4].copy(),
    )
    turned = {name: array if name == "join" else array[::-1] for name, array in stored.items()}
    np.testing.assert_array_equal(
        confidences(features, *Evaluator.of(**turned)), confidences(features, *Evaluator.of(**stored))
    )
    with pytest.raises(TrackerError, match="newer"):
        Evaluator.of(**stored | {"features": np.array(["unheard_of", *stored["features"][1:]])})


def test_what_a_pack_lacks_is_the_shipped_ones_and_what_it_names_must_be_there(tmp_path):
    (tmp_path / MANIFEST).write_text(json.dumps({"format": 3, "roles": {"mesh": {"file": "mine.npz"}}}))
    write_thresholds(tmp_path, start_score=0.25)
    models, shipped = Models(tmp_path), load_models()
    assert models.path("detector") == shipped.path("detector")
    assert models.thresholds == shipped.with_thresholds(start_score=0.25).thresholds != shipped.thresholds
    with pytest.raises(TrackerError, match="mine.npz: missing"):
        FaceTracker(models=models)


@pytest.mark.parametrize(
    "text, message",
    [
        ('{"format": 5}', "newer"),
        ('{"format": 1}', "no longer"),
        ('{"format": 3}', "no readable"),
        ("[", "no readable"),
    ],
)
def test_other_manifests_are_refused(tmp_path, text, message):
    (tmp_path / MANIFEST).write_text(text)
    with pytest.raises(TrackerError, match=message):
        FaceTracker(models=tmp_path)
