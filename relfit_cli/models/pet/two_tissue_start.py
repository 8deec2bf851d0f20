"""Starts of the two-tissue model.

The first is the best non-negative linear fit over all pairs of rates on the grid. The cost is convex in the
spectrum of rates, so a fit is the global one if no further rate would lower it. Only where one would are
there more attempts, each with that rate in place of one of the two.
"""

import math

from ...engine.device import Curve, Vector, local, select, shifted
from ...engine.slots import FAILED, loss
from .linear_start import dot, weigh, weighted_dot
from .spline import GRID, direct, grid_row, grid_u
from .two_tissue import point, prepare

MEMO = 5
"""`setup` uses the first five."""
_ATTEMPTS = 4


def start(curve: Curve, attempt: int, verdict: int, p: Vector) -> bool:
    if attempt == 0:
        _best_pair(curve, -1, p)
        return True
    if attempt >= _ATTEMPTS:
        return False
    node = _helpful_node(curve, p)
    if node < 0 and verdict != FAILED:
        return False
    _best_pair(curve, node if attempt == 1 else (attempt - 2) * (GRID - 1), p)
    return True


def _best_pair(curve: Curve, required: int, p: Vector) -> None:
    """The best pair of nodes within the bounds; one of them is `required`, unless that is negative."""
    n, blood = curve.n, direct(curve)
    weights, weighted = weigh(curve)
    with_blood, with_data, squares = local(GRID), local(GRID), local(GRID)
    for j in range(GRID):
        row = grid_row(curve, j)
        with_blood[j] = weighted_dot(weights, row, blood, n)
        with_data[j] = dot(row, weighted, n)
        squares[j] = weighted_dot(weights, row, row, n)
    bb, by = weighted_dot(weights, blood, blood, n), dot(blood, weighted, n)
    spacing = grid_u(curve, 1)
    best = -math.inf
    p[0], p[1], p[2], p[3], p[4] = 0.0, 0.0, 0.0, curve.lower[3], curve.upper[4]
    for j in range(GRID - 1):
        for k in range(j + 1, GRID):
            u1, u2 = grid_u(curve, j), grid_u(curve, k)
            outside = max(curve.lower[3] - u1, u1 - curve.upper[3], curve.lower[4] - u2, u2 - curve.upper[4])
            if outside >= spacing or (required >= 0 and j != required and k != required):
                continue
            g11, g22, b1, b2 = squares[j], squares[k], with_blood[j], with_blood[k]
            g12 = weighted_dot(weights, grid_row(curve, j), grid_row(curve, k), n)
            inverse = 1.0 / (g11 * g22 - g12 * g12)
            c1, c2 = (g22 * b1 - g12 * b2) * inverse, (g11 * b2 - g12 * b1) * inverse
            fv = (by - c1 * with_data[j] - c2 * with_data[k]) / (bb - c1 * b1 - c2 * b2)
            fv = select(fv > curve.lower[0], min(fv, curve.upper[0]), curve.lower[0])
            m1, m2 = with_data[j] - fv * b1, with_data[k] - fv * b2
            theta1 = max((g22 * m1 - g12 * m2) * inverse, 0.0)
            theta2 = max((m2 - g12 * theta1) / g22, 0.0)
            theta1 = max((m1 - g12 * theta2) / g11, 0.0)
            gain = fv * (2.0 * by - fv * bb) + theta1 * (2.0 * m1 - theta1 * g11 - 2.0 * theta2 * g12)
            gain += theta2 * (2.0 * m2 - theta2 * g22)
            if gain > best:
                best = gain
                p[0], p[1], p[2], p[3], p[4] = fv, theta1, theta2, u1, u2
    # A term of size 0 has no gradient in its rate, and a model of 0 has no finite cost under some losses.
    least = 1e-3 * max(p[1] + p[2], 1e-3)
    p[1], p[2] = max(p[1], least), max(p[2], least)


def _helpful_node(curve: Curve, p: Vector) -> int:
    """The node whose rate would lower the cost most if it were added to the fit, or −1."""
    n, df = curve.n, local(5)
    slopes, curvatures = curve.work, shifted(curve.work, n)
    state = prepare(p, curve)
    total = 0.0
    for i in range(n):
        cost, slope, curvature = loss(
            point(state, curve, i, df), curve.y[i], curve.tuning[0], curve.tuning[1]
        )
        used = curve.weight[i] > 0.0
        total += select(used, curve.weight[i] * cost, 0.0)
        slopes[i] = select(used, curve.weight[i] * slope, 0.0)
        curvatures[i] = select(used, curve.weight[i] * curvature, 0.0)
    best, steepest = -1, 1e-7 * total
    for j in range(GRID):
        row = grid_row(curve, j)
        slope = dot(slopes, row, n)
        gain = slope * slope / weighted_dot(curvatures, row, row, n)
        if slope < 0.0 and gain > steepest:
            best, steepest = j, gain
    return best
