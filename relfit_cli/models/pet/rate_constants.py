"""The compartment models in their rate constants, compiled. A fit runs here when one of those is limited.

`p` is (fv, K1, k2, k3, k4); the smaller models fix the last at 0. The derivatives are by the chain rule from
α₁,₂ = (S ∓ D)/2 and the slow term's share ½ + (k3 + k4 − k2)/2D, with S = k2 + k3 + k4, D² = S² − 4·k2·k4.
"""

import math
from typing import Any

from ...engine.device import Curve, Vector, floor, inline, local, select, shifted
from ...engine.maths import exp
from .linear_start import bounded_fit, dot, weigh, weighted_dot
from .spline import ALPHA0, basis, direct, locate, u_of

_TRIALS = 12
# Steps of the most even sequence in three dimensions: powers of the inverse root of x⁴ = x + 1.
_STEP = 0.8191725133961645


@inline
def _roots(p: Vector, curve: Curve) -> tuple[float, float, float, float]:
    """α₁, α₂, D and the share. D is kept from 0, where the two terms merge."""
    k2, k3, k4 = p[2], p[3], p[4]
    least = 1e-7 * curve.table[ALPHA0]
    gap = math.sqrt(abs((k2 - k4) * (k2 - k4) + k3 * (k3 + 2.0 * (k2 + k4))) + least * least)
    fast = 0.5 * (k2 + k3 + k4 + gap)
    return k2 * k4 / fast, fast, gap, 0.5 + 0.5 * (k3 + k4 - k2) / gap


@inline
def prepare(p: Vector, curve: Curve) -> Any:
    slow, fast, gap, share = _roots(p, curve)
    total, alpha0 = slow + fast, curve.table[ALPHA0]
    places = locate(curve, u_of(curve, slow)), locate(curve, u_of(curve, fast))
    gap_slopes = (total - 2.0 * p[4]) / gap, total / gap, (total - 2.0 * p[2]) / gap
    per_rate = 0.5 * share / (alpha0 + slow), 0.5 * (1.0 - share) / (alpha0 + fast)
    return p[0], p[1], share, 0.5 / gap, places, per_rate, gap_slopes


@inline
def point(state: Any, curve: Curve, i: int, df: Vector) -> float:
    fv, K1, share, per_gap, places, per_rate, gap_slopes = state
    blood = direct(curve)[i]
    b1, slope1 = basis(places[0], curve.n, i)
    b2, slope2 = basis(places[1], curve.n, i)
    response = b2 + share * (b1 - b2)
    size = (1.0 - fv) * K1
    by_share = size * per_gap * (b1 - b2)
    by_total = size * (per_rate[0] * slope1 + per_rate[1] * slope2)
    by_gap = size * (per_rate[1] * slope2 - per_rate[0] * slope1) - by_share * (2.0 * share - 1.0)
    df[0] = blood - K1 * response
    df[1] = (1.0 - fv) * response
    df[2] = by_total + by_gap * gap_slopes[0] - by_share
    df[3] = by_total + by_gap * gap_slopes[1] + by_share
    df[4] = by_total + by_gap * gap_slopes[2] + by_share
    return fv * blood + size * response


def start(curve: Curve, attempt: int, verdict: int, p: Vector) -> bool:
    """The best of some trial rates, spread evenly on a log scale, with fv and K1 by least squares."""
    free = 0
    for k in range(2, 5):
        free += curve.lower[k] < curve.upper[k]
    if attempt > 2 * free:
        return False
    n, blood = curve.n, direct(curve)
    weights, weighted = weigh(curve)
    response = shifted(curve.work, 2 * n)
    trial, df, gram, moments = local(5), local(5), local(9), local(2)
    lower, upper, linear = local(2), local(2), local(2)
    lower[0], upper[0] = curve.lower[0], min(curve.upper[0], max(curve.lower[0], 0.95))
    lower[1], upper[1] = curve.lower[1] * (1.0 - upper[0]), curve.upper[1] * (1.0 - lower[0])
    gram[0], moments[0] = weighted_dot(weights, blood, blood, n), dot(blood, weighted, n)
    best = -math.inf
    for index in range(_TRIALS):
        turn = attempt * _TRIALS + index + 1.0
        for k in range(2, 5):
            turn *= _STEP
            rate = exp(-6.0 * (turn - floor(turn)) - 0.5 * (k - 3))
            rate = select(attempt == 0 and curve.given[k] >= 0.0, curve.given[k], rate)
            trial[k] = min(max(rate, curve.lower[k]), curve.upper[k])
        trial[0], trial[1] = 0.0, 1.0
        state = prepare(trial, curve)
        for i in range(n):
            response[i] = point(state, curve, i, df)
        gram[1] = gram[3] = weighted_dot(weights, blood, response, n)
        gram[4], moments[1] = weighted_dot(weights, response, response, n), dot(response, weighted, n)
        gain = bounded_fit(gram, moments, lower, upper, 2, linear)
        if gain > best or index == 0:
            best = gain
            p[0], p[1] = linear[0], max(linear[1] / max(1.0 - linear[0], 0.05), 1e-6)
            p[2], p[3], p[4] = trial[2], trial[3], trial[4]
    return True


def report_two_tissue(p: Vector, fit: Vector, curve: Curve, out: Vector) -> None:
    """fv a1 a2 alpha1 alpha2 K1 k2 k3 k4 VT Ki"""
    slow, fast, _, share = _roots(p, curve)
    trapped = fit[2] == 0.0 or (fit[4] == 0.0 and fit[3] > 0.0)
    out[0] = p[0]
    out[1] = select(trapped, math.nan, select(fit[4] > 0.0, p[1] * share / slow, 0.0))
    out[2] = p[1] * (1.0 - share) / fast
    out[3] = slow
    out[4] = fast
    for k in range(1, 5):
        out[4 + k] = p[k]
    out[9] = out[1] + out[2]
    out[10] = p[1] * p[3] / (p[2] + p[3])


def report_irreversible(p: Vector, fit: Vector, curve: Curve, out: Vector) -> None:
    """fv K1 k2 k3 Ki"""
    for k in range(4):
        out[k] = p[k]
    out[4] = p[1] * select(fit[2] + fit[3] > 0.0, p[3] / (p[2] + p[3]), 1.0)


def report_one_tissue(p: Vector, fit: Vector, curve: Curve, out: Vector) -> None:
    """fv K1 k2 VT"""
    for k in range(3):
        out[k] = p[k]
    out[3] = select(fit[2] > 0.0, p[1] / p[2], math.nan)
