"""Kernels that draw a triangle mesh."""

import numpy as np

from tracker.geometry.kernel import kernel

F32 = np.float32


@kernel
def normals_of(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    result = np.zeros_like(vertices)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ux, uy, uz = (
            vertices[b, 0] - vertices[a, 0],
            vertices[b, 1] - vertices[a, 1],
            vertices[b, 2] - vertices[a, 2],
        )
        vx, vy, vz = (
            vertices[c, 0] - vertices[a, 0],
            vertices[c, 1] - vertices[a, 1],
            vertices[c, 2] - vertices[a, 2],
        )
        x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, ux * vy - uy * vx
        for corner in (a, b, c):
            result[corner, 0] += x
            result[corner, 1] += y
            result[corner, 2] += z
    for v in range(len(result)):
        gain = F32(1) / np.sqrt(result[v, 0] ** 2 + result[v, 1] ** 2 + result[v, 2] ** 2 + F32(1e-12))
        for axis in range(3):
            result[v, axis] *= gain
    return result


@kernel
def rasterised(
    seen: np.ndarray, to_pixels: np.ndarray, triangles: np.ndarray, width: int, height: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each pixel's nearest triangle (−1 for none), its first two barycentric weights, and its depth.

    `seen` is (V, 3) of x, y and depth, and `to_pixels` a 2 × 3 matrix for the first two.
    """
    hit, depth = np.full((height, width), -1, np.int32), np.full((height, width), 1e9, F32)
    weights = np.empty((height, width, 2), F32)
    xs, ys = np.empty(len(seen), F32), np.empty(len(seen), F32)
    for v in range(len(seen)):
        xs[v] = to_pixels[0, 0] * seen[v, 0] + to_pixels[0, 1] * seen[v, 1] + to_pixels[0, 2]
        ys[v] = to_pixels[1, 0] * seen[v, 0] + to_pixels[1, 1] * seen[v, 1] + to_pixels[1, 2]
    for t in range(len(triangles)):
        a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
        ax, ay, bx, by = xs[a] - xs[c], ys[a] - ys[c], xs[b] - xs[c], ys[b] - ys[c]
        area = ax * by - ay * bx
        if area > -1e-9:  # it faces away
            continue
        top, bottom = max(np.ceil(min(ys[a], ys[b], ys[c])), 0), min(max(ys[a], ys[b], ys[c]), height - 1)
        if top > bottom:
            continue
        left, right = max(np.ceil(min(xs[a], xs[b], xs[c])), 0), min(max(xs[a], xs[b], xs[c]), width - 1)
        if left > right:
            continue
        gain = F32(1) / area
        for y in range(int(top), int(bottom) + 1):
            for x in range(int(left), int(right) + 1):
                dx, dy = F32(x) - xs[c], F32(y) - ys[c]
                u, v = (dx * by - dy * bx) * gain, (ax * dy - ay * dx) * gain
                if u >= -1e-4 and v >= -1e-4 and u + v <= 1.0001:
                    z = u * seen[a, 2] + v * seen[b, 2] + (1 - u - v) * seen[c, 2]
                    if z < depth[y, x]:
                        hit[y, x], depth[y, x], weights[y, x, 0], weights[y, x, 1] = t, z, u, v
    return hit, weights, depth


@kernel
def interpolated(
    hit: np.ndarray, weights: np.ndarray, triangles: np.ndarray, values: np.ndarray, parts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(V, K) values as (K, H, W), and each pixel's part (−1 for none)."""
    result, part = np.zeros((values.shape[1], *hit.shape), F32), np.full(hit.shape, -1, np.int8)
    for y in range(hit.shape[0]):
        for x in range(hit.shape[1]):
            t = hit[y, x]
            if t >= 0:
                a, b, c = np.uint32(triangles[t, 0]), np.uint32(triangles[t, 1]), np.uint32(triangles[t, 2])
                u, v = weights[y, x, 0], weights[y, x, 1]
                part[y, x] = parts[a]
                for k in range(len(result)):
                    result[k, y, x] = u * values[a, k] + v * values[b, k] + (F32(1) - u - v) * values[c, k]
    return result, part
