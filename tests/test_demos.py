import subprocess
import sys
from pathlib import Path

import pytest

from tracker import DEMO_CLIP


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
