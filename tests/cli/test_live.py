import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import time
from unittest.mock import Mock

import numpy as np
import pandas
import pytest
from scipy.spatial.transform import Rotation

from tests.helpers import FACETRACK, encode, facetrack
from tracker import TrackerError
from tracker.cli import main
from tracker.output.window import Window
from tracker.video.camera import CameraChoice
from tracker.video.frame import Frame


def test_pose_goes_to_opentrack_only_while_there_is_a_face(tmp_path, short_frames):
    video = encode(tmp_path / "a.mp4", short_frames + [0 * short_frames[0]] * 8)
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as receiver:
        receiver.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{receiver.getsockname()[1]}"
        assert (
            main(
                [
                    "live",
                    "--camera",
                    str(video),
                    "--no-window",
                    "--opentrack",
                    address,
                    "-o",
                    str(tmp_path / "a.csv"),
                ]
            )
            == 0
        )
        rows = pandas.read_csv(tmp_path / "a.csv")
        receiver.setblocking(False)
        for row in rows.query("success == 1").itertuples():
            turn = Rotation.from_euler("XYZ", [row.pose_Rx, row.pose_Ry, row.pose_Rz])
            expected = [
                row.pose_Tx / 10,
                -row.pose_Ty / 10,
                row.pose_Tz / 10,
                *turn.as_euler("YXZ", degrees=True) * (1, -1, 1),
            ]
            assert struct.unpack("<6d", receiver.recv(99)) == pytest.approx(expected, abs=0.02)
        with pytest.raises(BlockingIOError):
            receiver.recv(99)
    assert set(rows.success) == {0, 1}


def test_rows_survive_an_unplugged_camera_and_are_never_replaced(tmp_path, collins, monkeypatch, capsys):
    def frames(self, announce):
        yield Frame(1, 0.0, collins)
        raise TrackerError("unplugged")

    monkeypatch.setattr(CameraChoice, "frames", frames)
    for message in ("unplugged", "exists"):
        assert main(["live", "--no-window", "-o", str(tmp_path / "a.csv")]) == 1
        assert message in capsys.readouterr().err and len(pandas.read_csv(tmp_path / "a.csv")) == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_no_display(clip):
    done = facetrack(
        "live", "--camera", clip, env={k: v for k, v in os.environ.items() if "DISPLAY" not in k}
    )
    assert done.returncode == 1 and "--no-window" in done.stderr


@pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool")
def test_the_window_and_its_keys(tmp_path, collins, scene):
    from PIL import ImageGrab

    video = tmp_path / "a.h264"
    video.write_bytes(encode(video, [scene((collins, 0, 40), size=(640, 360))] * 25).read_bytes() * 120)
    screen = subprocess.Popen(
        "Xvfb -displayfd 1 -noreset -nolisten tcp -screen 0 800x600x24".split(),
        stdout=subprocess.PIPE,
        text=True,
    )
    display = f":{screen.stdout.readline().strip()}"
    env = os.environ | {"DISPLAY": display, "PYTHONFAULTHANDLER": "1"}
    live = subprocess.Popen([*FACETRACK, "live", "--camera", video], env=env, cwd=tmp_path)

    def outline_x():
        pixels = np.asarray(ImageGrab.grab(xdisplay=display)).astype(int)
        columns = np.nonzero((pixels[..., 1] > 200) & (pixels[..., 1] - pixels[..., 0] > 90))[1]
        return columns.mean() if len(columns) > 100 else np.nan

    def wait_for(condition):
        deadline = time.monotonic() + 60
        while not condition():
            if time.monotonic() > deadline:
                live.send_signal(signal.SIGABRT)  # it then prints where each thread is stuck
                live.wait(20)
            assert live.poll() is None, f"the outline is at {outline_x()}"
            time.sleep(0.1)

    def press(key):
        subprocess.run(["xdotool", "mousemove", "320", "200", "key", key], env=env, check=True)
        time.sleep(0.3)

    try:
        wait_for(lambda: outline_x() > 400)  # mirrored at first
        press("m")
        wait_for(lambda: outline_x() < 300)
        press("r")
        wait_for(lambda: any(path.stat().st_size > 10_000 for path in tmp_path.glob("*.partial.csv")))
        for key in "txq":
            press(key)
        assert live.wait(20) == 0
    finally:
        live.kill()
        screen.terminate()
    (recording,) = tmp_path.glob("*.csv")
    assert "partial" not in recording.name and pandas.read_csv(recording).success.all()


def test_avatars_are_driven_and_the_neutral_key_reaches_them(clip, monkeypatch):
    from pythonosc.osc_packet import OscPacket

    class Keys:
        def __init__(self, triangles):
            self.keys = iter("nq")

        def show(self, *_):
            return next(self.keys)

        def close(self):
            pass

    taken = []
    monkeypatch.setattr("tracker.pipelines.live.Window", Keys)
    monkeypatch.setattr("tracker.output.avatars.motion.Neutral.take", lambda self: taken.append(self))
    with socket.socket(type=socket.SOCK_DGRAM) as vmc, socket.socket(type=socket.SOCK_DGRAM) as link:
        command = ["live", "--camera", str(clip), "--mirror"]
        for flag, receiver in (("--vmc", vmc), ("--livelink", link)):
            receiver.bind(("127.0.0.1", 0))
            receiver.settimeout(5)
            command += [flag, f"127.0.0.1:{receiver.getsockname()[1]}"]
        assert main([*command, "--landmarks-only"]) == 1
        assert main(command) == 0 and len(taken) == 2
        assert all(
            each.message.address.startswith("/VMC/Ext/") for each in OscPacket(vmc.recv(2000)).messages
        )
        assert link.recv(2000)[-245] == 61


@pytest.mark.parametrize("system, key", [("linux", "q"), ("darwin", "")])
def test_a_window_out_of_sight_quits_only_where_that_means_closed(system, key, collins, monkeypatch):
    for name, value in {"namedWindow": None, "imshow": None, "waitKey": -1, "getWindowProperty": 0}.items():
        monkeypatch.setattr(f"cv2.{name}", lambda *_, value=value: value)
    monkeypatch.setattr("subprocess.call", lambda *_, **__: 0)
    monkeypatch.setattr("sys.platform", system)
    assert Window(np.zeros((0, 3), int)).show(collins, [], "") == key


def test_a_reset_while_recording_gives_nobody_a_used_id(collins, hopper, tmp_path, monkeypatch):
    monkeypatch.setattr(
        CameraChoice, "frames", lambda *_: (Frame(n, n, p) for n, p in ((1, collins), (2, hopper)))
    )
    monkeypatch.setattr("tracker.pipelines.live.read_ahead", lambda source, live: source)
    monkeypatch.setattr("tracker.pipelines.live.Window", lambda _: Mock(show=lambda *_: "x"))
    assert main(["live", "-o", str(tmp_path / "a.csv")]) == 0
    assert pandas.read_csv(tmp_path / "a.csv").face_id.tolist() == [0, 1]
