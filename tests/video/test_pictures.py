"""Pictures as video: numbered folders, pages and animations."""

import cv2
import numpy as np
import pytest
from PIL import Image

from tracker import DamagedVideoError, TrackerError
from tracker.cli import main
from tracker.video.reader import Video


def timed(path, rate=10):
    return [(frame.number, frame.timestamp) for frame in Video(path, rate).frames()]


def write(folder, pictures, numbers):
    for number, picture in zip(numbers, pictures, strict=False):
        cv2.imwrite(str(folder / f"cam2_{number:04}.png"), picture)
    return folder


@pytest.mark.parametrize("name, step", [("a.tif", 0.1), ("a.png", 0.05), ("a.webp", 0.05)])
def test_every_page_or_frame_of_one_file(name, step, short_frames, tmp_path):
    first, *rest = (Image.fromarray(frame[..., ::-1]) for frame in short_frames[:6])
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=50, lossless=True, method=0)
    frames = list(Video(tmp_path / name, 10).frames(colour=True))
    assert [frame.timestamp for frame in frames] == pytest.approx(np.arange(6) * step)
    np.testing.assert_array_equal([frame.pixels for frame in frames], short_frames[:6])


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("name", ["a.tif", "a.png"])
def test_a_cut_animation_keeps_its_first_frames(name, short_frames, tmp_path):
    first, *rest = map(Image.fromarray, short_frames[:6])
    first.save(path := tmp_path / name, save_all=True, append_images=rest)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    frames = []
    with pytest.raises(DamagedVideoError, match="all after it is lost"):
        frames.extend(Video(path).frames())
    assert len(frames) == 3


def test_missing_numbers_and_an_empty_first_picture_keep_their_places(short_frames, tmp_path):
    (write(tmp_path, short_frames, [1, 2, 3, 6, 7]) / "cam2_0000.png").touch()
    frames = []
    with pytest.raises(DamagedVideoError, match=r"3 frame\(s\) lost from 0.00 s to 0.50 s"):
        frames.extend((frame.number, frame.timestamp) for frame in Video(tmp_path, 10).frames())
    assert frames == [(2, 0.1), (3, 0.2), (4, 0.3), (7, 0.6), (8, 0.7)]


@pytest.mark.parametrize("numbers", [(5, 10, 15, 20), (1000, 1033, 1067, 1100)])
def test_numbers_may_count_in_steps_and_a_stray_picture_is_no_frame(numbers, short_frames, tmp_path):
    cv2.imwrite(str(tmp_path / "cover.png"), short_frames[0])
    assert timed(write(tmp_path, short_frames, numbers)) == [(1, 0), (2, 0.1), (3, 0.2), (4, 0.3)]


def test_a_folder_of_one_numbered_picture(short_frames, tmp_path):
    (tmp_path / "in").mkdir()
    cv2.imwrite(str(tmp_path / "in/0000.png"), short_frames[0])
    assert main(["track", str(tmp_path / "in"), "-o", str(tmp_path / "a.csv")]) == 0


def test_unrelated_photos_are_refused_with_the_right_command(collins, hopper, tmp_path):
    with pytest.raises(TrackerError, match="facetrack photos"):
        Video(write(tmp_path, [collins, hopper[::-1], 255 - collins, hopper], range(4)))
