"""Unrelated photos, crops, and loading results: what docs/photos.md and docs/research.md promise."""

from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pandas
import pytest

from tests.helpers import encode
from tracker import (
    Cropper,
    FaceTracker,
    TrackerError,
    find_faces,
    load_results,
    photos_to_dataframe,
    process_video,
    to_arrays,
    track_video,
)
from tracker.cli import main
from tracker.geometry.measures import nme
from tracker.video.reader import Video


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_photos_gives_a_row_for_every_face_and_for_every_photo_without(demo_frames, collins, capsys):
    Path("in/deeper").mkdir(parents=True)
    cv2.imwrite("in/deeper/two, é.png", demo_frames[0])
    cv2.imwrite("in/wall.png", 0 * collins)
    cv2.imwrite("=one.png", collins)
    Path("in/broken.jpg").write_text("junk")
    assert main(["photos", "in", "=*.png", "-o", "faces.csv"]) == 1
    assert "broken.jpg: not a picture" in capsys.readouterr().err
    table = pandas.read_csv("faces.csv")
    assert table.file.tolist() == [
        "in/broken.jpg",
        *["in/deeper/two, é.png"] * 2,
        "in/wall.png",
        "./=one.png",
    ]
    assert table.success.tolist() == [0, 1, 1, 0, 1] and table.error.count() == 1
    assert table.x_30[4] == pytest.approx(FaceTracker().update(collins)[0].landmarks[30, 0], abs=0.01)
    pandas.testing.assert_frame_equal(
        photos_to_dataframe(find_faces(["in", "=one.png"])), table, check_dtype=False
    )


def test_a_photo_over_the_limit_for_frames_is_measured_in_its_own_pixels(collins, scene):
    small = scene((collins, 400, 0), size=(1400, 280))
    cv2.imwrite("huge.jpg", cv2.resize(small, None, None, 6, 6))
    ((face,),) = (photo.faces for photo in find_faces("huge.jpg"))
    assert nme((face.landmarks + 0.5) / 6 - 0.5, FaceTracker().update(small)[0].landmarks) < 1.5


@pytest.mark.parametrize("part", ["face", "mouth"])
def test_a_crop_is_the_same_however_the_face_is_placed(part, collins):
    crops = []
    for degrees, scale in ((0, 1), (25, 2.5), (-20, 0.8)):
        matrix = cv2.getRotationMatrix2D((140, 140), degrees, scale) + [[0, 0, 260], [0, 0, 260]]
        picture = cv2.warpAffine(collins, matrix, (800, 800))
        (face,) = FaceTracker().update(picture)
        crops.append(crop := Cropper(part, 96).crop(picture, face))
        np.testing.assert_allclose(cv2.transform(crop.landmarks[None], crop.to_frame)[0], face.landmarks)
        plain = cv2.warpAffine(
            picture, crop.to_frame, (96, 96), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
        )
        assert np.abs(crop.picture.astype(int) - plain).mean() < 3
    for crop in crops[1:]:
        assert np.abs(crop.landmarks - crops[0].landmarks)[48:].mean() < 2
    shown = crops[0].landmarks[48:] if part == "mouth" else crops[0].landmarks
    assert (np.abs(shown.mean(0) - 48) < 10).all() and np.ptp(shown[:, 0]) > 40


def test_crops_take_a_size_and_a_margin(collins, gappy):
    (face,) = FaceTracker().update(collins)
    plain, wide = (Cropper("face", 100, margin).crop(collins, face).landmarks - 49.5 for margin in (0, 0.5))
    np.testing.assert_allclose(wide, plain / 2, atol=1e-6)
    assert main(["track", gappy, "--face-crops", "--crop-size", "64", "--crop-margin", "0.2"]) == 0
    assert next(Video("a.face0.crop.mp4").frames()).pixels.shape == (64, 64)
    assert main(["track", gappy, "--face-crops", "--crop-margin", "9"]) == 1


@pytest.mark.parametrize("name", ["liveportrait_d18.mp4", "liveportrait_d6.mp4", "liveportrait_d3.mp4"])
def test_a_crop_holds_the_whole_face_with_the_jaw_wide_open(data, name):
    cropper, results = Cropper(), track_video(data / "video" / name, pictures=True, analyse=False)
    points = np.array([cropper.crop(one.picture, face).landmarks for one in results for face in one.faces])
    assert points.min() > 0 and points.max() < 223


def test_steadying_takes_out_jitter(collins):
    rng, tracker, cropper, corners = np.random.default_rng(0), FaceTracker(), Cropper(), []
    for _ in range(30):
        picture = np.clip(collins + rng.normal(0, 10, collins.shape), 0, 255).astype(np.uint8)
        (face,) = tracker.update(picture)
        corners.append([each.crop(picture, face).to_frame[:, 2] for each in (cropper, Cropper())])
    steadied, raw = np.abs(np.diff(corners, axis=0)).mean((0, 2))
    assert steadied < 0.6 * raw


def test_pictures_are_in_the_landmarks_coordinates_and_change_no_result(short_frames):
    squeezed = [cv2.resize(frame, (240, 288)) for frame in short_frames]
    path = encode(
        "a.mp4", squeezed, prepare=lambda s: setattr(s.codec_context, "sample_aspect_ratio", Fraction(4, 3))
    )
    results, plain = list(track_video(path, pictures=True)), list(track_video(path))
    assert np.abs(results[9].picture.astype(int) - short_frames[9]).mean() < 5
    np.testing.assert_array_equal(to_arrays(results)["landmarks"], to_arrays(plain)["landmarks"])
    with pytest.raises(TrackerError, match="pictures=True"):
        Cropper().crop(plain[0].picture, plain[0].faces[0])


@pytest.fixture
def gappy(short_frames):
    return encode("a.mp4", short_frames[:3] + [0 * short_frames[0]] * 2 + short_frames[5:8])


def test_crop_videos_have_a_frame_for_every_row(gappy):
    assert main(["track", gappy, "--face-crops", "--mouth-crops"]) == 0
    for name, size in (("a.face0.crop.mp4", 224), ("a.face0.mouth.mp4", 96)):
        frames = np.array([frame.pixels for frame in Video(name).frames(colour=True)])
        assert frames.shape == (8, size, size, 3)
        assert (frames.mean((1, 2, 3)) > 20).tolist() == [1, 1, 1, 0, 0, 1, 1, 1]
    assert main(["track", "."]) == 0 and len(pandas.read_csv("study.csv")) == 1  # crops are no input


def test_loading_gives_each_persons_arrays_with_gaps(gappy):
    process_video(gappy, "a.csv", second_pass=False, blendshapes=True)
    (person,), direct = load_results("a.csv").values(), to_arrays(track_video(gappy))
    assert person["seen"].tolist() == [1, 1, 1, 0, 0, 1, 1, 1] and person["timestamp"][4] == 0.16
    assert person.keys() - {"seen"} == direct.keys() - {"face_id"} and np.isnan(person["pose"][3:5]).all()
    for name in direct.keys() - {"face_id", "person"}:
        np.testing.assert_allclose(person[name][person["seen"]], direct[name], atol=0.051)


def test_loading_format_1_and_files_as_spreadsheets_save_them(gappy):
    process_video(gappy, "a.csv")
    table, whole = pandas.read_csv("a.csv"), load_results("a.csv")[0]
    table.loc[::-1, :"mouth_open"].to_csv("old.csv", index=False, encoding="utf-8-sig", lineterminator="\r\n")
    old = load_results("old.csv")[0]
    np.testing.assert_array_equal(old["landmarks"], whole["landmarks"])
    assert old["gaze_angle"].shape == (8, 2) and np.isnan(old["gaze_angle"]).all() and old["person"] is None
    table.to_csv("semi.csv", sep=";", index=False)
    table.astype({"x_3": str}).assign(x_3="1,5").to_csv("comma.csv", index=False)
    Path("a.json").write_text('{"program": "lcaam-tracker", "format": 3}')
    for name, cause in {"semi": "commas", "comma": "row 1 .* x_3", "a": "newer", "none": "No such"}.items():
        with pytest.raises(TrackerError, match=cause):
            load_results(f"{name}.csv")


@pytest.mark.parametrize("option", ["second_pass", "overlay", "report", "per_person", "blendshapes", "typo"])
def test_track_video_refuses_what_it_cannot_do(option, clip):
    with pytest.raises(TrackerError, match=option):
        track_video(clip, **{option: True})
