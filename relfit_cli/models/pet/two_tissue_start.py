"""Starts of the two-tissue model.

The data fix one main rate well. Minima differ in where the other lies: slower, faster, or so fast that it
looks like blood. With the main term linearised in its rate, weighted least squares rates each node of the
grid as the other one. The best is the first start. After a fit they are rated again, under the loss's own
parabola there, and a peak of the ratings that lies elsewhere and comes close to the fit is the next start.
"""

import math

from ...engine.algebra import copy, fill
from ...engine.device import Curve, Vector, inline, local, select, shifted, summing
from ...engine.slots import FAILED
from ...engine.sums import scaled, weigh
from . import linear_start
from .spline import GRID, basis, direct, grid_row, grid_u, locate
from .two_tissue import point, prepare

ATTEMPTS = 4
TRIED = 5
"""From here on `memo` holds the node of each start. `setup` uses what comes before."""
MEMO = TRIED + ATTEMPTS
MARGIN = 0.7
"""How far above the fit's cost a node may be rated and still be tried, in units of the noise's variance."""
NEAR = 1.0
"""In nodes. A rate this close to one of a fit leads to the same minimum."""

HALF = GRID // 2
MAIN, SLOPE, BLOOD, DATA, SQUARES = range(5)
"""Columns of the linear problem. `products` has a row for each, with its product with every node."""


def start(curve: Curve, attempt: int, verdict: int, p: Vector) -> bool:
    products, gram, gains = local(5 * GRID), local(16), local(GRID)
    if attempt >= ATTEMPTS:
        return False
    n, spacing = curve.n, grid_u(curve, 1)
    weights, data = curve.work, shifted(curve.work, n)
    needed, main, fitted = -math.inf, 0.0, False
    if attempt > 0:
        cost, explained, main = _parabola(p, curve, weights, data)
        fitted = cost < math.inf and main == main
        needed = select(fitted, explained - MARGIN * 2.0 * cost / n, needed)
    if not fitted:
        _guess_weights(curve, data)
    _multiply(curve, direct(curve), shifted(products, BLOOD * GRID))
    _multiply(curve, data, shifted(products, DATA * GRID))
    _square(curve, shifted(products, SQUARES * GRID))
    if not fitted:
        main = spacing * _best_alone(products)
    movable = True
    for a in range(3, 5):
        if curve.upper[a] - curve.lower[a] < spacing:
            main, movable = curve.lower[a], False
    main = min(max(main, curve.lower[3]), curve.upper[4])
    _add_main(curve, main, select(movable, 1.0, 0.0), products, gram)
    _rate_nodes(curve, products, gram, main / spacing, gains)

    best, gain = -1, needed
    for k in range(GRID):
        if gains[k] > gain and gains[k] >= gains[max(k - 1, 0)] and gains[k] >= gains[min(k + 1, GRID - 1)]:
            new = (
                not fitted
                or verdict == FAILED
                or min(abs(k - p[3] / spacing), abs(k - p[4] / spacing)) > NEAR
            )
            for earlier in range(attempt):
                new &= k != curve.memo[TRIED + earlier]
            best, gain = select(new, k, best), select(new, gains[k], gain)
    if best < 0 and attempt > 0:
        return False
    node = select(best < 0, select(main < HALF * spacing, GRID - 4, 0), best)
    curve.memo[TRIED + attempt] = node
    _, fv, theta, shift, other = _amounts(curve, products, gram, node)
    if best < 0:
        fv, theta, shift, other = 0.0, max(gram[DATA * 4 + MAIN] * gram[0], 1e-9), 0.0, 0.0
    main += min(max(shift / theta, -2.0 * spacing), 2.0 * spacing)
    slow = int(node * spacing < main)
    p[0], p[1 + slow], p[2 - slow], p[3 + slow], p[4 - slow] = fv, theta, other, main, node * spacing
    return True


@inline
def _guess_weights(curve: Curve, data: Vector) -> None:
    linear_start.weigh(curve)
    for i in range(curve.n):
        data[i] = select(curve.weight[i] > 0.0, curve.y[i], 0.0)


@summing
def _parabola(p: Vector, curve: Curve, weights: Vector, data: Vector) -> tuple[float, float, float]:
    """The least squares that matches the loss at p. Returns the cost, what p explains, and its mean rate."""
    df, state = local(5), prepare(p, curve)
    total, explained, first, second = 0.0, 0.0, 0.0, 0.0
    for i in range(curve.n):
        f = point(state, curve, i, df)
        cost, slope, curvature = weigh(f, curve, i)
        weights[i], data[i] = curvature, select(curvature > 0.0, f - slope / curvature, 0.0)
        total += cost
        explained += f * (curvature * f - 2.0 * slope)
        first += curvature * f * df[1]
        second += curvature * f * df[2]
    return total, explained, (p[1] * first * p[3] + p[2] * second * p[4]) / (p[1] * first + p[2] * second)


@summing
def _multiply(curve: Curve, column: Vector, out: Vector) -> None:
    sums, rows, n = local(GRID), grid_row(curve, 0), curve.n
    fill(sums, 0.0, GRID)
    for i in range(n):
        value = scaled(curve.work[i], column[i])
        for k in range(GRID):
            sums[k] += value * rows[k * n + i]
    copy(sums, out, GRID)


@summing
def _square(curve: Curve, out: Vector) -> None:
    sums, rows, n = local(GRID), grid_row(curve, 0), curve.n
    fill(sums, 0.0, GRID)
    for i in range(n):
        for k in range(GRID):
            sums[k] += curve.work[i] * rows[k * n + i] * rows[k * n + i]
    copy(sums, out, GRID)


@inline
def _best_alone(products: Vector) -> int:
    best, gain = 0, 0.0
    for k in range(GRID):
        moment = products[DATA * GRID + k]
        explained = moment * abs(moment) / products[SQUARES * GRID + k]
        best, gain = select(explained > gain, k, best), max(gain, explained)
    return best


@summing
def _add_main(curve: Curve, main: float, movable: float, products: Vector, gram: Vector) -> None:
    """Adds the main term's two columns. `gram` comes back with those two eliminated."""
    n, place, sums, row = curve.n, locate(curve, main), local(16), local(4)
    values, slopes = shifted(curve.work, 2 * n), shifted(curve.work, 3 * n)
    fill(sums, 0.0, 16)
    for i in range(n):
        values[i], slope = basis(place, n, i)
        slopes[i] = movable * slope
    for i in range(n):
        row[MAIN], row[SLOPE], row[BLOOD], row[DATA] = (
            values[i],
            slopes[i],
            direct(curve)[i],
            curve.work[n + i],
        )
        for a in range(4):
            for b in range(4):
                if b <= a:
                    sums[a * 4 + b] += scaled(curve.work[i], row[a]) * row[b]
    copy(sums, gram, 16)
    _multiply(curve, values, shifted(products, MAIN * GRID))
    _multiply(curve, slopes, shifted(products, SLOPE * GRID))
    for a in range(2):
        gram[5 * a] = select(gram[5 * a] > 0.0, 1.0 / gram[5 * a], 0.0)
        for b in range(a + 1, 4):
            for c in range(a + 1, b + 1):
                gram[4 * b + c] -= gram[4 * b + a] * gram[4 * c + a] * gram[5 * a]


@inline
def _amounts(
    curve: Curve, products: Vector, gram: Vector, k: int
) -> tuple[float, float, float, float, float]:
    """With node k: the squares explained, fv, the main θ, that θ times its change of u, and the node's θ."""
    per_main, per_slope = gram[0], gram[5]
    with_main = products[MAIN * GRID + k]
    with_slope = products[SLOPE * GRID + k] - with_main * per_main * gram[4]
    by_main, by_slope = with_main * per_main, with_slope * per_slope
    square = products[SQUARES * GRID + k] - by_main * with_main - by_slope * with_slope
    with_blood = products[BLOOD * GRID + k] - by_main * gram[8] - by_slope * gram[9]
    with_data = products[DATA * GRID + k] - by_main * gram[12] - by_slope * gram[13]
    fv = (gram[14] * square - with_data * with_blood) / (gram[10] * square - with_blood * with_blood)
    fv = select(fv > curve.lower[0], min(fv, curve.upper[0]), curve.lower[0])
    other = (with_data - fv * with_blood) / square
    shift = (gram[13] - fv * gram[9] - other * with_slope) * per_slope
    theta = (gram[12] - fv * gram[8] - other * with_main - shift * gram[4]) * per_main
    gain = gram[12] * gram[12] * per_main + gram[13] * gram[13] * per_slope
    return gain + fv * (2.0 * gram[14] - fv * gram[10]) + other * other * square, fv, theta, shift, other


def _rate_nodes(curve: Curve, products: Vector, gram: Vector, main: float, gains: Vector) -> None:
    spacing = grid_u(curve, 1)
    low, high = int(curve.lower[3] / spacing + 0.5), min(int(curve.upper[4] / spacing + 1.5), GRID)
    fill(gains, -math.inf, GRID)
    for k in range(low, high):
        gain, _, theta, _, other = _amounts(curve, products, gram, k)
        gains[k] = select((theta > 0.0) & (other > 0.0) & (abs(k - main) > 0.5), gain, -math.inf)
