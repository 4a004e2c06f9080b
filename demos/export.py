"""Summarise each person's confident frames with pandas:  python demos/export.py [VIDEO]"""

import sys

from tracker import DEMO_CLIP, to_dataframe, track_video

table = to_dataframe(track_video(sys.argv[1] if len(sys.argv) > 1 else DEMO_CLIP))
confident = table[table.confidence >= 0.8]
print(confident.groupby("face_id")[["pose_Rz", "eye_open_left", "mouth_open"]].agg(["mean", "std"]))
