import os
import sys

import cv2
import numpy as np
import pandas
import pytest
from PIL import Image

from tracker import FaceTracker, align_photos
from tracker.cli import main
from tracker.geometry.measures import nme
from tracker.geometry.pts import read_pts, write_pts
from tracker.tuning import Tuning


@pytest.fixture
def truth(collins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("plain.png", collins)
    return FaceTracker().update(collins)[0].landmarks


def test_photos_as_people_save_them(truth, collins, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(collins[..., ::-1])).save("turned é.jpg", exif=exif, quality=95)
    cv2.imwrite("=grey.png", cv2.cvtColor(collins, cv2.COLOR_BGR2GRAY))
    cv2.imwrite("alpha.png", cv2.cvtColor(collins, cv2.COLOR_BGR2BGRA))
    cv2.imwrite("plain.tif", collins.astype(np.uint16) * 257)
    cv2.imwrite("wall.png", 0 * collins)
    (tmp_path / "broken.jpg").write_text("junk")
    for _ in range(2):  # a rerun may replace its own files
        assert main(["align", ".", "-o", "out"]) == 1
    table = pandas.read_csv("out/scores.csv").set_index("photo")
    assert table.error.dropna().to_dict() == {
        "broken.jpg": "not a picture that can be read",
        "wall.png": "no face found",
    }
    assert "./=grey.png" in table.index and table.pts.nunique() == 5
    assert all(nme(read_pts(tmp_path / "out" / name), truth) < 1 for name in table.pts.dropna())


def test_labels_beside_the_photos_are_not_replaced(truth, tmp_path):
    (tmp_path / "plain.pts").write_text("mine")
    assert main(["align", "plain.png", "-o", "."]) == 1 and (tmp_path / "plain.pts").read_text() == "mine"


def test_a_bad_photo_is_rescued_from_the_good(truth, collins):
    cv2.imwrite(
        "bad.png", cv2.ellipse(cv2.blur(collins, (15, 1)), ((140, 185), (110, 80), 0), (120, 140, 185), -1)
    )
    (alone,), (_, joint) = align_photos(["bad.png"]), align_photos(["plain.png", "bad.png"])
    assert joint.rescued and nme(joint.landmarks, truth) < nme(alone.landmarks, truth)


def test_in_a_huge_group_photo_the_sets_own_person_is_chosen(truth, collins, hopper, scene):
    group = scene((cv2.resize(hopper, (350, 350)), 370, 0), (collins, 0, 0))
    cv2.imwrite("group.jpg", cv2.resize(group, None, None, 7, 7))
    assert nme((align_photos(["plain.png", "group.jpg"])[1].landmarks + 0.5) / 7 - 0.5, truth) < 1.5


def test_evaluate(truth, collins, tmp_path, capsys):
    cv2.imwrite("wall.png", 0 * collins)
    for name in ("plain", "wall"):
        write_pts(tmp_path / f"{name}.pts", truth + 0.03 * (truth[45] - truth[36]))
    assert main(["evaluate", "."]) == 0
    assert "faces 2  NME 3.00  found 50.0%  failure 50.0%" in capsys.readouterr().out
    assert cv2.imread("error-curve.png").shape == (400, 600, 3)


def test_evaluate_finds_labels_with_a_capital_suffix(truth, tmp_path, capsys):
    write_pts(tmp_path / "plain.PTS", truth)
    assert main(["evaluate", "."]) == 0 and "faces 1 " in capsys.readouterr().out


def test_two_peoples_photos_of_one_name_and_corrections_are_all_kept(truth, collins, hopper, tmp_path):
    def align(who):
        assert main(["align", who, "-o", "pts"]) == 0
        return {path.name: path.read_bytes() for path in (tmp_path / "pts").glob("[!.]*")}

    for who, picture in (("ann", collins), ("bob", hopper)):
        (tmp_path / who).mkdir()
        cv2.imwrite(f"{who}/IMG_1.png", picture)
    ann, both = align("ann"), align("bob")
    assert ann.items() < both.items() and b"IMG_1-2.pts" in both["scores-2.csv"] and align("ann") == both
    write_pts(tmp_path / "pts/IMG_1.pts", truth + 5)
    assert align("ann")["IMG_1-3.pts"] == ann["IMG_1.pts"]
    np.testing.assert_allclose(read_pts(tmp_path / "pts/IMG_1.pts"), truth + 5, atol=0.001)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no Latin-1 names")
def test_align_goes_on_in_its_own_folder_after_a_full_disk_or_a_spreadsheet(truth, tmp_path):
    photo = (tmp_path / "plain.png").rename(os.fsdecode(b"caf\xe9.png"))
    assert main(["align", ".", "-o", "pts"]) == 0
    (pts := tmp_path / "pts" / photo.with_suffix(".pts")).write_text("")
    (tmp_path / "pts/scores.csv").write_text("photo;pts\r\n")
    assert main(["align", ".", "-o", "pts"]) == 0 and nme(read_pts(pts), truth) < 1
    assert (tmp_path / "pts/scores.csv").read_text() == "photo;pts\n" and (
        tmp_path / "pts/scores-2.csv"
    ).exists()


def test_one_head_places_covered_points_and_leaves_clear_photos_alone(truth, collins):
    cv2.imwrite("bad.png", cv2.ellipse(collins.copy(), (truth[4], (130, 150), 0), (120, 140, 185), -1))
    unrescued = Tuning(admit_above=2.0)  # no good set, so the head alone acts
    (alone,), (*clear, joint) = (
        align_photos(names, tuning=unrescued) for names in (["bad.png"], ["plain.png"] * 3 + ["bad.png"])
    )
    assert joint.rescued and nme(joint.landmarks, truth) < 0.8 * nme(alone.landmarks, truth)
    assert not any(photo.rescued for photo in clear)
