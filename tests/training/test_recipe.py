import cv2
import numpy as np
import pytest

from tracker import FaceTracker, TrackerError
from tracker.alignment.models import Models, load_models
from tracker.cli import main
from tracker.geometry.measures import nme
from tracker.geometry.pts import write_pts
from tracker.training.augment import Augmenter
from tracker.training.faces import labelled_face
from tracker.training.sequences import animated


def test_labels_follow_the_warps(collins):
    models, shape = load_models(), FaceTracker().update(collins)[0].landmarks
    face, augmenter = labelled_face(collins, shape), Augmenter([], np.random.default_rng(0))
    samples = [augmenter.window(face, 1) for _ in range(20)]
    assert (
        np.mean([nme(models.locator.read(w, np.eye(2, 3)).located[:, :2], truth) for w, truth in samples])
        < 2.5
    )
    frames = animated(face.picture, face.shape, 10, 160, augmenter.rng)
    assert np.mean([nme(FaceTracker().update(frame)[0].landmarks, truth) for frame, truth in frames]) < 2


def test_a_resumed_run_repeats_an_unbroken_one(tmp_path):
    torch = pytest.importorskip("torch")
    from tracker.training.loop import tensor, train_network

    def trained(name, until=None):
        torch.manual_seed(0)
        network = torch.nn.Sequential(torch.nn.Conv2d(2, 16, 3), torch.nn.Dropout())
        train_network(
            network,
            lambda rng: network(tensor(rng.random((4, 2, 5, 5)))).square().mean(),
            8,
            tmp_path / name,
            0,
            until=until,
        )
        return network[0].weight

    half = trained("broken.pt", until=4)
    assert torch.equal(trained("broken.pt"), whole := trained("whole.pt")) and not torch.equal(half, whole)


def test_train_makes_every_shipped_file(tmp_path, demo_frames, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    for folder in ("faces", "unseen", "walls"):
        (tmp_path / folder).mkdir()
    boxes = ["image,x,y,width,height"]
    for number, frame in enumerate(demo_frames[:36:6]):
        cv2.imwrite(f"walls/{number}.png", frame[:, :60])
        for face in FaceTracker().update(frame):
            stem = tmp_path / ("faces" if number else "unseen") / f"{number}-{face.face_id}"
            cv2.imwrite(f"{stem}.png", frame)
            write_pts(stem.with_suffix(".pts"), face.landmarks)
            boxes += [
                ",".join(map(str, [f"{stem.name}.png", *cv2.boundingRect(face.landmarks.astype(np.float32))]))
            ] * bool(number)
    (tmp_path / "faces/boxes.csv").write_text("\n".join(boxes))
    # Files already in the output are kept, and tracking needs these two to be well trained.
    (tmp_path / "new").mkdir()
    for name in ("detector.onnx", "locator.onnx"):
        (tmp_path / "new" / name).write_bytes((load_models().folder / name).read_bytes())
    command = "train --faces faces --validation unseen --boxes faces --backgrounds walls".split()
    command += "--people faces -o new --effort 0.0004".split()
    assert main(command) == 0
    assert len(FaceTracker(models=Models(tmp_path / "new")).update(demo_frames[0])) == 2
    for name in ("detector.onnx", "locator.onnx"):
        (tmp_path / "new" / name).unlink()
    monkeypatch.setattr("tracker.training.recipe.Recipe._tracked_evaluator", lambda _, path: path.touch())
    assert main(command) == 0
    assert {path.name for path in (tmp_path / "new").iterdir()} == {
        path.name for path in load_models().folder.iterdir()
    } - {"README.md"}
    assert main([*command, "--seed", "1"]) == 1  # these checkpoints are of another run


def test_models_of_a_later_format_are_refused(tmp_path):
    (tmp_path / "format.json").write_text('{"format": 2}')
    with pytest.raises(TrackerError, match="newer"):
        FaceTracker(models=tmp_path)
