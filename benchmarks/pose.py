"""Head pose beside OpenFace 2's, on the clips for which its output is at hand."""

import numpy as np
import pandas

from tracker import to_dataframe, track_video

MOVES = np.radians(10)  # an angle that moves less than this says nothing


def against_openface(data):
    table = {}
    for name in ("default", "changeLighting"):
        theirs = pandas.read_csv(data / f"openface/{name}.csv", skipinitialspace=True)
        ours = to_dataframe(track_video(data / f"video/openface_{name}.wmv", max_faces=1))
        both = ours.merge(theirs, on="frame").query("success_x == 1 and success_y == 1")
        for angle in ("Rx", "Ry", "Rz"):
            y, x = both[f"pose_{angle}_x"], both[f"pose_{angle}_y"]
            if np.ptp(x) > MOVES:
                row = {
                    "range °": np.degrees(np.ptp(x)),
                    "correlation": x.corr(y),
                    "slope": np.polyfit(x, y, 1)[0],
                }
                table[f"{name} {angle}"] = row
    return table
