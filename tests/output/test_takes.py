"""An animator's files. Khronos's validator and Blender judge the .glb, where they are installed."""

import json
import os
import shutil
import subprocess

import numpy as np
import pandas
import pytest

from tests.output.faces import face, frames
from tracker.analysis.calibration import Calibration
from tracker.output.avatars.takes import Files, Takes
from tracker.output.sink import pour
from tracker.results import BLENDSHAPES

VALIDATE = """require("gltf-validator")
.validateBytes(new Uint8Array(require("fs").readFileSync(process.argv[1])))
.then(report => console.log(JSON.stringify(report.issues)))"""
# Blender's x is to the picture's right, its y away and its z up. It prints each part's points in some frames.
IN_BLENDER = """
import json, sys, bpy, numpy
numpy.bool = bool  # Blender 3.4's importer predates the NumPy that Debian gives it
bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.context.scene.render.fps = 30
bpy.ops.import_scene.gltf(filepath=sys.argv[-2])
def points(name):
    one = bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())
    return [list(one.matrix_world @ vertex.co) for vertex in one.data.vertices]
shots = []
for frame in range(15, 210, 30):
    bpy.context.scene.frame_set(frame)
    shots.append({name: points(name) for name in ("Face", "LeftEye")})
keys = [key.name for key in bpy.data.objects["Face"].data.shape_keys.key_blocks]
json.dump([keys, shots], open(sys.argv[-1], "w"))
"""


@pytest.fixture
def take(tmp_path):
    def take(script, people=None, **timing):
        files = Files(tmp_path / "a.csv", tmp_path / "a.glb")
        pour(frames(script, **timing), [Takes({0: files}, people or {})])
        return pandas.read_csv(files.csv), files.glb

    return take


def test_the_csv_has_the_apps_time_codes_names_and_signs(take):
    table, _ = take([face(head=(10, 20, 5), mouthLeft=0.5, eyeLookOutRight=0.5)] * 30, rate=25, first=91_525)
    assert table.Timecode[:2].tolist() == ["01:01:01:00.000", "01:01:01:02.400"]
    assert table.shape == (30, 63) and (table.BlendShapeCount == 61).all()
    row = table.iloc[15]
    assert (row.MouthLeft, row.MouthRight, row.TongueOut) == (0.5, 0, 0) and row.RightEyeYaw > 0.25
    np.testing.assert_allclose(
        [row.HeadYaw, row.HeadPitch, row.HeadRoll], np.radians([-20, -10, -5]), atol=1e-3
    )


def test_the_columns_are_those_of_a_real_take(take, data):
    assert [*take([face()])[0].columns, "take"] == pandas.read_csv(data / "head/iphone.csv").columns.tolist()


def test_a_short_gap_is_bridged_and_a_long_one_eases_to_rest_across_blocks(take):
    low, high = face(jawOpen=0.2), face(jawOpen=0.8)
    table, _ = take([low] * 250 + [None] * 9 + [high] * 240 + [face(1)] * 90 + [high] * 30)
    jaw = table.JawOpen.to_numpy()
    assert not table.isna().any(axis=None) and len(table) == 619
    np.testing.assert_allclose(jaw[249:260], np.linspace(0.2, 0.8, 11), atol=0.03)
    assert jaw[0] == pytest.approx(0.2, abs=0.01) and jaw[508] == 0.8 and jaw[544] == 0
    assert np.abs(np.diff(jaw)).max() < 0.08


def test_hindsight_smooths_with_no_lag_and_keeps_a_blink(take):
    slow = 0.5 + 0.3 * np.sin(np.arange(120) / 8)
    noisy = slow + np.random.default_rng(0).normal(0, 0.02, 120)
    table, _ = take(
        [
            face(jawOpen=a, mouthPucker=b, eyeBlinkLeft=k == 60)
            for k, (a, b) in enumerate(zip(slow, noisy, strict=True))
        ]
    )
    lag = np.polyfit(np.gradient(slow)[10:-10], (slow - table.JawOpen)[10:-10], 1)[0]  # frames
    assert abs(lag) < 0.05 and table.EyeBlinkLeft[60] == 1
    assert (table.MouthPucker - slow)[10:-10].std() < 0.8 * (noisy - slow)[10:-10].std()


def test_a_quiet_face_reaches_a_full_smile_by_its_range(take):
    reach = np.where(np.char.startswith(BLENDSHAPES, "mouthSmile"), 0.4, 1)
    quiet = {"Ann": Calibration(None, None, None, reach)}
    row = take([face(person="Ann", mouthSmileLeft=0.4, jawOpen=0.4)] * 30, quiet)[0].iloc[15]
    assert (row.MouthSmileLeft, row.JawOpen) == (1, 0.4)


@pytest.mark.parametrize("count", [1, 600])
def test_the_glb_is_valid(take, count):
    if not shutil.which("node") or subprocess.run(["node", "-e", "require('gltf-validator')"]).returncode:
        pytest.skip("needs npm's gltf-validator on NODE_PATH")
    _, glb = take([face(head=(0, 0, 3 * k), jawOpen=k % 2) for k in range(count)], first=100_000)
    issues = json.loads(subprocess.check_output(["node", "-e", VALIDATE, glb]))
    assert issues["messages"] == []


@pytest.mark.skipif(not shutil.which("blender"), reason="needs Blender")
def test_blender_moves_the_head_as_the_person_moved(take, tmp_path):
    acts = [{}, {"head": (0, 30, 0)}, {"head": (20, 0, 0)}, {"head": (0, 0, 20)}, {"eyeBlinkLeft": 1}]
    acts += [{"jawOpen": 1}, {"eyeLookOutLeft": 1, "eyeLookUpLeft": 0.5}]
    _, glb = take([face(**act) for act in acts for _ in range(30)])
    command = [
        "blender",
        "-b",
        "--python-exit-code",
        "1",
        "--python-expr",
        IN_BLENDER,
        "--",
        glb,
        tmp_path / "out",
    ]
    subprocess.run(command, check=True, capture_output=True, env={"PATH": "/usr/bin:" + os.environ["PATH"]})
    keys, shots = json.loads((tmp_path / "out").read_text())
    rest, turned, down, rolled, wink, jaw, _ = (1000 * np.array(shot["Face"]) for shot in shots)
    nose, top, chin = rest[:, 1].argmin(), rest[:, 2].argmax(), np.linalg.norm(jaw - rest, axis=1).argmax()
    assert keys[1:] == list(BLENDSHAPES) and 140 < np.ptp(rest[:, 0]) < 260
    assert (turned - rest)[nose, 0] < -40 and (down - rest)[nose, 2] < -25 and (rolled - rest)[top, 0] > 30
    lid = np.linalg.norm(wink - rest, axis=1).argmax()
    assert rest[lid, 0] > 15 and (wink - rest)[lid, 2] < -5 and (jaw - rest)[chin, 2] < -15
    ahead, aside = (1000 * np.array(shot["LeftEye"]) for shot in (shots[0], shots[-1]))
    across, _, up = (aside - ahead)[ahead[:, 1].argmin()]
    assert ahead[:, 0].mean() > 25 and across > 5 and up > 2
