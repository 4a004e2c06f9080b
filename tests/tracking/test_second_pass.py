from dataclasses import replace

import cv2
import numpy as np

from benchmarks import clips
from benchmarks.ours import one_and_two_passes
from tracker import FaceTracker, FrameResult
from tracker.geometry.measures import nme
from tracker.tracking.recording import Recording


def test_a_spoilt_start_is_rescued_from_later_frames(collins):
    truth = FaceTracker().update(collins)[0].landmarks
    rng = np.random.default_rng(0)
    frames = [clips.noisy(cv2.blur(collins, (21, 1)), 6, rng, 0.3) for _ in range(6)] + [collins] * 30
    first, second = (
        [nme(faces[0].landmarks, truth) for faces in results[:6]]
        for results in one_and_two_passes(FaceTracker(), frames)
    )
    assert np.mean(second) < 0.8 * np.mean(first)


def test_recording_does_not_change_the_first_pass(demo_frames):
    recorded, plain = one_and_two_passes(FaceTracker(), demo_frames[:80])[0], FaceTracker()
    for frame, faces in zip(demo_frames, recorded, strict=False):
        np.testing.assert_array_equal(
            [one.values for one in plain.update(frame)], [one.values for one in faces]
        )


def test_a_frame_like_no_good_one_keeps_its_ceiling(collins):
    tracker = FaceTracker()
    recording = Recording(tracker)
    tracker.update(collins)
    (track,) = tracker.tracks
    (entry,) = track.person.good.entries
    track.unsure.add(replace(entry, ceiling=np.full(7, 0.1)))
    track.person.good.keep([replace(entry, key=entry.key + np.float32(0.03))])
    recording.add(FrameResult(2, 0.0, tracker.update(collins)))
    recording.revise()
    assert next(recording.results()).faces[0].confidence <= 0.1
    recording.close()
