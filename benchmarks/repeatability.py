"""Whether a clip gives the same units and events mirrored, compressed or cut; and a face at rest."""

import tempfile
from pathlib import Path

import av
import numpy as np
import pandas

from benchmarks import clips
from tracker import process_video
from tracker.analysis.blendshapes import CHANNELS, MEASURED, channels
from tracker.analysis.expression import UNITS
from tracker.results import ACTION_UNITS
from tracker.video.reader import Video

COMPARED = [unit for unit in ACTION_UNITS if unit != "AU45"]
# Face Landmarker's shapes for the same units. It has none for 23 and 25, and those for 6 and 9 never move.
PEER_SHAPES = {
    unit: channels(UNITS[unit][0]) for unit in COMPARED if unit not in ("AU06", "AU09", "AU23", "AU25")
}
ENDS = 8  # frames at either end of a GRID clip, in which the speaker is at rest


def tracked(path, **options):
    """The main face's rows by frame, and its events, as `facetrack track` gives them."""
    with tempfile.TemporaryDirectory() as folder:
        process_video(path, csv := Path(folder, "a.csv"), **options)
        rows, events = (pandas.read_csv(file) for file in (csv, csv.with_suffix(".events.csv")))
    rows = rows.copy().assign(size=rows.y_8 - rows.y_27).dropna(subset="size").sort_values("size")
    rows = rows.drop_duplicates("frame", keep="last").set_index("frame").sort_index()
    return rows, [tuple(event) for event in events[["kind", "start", "end"]].to_numpy()]


def encoded(source, path, crf, mirror=False):
    video = Video(source)
    with av.open(path, "w") as output:
        stream = output.add_stream("libx264", round(video.rate), {"crf": str(crf), "preset": "veryfast"})
        for frame in video.frames(colour=True):
            height, width = (side // 2 * 2 for side in frame.pixels.shape[:2])
            picture = np.ascontiguousarray(frame.pixels[:height, :width][:, :: -1 if mirror else 1])
            if frame.number == 1:
                stream.cctx.height, stream.cctx.width = height, width
            output.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        output.mux(stream.encode())
    return path


def concordance(first, second):
    """Lin's, for each column, over the rows in which both have a value."""
    first, second = first.where(second.notna()), second.where(first.notna())
    spread = first.var(ddof=0) + second.var(ddof=0) + (first.mean() - second.mean()) ** 2
    return 2 * ((first - first.mean()) * (second - second.mean())).mean() / spread


def shared_events(first, second):
    """How many are of one kind and overlap by 0.3 of their union."""
    left = list(second)
    for kind, start, end in first:
        for other in left:
            both, either = (
                min(end, other[2]) - max(start, other[1]),
                max(end, other[2]) - min(start, other[1]),
            )
            if kind == other[0] and both >= 0.3 * either:
                left.remove(other)
                break
    return len(second) - len(left)


def _peers(peer, path):
    peer.start()
    rows = [
        peer.extras[0].blendshapes if peer.step(frame)[1] else [np.nan] * MEASURED
        for frame in clips.frames_of(path)
    ]
    shapes = pandas.DataFrame(rows, columns=CHANNELS[:MEASURED])
    return pandas.DataFrame(
        {unit: shapes.iloc[:, columns].mean(axis=1) for unit, columns in PEER_SHAPES.items()}
    )


def repeatability(paths, peer=None, **options):
    pairs, counts = {}, np.zeros(2)
    for source in paths:
        with tempfile.TemporaryDirectory() as folder:
            plain = encoded(source, Path(folder, "plain.mp4"), 10)
            rows, events = tracked(plain, **options)
            third, peers = Video(plain).duration / 3, peer and _peers(peer, plain)
            for name, path, cut in (
                ("mirrored", encoded(source, Path(folder, "mirrored.mp4"), 10, True), {}),
                ("CRF 28", encoded(source, Path(folder, "poor.mp4"), 28), {}),
                ("middle third", plain, {"start": third, "end": 2 * third}),
            ):
                others, other_events = tracked(path, **options, **cut)
                both = (
                    one[[f"{unit}_r" for unit in COMPARED]].set_axis(COMPARED, axis=1)
                    for one in (rows, others)
                )
                pairs.setdefault(f"ours, {name}", []).append(next(both).align(next(both), "inner"))
                if not cut:
                    counts += 2 * shared_events(events, other_events), len(events) + len(other_events)
                if peer and not cut:
                    pairs.setdefault(f"{peer.name}, {name}", []).append((peers, _peers(peer, path)))
    table, each_unit = {}, {}
    for name, each in sorted(pairs.items(), reverse=True):
        units = concordance(*(pandas.concat(side, ignore_index=True) for side in zip(*each, strict=True)))
        if name.startswith("ours"):
            each_unit[name] = units
        table[name] = {"mean concordance": units.mean(), "worst unit's": units.min(), "which": units.idxmin()}
    table["ours, mirrored and CRF 28"] = {"events' F1": counts[0] / counts[1]}
    return table, {"least of the three": pandas.DataFrame(each_unit).min(axis=1).to_dict()}


def at_rest(data, **options):
    table, units = {}, [f"{unit}_r" for unit in COMPARED if unit not in ("AU25", "AU26")]
    for path in sorted(data.glob("video/grid_*")):
        rows = tracked(path, **options)[0][units]
        means = pandas.concat([rows[:ENDS].mean(), rows[-ENDS:].mean()])
        table[path.stem] = {"highest unit": means.max(), "which": means.idxmax()[:4]}
    return table
