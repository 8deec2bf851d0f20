"""Finds a shape that only the noise determines.

A noisy ring seems to fix a sphere, with small standard errors, because the derivatives are taken at the noisy
points. Noise of the residuals' size adds a matrix N to the information A. In a direction where A is hardly
more than N, the cloud itself says nothing.
"""

import math

from ...engine.algebra import solve_symmetric
from ...engine.device import SCALE, Curve, Vector, local, select
from ...engine.slots import PP, ROBUST, SYSTEM, P, point, prepare
from .cloud import ROOM, VARIANCES, position, principal, subset, with_points
from .search import misfit
from .slots import SPACE_CURVE, SPAN, SPATIAL

LOST_IN_NOISE = 1


def review(p: Vector, curve: Curve) -> int:
    points, thickness = subset(curve, local(ROOM)), curve.memo[VARIANCES + SPAN - 1]
    if ROBUST:
        points = inliers(p, points, local(ROOM))
        thickness = principal(points)[1][SPAN - 1]
    freedom = (1 + SPACE_CURVE) * points.n - P
    if freedom < 1:
        return 0
    noise = misfit(p, points) * points.n / freedom
    # Two estimates of one variance differ by the factor exp(2 / √freedom), as a standard deviation.
    margin = min(3.0, math.exp(6.0 / math.sqrt(freedom)))
    if SPACE_CURVE:
        return LOST_IN_NOISE * (thickness * points.n / max(points.n - SPAN, 1) < margin * noise)
    # A sphere, circle or plane has no other way to be degenerate than to be thin.
    if P <= 4 and thickness > 10.0 * noise:
        return 0
    return LOST_IN_NOISE * swamped(p, points, math.sqrt(noise), margin)


def swamped(p: Vector, points: Curve, deviation: float, margin: float) -> bool:
    """Whether A is positive definite and A − margin·N is not."""
    information, surplus, here, there, rows = local(PP), local(PP), local(SYSTEM), local(SYSTEM), local(5)
    state, probe = prepare(p, points), with_points(points, 1, rows, 1)
    for j in range(PP):
        information[j] = surplus[j] = 0.0
    for i in range(points.n):
        for step in range(3 + SPATIAL):
            rows[0], rows[1], rows[2] = position(points, i)
            if step:
                rows[step - 1] += select(i % 2 == 0, deviation, -deviation)
            point(state, probe, 0, there)
            for j in range(P):
                here[j], there[j] = (here[j], there[j] - here[j]) if step else (there[j], there[j])
            sums = surplus if step else information
            for j in range(P):
                for k in range(P):
                    sums[j * P + k] += points.weight[i] * there[j] * there[k]
    for j in range(P):
        for k in range(P):
            at = j * P + k
            surplus[at] = information[at] - margin * surplus[at]
            if points.lower[j] == points.upper[j] or points.lower[k] == points.upper[k]:
                information[at] = surplus[at] = select(j == k, 1.0, 0.0)
    return solve_symmetric(information, here, P) and not solve_symmetric(surplus, there, P)


def inliers(p: Vector, points: Curve, rows: Vector) -> Curve:
    """The points within three robust scales, copied to ROOM numbers."""
    state, df, n, count = prepare(p, points), local(SYSTEM), points.n, 0
    for i in range(n):
        rows[count], rows[n + count], rows[2 * n + count] = position(points, i)
        rows[3 * n + count] = points.weight[i]
        count += abs(point(state, points, i, df)) <= 3.0 * points.tuning[SCALE]
    return with_points(points, count, rows, n)
