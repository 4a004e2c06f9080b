"""MediaPipe and dlib, each in a virtual environment of its own, made on first use, and with no network."""

from pathlib import Path

from tracker.training.labelling.client import LANDMARKER, SERVER, Client, environment

HERE = Path(__file__).parent


def peer_python(name):
    if name in ("landmarker", "labeller"):
        return environment(HERE / ".peers/landmarker", LANDMARKER)
    if name == "dlib":
        return environment(HERE / ".peers/dlib", [["dlib-bin", "numpy"]], "3.12")
    # Face Mesh exists only in 0.10, which needs Python 3.12 or older.
    return environment(HERE / ".peers/mesh", [["mediapipe==0.10.21"]], "3.12")


class Peer(Client):
    """`name` is mediapipe (Face Mesh), refined (with its eye and lip refinement), landmarker (Face
    Landmarker with everything on), labeller (that, and Intel's gaze network) or dlib.
    """

    def __init__(self, name, data):
        script = SERVER if name in ("landmarker", "labeller") else HERE / "peer_server.py"
        super().__init__(peer_python(name), name, data, script)
