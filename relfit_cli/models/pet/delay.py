"""The delay of a blood curve, from the mean tissue curve.

At each trial delay the mean is fitted by non-negative least squares, as whole blood plus a spectrum of rates.
That needs no start and no choice of model, so every model of a scan gets the same delay.
"""

import numpy as np

from ...batch import Floats, Mask
from .blood import Blood
from .convolution import responses
from .frames import Frames

REACH = 300
"""The largest delay that is searched, in seconds."""
_RATES = np.geomspace(1e-3, 4, 20)
_SIGNIFICANT = 7.0
"""The F statistic at about p = 0.01."""
_NEGLIGIBLE = 1e-6
"""A gain below this share of the curve's sum of squares may come from the grid of rates alone."""


def fit_delay(blood: Blood, frames: Frames, mean: Floats, weights: Floats) -> float:
    """In seconds, to a tenth. 0 unless another fits significantly better."""
    used = np.isfinite(mean) & (weights > 0)
    freedom = used.sum() - 6
    if freedom < 1 or not mean[used].any():
        return 0.0
    root = np.sqrt(weights[used] / weights[used].max())
    target = mean[used] / np.abs(mean[used]).max() * root
    target /= np.linalg.norm(target)
    rates = _RATES * np.append(min(1, 100 / max(frames.end.max(), 1)), np.ones(len(_RATES) - 1))

    def misfits(delays: Floats) -> Floats:
        start, end = (edges[used] - delays[:, None] / 60 for edges in (frames.start, frames.end))
        columns = [
            blood.direct(start, end)[..., None],
            responses(blood.times, blood.plasma, rates, start, end),
        ]
        return _least_misfits(
            np.concatenate(columns, axis=2) * (root * frames.exposure[used])[:, None], target
        )

    coarse = np.arange(-48.0, 49, 6)
    costs = misfits(coarse)
    at_zero, best = costs[len(coarse) // 2], coarse[costs.argmin()]
    if abs(best) == coarse[-1]:
        coarse = np.copysign(np.arange(coarse[-1], REACH + 1, 6), best)
        best = coarse[misfits(coarse).argmin()]
    for step, count in (1.0, 5), (0.1, 7):
        trials = best + step * np.arange(-count, count + 1)
        costs = misfits(trials)
        best = trials[costs.argmin()]
    gain = at_zero - costs.min()
    return (
        round(float(best), 1) + 0.0 if gain > max(_SIGNIFICANT * costs.min() / freedom, _NEGLIGIBLE) else 0.0
    )


def precedes_blood(blood: Blood, frames: Frames, mean: Floats, delay: float) -> bool:
    """Whether the tissue is well filled a minute before the tracer arrives, which no fit can explain."""
    arrival = np.argmax(blood.plasma > 0.05 * blood.plasma.max())
    values = np.nan_to_num(mean / frames.exposure)
    early = frames.end < blood.times[arrival - 1] + delay / 60 - 1
    return bool(arrival and early.any() and values[early].mean() > 0.25 * np.abs(values).max())


def _least_misfits(designs: Floats, target: Floats) -> Floats:
    """Lawson and Hanson's non-negative least squares on a stack of designs. The target has norm 1."""
    norms = np.linalg.norm(designs, axis=1, keepdims=True)
    designs = designs / np.where(norms > 0, norms, 1)
    count, _, size = designs.shape
    gram, moments = designs.mT @ designs + 1e-13 * np.eye(size), target @ designs
    each = np.arange(count)
    x = np.zeros((count, size))
    active: Mask = np.zeros((count, size), bool)
    feasible = np.ones(count, bool)
    for _ in range(4 * size):
        pull = np.where(active, 0, moments - (gram @ x[..., None])[..., 0])
        entering = pull.argmax(axis=1)
        grows = feasible & (pull[each, entering] > 1e-9)
        if feasible.all() and not grows.any():
            break
        active[each[grows], entering[grows]] = True
        system = np.where(active[:, None] & active[..., None], gram, np.eye(size))
        free = np.linalg.solve(system, (moments * active)[..., None])[..., 0]
        room = np.divide(x, x - free, out=np.ones_like(x), where=free < 0)
        leaving = room.argmin(axis=1)
        feasible = free.min(axis=1) >= 0
        active[each[~feasible], leaving[~feasible]] = False
        x = np.maximum(x + room[each, leaving, None] * (free - x), 0) * active
    return (((designs @ x[..., None])[..., 0] - target) ** 2).sum(axis=1)
