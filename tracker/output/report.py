"""One self-contained HTML page about a tracked video."""

import base64
import html
import io
from contextlib import suppress
from pathlib import Path

import cv2
import numpy as np
import pandas
from matplotlib.figure import Figure

from tracker.errors import DamagedVideoError
from tracker.geometry.shapes import OUTLINES, POINTS
from tracker.output.summary import Summary
from tracker.results import Face
from tracker.video.reader import Video

POSE, OPENINGS = Face.pose.columns.tolist(), ["eye_open_left", "eye_open_right", "mouth_open"]
WORST_MOMENTS = 8
MOMENT_GAP = 1.0  # seconds between them, so that one bad stretch does not fill the page
THUMBNAIL = 160  # pixels
_XY = [f"{axis}_{point}" for axis in "xy" for point in range(POINTS)]
_STYLE = """
body{font:15px system-ui,sans-serif;max-width:1100px;margin:2em auto;padding:0 1em;color:#222}
h1{overflow-wrap:anywhere}
section{display:flex;gap:1em;align-items:start;border-top:1px solid #ddd;padding:1em 0}
section>img{min-width:0;flex:1}
figure{display:inline-block;margin:0 1em 1em 0;width:160px;vertical-align:top}
th{text-align:left;padding-right:2em} .problem{color:#b00}
"""


def write_report(path: Path, video: Video, csv: Path, summary: Summary) -> None:
    wanted = ["frame", "face_id", "timestamp", "confidence", *POSE[3:], *OPENINGS, *_XY]
    rows = pandas.read_csv(csv, usecols=wanted, dtype=dict.fromkeys(_XY, np.float32))
    faces = rows.dropna(subset="face_id")
    portraits, worst = faces.groupby("face_id").confidence.idxmax().tolist(), _worst(faces)
    pictures = _thumbnails(video, faces.loc[sorted({*portraits, *worst})], set(worst))
    name = html.escape(video.path.name)
    page = [
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{name}</title><style>{_STYLE}</style>'
    ]
    page.append(
        f"<h1>{name}</h1>" + (f'<p class="problem">{html.escape(summary.error)}</p>' if summary.error else "")
    )
    page.append("<table>" + "".join(f"<tr><th>{k}<td>{v}" for k, v in summary.cells().items()) + "</table>")
    page.append("<h2>People</h2>" + ("" if portraits else "<p>No face was found.</p>"))
    for index in portraits:
        person = faces[faces.face_id == faces.face_id[index]]
        caption = f"id {faces.face_id[index]:.0f}: {len(person)} frames, "
        caption += f"mean confidence {person.confidence.mean():.2f}"
        plots = _image(
            _plots(person, rows.drop_duplicates("frame")), "png", "Timeline, confidence, pose and openings"
        )
        page.append(f"<section>{_figure(pictures[index], caption)}{plots}</section>")
    page.append("<h2>Worst moments</h2>" if worst else "")
    for index in worst:
        row = faces.loc[index]
        caption = f"{row.timestamp:.2f} s, frame {row.frame:.0f}, id {row.face_id:.0f}, "
        caption += f"confidence {row.confidence:.2f}"
        page.append(_figure(pictures[index], caption))
    path.write_text("\n".join(page) + "\n</html>\n", "utf-8", "replace")


def _worst(faces: pandas.DataFrame) -> list[int]:
    chosen: list[int] = []
    while len(chosen) < WORST_MOMENTS and len(faces):
        chosen.append(faces.confidence.idxmin())
        faces = faces[(faces.timestamp - faces.timestamp[chosen[-1]]).abs() >= MOMENT_GAP]
    return chosen


def _thumbnails(video: Video, rows: pandas.DataFrame, outlined: set[int]) -> dict[int, bytes]:
    pictures = {}
    with suppress(DamagedVideoError):
        for frame in video.frames(colour=True, only=set(rows.frame)) if len(rows) else ():
            for index in rows.index[rows.frame == frame.number]:
                shape = rows.loc[index, _XY].to_numpy(float).reshape(2, POINTS).T
                scale = THUMBNAIL / (1.6 * np.ptp(shape, axis=0).max() + 1)
                shift = THUMBNAIL / 2 - scale * shape.mean(0)
                crop = cv2.warpAffine(
                    frame.pixels, np.column_stack([scale * np.eye(2), shift]), (THUMBNAIL,) * 2
                )
                points = np.rint(shape * scale + shift).astype(np.int32)
                for first, last, closed in OUTLINES if index in outlined else ():
                    cv2.polylines(crop, [points[first : last + 1]], closed, (60, 255, 255), 1, cv2.LINE_AA)
                pictures[index] = cv2.imencode(".jpg", crop)[1].tobytes()
    return pictures


def _plots(person: pandas.DataFrame, frames: pandas.DataFrame) -> bytes:
    values = person.set_index("frame").reindex(frames.frame)  # absences become gaps in the lines
    time, figure = frames.timestamp.to_numpy(), Figure((9, 4.6))
    figure.subplots_adjust(0.08, 0.1, 0.88, 0.98, hspace=0.15)
    seen, score, pose, openings = figure.subplots(4, sharex=True, height_ratios=(1, 3, 4, 4))
    seen.fill_between(time, 1, where=values.confidence.notna(), step="post")
    seen.set(yticks=[], ylabel="seen", xlim=(time[0], max(time[-1], time[0] + 0.1)))
    score.plot(time, values.confidence, linewidth=1)
    score.set(ylim=(-0.05, 1.05), ylabel="confidence")
    pose.plot(time, np.degrees(values[POSE[3:]]), linewidth=1, label=["pitch", "yaw", "roll"])
    openings.plot(time, values[OPENINGS], linewidth=1, label=["left eye", "right eye", "mouth"])
    pose.set(ylabel="degrees")
    openings.set(ylabel="opening", xlabel="seconds")
    for axes in (pose, openings):
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize=8)
    figure.savefig(buffer := io.BytesIO(), format="png")
    return buffer.getvalue()


def _image(data: bytes, kind: str, text: str) -> str:
    return f'<img alt="{text}" src="data:image/{kind};base64,{base64.b64encode(data).decode()}">'


def _figure(jpeg: bytes, caption: str) -> str:
    return f"<figure>{_image(jpeg, 'jpeg', 'Face')}<figcaption>{caption}</figcaption></figure>"
