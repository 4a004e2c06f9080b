"""The locality-constrained active appearance model: one energy and its Gauss-Newton solver.

    E(s) = (s − μ)ᵀ P (s − μ) + min over β of Σ w(u) [F(W(u; s)) − Σₖ βₖ Aₖ(u)]²

Zhao et al., "Locality-constrained Active Appearance Model", eq. 6, with the prior of their joint
alignment paper's eq. 9. Shapes are float32 in window units. An appearance is (SAMPLES, T): each
triangle gets the same samples, so eyes and lips are sampled finely and loops run across triangles
in SIMD lanes.
"""

import numpy as np

from tracker.geometry.kernel import kernel
from tracker.geometry.mesh import sample_positions
from tracker.geometry.shapes import POINTS
from tracker.geometry.solver import dot, solve_in_place
from tracker.geometry.window import SIZE

BARYCENTRIC = sample_positions(3)
SAMPLES = len(BARYCENTRIC)
UNKNOWNS = 2 * POINTS
PADDED = 144  # row length of the normal equations: the unknowns, the right-hand side, zeros
FULL_AREA = 0.006  # window units²; a smaller triangle samples the same pixels twice, so counts less
F32 = np.float32
ALL_VISIBLE = np.ones(POINTS, F32)


@kernel
def _smooth(source: np.ndarray, target: np.ndarray, step: int, side: float) -> None:
    middle, after, inner = source[step:], source[2 * step :], target[step:]
    outer, centre = F32(side), F32(1 - 2 * side)
    for i in range(len(after)):
        inner[i] = outer * (source[i] + after[i]) + centre * middle[i]
    for i in range(step):
        target[i], inner[len(after) + i] = source[i], middle[len(after) + i]


@kernel
def _blur(source: np.ndarray, target: np.ndarray, spare: np.ndarray, step: int, side: float) -> None:
    """Three taps `step` apart, across and then down. Rows wrap, which touches only the rim."""
    _smooth(source, spare, step, side)
    _smooth(spare, target, step * SIZE, side)


@kernel
def contrast(window: np.ndarray, reach: int) -> np.ndarray:
    """F: the flattened window less its local mean, over its local spread. `reach` in pixels."""
    pixels = window.ravel()
    image, local, spare = np.empty(SIZE**2, F32), np.empty(SIZE**2, F32), np.empty(SIZE**2, F32)
    for i in range(len(pixels)):
        image[i] = pixels[i]
    _blur(image, image, spare, 1, 0.25)
    if reach > 3:
        _blur(image, image, spare, 2, 0.25)
    _blur(image, local, spare, reach, 1 / 3)
    _blur(local, local, spare, reach - 1, 1 / 3)
    total = F32(0)
    for i in range(len(image)):
        image[i] -= local[i]
        local[i] = image[i] * image[i]
        total += local[i]
    _blur(local, local, spare, 2, 1 / 3)
    _blur(local, local, spare, reach + 1, 1 / 3)
    floor = F32(0.15) * total / F32(len(image)) + F32(0.05)  # leaves flat skin flat
    result = np.empty(len(image), F32)
    for i in range(len(image)):
        result[i] = image[i] / np.sqrt(local[i] + floor)
    return result


@kernel
def warp(
    image: np.ndarray, shape: np.ndarray, corners: np.ndarray, push: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """F(W(u; s)) and its slopes in x and y as (3, SAMPLES, T), and each triangle's signed area."""
    count, half = corners.shape[1], F32(SIZE / 2)
    xs, ys = np.empty((3, count), F32), np.empty((3, count), F32)
    centre_x = centre_y = F32(0)
    for i in range(POINTS):
        centre_x, centre_y = centre_x + shape[i, 0] / F32(POINTS), centre_y + shape[i, 1] / F32(POINTS)
    for c in range(3):
        for t in range(count):
            x, y = shape[corners[c, t], 0], shape[corners[c, t], 1]
            xs[c, t] = (x + push[c, t] * (x - centre_x)) * half + (half - F32(0.5))
            ys[c, t] = (y + push[c, t] * (y - centre_y)) * half + (half - F32(0.5))
    area = np.empty(count, F32)
    for t in range(count):
        cross = (xs[1, t] - xs[0, t]) * (ys[2, t] - ys[0, t])
        cross -= (ys[1, t] - ys[0, t]) * (xs[2, t] - xs[0, t])
        area[t] = cross / (2 * half * half)
    result = np.empty((3, SAMPLES, count), F32)
    index, taps = np.empty(count, np.uint32), np.empty((6, count), F32)
    for s in range(SAMPLES):
        a, b, c = BARYCENTRIC[s, 0], BARYCENTRIC[s, 1], BARYCENTRIC[s, 2]
        for t in range(count):
            x = min(max(a * xs[0, t] + b * xs[1, t] + c * xs[2, t], F32(0)), F32(SIZE - 1.001))
            y = min(max(a * ys[0, t] + b * ys[1, t] + c * ys[2, t], F32(0)), F32(SIZE - 1.001))
            taps[4, t], taps[5, t] = x - np.floor(x), y - np.floor(y)
            index[t] = np.int32(np.floor(y) * F32(SIZE) + np.floor(x))
        for t in range(count):
            at = min(index[t], np.uint32(SIZE * SIZE - SIZE - 2))  # holds even for a NaN shape
            taps[0, t], taps[1, t] = image[at], image[at + np.uint32(1)]
            taps[2, t], taps[3, t] = image[at + np.uint32(SIZE)], image[at + np.uint32(SIZE + 1)]
        value, along_x, along_y = result[0, s], result[1, s], result[2, s]
        for t in range(count):
            top, bottom = taps[1, t] - taps[0, t], taps[3, t] - taps[2, t]
            upper, lower = taps[0, t] + taps[4, t] * top, taps[2, t] + taps[4, t] * bottom
            value[t] = upper + taps[5, t] * (lower - upper)
            along_x[t] = (top + taps[5, t] * (bottom - top)) * half
            along_y[t] = (lower - upper) * half
    return result, area


@kernel
def _blend(values: np.ndarray, bases: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """β: the weighted least-squares mixture of the bases, lightly damped."""
    count = len(bases)
    n = (count + 3) // 4 * 4
    system, weighted = np.zeros((n, n + 1), F32), np.empty_like(values)
    for k in range(count):
        for s in range(SAMPLES):
            row, basis = weighted[s], bases[k, s]
            for t in range(len(weights)):
                row[t] = weights[t] * basis[t]
        for other in range(k, count):
            system[k, other] = dot(weighted.ravel(), bases[other].ravel())
        system[k, k] *= F32(1.02)
        system[k, n] = dot(weighted.ravel(), values.ravel())
    for k in range(n):
        system[k, k] += F32(1e-3)
    return solve_in_place(system)[:count]


@kernel
def _residual(values: np.ndarray, bases: np.ndarray, blend: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The residual, and its mean square in each triangle."""
    residual, energy = values.copy(), np.zeros(values.shape[1], F32)
    flat = residual.ravel()
    for k in range(len(bases)):
        basis, share = bases[k].ravel(), blend[k]
        for i in range(len(flat)):
            flat[i] -= share * basis[i]
    for s in range(SAMPLES):
        row = residual[s]
        for t in range(len(energy)):
            energy[t] += row[t] * row[t] * F32(1 / SAMPLES)
    return residual, energy


@kernel
def add_appearance_term(
    system: np.ndarray, sampled: np.ndarray, residual: np.ndarray, weights: np.ndarray, corners: np.ndarray
) -> None:
    """Add JᵀWJ and −JᵀWr to the normal equations. A corner is taken to move with its landmark."""
    count = len(weights)
    products, sums = np.empty((5, SAMPLES, count), F32), np.empty((3, count), F32)
    for s in range(SAMPLES):
        gx, gy, error = sampled[1, s], sampled[2, s], residual[s]
        xx, xy, yy, xe, ye = (products[0, s], products[1, s], products[2, s], products[3, s], products[4, s])
        for t in range(count):
            x, y = weights[t] * gx[t], weights[t] * gy[t]
            xx[t], xy[t], yy[t] = x * gx[t], x * gy[t], y * gy[t]
        for t in range(count):
            xe[t], ye[t] = weights[t] * gx[t] * error[t], weights[t] * gy[t] * error[t]
    for a in range(3):
        for b in range(a, 4):  # b = 3 stands for the right-hand side
            for term in range(3 if b < 3 else 2):
                total, source = sums[term], products[term if b < 3 else 3 + term]
                for t in range(count):
                    value = F32(0)
                    for s in range(SAMPLES):
                        value += BARYCENTRIC[s, a] * (BARYCENTRIC[s, b] if b < 3 else F32(-1)) * source[s, t]
                    total[t] = value
            one = np.uint32(1)
            for t in range(count):
                i = np.uint32(2) * corners[a, t]
                if b == 3:
                    system[i, UNKNOWNS] += sums[0, t]
                    system[i + one, UNKNOWNS] += sums[1, t]
                    continue
                j = np.uint32(2) * corners[b, t]
                twice = F32(2) if i == j and a != b else F32(1)
                i, j = min(i, j), max(i, j)
                system[i, j] += twice * sums[0, t]
                system[i, j + one] += twice * sums[1, t]
                system[i + one, j] += twice * sums[1, t]
                system[i + one, j + one] += twice * sums[2, t]


@kernel
def fit(
    image: np.ndarray,
    start: np.ndarray,
    prior: np.ndarray,
    bases: np.ndarray,
    trust: np.ndarray,
    corners: np.ndarray,
    push: np.ndarray,
    area: np.ndarray,
    weight: float,
    noise: float,
    steps: int,
    solve_blend: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """Minimise E from `start`. Returns the shape and the mean squared residual round each point.

    `prior` is (136, PADDED): P, then the column P (μ − start), then zeros. It is used up.
    `bases` are the neighbours' appearances, and `trust` (68,) is how visible each point is.
    A triangle's weight is `weight` (λ) / (`noise` + its mean squared residual), so what the
    neighbours cannot explain has little say. Without `solve_blend`, β is 1/k.
    """
    shape, count = start.copy(), len(area)
    moved, base, weights = np.zeros(PADDED, F32), np.empty(count, F32), np.empty(count, F32)
    energy = np.zeros(count, F32)
    for step in range(steps):
        sampled, now = warp(image, shape, corners, push)
        for t in range(count):
            seen = min(trust[corners[0, t]], trust[corners[1, t]], trust[corners[2, t]])
            base[t] = seen * min(max(min(now[t], area[t]), F32(0)) / F32(FULL_AREA), F32(1))
            weights[t] = base[t] / (F32(1) + energy[t] / F32(noise))
        if solve_blend:
            blend = _blend(sampled[0], bases, weights)
        else:
            blend = np.full(len(bases), 1 / len(bases), F32)
        residual, energy = _residual(sampled[0], bases, blend)
        for t in range(count):
            weights[t] = F32(weight) * base[t] / (F32(noise) + energy[t])
        system = prior if step == steps - 1 else prior.copy()
        if step > 0:
            for i in range(UNKNOWNS):
                system[i, UNKNOWNS] -= dot(system[i], moved)
        add_appearance_term(system, sampled, residual, weights, corners)
        change = solve_in_place(system)
        for i in range(UNKNOWNS):
            moved[i] += change[i]
            shape[i // 2, i % 2] += change[i]
    misfit, touching = np.zeros(POINTS, F32), np.full(POINTS, 1e-9, F32)
    for c in range(3):
        for t in range(count):
            misfit[corners[c, t]] += energy[t] * area[t]
            touching[corners[c, t]] += area[t]
    return shape, misfit / touching
