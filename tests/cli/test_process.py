"""The command as a process: signals, what it leaves behind, and other systems' terminals."""

import errno
import io
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pandas
import pytest

from tests.helpers import FACETRACK, encode, facetrack
from tracker import FrameResult
from tracker.cli import main
from tracker.output.rows import StdoutRows
from tracker.pipelines.first_run import KERNELS, listed
from tracker.pipelines.options import Options

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


@pytest.fixture(autouse=True)
def inside(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_run_leaves_an_empty_home_folder_empty(clip, tmp_path):
    (home := tmp_path / "home").mkdir()
    env = {key: value for key, value in os.environ.items() if not key.startswith(("ORT_", "XDG_"))}
    done = facetrack("track", clip, "--overlay", env=env | {"HOME": str(home), "USERPROFILE": str(home)})
    assert done.returncode == 0
    assert [path for path in home.rglob("*") if path.is_file() and "numba" not in path.parts] == []


@posix
def test_sigterm_stops_a_batchs_workers_and_leaves_only_whole_rows(short_frames, tmp_path):
    data = encode(Path("a.h264"), short_frames).read_bytes() * 1000
    for name in ("a.h264", "b.h264"):
        Path(name).write_bytes(data)
    command = [*FACETRACK, "track", "a.h264", "b.h264", "-o", "out", "--jobs", "1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None and sum(p.stat().st_size for p in tmp_path.glob("out/*.csv")) < 50_000:
            time.sleep(0.02)
        process.terminate()
        errors = process.communicate(timeout=60)[1]  # a worker that lived on would hold the pipe open
    assert process.returncode == 130 and "Traceback" not in errors
    assert (
        os.listdir("out") == ["a.partial.csv"]
        and pandas.read_csv("out/a.partial.csv").mouth_open.notna().all()
    )


@posix
def test_sigterm_while_drawing_leaves_no_part_of_an_overlay(clip, monkeypatch):
    monkeypatch.setattr(
        "tracker.output.overlay.Overlay.finish", lambda _: signal.raise_signal(signal.SIGTERM)
    )
    assert main(["track", str(clip), "-o", "out", "--overlay"]) == 130
    assert sorted(os.listdir("out")) == ["talk.csv", "talk.json"]
    monkeypatch.undo()
    assert main(["track", str(clip), "-o", str(clip.with_name("out")), "--overlay"]) == 0
    assert clip.with_name("out").joinpath("talk.overlay.mp4").exists()


@posix
def test_ctrl_c_while_the_libraries_load_prints_nothing():
    program = """import signal, sys
sys.addaudithook(lambda event, about: event == "import" and about[0] == "numpy" and signal.raise_signal(2))
from tracker.cli import main
main(["demo"])"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True)
    assert (done.returncode, done.stderr) == (130, b"")


def test_windows_wildcards_and_a_code_page_that_cannot_spell_a_name(clip, monkeypatch):
    clip.rename("访谈 [1].mp4")
    monkeypatch.setattr(sys, "stdout", redirected := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["track", "* [1].mp4"]) == 0 and Path("访谈 [1].csv").exists()
    redirected.flush()
    assert rb"\u8bbf" in redirected.buffer.getvalue()


def test_windows_word_for_a_closed_pipe(monkeypatch):
    class Closed(io.BytesIO):
        def write(self, data):
            raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Closed()))
    with pytest.raises(BrokenPipeError):
        StdoutRows(Options().layout()).write(FrameResult(1, 0.0, []))


def test_the_list_of_kernels_to_compile_is_mostly_current(clip):
    assert main(["track", str(clip)]) == 0
    used = sum(signature in kernel.signatures for kernel, signature in listed())
    assert used > 0.6 * KERNELS.read_text().count("tracker."), "run: python -m tracker.pipelines.first_run"
