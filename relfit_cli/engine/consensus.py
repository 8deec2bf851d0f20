"""Least median of squares over seeded minimal samples: a start that outliers have not touched."""

import math

from .algebra import copy, fill
from .device import SCALE, Curve, Vector, inline, local, select, shifted
from .lm import descend
from .random import uniform
from .residuals import absolute_residuals, count_within, median_after
from .slots import CLOUD, DRAWS, POLISH, ROWS, SAMPLE, STATE, P, sample_start
from .sums import evaluate
from .task import altered, reweighted

JURY = 512
"""Points that judge a sample, where the model lets them be copied."""
CLEARLY_BETTER = 0.8
PROMISING = 1.3
"""A cloud's sample whose median is within this factor of the best one's is refined before it is judged."""
NEAR = 2.5
TIGHT = 0.03
"""A median residual below this share of a cloud's size is that of a shape that most points lie on."""
WIDE = 1e3
"""At this many times the data's size, a robust loss's scale makes it least squares."""


@inline
def clip(p: Vector, curve: Curve) -> None:
    for a in range(P):
        p[a] = (
            curve.lower[a] if p[a] < curve.lower[a] else (curve.upper[a] if p[a] > curve.upper[a] else p[a])
        )


def choose(curve: Curve, used: int, wanted: int, seed: int, chosen: Vector) -> None:
    """Keeps the weights of `wanted` of the points in use, and sets the rest to 0 (Knuth's algorithm S)."""
    for i in range(curve.n):
        weight, chosen[i] = curve.weight[i], 0.0
        if weight > 0.0:
            if uniform(seed, i) * used < wanted:
                chosen[i] = weight
                wanted -= 1
            used -= 1


def gather(curve: Curve, chosen: Vector, room: int, store: Vector, tuning: Vector) -> Curve:
    """A copy of the chosen points, in a store of (ROWS + 2)·room numbers."""
    count = 0
    for i in range(curve.n):
        if chosen[i] > 0.0:
            put(curve, i, store, count, room)
            count += 1
    return stored(curve, store, count, room, tuning)


@inline
def put(curve: Curve, i: int, store: Vector, at: int, room: int) -> None:
    store[at], store[room + at] = curve.y[i], curve.weight[i]
    for row in range(ROWS):
        store[(row + 2) * room + at] = curve.x[row * curve.stride + i]


@inline
def stored(curve: Curve, store: Vector, count: int, room: int, tuning: Vector) -> Curve:
    return altered(curve, count, store, shifted(store, room), shifted(store, 2 * room), room, tuning)


@inline
def draw_sample(jury: Curve, seed: int, store: Vector, tuning: Vector) -> Curve:
    """SAMPLE different points of a jury, whose order does not matter: the first steps of a shuffle."""
    for k in range(SAMPLE):
        other = k + int(uniform(seed, k) * (jury.n - k))
        put(jury, other, store, k, SAMPLE)
        for row in range(ROWS + 2):
            jury.y[row * JURY + other], jury.y[row * JURY + k] = (
                jury.y[row * JURY + k],
                store[row * SAMPLE + k],
            )
    return stored(jury, store, SAMPLE, SAMPLE, tuning)


def consensus(p: Vector, curve: Curve, used: int, free: int, size: float, chosen: Vector) -> bool:
    """Replaces p by the fit of a sample, if one has a clearly smaller median residual."""
    jurors, store = local((ROWS + 2) * JURY * (ROWS > 0)), local((ROWS + 2) * SAMPLE)
    trial, best, wide = local(STATE), local(STATE), local(3)
    if used <= SAMPLE + 1:
        return False
    fill(wide, 0.0, 3)
    wide[SCALE] = WIDE * size
    jury = curve
    if ROWS:
        choose(curve, used, min(used, JURY), curve.seed, chosen)
        jury = gather(curve, chosen, JURY, jurors, wide)
    count = absolute_residuals(p, jury)
    least, found = CLEARLY_BETTER * median_after(curve.work, count, free, count), False
    # Where clutter is near half of a cloud, a rough fit's median is on it; a lower quantile shows promise.
    # That judges only while no median is tight, or a smooth wall would beat a shape with more points.
    nearest = min(count, max(count * 3 // 5, 12 * SAMPLE))
    least_near = raw = raw_near = math.inf
    if CLOUD:
        least_near = CLEARLY_BETTER * median_after(curve.work, count, free, nearest)
    for draw in range(DRAWS):
        seed = curve.seed + 7919 * (draw + 1)
        if ROWS:
            sample = draw_sample(jury, seed, store, wide)
        else:
            choose(curve, used, SAMPLE, seed, chosen)
            sample = reweighted(curve, chosen, wide)
        copy(p, trial, STATE)
        if not sample_start(sample, draw, trial):
            continue
        clip(trial, curve)
        if POLISH:
            descend(trial, sample, 1e-4, POLISH)
        absolute_residuals(trial, jury)
        if CLOUD:
            better = False
            if below(curve.work, count, free, count, PROMISING * raw) or below(
                curve.work, count, free, nearest, PROMISING * raw_near
            ):
                raw = min(raw, median_after(curve.work, count, free, count))
                raw_near = min(raw_near, median_after(curve.work, count, free, nearest))
                concentrate(trial, jury, free, nearest)
                median = median_after(curve.work, count, free, count)
                near = median_after(curve.work, count, free, nearest)
                better = median < least if min(median, least) < TIGHT * size else near < least_near
                least_near = select(better, near, least_near)
        else:
            better = below(curve.work, count, free, count, least)
        if better:
            least, found = median_after(curve.work, count, free, count), True
            copy(trial, best, STATE)
    if found:
        copy(best, p, STATE)
    return found


@inline
def below(residuals: Vector, count: int, free: int, kept: int, limit: float) -> bool:
    """Whether the median of the `kept` smallest residuals is within the limit, without finding it."""
    return 2 * count_within(residuals, count, limit) > kept + free


def concentrate(p: Vector, jury: Curve, free: int, judged: int) -> None:
    """Refits a shape to the jurors near it, again and again. `work` has their residuals before and after."""
    near = local(JURY)
    last = math.inf
    for _ in range(10):
        reach = NEAR * median_after(jury.work, jury.n, free, judged)
        if not reach < 0.95 * last:
            return
        last = reach
        evaluate(p, jury, near)
        for i in range(jury.n):
            near[i] = select(abs(jury.y[i] - near[i]) <= reach, jury.weight[i], 0.0)
        descend(p, reweighted(jury, near, jury.tuning), 1e-2, 2)
        absolute_residuals(p, jury)
