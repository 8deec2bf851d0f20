"""Passes over a curve's points. Each is one loop with no branch, which LLVM turns into vector code."""

import math

from .algebra import copy, fill
from .device import SCALE, SHAPE, SLACK, Curve, Vector, inline, local, select, shifted, summing
from .slots import COMPONENTS, DERIVATIVES, POSITIVE, PP, SYSTEM, P, loss, point, prepare

HUGE = 1 << 18
"""From this many points on, a curve is summed in CHUNKS parts, which threads can share."""
CHUNKS = 32


@inline
def weigh(f: float, curve: Curve, i: int) -> tuple[float, float, float]:
    """Point i's share of the cost, with its slope and curvature in f."""
    tuning, weight = curve.tuning, curve.weight[i]
    if POSITIVE:
        # The scale raises data and model alike. With slack, a parabola continues the loss below f = slack.
        slack, raised = tuning[SLACK], f + tuning[SCALE]
        below = select((slack > 0.0) & (raised < slack), raised - slack, 0.0)
        y = curve.y[i] + (tuning[SCALE] + 100.0 * slack)
        cost, slope, curvature = loss(select(below < 0.0, slack, raised), y, 0.0, 0.0)
        cost += below * (slope + 0.5 * curvature * below)
        slope += curvature * below
    else:
        cost, slope, curvature = loss(f, curve.y[i], tuning[SCALE], tuning[SHAPE])
    used = weight > 0.0
    return (
        select(used, weight * cost, 0.0),
        select(used, weight * slope, 0.0),
        select(used, weight * curvature, 0.0),
    )


@summing
def accumulate(p: Vector, curve: Curve, low: int, high: int, system: Vector) -> float:
    """The cost of points low to high. Writes A = Σ curvature·∂f·∂fᵀ (lower triangle), then g = Σ slope·∂f."""
    df, sums = local(DERIVATIVES), local(SYSTEM)  # Nothing can alias these, so they live in registers.
    fill(sums, 0.0, SYSTEM)
    state, total = prepare(p, curve), 0.0
    for i in range(low, high):
        cost, slope, curvature = weigh(point(state, curve, i, df), curve, i)
        total += cost
        for a in range(DERIVATIVES):
            df[a] = select(curve.weight[i] > 0.0, df[a], 0.0)
        for a in range(P):
            sums[PP + a] += slope * df[a]
        for component in range(COMPONENTS):
            add_outer(sums, curvature, shifted(df, component * P))
    copy(sums, system, SYSTEM)
    return total


@inline
@summing
def add_outer(matrix: Vector, weight: float, row: Vector) -> None:
    for a in range(P):
        weighted = scaled(weight, row[a])
        for b in range(P):
            if b <= a:
                matrix[a * P + b] += weighted * row[b]


@inline
def scaled(weight: float, value: float) -> float:
    """A product that may not be regrouped, so that it is computed once and cannot overflow on the way."""
    return weight * value


def accumulate_chunk(p: Vector, curve: Curve, chunk: int, parts: Vector) -> None:
    part = shifted(parts, chunk * (SYSTEM + 1))
    part[SYSTEM] = accumulate(p, curve, curve.n * chunk // CHUNKS, curve.n * (chunk + 1) // CHUNKS, part)


def accumulate_chunks(p: Vector, curve: Curve, parts: Vector) -> None:
    """The CPU target hands these calls to its threads."""
    for chunk in range(CHUNKS):
        accumulate_chunk(p, curve, chunk, parts)


def linearise_huge(p: Vector, curve: Curve, system: Vector) -> float:
    parts = curve.work
    accumulate_chunks(p, curve, parts)
    for chunk in range(1, CHUNKS):
        for k in range(SYSTEM + 1):
            parts[k] += parts[chunk * (SYSTEM + 1) + k]
    copy(parts, system, SYSTEM)
    return parts[SYSTEM]


@inline
def linearise(p: Vector, curve: Curve, system: Vector) -> float:
    """The cost, which is inf unless the system is finite too."""
    cost = accumulate(p, curve, 0, curve.n, system) if curve.n < HUGE else linearise_huge(p, curve, system)
    check = cost
    for a in range(P):
        check += system[a * P + a] + system[PP + a]
    return select(abs(check) < math.inf, cost, math.inf)


@summing
def total_cost(p: Vector, curve: Curve) -> float:
    df = local(DERIVATIVES)
    state, total = prepare(p, curve), 0.0
    for i in range(curve.n):
        total += weigh(point(state, curve, i, df), curve, i)[0]
    return select(total < math.inf, total, math.inf)


def evaluate(p: Vector, curve: Curve, values: Vector) -> None:
    df = local(DERIVATIVES)
    state = prepare(p, curve)
    for i in range(curve.n):
        values[i] = point(state, curve, i, df)
