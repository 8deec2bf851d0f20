"""Finds a shape that only the noise determines.

A noisy ring seems to fix a sphere, with small standard errors, because the derivatives are taken at the noisy
points. Noise of the residuals' size adds a matrix N to the information A. In a direction where A is hardly
more than N, the cloud itself says nothing.
"""

import math

from ...engine.algebra import copy, forward
from ...engine.consensus import WIDE
from ...engine.device import SCALE, SHAPE, Curve, Vector, local, select, summing
from ...engine.factor import factorise
from ...engine.residuals import INLIER_SCALES
from ...engine.slots import DERIVATIVES, PP, ROBUST, SYSTEM, P, loss, point, prepare
from ...engine.sums import accumulate, evaluate
from ...engine.task import reweighted
from .cloud import ORIGIN, PLACED, ROOM, SUBSET, VARIANCES, magnitude, principal, subset
from .search import misfit
from .slots import SPACE_CURVE, SPAN, SPATIAL

LOST_IN_NOISE = 1


def review(p: Vector, curve: Curve) -> int:
    points = subset(curve, local(ROOM))
    thickness, count = curve.memo[VARIANCES + SPAN - 1], points.n
    if ROBUST:
        weight = local(SUBSET)
        evaluate(p, points, weight)
        for i in range(points.n):
            inlier = abs(weight[i]) <= INLIER_SCALES * curve.tuning[SCALE]
            weight[i], count = select(inlier, points.weight[i], 0.0), count - 1 + inlier
        points = reweighted(points, weight, curve.tuning)
        thickness = principal(points)[1][SPAN - 1]
    freedom = (1 + SPACE_CURVE) * count
    for a in range(P):
        freedom -= curve.lower[a] < curve.upper[a]
    if freedom < 1:
        return 0
    noise = misfit(p, points) * count / freedom
    # The logarithms of two estimates of one variance differ with a standard deviation of 2 / √freedom.
    margin = min(3.0, math.exp(6.0 / math.sqrt(freedom)))
    if SPACE_CURVE:
        lost = curve.table[PLACED] == 0.0 and thickness * count / max(count - SPAN, 1) < margin * noise
    else:
        # A sphere, circle or plane has no other way to be degenerate than to be thin.
        lost = (P > 4 or thickness < 10.0 * noise) and margin * noise_share(p, points, math.sqrt(noise)) > 1.0
    return LOST_IN_NOISE * lost


def noise_share(p: Vector, points: Curve, deviation: float) -> float:
    """The largest N / A along the directions of A's triangular factor."""
    system, factor, root, ridge, free = local(SYSTEM), local(PP), local(PP), local(P), local(P)
    shares, wide = local(P), local(3)
    # With so wide a scale every point has the same curvature, as under least squares.
    copy(points.tuning, wide, 3)
    wide[SCALE] = WIDE * magnitude(points)
    points = reweighted(points, points.weight, wide)
    for a in range(P):
        shares[a], ridge[a], free[a] = 0.0, 0.0, select(points.lower[a] < points.upper[a], 1.0, 0.0)
    accumulate(p, points, 0, points.n, system)
    root[0] = -1.0
    factorise(p, points, system, ridge, free, root, factor)
    for k in range(2 + SPATIAL):
        add_noise(p, points, k, deviation, factor, shares)
    largest = 0.0
    for a in range(P):
        if factor[a * P + a] > 0.0:
            largest = max(largest, shares[a] / factor[a * P + a])
    return largest * loss(0.0, 0.0, wide[SCALE], wide[SHAPE])[2]


@summing
def add_noise(p: Vector, points: Curve, k: int, deviation: float, factor: Vector, shares: Vector) -> None:
    """Adds the squared changes of the derivatives, solved by the factor, as the points move along axis k."""
    here, there, sums, kept = local(DERIVATIVES), local(DERIVATIVES), local(P), local(PP)
    copy(shares, sums, P)
    copy(factor, kept, PP)
    state, origin = prepare(p, points), points.memo[ORIGIN + k]
    points.memo[ORIGIN + k] += deviation
    displaced = prepare(p, points)
    points.memo[ORIGIN + k] = origin
    for i in range(points.n):
        point(state, points, i, here)
        point(displaced, points, i, there)
        for a in range(P):
            there[a] -= here[a]
        forward(kept, there, P)
        for a in range(P):
            sums[a] += points.weight[i] * there[a] * there[a]
    copy(sums, shares, P)
