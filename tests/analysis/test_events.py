"""Scripted signals with known events. benchmarks/events.py measures the whole path from pictures."""

from dataclasses import replace

import numpy as np
import pytest

from tests.output.faces import face
from tracker.analysis.episodes import Clock, smoothed
from tracker.analysis.events import BROW_POINTS, Signals, brow_height, find_events
from tracker.geometry.shapes import PARTS
from tracker.results import ACTION_UNITS


class Script:
    """Ten seconds of someone at rest, who looks past the camera. Tests change the arrays in place."""

    def __init__(self, rate=30, seed=0, at=(0, 0, 600)):
        self.time = time = np.arange(10 * rate) / rate
        random = np.random.default_rng(seed)

        def noisy(mean, deviation):
            return mean + random.normal(0, deviation, (len(time), *np.shape(mean)))

        self.signals = Signals(
            Clock(time, time + 1 / rate), noisy(0.95, 0), {part: noisy(0.95, 0) for part in PARTS},
            noisy([0.3, 0.3], 0.005), noisy(0.01, 0.002), noisy(20, 0.3), noisy(1, 0),
            noisy([0, 0, 0], 0.003), noisy(at, 1),
            noisy([0, 0.5, -1], 0.01), {unit: noisy(0.2, 0.05) for unit in ACTION_UNITS},
            {}, noisy([0, 0], 0),
        )  # fmt: skip

    def during(self, start, end, ramp=0.07):
        """1 in that time and 0 outside, passing a half at its ends."""
        return np.clip(np.minimum(self.time - start, end - self.time) / ramp + 0.5, 0, 1)

    def waves(self, start, count, period):
        return np.sin(2 * np.pi * np.clip((self.time - start) / period, 0, count))

    def shut(self, start, end, depth=0.9, ramp=0.07, unit=5):
        self.signals.units["AU45"] += unit * depth * self.during(start, end, ramp)
        self.signals.eye_open[:] *= 1 - depth * self.during(start, end, ramp)[:, None]

    def events(self, *others):
        return [(event.kind, event.start, event.end) for event in find_events(self.signals, others)[0]]


def seconds_watched(signals):
    spans = signals.clock.until - signals.clock.time
    return {kind: round(spans[seen].sum(), 6) for kind, seen in find_events(signals)[1].items()}


def near(*events):
    return [(kind, *(pytest.approx(time, abs=0.16) for time in times)) for kind, *times in events]


@pytest.fixture(params=[15, 30, 60])
def script(request):
    return Script(request.param, seed=request.param)


def test_rest_has_no_events(script):
    assert script.events() == []


@pytest.mark.parametrize("eye_size", [0.6, 1, 1.4])
def test_blinks_and_closures_are_found_against_the_persons_own_eyes(script, eye_size):
    script.signals.eye_open[:] *= eye_size
    script.shut(1, 1.15), script.shut(1.6, 1.75, depth=0.55), script.shut(5, 6.2)
    assert script.events() == near(("blink", 1, 1.15), ("blink", 1.6, 1.75), ("closure", 5, 6.2))


def test_a_wink_and_the_narrow_eyes_of_a_smile_are_no_blinks(script):
    script.signals.eye_open[:, 0] *= 1 - script.during(1, 1.2)
    script.shut(3, 6, depth=0.5, ramp=0.4, unit=0)
    script.shut(8, 8.2, depth=0.45, unit=0)  # a quick squint
    assert script.events() == []
    script.shut(4.5, 4.65)
    assert script.events() == near(("blink", 4.5, 4.65))


def test_a_double_blink_is_two_even_without_action_units():
    script = Script()
    script.shut(2, 2.6, depth=0.35), script.shut(2, 2.2), script.shut(2.4, 2.6)
    script.signals.units["AU45"][:] = np.nan
    assert script.events() == near(("blink", 2, 2.2), ("blink", 2.4, 2.6))


def test_jitter_on_a_small_face_is_no_blink():
    script = Script()
    script.signals.units["AU45"][:] = np.nan
    script.signals.eye_open[:] += np.random.default_rng(1).normal(0, 0.04, (300, 1))
    assert script.events() == []


def test_expressions_come_from_units_and_a_held_smile_is_a_smile(script):
    units = script.signals.units
    units["AU12"] += 3 * script.during(2, 4, 0.2)
    units["AU01"] += 2 * script.during(6, 7, 0.2)
    units["AU02"] += 2 * script.during(6, 7, 0.2)
    script.signals.brow_height[:] += 4 * script.during(4.5, 5.5, 0.2) - 5 * script.during(8, 9, 0.2)
    assert script.events() == near(("smile", 2, 4), ("brow_raise", 6, 7))
    units["AU01"][:] = np.nan  # only then do the points speak
    assert script.events() == near(("smile", 2, 4), ("brow_raise", 4.5, 5.5))
    units["AU12"][:] = 3
    assert script.events()[:1] == near(("smile", 0, 10))


def test_a_snarl_is_no_smile_a_happy_sentence_is_one_and_a_grimace_is_no_speech(script):
    units, lips = script.signals.units, script.signals.mouth_open
    units["AU12"] += 3 * script.during(0.5, 1.5) + 3 * (script.during(3, 3.7) + script.during(4.3, 5))
    units["AU10"] += 4.5 * script.during(0.5, 1.5)
    lips += 0.1 * (script.waves(2.8, 5, 0.5) ** 2 + script.waves(7, 4, 0.5) ** 2)
    units["AU05"] += 4 * script.during(6.8, 9.2)
    assert script.events() == near(("speech", 2.8, 5.3), ("smile", 3, 5))


def test_a_look_down_is_no_blink_and_a_bowed_head_has_no_closure(script):
    script.shut(1, 1.45, depth=0.65, unit=2)
    script.shut(4, 7)
    script.signals.head_angles[:, 0] += 0.5 * script.during(3.5, 7.5, 0.8)
    assert script.events() == []


def test_every_frame_rate_is_smoothed_alike():
    for rate in (12, 15, 25, 30, 60, 120):
        wave = Script(rate).waves(0, 20, 0.5)
        assert smoothed(Script(rate).signals.clock, wave, 0.12).std() / wave.std() == pytest.approx(
            0.89, abs=0.05
        )


def test_the_brows_height_is_the_same_at_any_pose():
    def height(one):
        return brow_height(one.landmarks_3d[None, BROW_POINTS], np.array([one.pose[3:]])).item()

    turned, level = face(at=(200, 50, 900), head=(25, -50, 30)), face()
    before = height(level)
    assert height(turned) == pytest.approx(before)
    level.landmarks_3d[17:27, 1] -= 5
    assert height(level) == pytest.approx(before + 5)


def test_nods_and_shakes_go_to_and_fro_and_a_glance_does_not(script):
    pitch, yaw, _ = script.signals.head_angles.T
    pitch += 0.1 * script.waves(1, 2, 0.5) + 0.4 * script.during(7.5, 9, 0.4)
    yaw += 0.15 * script.waves(3, 2, 0.6) + 0.6 * script.during(5.5, 6.5, 0.4)
    pitch += 0.05 * script.waves(3, 2, 0.6)  # a shake is never quite level
    assert script.events() == near(("nod", 1, 2), ("head_shake", 3, 4.2))


def test_speech_is_lips_at_the_pace_of_syllables_and_a_yawn_is_not(script):
    lips = script.signals.mouth_open
    lips += 0.1 * (script.waves(1, 2, 0.5) ** 2 + script.waves(2.25, 2, 0.6) ** 2)
    script.signals.units["AU12"] += 2 * script.during(1.5, 2)  # a wide vowel
    lips += 0.4 * script.during(6, 8, 0.7)
    assert script.events() == near(("speech", 1, 3.45))


def test_a_look_at_the_camera_from_the_side_of_the_picture_lasts_through_a_blink():
    script = Script(at=(200, 0, 600))
    script.signals.gaze[60:150] = -200, 0, -600
    script.signals.gaze[200:260] = 0, 0, -1  # straight ahead, which misses the camera
    script.shut(3, 3.2)
    script.signals.gaze[90:97] = np.nan
    assert script.events() == near(("look_camera", 2, 5), ("blink", 3, 3.2))
    script.signals.gaze[120:126] = np.nan  # a hand, this time
    assert script.events() == near(("look_camera", 2, 4), ("blink", 3, 3.2), ("look_camera", 4.2, 5))


def test_a_look_at_someone_needs_them_there():
    script, other = Script(at=(-200, 0, 900)), Script(at=(200, 0, 900)).signals
    script.signals.gaze[30:240] = 400, 0, 20  # past a right angle from the camera's axis
    script.signals.gaze[260:290] = -400, 0, 0
    other = replace(
        other, clock=Clock(other.clock.time[90:], other.clock.until[90:]), position=other.position[90:]
    )
    assert script.events() == [] and script.events(other) == near(("look_person", 3, 8))


def test_nothing_is_found_or_counted_as_watched_where_the_part_is_hidden():
    script = Script()
    script.shut(2, 2.2), script.shut(7, 7.2)
    script.signals.units["AU12"][30:270] = 3
    script.signals.units["AU12"][150:153] = script.signals.gaze[:] = np.nan
    script.signals.parts["eye_left"][:120] = script.signals.parts["eye_right"][:150] = 0.1
    assert script.events() == near(("smile", 1, 5), ("smile", 5.1, 9), ("blink", 7, 7.2))
    watched = seconds_watched(script.signals)
    assert [watched[kind] for kind in ("blink", "smile", "nod", "look_camera")] == pytest.approx(
        [6, 9.9, 10, 0]
    )


def test_eyes_of_too_few_pixels_get_no_count_of_blinks():
    script = Script()
    script.shut(2, 2.2), script.shut(7, 7.2)
    script.signals.pixels_per_mm[:150] = 0.3
    assert script.events() == near(("blink", 7, 7.2))
    assert 5 <= seconds_watched(script.signals)["blink"] < 6


def test_a_slow_video_claims_no_count_of_quick_events():
    watched = seconds_watched(Script(rate=2).signals)
    assert (watched["blink"], watched["speech"], watched["smile"]) == (0, 0, 10)
