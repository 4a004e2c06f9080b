"""Make models/avatar.npz, the head of `--animation` and of driven_head.py.

pip install fast-simplification; python demos/make_head.py ICT_HEAD.npz
"""

import sys
from pathlib import Path

import fast_simplification
import numpy as np

from tracker.analysis.blendshapes import CHANNELS
from tracker.training.puppets.rig import LEFT_BALL, TEETH, Rig

STEP = 0.1  # mm to which a shape's moves are rounded
NECK = 105  # mm below the landmarks' centre at which it ends; shoulders would turn with it
DROPPED = {"skin": 0.72, "teeth": 0.8, "eyes": 0.0}  # share of the triangles

rig = Rig(Path(sys.argv[1]))
part = rig.part[rig.triangles[:, 0]]
above = rig.mean[rig.triangles, 1].min(1) < NECK
pieces = {"skin": (part < TEETH) & above, "teeth": part == TEETH, "eyes": part >= LEFT_BALL}
vertices, triangles, parts, moves = [], [], [], []
for name, chosen in pieces.items():
    used, corners = np.unique(rig.triangles[chosen], return_inverse=True)
    points, corners, becomes = rig.mean[used], corners.reshape(-1, 3), np.arange(len(used))
    if DROPPED[name]:
        collapses = fast_simplification.simplify(points, corners, DROPPED[name], return_collapses=True)[2]
        points, corners, becomes = fast_simplification.replay_simplification(points, corners, collapses)
    # A new vertex moves as the old one that lies nearest, among those that became it.
    order = np.argsort(np.linalg.norm(rig.mean[used] - points[becomes], axis=1))
    order = order[becomes[order] >= 0]
    source = used[order[np.unique(becomes[order], return_index=True)[1]]]
    triangles.append(corners + sum(map(len, vertices)))
    vertices.append(np.minimum(points, (np.inf, NECK, np.inf)))
    parts.append(rig.part[source])
    moves.append(rig.expression[:-1, source])
np.savez_compressed(
    Path(__file__).parents[1] / "models/avatar.npz",
    vertices=np.vstack(vertices).astype(np.float16),
    triangles=np.vstack(triangles).astype(np.uint16),
    parts=np.concatenate(parts),
    names=CHANNELS[:-1],
    moves=np.rint(np.hstack(moves).mT / STEP).astype(np.int16),
    step=STEP,
    licence=rig.licence,
)
