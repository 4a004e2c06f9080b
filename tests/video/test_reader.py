"""Video as people bring it gives the same landmarks as a clean file."""

import threading
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from av.stream import Disposition

from tests.helpers import add_tone, encode
from tracker import DamagedVideoError, FaceTracker, TrackerError, track_video
from tracker.geometry.measures import nme
from tracker.geometry.picture import SAME, grey, resampled
from tracker.video.reader import Video

STEADY = np.arange(20) / 25


@pytest.fixture(scope="module")
def check(short_frames):
    tracker = FaceTracker()
    clean = np.stack(
        [tracker.update(frame, time)[0].landmarks for frame, time in zip(short_frames, STEADY, strict=True)]
    )

    def check(path, times=STEADY, within=1.0, **options):
        results = list(track_video(path, **options))
        assert [result.frame for result in results] == list(range(1, 21))
        np.testing.assert_allclose([result.timestamp for result in results], times, atol=0.002)
        assert nme(np.stack([result.faces[0].landmarks for result in results]), clean).mean() < within

    return check


def first_luma(path):
    picture = next(Video(path).frames()).pixels
    return resampled(picture, SAME, (-0.5, -0.5), 1.0, picture.shape[::-1]).astype(float)


@pytest.mark.parametrize(
    "name, settings",
    [
        ("café 100%d: a 'b'.mp4", {}),
        ("ten.mkv", {"pixels": "yuv420p10le"}),
        ("full.avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("rgb.mkv", {"codec": "ffv1", "pixels": "bgr0"}),
        ("packed.avi", {"codec": "rawvideo", "pixels": "yuyv422"}),
        ("no-times.h264", {}),
        ("b-frames.avi", {"codec": "mpeg4", "options": {"bf": "2"}}),
        ("b-frames-h264.avi", {}),
        ("late-start.ts", {}),
        ("browser.webm", {"codec": "libvpx", "container_options": {"live": "1"}}),
        ("long-sound.mkv", {"sound": 3}),
    ],
)
def test_formats(name, settings, tmp_path, short_frames, check):
    path = encode(tmp_path / name, short_frames, **settings)
    check(path)
    assert np.abs(first_luma(path) - grey(short_frames[0])).mean() < 2.5


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("mirror", [False, True])
def test_phone_rotation_and_mirroring(turns, mirror, tmp_path, short_frames, check):
    stored = [np.rot90(frame[:, ::-1] if mirror else frame, -turns) for frame in short_frames]
    check(
        encode(
            tmp_path / "phone.mp4",
            stored,
            prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirror),
        )
    )
    assert np.abs(first_luma(tmp_path / "phone.mp4") - grey(short_frames[0])).mean() < 2.5


def test_non_square_pixels(tmp_path, short_frames, check):
    squeezed = [cv2.resize(frame, (240, 288), interpolation=cv2.INTER_AREA) for frame in short_frames]
    check(
        encode(
            tmp_path / "a.mp4",
            squeezed,
            prepare=lambda s: setattr(s.codec_context, "sample_aspect_ratio", Fraction(4, 3)),
        )
    )
    shown = next(Video(tmp_path / "a.mp4").frames(colour=True)).pixels
    assert np.abs(first_luma(tmp_path / "a.mp4") - grey(shown)).mean() < 1.5


def test_variable_frame_rate(tmp_path, short_frames, check):
    times = np.cumsum([0, *np.random.default_rng(0).integers(20, 90, 19)])
    check(encode(tmp_path / "a.mkv", short_frames, times=(times + 5000).tolist()), times / 1000)


def test_odd_size(tmp_path, short_frames, check):
    check(encode(tmp_path / "a.mkv", [frame[:-1, :-3] for frame in short_frames], pixels="yuv444p"))


@pytest.mark.parametrize("top_first", [True, False])
def test_interlacing(top_first, tmp_path, short_frames, check):
    combed = [frame.copy() for frame in short_frames]
    for frame in combed:
        later = frame[int(top_first) :: 2]
        later[:] = np.roll(later, 9, axis=1)
    with av.open(tmp_path / "a.ts", "w") as output:
        stream = output.add_stream(
            "mpeg2video", 25, {"b": "8M", "flags": "+ildct+ilme"}, width=320, height=288
        )
        graph = av.filter.Graph()
        source = graph.add_buffer(width=320, height=288, format="yuv420p", time_base=Fraction(1, 25))
        graph.link_nodes(
            source, graph.add("setfield", "tff" if top_first else "bff"), graph.add("buffersink")
        ).configure()
        for picture in combed:
            graph.push(av.VideoFrame.from_ndarray(picture, "bgr24").reformat(format="yuv420p"))
            output.mux(stream.encode(graph.pull()))
        output.mux(stream.encode())
    check(tmp_path / "a.ts", within=1.3)


def test_joined_recordings_of_two_sizes(tmp_path, short_frames, check):
    halves = short_frames[:10], [cv2.resize(frame, (480, 432)) for frame in short_frames[10:]]
    (tmp_path / "a.ts").write_bytes(
        b"".join(encode(tmp_path / "part.h264", half).read_bytes() for half in halves)
    )
    check((tmp_path / "a.ts").rename(tmp_path / "a.h264"))


def test_a_clock_that_restarts_still_increases(tmp_path, short_frames):
    (tmp_path / "a.mpg").write_bytes(
        encode(tmp_path / "part.mpg", short_frames, "mpeg2video").read_bytes() * 2
    )
    np.testing.assert_allclose(
        [frame.timestamp for frame in Video(tmp_path / "a.mpg").frames()], np.arange(40) / 25, atol=0.002
    )


def with_cover_art(path, frames):
    with av.open(path, "w") as output:
        art = output.add_stream("mjpeg", width=640, height=640, pix_fmt="yuvj420p")
        art.disposition = Disposition.attached_pic
        stream = frames and output.add_stream("libx264", 25, {"crf": "10"}, width=320, height=288)
        add_tone(output, 0.8)
        output.mux(
            art.encode(av.VideoFrame.from_ndarray(np.zeros((640, 640, 3), np.uint8), "bgr24")) + art.encode()
        )
        for frame in [*frames, None] if frames else ():
            output.mux(stream.encode(None if frame is None else av.VideoFrame.from_ndarray(frame, "bgr24")))
    return path


def test_cover_art_is_not_the_video(tmp_path, short_frames, check):
    check(with_cover_art(tmp_path / "a.mp4", short_frames))
    with pytest.raises(TrackerError, match="no video stream"):
        Video(with_cover_art(tmp_path / "song.mp4", []))


def test_numbered_pictures_play_in_natural_order(tmp_path, short_frames, check):
    for number, frame in enumerate(short_frames):
        cv2.imwrite(str(tmp_path / f"frame{number}.png"), frame)
    check(tmp_path, fps=25)


def test_a_stretch_keeps_the_files_numbers_and_times(clip):
    assert [(r.frame, r.timestamp) for r in track_video(clip, start=0.2, end=0.3)] == [
        (6, 0.2),
        (7, 0.24),
        (8, 0.28),
    ]
    with pytest.raises(TrackerError, match="before the start"):
        list(track_video(clip, start=9))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
@pytest.mark.parametrize("harm", ["cut", "hole"])
@pytest.mark.parametrize("cores", [1, 8])  # with and without frame threads
def test_damage_keeps_every_frame_that_decodes_and_is_reported(
    name, harm, cores, tmp_path, short_frames, monkeypatch
):
    monkeypatch.setattr("tracker.video.decoder.core_count", lambda: cores)
    # Matroska can resume only at a cluster, so there must be one after the hole.
    layout = {"a.mp4": {"movflags": "faststart"}, "a.mkv": {"cluster_time_limit": "200"}}.get(name, {})
    path = encode(tmp_path / name, short_frames * 5, container_options=layout)
    whole, middle = path.read_bytes(), path.stat().st_size // 2
    path.write_bytes(
        whole[:middle] if harm == "cut" else whole[:middle] + bytes(20_000) + whole[middle + 20_000 :]
    )
    decodable = 0
    with av.open(path) as container:
        for packet in container.demux(video=0):
            try:
                decodable += len(packet.decode())
            except av.FFmpegError:
                continue
    times = []
    with pytest.raises(DamagedVideoError, match="cut off" if harm == "cut" else "lost"):
        times.extend(frame.timestamp for frame in Video(path).frames())
    assert len(times) >= decodable > 20 and (np.diff(times) > 0).all()


def test_frames_over_the_limit_are_refused_before_decoding(tmp_path):
    with pytest.raises(TrackerError, match="over the limit"):
        Video(encode(tmp_path / "a.mkv", [np.zeros((16, 8200, 3), np.uint8)], "ffv1"))


def test_a_reader_that_stops_early_leaves_no_thread_behind(clip):
    before = threading.active_count()
    results = track_video(clip)
    assert next(results).frame == 1
    results.close()
    assert threading.active_count() == before


def test_a_change_of_shape_is_fitted_not_stretched(tmp_path, short_frames, check):
    halves = short_frames[:10], [frame[:, 32:-32] for frame in short_frames[10:]]
    path = tmp_path / "a.h264"
    path.write_bytes(b"".join(encode(path, half).read_bytes() for half in halves))
    check(path)
    first, *_, last = track_video(path, pictures=True)
    assert last.faces[0].face_id == 0 and last.faces[0].pose.tz == pytest.approx(first.faces[0].pose.tz, 0.08)
    assert not last.picture[:, :32].any()
    assert np.abs(last.picture[:, 32:-32].astype(int) - halves[1][-1]).mean() < 4
