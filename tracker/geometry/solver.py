"""The one linear solver, for small normal equations inside kernels."""

import numpy as np

from tracker.geometry.kernel import kernel

F32 = np.float32


@kernel
def dot(first: np.ndarray, second: np.ndarray) -> float:
    total = F32(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total  # type: ignore[return-value]


@kernel
def solve_in_place(system: np.ndarray) -> np.ndarray:
    """Solve A x = b by Cholesky. Row i holds A[i, i:n], then b[i], then zeros; n divides by 4.

    LAPACK takes three times as long at this size.
    """
    n = len(system)
    for block in range(0, n, 4):
        first = block // 16 * 16  # whole SIMD registers; what lands left of the diagonal is unused
        r0, r1 = system[block, first:], system[block + 1, first:]
        r2, r3 = system[block + 2, first:], system[block + 3, first:]
        for k in range(0, block, 4):
            u0, u1 = system[k, first:], system[k + 1, first:]
            u2, u3 = system[k + 2, first:], system[k + 3, first:]
            j = block - first
            a0, a1, a2, a3 = u0[j], u1[j], u2[j], u3[j]
            b0, b1, b2, b3 = u0[j + 1], u1[j + 1], u2[j + 1], u3[j + 1]
            c0, c1, c2, c3 = u0[j + 2], u1[j + 2], u2[j + 2], u3[j + 2]
            d0, d1, d2, d3 = u0[j + 3], u1[j + 3], u2[j + 3], u3[j + 3]
            for i in range(len(r0)):
                w, x, y, z = u0[i], u1[i], u2[i], u3[i]
                r0[i] -= a0 * w + a1 * x + a2 * y + a3 * z
                r1[i] -= b0 * w + b1 * x + b2 * y + b3 * z
                r2[i] -= c0 * w + c1 * x + c2 * y + c3 * z
                r3[i] -= d0 * w + d1 * x + d2 * y + d3 * z
        for pivot in range(block, block + 4):
            row = system[pivot, first:]
            row[: pivot - first] = 0
            scale = F32(1) / np.sqrt(max(system[pivot, pivot], F32(1e-12)))
            for i in range(len(row)):
                row[i] *= scale
            for later in range(pivot + 1, block + 4):
                other, factor = system[later, first:], system[pivot, later]
                for i in range(len(row)):
                    other[i] -= factor * row[i]
    solution = np.zeros(system.shape[1], F32)
    for i in range(n - 1, -1, -1):
        solution[i] = (system[i, n] - dot(system[i], solution)) / system[i, i]
    return solution[:n]
