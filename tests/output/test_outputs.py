import json
import os
import re
import shutil
import subprocess

import av
import numpy as np
import pandas
import pytest

from tests.helpers import encode
from tracker import DEMO_CLIP, process_video
from tracker.video.reader import Video


def test_the_csv_has_openfaces_columns_and_blank_rows_for_no_face(tmp_path, short_frames):
    frames = short_frames[:3] + [0 * short_frames[0]] * 2 + short_frames[5:8]
    summary = process_video(encode(tmp_path / "a.mp4", frames), tmp_path / "a.csv")
    table = pandas.read_csv(tmp_path / "a.csv")
    assert list(
        table.columns[:12]
    ) == "frame face_id timestamp confidence success pose_Tx pose_Ty pose_Tz".split() + [
        "pose_Rx",
        "pose_Ry",
        "pose_Rz",
        "x_0",
    ]
    assert (
        list(table.columns[350:353]) == ["Z_67", "rescued", "confidence_eye_left"]
        and table.columns[360] == "mouth_open"
    )
    assert table.success.tolist() == [1, 1, 1, 0, 0, 1, 1, 1] and table.frame.tolist() == list(range(1, 9))
    assert table.loc[3].dropna().to_dict() == {"frame": 4, "timestamp": 0.12, "confidence": 0, "success": 0}
    assert (summary.tracked, summary.face_ids) == (0.75, (0,)) and summary.longest_gap == pytest.approx(0.08)
    record = json.loads((tmp_path / "a.json").read_text())
    assert record["format"] == 2 and len(record["settings"]["models"]) == 16 and record["version"]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.csv", "a.events.csv", "a.json", "a.mp4"]


def test_the_same_input_gives_the_same_csv_and_each_person_a_full_file(tmp_path):
    process_video(DEMO_CLIP, tmp_path / "a.csv", per_person=True)
    process_video(DEMO_CLIP, tmp_path / "b.csv")
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    people = [pandas.read_csv(path) for path in tmp_path.glob("a.face*.csv")]
    assert [person.frame.tolist() for person in people] == [list(range(1, 241))] * 2
    left, stayed = sorted(person.success.sum() for person in people)
    assert stayed == 240 and 140 < left < 200
    process_video(DEMO_CLIP, tmp_path / "a.csv", end=0.1)
    assert not list(tmp_path.glob("a.face*.csv"))  # they would no longer match a.csv


def test_the_overlay_keeps_timing_and_sound(tmp_path, short_frames):
    times = np.cumsum([0, *[30, 70] * 9, 30])
    odd = [frame[:-1, :-1] for frame in short_frames]
    process_video(
        encode(tmp_path / "a.mkv", odd, pixels="yuv444p", times=times.tolist(), sound=1),
        tmp_path / "a.csv",
        overlay=True,
    )
    frames = list(Video(tmp_path / "a.overlay.mp4").frames(colour=True))
    np.testing.assert_allclose([frame.timestamp for frame in frames], times / 1000, atol=0.002)
    difference = np.abs(frames[5].pixels.astype(int) - short_frames[5]).max(2)
    assert np.median(difference) < 8 and (difference > 80).sum() > 300
    with av.open(tmp_path / "a.overlay.mp4") as overlay:
        assert [stream.codec_context.name for stream in overlay.streams] == ["h264", "aac"]
        assert overlay.streams.video[0].codec_context.pix_fmt == "yuv420p"
        sound = np.hstack([frame.to_ndarray() for frame in overlay.decode(audio=0)])
    assert sound.shape[1] == pytest.approx(48_000, abs=4000) and sound.std() > 0.1


@pytest.fixture
def report(clip, tmp_path):
    process_video(clip.rename(tmp_path / "<img src=x> & é.mp4"), tmp_path / "a.csv", report=True)
    return tmp_path / "a.report.html"


def test_the_report_is_self_contained_and_names_stay_text(report):
    page = report.read_text("utf-8")
    assert "<h1>&lt;img src=x&gt; &amp; é.mp4</h1>" in page
    assert set(re.findall(r'<img [^>]*src="(.{11})', page)) == {"data:image/"} and "<script" not in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_reports_pictures_load_in_a_browser(report, tmp_path):
    count = "<script>onload=()=>document.title=[...document.images].map(i=>i.naturalWidth)</script>"
    report.write_text(report.read_text("utf-8") + count, "utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run".split()
    flags += "--disable-background-networking --disable-component-update --disable-sync --dump-dom".split()
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags, f"--user-data-dir={tmp_path / 'profile'}", report.as_uri()]
    assert (
        "<title>160,900,160</title>"
        in subprocess.run(command, capture_output=True, text=True, timeout=90).stdout
    )


def test_a_video_with_no_face_still_gets_every_output(tmp_path, short_frames):
    video = encode(tmp_path / "a.mp4", [0 * short_frames[0]] * 3)
    assert process_video(video, tmp_path / "a.csv", overlay=True, report=True, per_person=True).tracked == 0
    assert "No face was found" in (tmp_path / "a.report.html").read_text("utf-8")
