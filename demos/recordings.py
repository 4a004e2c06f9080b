"""Track recordings into CSVs and reports:  python demos/recordings.py FOLDER [VIDEO...]"""

import sys
from pathlib import Path

from tracker import DEMO_CLIP, TrackerError, process_video

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "results")
for number, video in enumerate(map(Path, sys.argv[2:] or [DEMO_CLIP]), 1):
    try:
        summary = process_video(video, folder / f"{number}-{video.stem}.csv", report=True)
        print(f"{video.name}: {len(summary.face_ids)} people, {summary.tracked:.0%} of frames")
    except TrackerError as error:
        print(error, file=sys.stderr)
