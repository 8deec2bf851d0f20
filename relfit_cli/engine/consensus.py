"""Least median of squares over seeded minimal samples: a start that outliers have not touched."""

from .algebra import copy, fill
from .device import SCALE, Curve, Vector, inline, local, shifted
from .lm import descend
from .random import uniform
from .residuals import absolute_residuals, count_within, median_after
from .slots import DRAWS, POLISH, ROWS, SAMPLE, STATE, P, sample_start
from .task import altered, reweighted

JURY = 512
"""Points that judge a sample, where the model lets them be copied."""
CLEARLY_BETTER = 0.8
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
    for draw in range(DRAWS):
        seed = curve.seed + 7919 * (draw + 1)
        if ROWS:
            sample = draw_sample(jury, seed, store, wide)
        else:
            choose(curve, used, SAMPLE, seed, chosen)
            sample = reweighted(curve, chosen, wide)
        copy(p, trial, STATE)
        if sample_start(sample, draw, trial):
            clip(trial, curve)
            if POLISH:
                descend(trial, sample, 1e-4, POLISH)
            absolute_residuals(trial, jury)
            if 2 * count_within(curve.work, count, least) > count + free:
                least, found = median_after(curve.work, count, free, count), True
                copy(trial, best, STATE)
    if found:
        copy(best, p, STATE)
    return found
