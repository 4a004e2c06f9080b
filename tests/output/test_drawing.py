import numpy as np
import pytest

from tests.output.faces import face
from tracker.output import drawing
from tracker.output.drawing import GAZE_COLOUR, IRIS_COLOUR, draw_faces
from tracker.results import PRESENCE_UNITS

BLACK = np.zeros((480, 640, 3), np.uint8)


def painted(canvas, colour):
    """x and y of the pixels of this hue."""
    return np.argwhere(np.abs(canvas.astype(int) - colour).max(2) < 70)[:, ::-1]


@pytest.mark.parametrize("mirror", [False, True])
def test_irises_are_ringed_and_rays_point_along_the_gaze(mirror):
    shown = face(at=(0, 0, 300), gaze=(1, -1, -1), iris_left=np.nan)
    canvas = draw_faces(BLACK, [shown], mirror)[:, :: -1 if mirror else 1]
    radii = np.linalg.norm(painted(canvas, IRIS_COLOUR) - shown.iris_right, axis=1)
    assert len(radii) > 20 and radii == pytest.approx(9.7, abs=1.5)
    ray = painted(canvas, GAZE_COLOUR) - shown.iris_right
    assert ray.min(0)[0] > -3 and ray.max(0)[0] > 50 and ray.max(0)[1] < 3 and ray.min(0)[1] < -50


def test_nothing_is_drawn_for_unseen_values():
    unseen = dict.fromkeys("gaze_left gaze_right iris_left iris_right".split(), np.nan)
    canvas = draw_faces(BLACK, [face(**unseen)])
    assert canvas.any() and not len(painted(canvas, IRIS_COLOUR)) and not len(painted(canvas, GAZE_COLOUR))


def test_labels_give_the_name_and_the_units_that_are_present(monkeypatch):
    texts = []
    monkeypatch.setattr(drawing, "write", lambda picture, text, *place: texts.append(text))
    present = [{"AU06": 1, "AU12": 1, "AU45": np.nan}.get(unit, 0) for unit in PRESENCE_UNITS]
    draw_faces(
        BLACK, [face(person="Ann", action_units_present=present), face(3, action_units_present=np.nan)]
    )
    assert texts == ["Ann  0.99  good 0", "AU 6 12", "id 3  0.99  good 0"]
