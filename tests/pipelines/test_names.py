"""A file is replaced only if the user named it, or it is ours, unchanged, and holds nothing more."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pandas
import pytest

from tests.helpers import encode
from tracker import TrackerError, process_video
from tracker.cli import main
from tracker.output.files import Claim


@pytest.fixture
def track(clip, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def track(*options, video="talk.mp4"):
        assert main(["track", video, "-o", "out", *options]) == 0
        return capsys.readouterr().err

    return track


def contents():
    return {path.name: path.read_bytes() for path in Path("out").iterdir()}


def test_another_recording_at_the_same_path(track, clip, short_frames):
    track()
    before, status = contents(), clip.stat()
    os.utime(encode(clip, short_frames[::-1]), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "another recording's results, so the new results are in talk.mp4.csv" in track()
    assert before.items() < contents().items() and "skipping 1" in track()


def test_a_moved_recording_is_known_by_its_content(track, clip):
    track()
    Path("moved").mkdir()
    shutil.copyfile(clip, "moved/talk.mp4")
    assert "skipping 1" in track(video="moved/talk.mp4")


@pytest.mark.parametrize("less", ["--end 0.2", "--start 0.2", "--max-faces 1", "--landmarks-only"])
def test_results_that_cover_less_replace_nothing(less, track):
    track("--per-person")
    before = contents()
    assert "cover more" in track(*less.split()) and before.items() < contents().items()


def test_results_that_cover_more_take_the_name_and_lose_no_overlay(track):
    track("--end", "0.2", "--overlay")
    overlay = contents()["talk.overlay.mp4"]
    assert "is now talk.earlier.overlay.mp4" in track()
    assert len(pandas.read_csv("out/talk.csv")) == 20 and contents()["talk.earlier.overlay.mp4"] == overlay


def test_asking_for_one_more_output_keeps_the_others(track):
    track("--overlay")
    track("--per-person")
    assert {"talk.overlay.mp4", "talk.face0.csv"} < contents().keys() and "talk.mp4.csv" not in contents()
    assert "skipping 1" in track("--overlay", "--per-person") and "skipping 1" in track()


@pytest.mark.parametrize("name", ["talk.csv", "talk.events.csv", "talk.json"])
def test_an_edited_file_is_the_users(name, track):
    track("--end", "0.2")
    Path("out", name).write_bytes(contents()[name].replace(b"face_id", b"subject", 1) + b" ")
    before = contents()
    assert f"{name} has been changed" in track() and before.items() < contents().items()


def test_the_users_own_files_with_our_names(track, clip):
    Path("out").mkdir()
    for name in ("talk.face0.csv", "talk.partial.csv"):
        Path("out", name).write_text("mine")
    with pytest.raises(TrackerError, match=r"talk\.face0\.csv is not facetrack's"):
        process_video(clip, "out/talk.csv", per_person=True)
    track()
    track("--per-person")
    assert contents()["talk.face0.csv"] == contents()["talk.partial.csv"] == b"mine"
    assert {"talk.csv", "talk.mp4.face0.csv"} < contents().keys()


def test_a_name_that_another_run_is_writing(track, clip):
    with Claim(Path("out/talk.json").absolute()):
        assert "another run is writing" in track()
        with pytest.raises(TrackerError, match="another run"):
            process_video(clip, "out/talk.csv")
    assert sorted(contents()) == ["talk.mp4.csv", "talk.mp4.events.csv", "talk.mp4.json"]


@pytest.mark.parametrize("edited", [False, True])
def test_results_of_format_1(edited, track, clip):
    stamps = [("talk.mp4", clip.stat().st_size, clip.stat().st_mtime_ns)]
    source = {"path": str(clip), "stamp": hashlib.sha256(ascii(stamps).encode()).hexdigest()[:16]}
    settings = {"max_faces": None, "start": 0.0, "end": None, "locator": True, "second_pass": True}
    record = {"program": "lcaam-tracker", "version": "0.2.0", "format": 1, "source": source}
    Path("out").mkdir()
    Path("out/talk.csv").write_text("frame\n")
    Path("out/talk.json").write_text(
        json.dumps(record | {"settings": settings, "files": ["talk.csv"], "summary": {}})
    )
    os.utime("out/talk.json" if edited else "out/talk.csv", (1, 1))
    track()
    assert (contents()["talk.csv"] == b"frame\n") == edited == ("talk.mp4.csv" in contents())


def test_a_record_from_a_newer_version_is_left_alone(track):
    Path("out").mkdir()
    Path("out/talk.json").write_text('{"program": "lcaam-tracker", "format": 3}')
    assert "newer version" in track() and "talk.csv" not in contents()


def test_openface_leaves_only_its_csv_even_after_a_rerun(track):
    track("--openface")
    track("--openface")
    assert list(contents()) == ["talk.csv"]
    table = pandas.read_csv("out/talk.csv")
    assert table.shape == (20, 714) and table[" success"].all() and table.notna().all(axis=None)
