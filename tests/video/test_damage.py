"""Damage is reported as what was really lost, and the frames that remain keep their true times."""

import av
import numpy as np
import pytest

from tests.helpers import encode
from tracker import DamagedVideoError
from tracker.video.reader import Video

COUNT = 60


@pytest.fixture(scope="module")
def frames():
    """Noise, so that each takes room, under a band whose grey level tells its number."""
    pictures = np.random.default_rng(0).integers(256, size=(COUNT, 96, 128, 3), dtype=np.uint8)
    pictures[:, :32] = 8 + 4 * np.arange(COUNT)[:, None, None, None]
    return list(pictures)


def read(path):
    """Each frame's time in frames, the number that it shows, and the message."""
    found, message = [], ""
    try:
        found.extend(
            (f.timestamp * 25, (f.pixels[:24].mean() - 8) / 4) for f in Video(path).frames(colour=True)
        )
    except DamagedVideoError as error:
        message = str(error)
    return *np.array(found).T, message


def zeroed(path, start, size):
    data = bytearray(path.read_bytes())
    data[start : start + size] = bytes(size)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    "name, settings",
    [
        ("a.avi", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("a.mov", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("a.webm", {"codec": "libvpx", "options": {"g": "5"}}),
        ("a.mkv", {"codec": "mjpeg", "pixels": "yuvj420p"}),
        ("a.wmv", {"codec": "wmv2", "options": {"g": "1"}}),
        ("a.ts", {"options": {"g": "1"}}),
    ],
)
def test_a_zeroed_tenth(name, settings, frames, tmp_path):
    path = encode(tmp_path / name, frames, **settings)
    _, clean, message = read(path)
    assert message == ""
    size = path.stat().st_size
    times, shown, message = read(zeroed(path, int(0.45 * size), size // 10))
    assert len(times) < COUNT and f": {COUNT - len(times)} frame(s) lost" in message
    np.testing.assert_allclose(shown[-10:], clean[-10:], atol=0.3)
    np.testing.assert_allclose(times[-10:], np.arange(COUNT)[-10:])


def test_a_gif_ends_at_its_damage_since_it_has_no_clock(frames, tmp_path):
    path = encode(tmp_path / "a.gif", frames, "gif", "rgb8")
    assert read(path)[2] == ""
    times, _, message = read(zeroed(path, path.stat().st_size // 2, path.stat().st_size // 10))
    assert 25 < len(times) < 35 and f"damaged at {len(times) / 25:.2f} s" in message


def test_a_lost_hevc_packet_costs_one_frame(frames, tmp_path):
    options = {"x265-params": "log-level=0:keyint=30:bframes=0:pools=none", "preset": "ultrafast"}
    path = encode(tmp_path / "a.mp4", frames, "libx265", options=options)
    with av.open(path) as container:
        packet = list(container.demux(video=0))[5]
    times, _, message = read(zeroed(path, packet.pos, packet.size))
    assert len(times) == COUNT - 1 and "1 frame(s) lost at 0.20 s" in message


@pytest.mark.parametrize("bit", [0x08, 0x10])  # of the stamp's middle byte: 1.5 and 2.9 seconds
@pytest.mark.parametrize("frame", [10, 45])
def test_a_flipped_bit_in_a_stamp_shifts_no_later_time(bit, frame, frames, tmp_path):
    data = bytearray(encode(tmp_path / "a.ts", frames, options={"g": "1"}).read_bytes())
    starts = [at for at in range(len(data)) if data[at : at + 4] == b"\0\0\1\xe0"]
    data[starts[frame] + 11] ^= bit
    (tmp_path / "a.ts").write_bytes(data)
    times, _, message = read(tmp_path / "a.ts")
    np.testing.assert_allclose(times, np.arange(COUNT), atol=0.01)
    assert "damaged" in message


@pytest.mark.parametrize("name, codec", [("a.webm", "libvpx"), ("a.wmv", "wmv2"), ("a.avi", "mpeg4")])
def test_frames_that_the_camera_dropped_are_no_damage(name, codec, frames, tmp_path):
    stamps = [40 * (number + 5 * (number // 20)) for number in range(COUNT)]
    times, _, message = read(encode(tmp_path / name, frames, codec, times=stamps))
    np.testing.assert_allclose(40 * times, stamps, atol=1)
    assert message == ""
