"""The live window and its keys."""

import subprocess
import sys
import time

import cv2
import numpy as np

from tracker.errors import TrackerError
from tracker.output.drawing import draw_faces, write
from tracker.results import Face

TITLE = "facetrack"
HELP = "m mirror   t mesh   r record   n neutral   x reset   q quit"
_ESCAPE = 27


class Window:
    def __init__(self, triangles: np.ndarray | None, keys: str = HELP) -> None:
        # With no display OpenCV aborts the process, so let another process find that out. That one leaves
        # at once and holds no pipe, so that nothing in the toolkit's shutdown can keep us waiting.
        probe, quiet = "import cv2, os; cv2.namedWindow('probe'); os._exit(0)", subprocess.DEVNULL
        if subprocess.call([sys.executable, "-c", probe], stdin=quiet, stdout=quiet, stderr=quiet):
            raise TrackerError("no display to open a window on; use --no-window")
        cv2.namedWindow(TITLE, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)
        self._triangles, self._mirror, self._mesh, self._keys = triangles, True, False, keys
        self._shown_at, self._interval = 0.0, 1 / 30

    def show(self, picture: np.ndarray, faces: list[Face], status: str, prompt: str = "") -> str:
        """Draw a frame. Returns the key pressed, if any; closing the window counts as q."""
        now = time.perf_counter()
        self._interval += 0.1 * (now - self._shown_at - self._interval) if self._shown_at else 0
        self._shown_at = now
        canvas = draw_faces(picture, faces, self._mirror, self._triangles if self._mesh else None)
        write(canvas, f"{1 / self._interval:.0f} fps   {status}", 6, 18)
        write(canvas, prompt, 12, 56, canvas.shape[1] / 800)
        write(canvas, self._keys, 6, len(canvas) - 8, 0.45)
        cv2.imshow(TITLE, canvas)
        code = cv2.waitKey(1)
        if code == _ESCAPE or _is_closed():
            return "q"
        key = chr(code & 0xFF).lower() if code >= 0 else ""
        self._mirror ^= key == "m"
        self._mesh ^= key == "t"
        return key

    def close(self) -> None:
        cv2.destroyAllWindows()


def _is_closed() -> bool:
    """On macOS a minimised window is not visible either, and a window there has no close button."""
    return sys.platform != "darwin" and cv2.getWindowProperty(TITLE, cv2.WND_PROP_VISIBLE) == 0
