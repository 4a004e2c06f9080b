"""Calibrating a person from a camera, a clip or photos: relaxed at first, then any faces they can make."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.alignment.identity import embedding
from tracker.analysis.baseline import Baseline
from tracker.analysis.calibration import Calibration
from tracker.analysis.reach import not_at_rest, range_of
from tracker.analysis.reading import SHAPES
from tracker.errors import TrackerError
from tracker.geometry.picture import Picture
from tracker.output.calibration_file import SUFFIX, as_json, read_calibration
from tracker.output.files import Claim
from tracker.output.window import Window
from tracker.pipelines.photos import BYSTANDER, MOST_ENROLLED
from tracker.results import Face
from tracker.tracking.base import Observation
from tracker.tracking.identity import SURE, evidence, sample_of, varied_rows
from tracker.tracking.tracker import FaceTracker
from tracker.video.animation import is_animated
from tracker.video.camera import CameraChoice
from tracker.video.pictures import PICTURE_SUFFIXES, pictures_in, read_picture
from tracker.video.read_ahead import read_ahead
from tracker.video.reader import Video

RELAXED = 2.0  # seconds
LONGEST = 600.0  # seconds of a clip that are used
READY, EACH = 3.0, 2.5  # seconds before a camera's first prompt counts, and for each later one
PROMPTS = (
    "smile as widely as you can", "raise your brows", "frown", "open your mouth wide", "pucker your lips",
    "shut your eyes", "turn slowly to one side", "and to the other",
)  # fmt: skip
RELAX = "relax your face and look at the camera"
SAMPLE_GAP = 0.25  # seconds between looks at who this is
CROWDED = 0.25  # share of frames with a second face of like size; less is someone walking past


class Shot(NamedTuple):
    picture: Picture
    time: float | None  # None for a photo
    relaxed: bool


def calibrate(
    source: int | str | Path | Iterable[str | Path],
    output: str | Path,
    *,
    models: str | Path | None = None,
    window: bool = False,
    announce: Callable[[str], None] = print,
) -> None:
    """Measure one person, and write the file that `people` takes.

    `source` is a camera's number, a clip, a folder of photos or a list of them. A camera's prompts go to
    `announce`, and with `window` are shown over its picture. An earlier file's gains and smoothing are kept.
    """
    if (output := Path(output)).suffix.lower() != SUFFIX:
        raise TrackerError(f"{output}: a calibration's name must end in {SUFFIX}")
    with Claim(output) as claim:
        try:
            earlier = read_calibration(output) if output.exists() else None
        except TrackerError as error:
            raise TrackerError(f"{error}; choose another output name") from None
        given = [str(source)] if isinstance(source, int | str | Path) else list(map(str, source))
        tracker = FaceTracker(models=models)
        made = _measured(
            _shots(given, window, announce), tracker, ", ".join(given[:1] + ["…"] * (len(given) > 1))
        )
        made = replace(made, gain=earlier.gain, smoothing=earlier.smoothing) if earlier else made
        claim.draft(output).write_text(as_json(made), "utf-8")
        claim.publish(output, named=True)


def _shots(given: list[str], window: bool, announce: Callable[[str], None]) -> Iterator[Shot]:
    paths = list(map(Path, given))
    if len(given) == 1 and (given[0].startswith("/dev/") or (given[0].isdecimal() and not paths[0].exists())):
        yield from _prompted(CameraChoice(given[0]), window, announce)
    elif len(given) == 1 and not paths[0].is_dir() and (
        paths[0].suffix.lower() not in PICTURE_SUFFIXES or is_animated(paths[0])
    ):  # fmt: skip
        with closing(read_ahead(Video(paths[0]).frames(0, LONGEST))) as frames:
            yield from (Shot(frame.pixels, frame.timestamp, frame.timestamp < RELAXED) for frame in frames)
    else:
        photos = [photo for path in paths for photo in (pictures_in(path) if path.is_dir() else [path])]
        if not 0 < len(photos) <= MOST_ENROLLED:
            raise TrackerError(f"a calibration takes 1 to {MOST_ENROLLED} photos, not {len(photos)}")
        yield from (Shot(read_picture(photo), None, number == 0) for number, photo in enumerate(photos))


def _prompted(camera: CameraChoice, window: bool, announce: Callable[[str], None]) -> Iterator[Shot]:
    said = ""
    with ExitStack() as stack:
        frames = stack.enter_context(closing(read_ahead(camera.frames(announce), live=True)))
        shown = stack.enter_context(closing(Window(None, "q cancel"))) if window else None
        for frame in frames:
            if (step := int((frame.timestamp - READY - RELAXED) // EACH)) >= len(PROMPTS):
                return
            if said != (prompt := PROMPTS[step] if step >= 0 else RELAX):
                announce(said := prompt)
            if shown and shown.show(frame.pixels, [], "", prompt) == "q":
                raise TrackerError("cancelled; nothing was written")
            if frame.timestamp >= READY:
                yield Shot(frame.pixels, frame.timestamp, step < 0)


def _measured(shots: Iterable[Shot], tracker: FaceTracker, name: str) -> Calibration:
    own, counts, sampled_at, kept = Baseline(), Counter[str](), -np.inf, []
    vectors: list[np.ndarray] = []
    for picture, time, relaxed in shots:
        if time is None:
            tracker.reset()
        found = _subjects(tracker.update(picture, time), tracker.observations)
        counts.update(relaxed=relaxed, seen=bool(found), crowded=len(found) > 1)
        if time is None and len(found) > 1:
            raise TrackerError(f"{name}: a photo has several faces; crop it to one")
        if len(found) != 1:
            continue
        face, seen = found[0]
        kept.append((relaxed, face, seen._replace(track=None), tracker.frame_size))
        if time is None or time >= sampled_at + SAMPLE_GAP:
            vectors.append(embedding(tracker.models, picture, seen.shape))
            sampled_at = time or 0
            if seen.track and (time is None or face.confidence >= tracker.tuning.admit_above):
                tracker.analyser.learn_head(own, seen.track.step.fit, tracker.frame_size)
    if not counts["seen"]:
        raise TrackerError(f"{name}: no face found")
    if counts["crowded"] > CROWDED * counts["seen"]:
        raise TrackerError(f"{name}: there are several faces; a calibration is of one person, alone")
    calm = [(face, seen) for relaxed, face, seen, _ in kept if relaxed]
    start = "the first photo" if time is None else f"the first {RELAXED:g} seconds"
    if 2 * len(calm) <= counts["relaxed"]:
        raise TrackerError(f"{name}: no face alone in {start}, which must show the person relaxed")
    readings = np.array([seen.reading[:SHAPES] for _, seen in calm])
    if why := not_at_rest([face for face, _ in calm], readings - tracker.models.units["rest"]):
        raise TrackerError(f"{name}: the face is not at rest in {start}: {why}")
    head = own.head if own.head is not None else calm[-1][1].person.baseline.head
    assert head is not None
    made = Calibration(
        _one_persons(np.array(vectors), tracker, name), head, np.median(readings, 0), np.empty(0)
    )
    own.calibration = made
    values = [tracker.analyser.describe(*seen[1:5], own, size) for _, _, seen, size in kept]
    return replace(made, range=range_of(np.array(values)[:, Face.blendshapes.at], time is not None))


def _subjects(faces: list[Face], observations: list[Observation]) -> list[tuple[Face, Observation]]:
    """All but those far behind the nearest."""
    nearest = min((face.pose.tz for face in faces), default=0)
    return [pair for pair in zip(faces, observations, strict=True) if nearest > BYSTANDER * pair[0].pose.tz]


def _one_persons(vectors: np.ndarray, tracker: FaceTracker, name: str) -> np.ndarray:
    """A varied few. A name that takes in a second person would give them the first one's values."""
    samples = np.vstack([sample_of(tracker.models, vector) for vector in vectors])
    known = [0]
    for row in range(1, len(samples)):
        if evidence(samples[known], samples[row : row + 1], tracker.people.odds) > -SURE:
            known = [*known, row]
            known = [known[k] for k in varied_rows(samples[known])]
    odds = [evidence(samples[known], sample[None], tracker.people.odds) for sample in samples]
    if np.mean(np.less(odds, -SURE)) > CROWDED / 2:
        raise TrackerError(f"{name}: there seem to be several people, one after another")
    return vectors[known]
