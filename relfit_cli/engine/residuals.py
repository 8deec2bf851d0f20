"""What the residuals of a fit say."""

import math

from .algebra import kth_smallest
from .device import SCALE, Curve, Vector, inline, larger, local, select, smaller, summing
from .slots import DERIVATIVES, POSITIVE, ROBUST, deviation, point, prepare, variance
from .sums import evaluate

NORMAL_SCALE = 1.4826
"""A normal distribution's standard deviation over its median absolute value."""
INLIER_SCALES = 3.0
CHI_SQUARE, SQUARES, STREAKS, RANGE, INLIER_COUNT, MEASURES = range(6)


@inline
def pearson(f: float, curve: Curve, i: int) -> float:
    shift = curve.tuning[SCALE] if POSITIVE else 0.0
    spread = variance(f + shift)
    scaled = deviation(f + shift, curve.y[i] + shift) * math.sqrt(curve.weight[i] / spread)
    return select((curve.weight[i] > 0.0) & (spread > 0.0), scaled, 0.0)


@summing
def measure(p: Vector, curve: Curve, measures: Vector) -> None:
    """STREAKS is the correlation of neighbouring residuals."""
    df = local(DERIVATIVES)
    state, reach = prepare(p, curve), INLIER_SCALES * curve.tuning[SCALE]
    chi_square, squares, lagged, power, previous, inliers = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    low, high = 1e308, -1e308
    for i in range(curve.n):
        f, used = point(state, curve, i, df), curve.weight[i] > 0.0
        residual, scaled = select(used, curve.y[i] - f, 0.0), pearson(f, curve, i)
        chi_square += scaled * scaled
        squares += residual * residual
        low, high = smaller(low, select(used, residual, 1e308)), larger(high, select(used, residual, -1e308))
        if ROBUST:
            inliers += select(used & (abs(residual) <= reach), 1.0, 0.0)
            scaled = smaller(larger(residual, -reach), reach)
        lagged += scaled * previous
        power += scaled * scaled
        previous = scaled
    measures[CHI_SQUARE], measures[SQUARES], measures[STREAKS] = chi_square, squares, lagged / power
    measures[RANGE], measures[INLIER_COUNT] = high - low, inliers


def absolute_residuals(p: Vector, curve: Curve) -> int:
    """Writes those of the points in use to `work`, and returns how many there are."""
    work, count = curve.work, 0
    evaluate(p, curve, work)
    for i in range(curve.n):
        size = abs(curve.y[i] - work[i])
        work[count] = select(size < math.inf, size, math.inf)
        count += curve.weight[i] > 0.0
    return count


@summing
def count_within(values: Vector, n: int, reach: float) -> int:
    count = 0
    for i in range(n):
        count += values[i] <= reach
    return count


def median_after(values: Vector, n: int, dropped: int, kept: int) -> float:
    """The median of the `kept` smallest of n values, without the `dropped` very smallest."""
    upper = min((dropped + kept) >> 1, kept - 1)
    above = kth_smallest(values, n, upper)
    below = above
    if (kept - dropped) & 1 == 0 and upper > dropped:
        below = 0.0
        for i in range(upper):
            below = larger(below, values[i])
    return 0.5 * (above + below)


def robust_scale(p: Vector, curve: Curve, free: int) -> float:
    """The fixed point of s = 1.4826·median(|r| ≤ 3s), from all points down.

    A fit can make as many residuals 0 as it has free parameters, so those say nothing and are dropped.
    """
    values = curve.work
    n = kept = absolute_residuals(p, curve)
    searched = n
    while True:
        scale = NORMAL_SCALE * median_after(values, searched, free, kept)
        searched = min((free + kept) >> 1, kept - 1) + 1  # The next median lies among these.
        within = count_within(values, n, INLIER_SCALES * scale)
        if not free < within < kept:
            return scale
        kept = within
