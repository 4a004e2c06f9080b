import subprocess
import sys

PROGRAM = """
import hashlib
import numpy as np
from tracker.geometry.solver import solve_in_place

rows = np.random.default_rng(0).normal(size=(200, 144)).astype(np.float32)
system = np.triu(rows.T @ rows)[:136].copy()
system[:, 137:] = 0
print(hashlib.sha256(solve_in_place(system)).hexdigest(), len(solve_in_place.stats.cache_hits))
"""


def test_a_fresh_kernel_and_its_cached_copy_agree_to_the_last_bit(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    fresh, cached = (subprocess.check_output([sys.executable, "-c", PROGRAM]).split() for _ in range(2))
    assert fresh[0] == cached[0] and (fresh[1], cached[1]) == (b"0", b"1")
