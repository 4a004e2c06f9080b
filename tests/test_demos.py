import subprocess
import sys
from pathlib import Path

import pytest

from tracker import DEMO_CLIP, FaceTracker


@pytest.mark.parametrize(
    "name, arguments, expected",
    [
        ("webcam", [DEMO_CLIP], "yaw"),
        ("recordings", [], "2 people, 100% of frames"),
        ("export", [], "mouth_open"),
    ],
)
def test_demo_programs(name, arguments, expected, tmp_path):
    command = [sys.executable, Path(__file__).parents[1] / f"demos/{name}.py", *arguments]
    assert (
        expected in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    )


def test_the_driven_head_smiles_when_the_person_does(collins, hopper):
    from demos.driven_head import driven

    smiling, plain = (driven(FaceTracker().update(picture)[0]) for picture in (collins, hopper))
    assert (smiling[200:300] > 205).sum() > 100 + (plain[200:300] > 205).sum()  # teeth
