"""Make head.npz, the face that driven_head.py draws:  python demos/make_head.py ICT_HEAD.npz"""

import sys
from pathlib import Path

import numpy as np

from tracker.analysis.blendshapes import CHANNELS
from tracker.training.puppets.rig import SCALP, Rig

STEP = 0.2  # mm to which a shape's moves are rounded

rig = Rig(Path(sys.argv[1]))
corners = rig.triangles[:, 0]
front = (rig.part[corners] != SCALP) & (rig.flat[corners, 2] < -32) & (rig.flat[corners, 1] < 90)
used, triangles = np.unique(rig.triangles[front], return_inverse=True)
np.savez_compressed(
    Path(__file__).with_name("head.npz"),
    vertices=rig.mean[used].astype(np.float16),
    triangles=triangles.reshape(-1, 3).astype(np.uint16),
    parts=rig.part[used],
    names=CHANNELS[:-1],
    moves=np.rint(rig.expression[:-1, used].mT / STEP).astype(np.int16),
    step=STEP,
    licence=rig.licence,
)
