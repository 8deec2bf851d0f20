"""Levenberg-Marquardt within bounds.

A step d minimises g·d + ½dᵀ(A + λD)d in the box. D is A's diagonal, so units do not matter; it falls slowly,
so that a parameter which loses its effect for a moment does not run off. After a poor step, λ rises by the
curvature that the model lacked along it. A small promise ends the fit only if damping is not what made it
small, or if bolder steps have just failed.
"""

import math

from .algebra import backward, copy, fill, forward
from .device import Curve, Vector, inline, larger, local, select, smaller
from .factor import cholesky, factorise
from .maths import EPSILON
from .slots import CLOUD, PP, SEPARABLE, STATE, SYSTEM, P
from .sums import linearise

FIRST_DAMPING = 1e-3
LEAST_DAMPING = 1e-40
MEMORY = 1e12
"""D is at most this many times A's diagonal, so that λ can always fall far enough to free a parameter."""
LAST_STEP = 1e-8
"""The share of the cost that a step may promise and still be taken without a look at its end."""


@inline
def propose(
    p: Vector, curve: Curve, system: Vector, ridge: Vector, root: Vector, trial: Vector
) -> tuple[float, bool]:
    """Writes the end of the step. Returns the fall in cost that it promises, and whether the ridge matters.

    A step that meets a bound stops there, and goes on with the other parameters.
    """
    factor, free, step = local(PP), local(P), local(P)
    lower, upper = curve.lower, curve.upper
    for a in range(P):
        slope = system[PP + a]
        held = ((p[a] <= lower[a]) & (slope >= 0.0)) | ((p[a] >= upper[a]) & (slope <= 0.0))
        free[a], trial[a] = select(held, 0.0, 1.0), p[a]
    promise, remaining, damped = 0.0, 1.0, False
    while True:
        factorise(p, curve, system, ridge, free, root, factor)
        for a in range(P):
            step[a] = -remaining * system[PP + a]
            damped |= ridge[a] * factor[a * P + a] > 0.1
        forward(factor, step, P)
        backward(factor, step, P)
        fall, outside = 0.0, False
        for a in range(P):
            fall -= remaining * system[PP + a] * step[a]
            outside |= (trial[a] + step[a] < lower[a]) | (trial[a] + step[a] > upper[a])
        if not outside:
            for a in range(P):
                trial[a] += step[a]
            return promise + 0.5 * fall, damped
        share = advance_to_bound(trial, step, curve, free)
        promise += share * (1.0 - 0.5 * share) * fall
        remaining *= 1.0 - share


@inline
def advance_to_bound(trial: Vector, step: Vector, curve: Curve, free: Vector) -> float:
    """Takes the share of the step that reaches the first bound, and holds that parameter."""
    share, first = math.inf, 0
    for a in range(P):
        room = select(step[a] < 0.0, curve.lower[a], curve.upper[a]) - trial[a]
        nearer = (step[a] != 0.0) & (room / step[a] < share)
        share, first = select(nearer, room / step[a], share), select(nearer, a, first)
    for a in range(P):
        moved = smaller(larger(trial[a] + share * step[a], curve.lower[a]), curve.upper[a])
        trial[a] = select(a == first, select(step[a] < 0.0, curve.lower[a], curve.upper[a]), moved)
        free[a] = select(a == first, 0.0, free[a])
    return share


@inline
def squared_size(p: Vector, system: Vector) -> float:
    """Σ p²·A: how large the terms of the model are, in the units of a cost."""
    size = 0.0
    for a in range(P):
        size += p[a] * (p[a] * system[a * P + a])
    return size


@inline
def rounding(p: Vector, system: Vector, cost: float) -> float:
    """The change in cost that rounding the parameters, or the terms that they make, can cause."""
    blur = EPSILON * math.sqrt(squared_size(p, system))
    return blur * (blur + math.sqrt(abs(cost))) + EPSILON * cost


@inline
def adapt(damping: float, gain: float, promise: float, length: float) -> float:
    """The next λ, after a step of squared length dᵀDd that gained so much."""
    expected = promise + 0.5 * damping * length
    if gain > 0.75 * expected:
        return larger(0.1 * damping, LEAST_DAMPING)
    if gain > 0.4 * expected:
        return damping
    return damping + 2.0 * promise / length * select(gain > -4.0 * expected, 1.0 - gain / expected, 5.0)


def rejoin(trial: Vector, curve: Curve, tried: Vector, cost: float, shortfall: float) -> float:
    """Brings a step that left a curved valley back to its floor, by the linear parameters alone."""
    factor, free, step, ridge = local(PP), local(P), local(P), local(P)
    moved, other = local(STATE), local(SYSTEM)
    for a in range(P):
        inside = (curve.lower[a] < trial[a]) & (trial[a] < curve.upper[a])
        free[a], ridge[a], step[a] = select(inside & (SEPARABLE >> a & 1 == 1), 1.0, 0.0), 0.0, -tried[PP + a]
    if not cholesky(tried, ridge, free, factor):
        return cost
    forward(factor, step, P)
    backward(factor, step, P)
    fall = 0.0
    for a in range(P):
        fall -= 0.5 * tried[PP + a] * step[a]
    if not fall > 0.5 * shortfall:
        return cost
    copy(trial, moved, STATE)
    for a in range(P):
        moved[a] = smaller(larger(trial[a] + step[a], curve.lower[a]), curve.upper[a])
    new_cost = linearise(moved, curve, other)
    if not new_cost < cost:
        return cost
    copy(moved, trial, P)
    copy(other, tried, SYSTEM)
    return new_cost


@inline
def propose_boldly(
    p: Vector,
    curve: Curve,
    system: Vector,
    metric: Vector,
    damping: float,
    enough: float,
    root: Vector,
    trial: Vector,
) -> tuple[float, float]:
    """Lowers λ while it alone keeps the promise below `enough`. Returns the promise and λ."""
    ridge = local(P)
    while True:
        for a in range(P):
            ridge[a] = damping * metric[a]
        promise, damped = propose(p, curve, system, ridge, root, trial)
        if promise > enough or not damped or damping <= LEAST_DAMPING:
            return promise, damping
        damping *= 1e-3


@inline
def squared_length(p: Vector, trial: Vector, metric: Vector) -> float:
    length = 0.0
    for a in range(P):
        length += metric[a] * (trial[a] - p[a]) * (trial[a] - p[a])
    return length


@inline
def is_near(p: Vector, trial: Vector) -> bool:
    """A parameter with next to no effect takes a long step for a small promise, perhaps across a pole."""
    near = True
    for a in range(P):
        near &= abs(trial[a] - p[a]) <= 0.1 * abs(p[a])
    return near


def levenberg_marquardt(
    p: Vector, curve: Curve, tolerance: float, limit: int, system: Vector
) -> tuple[float, int, bool]:
    """Moves p, and leaves its system. Returns the cost (inf at a bad start), the steps, and convergence."""
    trial, tried, metric, root = local(STATE), local(SYSTEM), local(P), local(PP)
    copy(p, trial, STATE)
    fill(metric, 0.0, P)
    cost, damping, promise, noise = math.inf, FIRST_DAMPING, math.inf, 0.0
    for steps in range(limit + 1):
        new_cost = linearise(trial, curve, tried)
        unseen = promise <= noise  # A gain too small to show in the cost is taken on trust.
        if steps > 0 and not unseen:
            length = squared_length(p, trial, metric)
            if SEPARABLE:
                if steps > 1 and math.inf > new_cost > cost - 0.9 * promise:
                    new_cost = rejoin(trial, curve, tried, new_cost, new_cost - (cost - promise))
            damping = adapt(damping, cost - new_cost, promise, length)
        taken, kept = (
            new_cost < cost + select(unseen, noise, 0.0),
            abs(cost - new_cost - promise) < 0.1 * promise,
        )
        if taken:
            cost, root[0] = new_cost, -1.0
            copy(trial, p, P)
            copy(tried, system, SYSTEM)
            for a in range(P):
                metric[a] = larger(system[a * P + a], smaller(0.5 * metric[a], MEMORY * system[a * P + a]))
        elif steps == 0 or unseen:
            return cost, steps, steps > 0
        last, noise = promise, rounding(p, system, cost)
        enough = select(taken, LAST_STEP * cost * kept + tolerance * cost + noise, -math.inf)
        promise, damping = propose_boldly(p, curve, system, metric, damping, enough, root, trial)
        if (
            not promise > tolerance * cost
            or (unseen and promise > 0.9 * last)
            or (promise <= noise and not taken)
        ):
            return cost, steps, promise < math.inf
        if (
            kept
            and steps < limit
            and promise < LAST_STEP * cost
            and promise * (promise / last) < tolerance * cost
            and (CLOUD or is_near(p, trial))
        ):
            # At this rate the next step would be the last, so it needs no pass of its own.
            copy(trial, p, P)
            return cost - promise, steps + 1, True
    return cost, limit, False


@inline
def descend(p: Vector, curve: Curve, tolerance: float, limit: int) -> tuple[float, int, bool]:
    return levenberg_marquardt(p, curve, tolerance, limit, local(SYSTEM))
