"""A graphical plot's line, compiled. The table's rows are an offset and the terms of slope and intercept."""

from typing import Any

from ...engine.device import Curve, Vector, constant, inline, local, shifted
from .linear_start import bounded_fit, dot, weigh, weighted_dot

WITH_BINDING: bool = constant("WITH_BINDING")


@inline
def prepare(p: Vector, curve: Curve) -> Any:
    return p[0], p[1]


@inline
def point(state: Any, curve: Curve, i: int, df: Vector) -> float:
    df[0], df[1] = curve.table[curve.n + i], curve.table[2 * curve.n + i]
    return curve.table[i] + state[0] * df[0] + state[1] * df[1]


@inline
def silent(curve: Curve, i: int) -> bool:
    return curve.table[curve.n + i] == 0.0 and curve.table[2 * curve.n + i] == 0.0


def start(curve: Curve, attempt: int, verdict: int, p: Vector) -> bool:
    if attempt > 0:
        return False
    n = curve.n
    weights, weighted = weigh(curve)
    gram, moments = local(9), local(2)
    for j in range(2):
        row = shifted(curve.table, (1 + j) * n)
        moments[j] = dot(row, weighted, n) - weighted_dot(weights, row, curve.table, n)
        for k in range(2):
            gram[3 * j + k] = weighted_dot(weights, row, shifted(curve.table, (1 + k) * n), n)
    bounded_fit(gram, moments, curve.lower, curve.upper, 2, p)
    return True


def report(p: Vector, fit: Vector, curve: Curve, out: Vector) -> None:
    out[0], out[1] = p[0], p[1]
    if WITH_BINDING:
        out[2] = p[0] - 1.0
