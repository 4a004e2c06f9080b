"""Nearest-neighbour search."""

import hnswlib
import numpy as np


class NeighbourIndex:
    """An hnswlib index over the rows of `keys`. One thread and a fixed seed keep it repeatable."""

    def __init__(self, keys: np.ndarray, capacity: int = 0) -> None:
        self._count = 0
        self._index = hnswlib.Index("l2", keys.shape[1])
        self._index.init_index(capacity or len(keys), M=8, ef_construction=32, random_seed=1)
        self._index.set_num_threads(1)
        self._index.set_ef(48 if len(keys) > 100 else 8)
        self.append(keys)

    def append(self, keys: np.ndarray) -> None:
        self._index.add_items(keys)
        self._count += len(keys)

    def nearest(self, key: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and squared distances, nearest first; fewer than `count` if there are fewer."""
        rows, distances = self._index.knn_query(key, min(count, self._count))
        return rows[0], distances[0]
