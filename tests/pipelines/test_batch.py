import multiprocessing
import os
import shutil
import threading
import time

import pandas
import pytest

from tests.helpers import encode
from tracker.cli import main
from tracker.pipelines.batch import worker_count


@pytest.fixture
def study(tmp_path, clip, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("p1/talk.mp4", "p2/talk.mp4", "p2/talk.mov"):
        (path := tmp_path / "study" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(clip, path)
    return tmp_path / "study"


def stamps(folder):
    rows = (path for path in folder.rglob("*.csv") if not path.name.endswith(("events.csv", "study.csv")))
    return {path.relative_to(folder).as_posix(): path.stat().st_mtime_ns for path in rows}


def test_a_folder_is_mirrored_and_a_rerun_does_only_what_changed(study, tmp_path, capsys):
    (study / "bad.mp4").write_text("junk")
    (study / "._p1.mp4").write_text("a Mac's leftovers")
    assert main(["track", "study", "-o", "out"]) == 1
    table = capsys.readouterr().out.splitlines()
    assert len(table) == 5 and "not a video" in table[1] and "100.0%" in table[2]
    first = stamps(tmp_path / "out")
    assert set(first) == {"p1/talk.csv", "p2/talk.csv", "p2/talk.mp4.csv"}
    (study / "bad.mp4").unlink()
    os.utime(study / "p1/talk.mp4", (1, 1))
    assert main(["track", "study", "-o", "out"]) == 0
    assert [name for name, stamp in stamps(tmp_path / "out").items() if stamp != first[name]] == [
        "p1/talk.csv"
    ]
    assert main(["track", "study", "-o", "out", "--end", "0.2"]) == 0
    lengths = {name: len(pandas.read_csv(tmp_path / "out" / name)) for name in stamps(tmp_path / "out")}
    assert sorted(lengths.values()) == [5] * 3 + [20] * 3 and all(lengths[name] == 20 for name in first)


def test_equal_names_from_separate_runs_stay_apart(study, tmp_path, short_frames):
    encode(study / "p2/talk.mp4", short_frames[::-1])
    for video in ("p1/talk.mp4", "p2/talk.mp4", "p1/talk.mp4"):
        assert main(["track", str(study / video), "-o", "out"]) == 0
    assert len(stamps(tmp_path / "out")) == 2


def run_with_a_worker_killed(study, short_frames, kill, *arguments):
    video = study / "long.h264"
    video.write_bytes(encode(video, short_frames).read_bytes() * 100)

    def killer():
        deadline = time.monotonic() + 100
        while not (study.parent / "out/long.partial.csv").exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        kill()
        killed.append(not (study.parent / "out/long.csv").exists())

    killed, thread = [], threading.Thread(target=killer)
    thread.start()
    assert main(["track", "study", "-o", "out", *arguments]) == 0
    thread.join()
    assert killed == [True] and len(stamps(study.parent / "out")) == 4
    assert len(pandas.read_csv("out/long.csv")) == 2000


def test_a_killed_process_does_not_stop_the_batch(study, short_frames):
    run_with_a_worker_killed(study, short_frames, lambda: multiprocessing.active_children()[0].kill())


def test_a_dask_cluster_finishes_after_losing_a_worker(study, short_frames):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        worker = cluster.workers[0].pid
        run_with_a_worker_killed(
            study, short_frames, lambda: os.kill(worker, 9), "--scheduler", cluster.scheduler_address
        )


def test_a_cluster_that_cannot_work_says_why(study, monkeypatch, capsys):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("tracker.pipelines.cluster.WORKER_TIMEOUT", 0.1)
    monkeypatch.setattr("tracker.pipelines.cluster.CHECK_EVERY", 0.1)

    settings = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp://", "processes": False}
    with distributed.LocalCluster(n_workers=0, **settings) as cluster:
        command = ["track", "study", "-o", "out", "--scheduler", cluster.scheduler_address]
        assert main(command) == 1 and "no worker joined" in capsys.readouterr().err
        cluster.scale(1)
        monkeypatch.setattr(distributed.Client, "run", lambda *_, workers, **__: {workers[0]: ImportError()})
        monkeypatch.setattr("tracker.pipelines.cluster.WORKER_TIMEOUT", 30)
        assert main(command) == 1 and "lacks lcaam-tracker" in capsys.readouterr().err


def test_windows_gets_no_more_workers_than_it_can_wait_on(monkeypatch):
    monkeypatch.setattr("sys.platform", "win32")
    assert (worker_count(128, 500), worker_count(128, 3)) == (61, 3)
