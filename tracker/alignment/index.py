"""Nearest-neighbour search."""

import hnswlib
import numpy as np


class NeighbourIndex:
    """An hnswlib index over the rows of `keys`. One thread and a fixed seed keep it repeatable."""

    def __init__(self, keys: np.ndarray, links: int = 8) -> None:
        self._count = len(keys)
        self._index = hnswlib.Index("l2", keys.shape[1])
        self._index.init_index(len(keys), M=links, ef_construction=32, random_seed=1)
        self._index.set_num_threads(1)
        self._index.add_items(keys)
        self._index.set_ef(48 if len(keys) > 100 else 12)

    def nearest(self, key: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and squared distances, nearest first; fewer than `count` if there are fewer."""
        rows, distances = self._index.knn_query(key, min(count, self._count))
        return rows[0], distances[0]
