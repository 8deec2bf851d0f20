"""Finds a shape that only the noise determines.

A noisy ring seems to fix a sphere, with small standard errors, because the derivatives are taken at the noisy
points. Noise of the residuals' size adds a matrix N to the information A. In a direction where A is hardly
more than N, the cloud itself says nothing. The plainest case is a cloud no thicker than its residuals.
"""

import math

from ...engine.algebra import copy, forward
from ...engine.consensus import WIDE
from ...engine.device import SCALE, SHAPE, Curve, Vector, local, select, summing
from ...engine.factor import factorise
from ...engine.residuals import INLIER_SCALES, robust_scale
from ...engine.slots import COMPONENTS, DERIVATIVES, KINKED, PP, ROBUST, SYSTEM, P, loss, point, prepare
from ...engine.sums import accumulate, evaluate
from ...engine.task import reweighted
from .cloud import ORIGIN, PLACED, ROOM, SUBSET, VARIANCES, magnitude, present, principal, subset
from .search import misfit
from .slots import INTRICATE, LENGTHS, SHIFTS, SPAN, SPATIAL, TURNS

FLAT, LOST_IN_NOISE = 1, 2
LEAST_LENGTH = 3.0
"""In residuals. A Gaussian blur about a line fits a cylinder of radius 1.9, and a blob a sphere of 2.4."""
WIDEST_MARGIN = 2.0
"""With few points the errors are large, and speak for themselves."""
ROUNDING = 1e-13
"""Residuals below this share of the cloud's size are no noise, and leave the verdict to the rank of A."""


def review(p: Vector, curve: Curve) -> int:
    points = subset(curve, local(ROOM))
    thickness = curve.memo[VARIANCES + SPAN - 1]
    if ROBUST | KINKED:
        points = inliers(p, points, local(SUBSET))
        thickness = principal(points)[1][SPAN - 1]
    mean_square = misfit(p, points)
    noise = scatter(mean_square, points)[0]
    if not noise > (ROUNDING * magnitude(curve)) ** 2:
        return 0
    if thickness < 10.0 * noise and curve.table[PLACED] == 0.0:
        judged = points if ROBUST | KINKED else curve
        closer_noise, margin = scatter(misfit(p, judged), judged)
        if thickness < margin * closer_noise:
            return FLAT
    residual = math.sqrt(mean_square / COMPONENTS)
    for a in range(SHIFTS + TURNS, SHIFTS + TURNS + LENGTHS):
        if curve.lower[a] < curve.upper[a] and p[a] < LEAST_LENGTH * residual:
            return LOST_IN_NOISE
    # A sphere, circle, plane or line has no way to be degenerate but to be thin.
    if INTRICATE:
        if noise_share(p, points, math.sqrt(noise)) > 0.5:
            return LOST_IN_NOISE
    return 0


def inliers(p: Vector, points: Curve, weight: Vector) -> Curve:
    scale = points.tuning[SCALE]
    if KINKED:
        scale = robust_scale(p, points, min(P, points.n - 1))
    evaluate(p, points, weight)
    for i in range(points.n):
        weight[i] = select(abs(weight[i]) <= INLIER_SCALES * scale, points.weight[i], 0.0)
    return reweighted(points, weight, points.tuning)


def scatter(mean_square: float, points: Curve) -> tuple[float, float]:
    """The variance of the noise, and the share of it that a flat cloud's thickness may reach by chance."""
    count = freedom = float(present(points))
    for a in range(P):
        freedom -= select(points.lower[a] < points.upper[a], 1.0 / COMPONENTS, 0.0)
    # The logarithms of two such estimates differ with a standard deviation of 2 / √freedom.
    margin = min(WIDEST_MARGIN, math.exp(6.0 / math.sqrt(freedom))) * (1.0 - SPAN / count)
    return select(freedom > 0.0, mean_square * count / (COMPONENTS * freedom), 0.0), margin


def noise_share(p: Vector, points: Curve, deviation: float) -> float:
    """The trace of A⁻¹·N, which is about 1 for each direction that is known from noise alone."""
    system, factor, root, ridge, free = local(SYSTEM), local(PP), local(PP), local(P), local(P)
    wide = local(3)
    # With so wide a scale every point has the same curvature, as under least squares.
    copy(points.tuning, wide, 3)
    wide[SCALE] = WIDE * magnitude(points)
    points = reweighted(points, points.weight, wide)
    for a in range(P):
        ridge[a], free[a] = 0.0, select(points.lower[a] < points.upper[a], 1.0, 0.0)
    accumulate(p, points, 0, points.n, system)
    root[0] = -1.0
    factorise(p, points, system, ridge, free, root, factor)
    total = 0.0
    for k in range(2 + SPATIAL):
        total += changes(p, points, k, deviation, factor)
    return total * loss(0.0, 0.0, wide[SCALE], wide[SHAPE])[2]


@summing
def changes(p: Vector, points: Curve, k: int, deviation: float, factor: Vector) -> float:
    """Σ Δᵀ·A⁻¹·Δ, where Δ is how a point's derivatives change as it moves along axis k."""
    here, there = local(DERIVATIVES), local(DERIVATIVES)
    state, origin = prepare(p, points), points.memo[ORIGIN + k]
    points.memo[ORIGIN + k] += deviation
    displaced = prepare(p, points)
    points.memo[ORIGIN + k] = origin
    total = 0.0
    for i in range(points.n):
        point(state, points, i, here)
        point(displaced, points, i, there)
        for a in range(P):
            there[a] -= here[a]
        forward(factor, there, P)
        for a in range(P):
            inverse = factor[a * P + a]
            total += points.weight[i] * there[a] * there[a] * select(inverse > 0.0, 1.0 / inverse, 0.0)
    return total
