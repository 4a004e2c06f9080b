"""The pack that anyone may use."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import facetrack
from tracker import FaceTracker
from tracker.alignment.models import Models
from tracker.geometry.measures import nme
from tracker.pack.manifest import MANIFEST, OPEN_TERMS, Pack, located
from tracker.tracking.published import PublishedTracker


def test_it_tracks_as_the_default_does(demo_frames):
    free, usual = FaceTracker(models="open"), FaceTracker()
    for frame in demo_frames[:20]:
        faces = [sorted(one.update(frame), key=lambda face: face.pose.tx) for one in (free, usual)]
        for one, other in zip(*faces, strict=True):
            assert nme(one.landmarks, other.landmarks) < 6 and one.confidence > 0.8
            assert np.abs(np.subtract(one.head_angles, other.head_angles)).max() < np.radians(8)


def test_it_needs_no_file_that_is_not_open(tmp_path, monkeypatch, demo_frames):
    research, bare = Pack(located("research")), tmp_path / "models"
    shutil.copytree(research.folder, bare)
    for role, terms in research.terms.items():
        if terms != OPEN_TERMS:
            (bare / research.path(role).name).unlink(missing_ok=True)
    monkeypatch.setattr("tracker.pack.manifest.bundled", lambda name: tmp_path / name)
    models = Models(located("open"))
    assert models.whole_terms == OPEN_TERMS and models.digest == Pack(research.folder / "open").digest
    assert all(models.path(role).is_relative_to(bare) for role in research.terms)
    for kind in (FaceTracker, PublishedTracker):
        assert len(kind(models=models).update(demo_frames[0])) == 2


def test_the_packs_share_what_is_open():
    free, research = Pack(located("open")), Pack(located("research"))
    for role, terms in research.terms.items():
        assert (free.path(role) == research.path(role)) == (terms == OPEN_TERMS)


@pytest.mark.parametrize("pack, terms", [("open", "any use"), ("research", "non-commercial")])
def test_a_result_says_which_terms_apply(clip, pack, terms):
    assert facetrack("track", clip, "-o", clip.with_suffix(".csv"), "--models", pack).returncode == 0
    assert terms in json.loads(clip.with_suffix(".json").read_text())["settings"]["terms"]


def test_a_folder_named_open_is_reached_by_its_path():
    assert located("./open") == located(Path("open")) == Path("open")
    assert (located("open") / MANIFEST).is_file()
