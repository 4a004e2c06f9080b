"""The recipe, at an effort that only shows that every stage runs and what each may read."""

import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from tracker import FaceTracker
from tracker.alignment.models import Models, load_models
from tracker.cli import main
from tracker.geometry.measures import nme
from tracker.geometry.pts import write_pts
from tracker.geometry.window import placement_around
from tracker.pack.manifest import OPEN_TERMS, Pack

torch = pytest.importorskip("torch")

from tracker.training.augment.tensors import uniform  # noqa: E402
from tracker.training.networks.loop import Run, train_network  # noqa: E402
from tracker.training.recipe import STAGES, Recipe, made_from  # noqa: E402
from tracker.training.sources import OpenData  # noqa: E402

TRAIN = ["--effort", "0.0001", "-o", "new"]


def test_a_resumed_run_repeats_an_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr("tracker.training.networks.loop.CHECKPOINT_EVERY", 4)

    def trained(name, batches=8):
        torch.manual_seed(0)
        network, left = (
            torch.nn.Sequential(torch.nn.Conv2d(2, 16, 3), torch.nn.Dropout()),
            iter(range(batches)),
        )

        def batch():
            next(left)
            return (uniform(0, 1, 4, 2, 5, 5),)

        train_network(name, network, batch, lambda x: network(x).square().mean(), 8, Run(tmp_path))
        return network[0].weight

    with pytest.raises(StopIteration):
        trained("broken", batches=6)
    assert torch.equal(trained("broken", batches=4), trained("whole"))


@pytest.fixture(scope="module")
def open_data(data, tmp_path_factory):
    """A few of each open set, and the checkpoints that hold their labels."""
    if not shutil.which("unshare"):
        pytest.skip("the labeller needs Linux")
    folder = tmp_path_factory.mktemp("open")
    for name in ("fair_face/train", "congress/450x550", "congress/metadata", "hands", "coco"):
        (folder / name).mkdir(parents=True)
    for name in ("head", "labellers", "mediapipe_to_68.json"):
        (folder / name).symlink_to(data / name)
    for path in sorted((data / "fairface/train").glob("*.webp"))[::40]:
        shutil.copy(path, folder / "fair_face/train")
    for name in ("hands/0.png", "coco/0.png"):
        cv2.imwrite(folder / name, np.random.default_rng(0).integers(256, size=(99, 99, 3), dtype=np.uint8))
    (folder / "coco/index.csv").write_text("file,face_score\n0.png,0")
    return folder


@pytest.fixture
def quickly(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tracker.training.networks.export.RANGE_SAMPLES", 4)
    monkeypatch.setattr("tracker.training.data.selection.HELD_BACK", 2)
    monkeypatch.setattr("tracker.training.fitting.fitter.UNSEEN", 4)
    monkeypatch.setattr("tracker.training.fitting.examples.FRAMES", 16)


def test_an_open_run_reads_no_shipped_file_and_learns_no_held_back_face(open_data, quickly, monkeypatch):
    path_of = Pack.path

    def own_path(pack, role):
        assert (path := path_of(pack, role)).parent == Path("new")
        return path

    monkeypatch.setattr(Pack, "path", own_path)
    # Networks of one step follow a face only by chance, and the last stage is refused if they do not.
    refused = main(["train", str(open_data), *TRAIN])
    wanted = {"format.json", *(stage.file for stage in STAGES.values())}
    assert {path.name for path in Path("new").iterdir()} == wanted - (
        {"evaluator_tracked.npz"} if refused else set()
    )
    assert Pack(Path("new")).whole_terms == OPEN_TERMS
    made = Recipe(open_data, Path("new"), Path("checkpoints"), effort=0.0001)._materials
    learnt = {*made.bank.photo, *made.real[0].photo, *made.puppets[0].photo}
    assert len(made.held_back.photo) and learnt.isdisjoint(made.held_back.photo)
    assert main(["train", str(open_data), *TRAIN, "--seed", "1"]) == 1  # these checkpoints are of another run


def test_own_faces_go_on_from_a_pack_and_bind_only_what_they_went_into(open_data, quickly, demo_frames):
    for number, frame in enumerate(demo_frames[:36:6]):
        (folder := Path("faces" if number else "unseen")).mkdir(exist_ok=True)
        for face in FaceTracker().update(frame):
            cv2.imwrite(picture := folder / f"{number}-{face.face_id}.png", frame)
            write_pts(picture.with_suffix(".pts"), face.landmarks)
    own = ["--faces", "faces", "--start", "research", "--terms", "ours alone"]
    assert main(["train", str(open_data), *TRAIN, *own, "--validation", "faces"]) == 1
    assert main(["train", str(open_data), *TRAIN, *own, "--validation", "unseen"]) == 0
    grown, shipped = Models(Path("new")), load_models()
    assert grown.terms["expression"] == OPEN_TERMS and grown.terms["gallery"] == "ours alone"
    assert grown.terms["frame"] == grown.terms["evaluator_tracked"] == f"{shipped.terms['frame']}; ours alone"
    window = placement_around(face.landmarks)
    for network in ("frame_net", "keyframe_net"):  # one step leaves them as they were
        assert nme(*(getattr(pack, network).predict(frame, window).shape for pack in (grown, shipped))) < 1


def test_a_new_network_outdates_everything_that_was_measured_on_it():
    assert made_from("frame") == {"priors", "evaluator_still", "evaluator_tracked"}
    assert made_from("identity") == {"odds", "evaluator_tracked"} and made_from("eyes") == {"units"}


def test_training_does_not_add_to_an_older_formats_files(tmp_path, monkeypatch):
    monkeypatch.setattr(OpenData, "check", lambda _: None)
    (tmp_path / "format.json").write_text('{"format": 2}')
    assert main(["train", "data", "-o", str(tmp_path), "--checkpoints", str(tmp_path / "c")]) == 1
    assert Models(tmp_path).format == 2
