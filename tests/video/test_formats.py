"""Pictures as phones save them, and video with rare colours or fields."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pandas
import pytest

from tests.helpers import encode
from tracker import TrackerError, enrol, track_video
from tracker.cli import main
from tracker.video.pictures import pillow, read_picture
from tracker.video.reader import Video


def test_every_kind_of_photo_is_read_and_other_files_are_counted(collins, tmp_path, capsys):
    (folder := tmp_path / "in").mkdir()
    for name, settings in {"a.png": {}, "b.HEIC": {"tile_size": 128}, "c.avif": {}, "d.jfif": {}}.items():
        pillow().fromarray(collins[..., ::-1]).save(folder / name, quality=95, **settings)
    (folder / "e.cr2").touch()
    assert b"grid" in (folder / "b.HEIC").read_bytes()  # it is tiled
    assert main(["photos", str(folder), "-o", str(tmp_path / "a.csv")]) == 0
    rows = pandas.read_csv(tmp_path / "a.csv")
    assert rows.success.tolist() == [1] * 4 and np.ptp(rows.x_30) < 1
    assert "passed over 1 file(s) not taken for photos: 1 .cr2" in capsys.readouterr().err
    assert (
        len(next(track_video(folder / "b.HEIC")).faces) == 1
        and len(enrol({"Ann": folder})["Ann"].samples) == 4
    )


def test_running_out_of_memory_is_not_called_damage(collins, tmp_path, monkeypatch):
    def too_large(_):
        raise MemoryError

    cv2.imwrite(tmp_path / "1.png", collins)
    monkeypatch.setattr("tracker.video.pictures.as_shown", too_large)
    for read in (lambda: read_picture(tmp_path / "1.png"), lambda: Video(tmp_path)):
        with pytest.raises(TrackerError, match="not enough memory"):
            read()


@pytest.mark.parametrize("matrix", ["YCgCo", "bt2020c", "ICtCp"])
def test_an_overlay_of_any_colour_matrix(matrix, short_frames, tmp_path):
    path = encode(tmp_path / "a.h264", short_frames[:4], options={"x264-params": f"colormatrix={matrix}"})
    with av.open(path) as container:
        assert next(container.decode(video=0)).colorspace in (8, 10, 14)
    assert main(["track", str(path), "-o", str(tmp_path / "out"), "--overlay"]) == 0
    assert len(list(Video(tmp_path / "out/a.overlay.mp4").frames())) == 4


def test_ycgco_has_its_true_colours(tmp_path):
    planes = np.broadcast_to(np.uint8([105, 113, 208])[:, None, None], (3, 32, 32)).copy()
    with av.open(tmp_path / "a.mp4", "w") as output:
        stream = output.add_stream("libx264", 25, {"qp": "0"}, width=32, height=32, pix_fmt="yuv444p")
        frame = av.VideoFrame.from_ndarray(planes, "yuv444p")
        for one in (frame, stream.codec_context):
            one.colorspace, one.color_range = 8, 2
        output.mux(stream.encode(frame) + stream.encode())
    assert next(Video(tmp_path / "a.mp4").frames(colour=True)).pixels[9, 9] == pytest.approx(
        (40, 90, 200), abs=2
    )


def test_dv_is_read_from_its_bottom_field(tmp_path):
    picture = np.zeros((576, 720, 3), np.uint8)
    picture[1::2] = 200
    graph = av.filter.Graph()
    source = graph.add_buffer(width=720, height=576, format="yuv420p", time_base=Fraction(1, 25))
    graph.link_nodes(source, graph.add("setfield", "bff"), graph.add("buffersink")).configure()
    with av.open(tmp_path / "a.dv", "w") as output:
        stream = output.add_stream("dvvideo", 25, width=720, height=576, pix_fmt="yuv420p")
        for _ in range(2):
            graph.push(av.VideoFrame.from_ndarray(picture, "bgr24").reformat(format="yuv420p"))
            output.mux(stream.encode(graph.pull()))
    assert all(frame.pixels.mean() > 180 for frame in Video(tmp_path / "a.dv").frames(colour=True))
