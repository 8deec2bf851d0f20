"""The named families' own first guesses, which are quicker and surer than a search. Compiled.

Each fills `search.guess`, and writes parameters by their place in the family's columns.
"""

import math

from ...engine.algebra import fill
from ...engine.device import Curve, Vector, inline, larger, select, shifted, smaller, summing
from ...engine.maths import exp, log

FWHM_OF_BOX = 0.85
"""A peak's full width at half maximum, over the width of the box that fits it best."""


@summing
def _extent(curve: Curve, x: Vector) -> tuple[float, float]:
    low, high = math.inf, -math.inf
    for i in range(curve.n):
        low = smaller(low, select(curve.weight[i] > 0.0, x[i], math.inf))
        high = larger(high, select(curve.weight[i] > 0.0, x[i], -math.inf))
    return low, high


def _boxes(curve: Curve, x: Vector, notes: Vector) -> None:
    """The centre, width and gain of the raised box that fits best, then of the sunken one.

    Points are summed into equal cells, so their order does not matter. A box is two or three cells, and cells
    are merged in pairs for the next size.
    """
    low, high = _extent(curve, x)
    fill(notes, 0.0, 6)
    if not 0.0 < high - low < math.inf:
        return
    cells, spacing = curve.n, (high - low) / (curve.n - 1)
    mass, moment = shifted(curve.work, cells), shifted(curve.work, 2 * cells + 2)
    fill(mass, 0.0, 2 * cells + 4)
    total, mean, density = 0.0, 0.0, 1.0 / spacing
    for i in range(cells):
        weight = curve.work[i]
        if weight > 0.0:
            cell = int((x[i] - low) * density + 0.5)
            mass[cell] += weight
            moment[cell] += weight * curve.y[i]
            total, mean = total + weight, mean + weight * curve.y[i]
    mean, low, rise, fall = mean / total, low - 0.5 * spacing, 0.0, 0.0
    while cells > 2:
        for size in range(2, 4):
            for cell in range(cells - 1):
                inside = mass[cell] + mass[cell + 1] + (size - 2) * mass[cell + 2]
                excess = moment[cell] + moment[cell + 1] + (size - 2) * moment[cell + 2] - mean * inside
                gain = excess * abs(excess) / (inside * (1.0001 * total - inside))
                if gain > rise:
                    rise, notes[0], notes[1] = gain, low + (cell + 0.5 * size) * spacing, size * spacing
                if gain < fall:
                    fall, notes[3], notes[4] = gain, low + (cell + 0.5 * size) * spacing, size * spacing
        cells, spacing = (cells + 1) >> 1, 2.0 * spacing
        for cell in range(cells):
            mass[cell], moment[cell] = (
                mass[2 * cell] + mass[2 * cell + 1],
                moment[2 * cell] + moment[2 * cell + 1],
            )
        mass[cells] = moment[cells] = 0.0
    notes[2], notes[5] = rise, -fall


@inline
def _peak(curve: Curve, k: int, notes: Vector, p: Vector, share_of_fwhm: float) -> bool:
    """A peak and a dip, unless one is far the better."""
    if k == 0:
        _boxes(curve, curve.x, notes)
    box = shifted(notes, 3 * ((k + (notes[5] > notes[2])) & 1))
    p[1], p[2] = box[0], box[1] * FWHM_OF_BOX * share_of_fwhm
    return k < 2 and box[2] > 0.5 * larger(notes[2], notes[5])


def gaussian(curve: Curve, k: int, notes: Vector, p: Vector) -> bool:
    return _peak(curve, k, notes, p, 1 / 2.355)


def lorentzian(curve: Curve, k: int, notes: Vector, p: Vector) -> bool:
    return _peak(curve, k, notes, p, 0.4)


def pseudo_voigt(curve: Curve, k: int, notes: Vector, p: Vector) -> bool:
    p[3] = 0.5
    return _peak(curve, k, notes, p, 0.9)


def spot(curve: Curve, k: int, notes: Vector, p: Vector) -> bool:
    """The boxes of the two marginal profiles: raised, then sunken."""
    if k == 0:
        _boxes(curve, curve.x, notes)
        _boxes(curve, shifted(curve.x, curve.stride), shifted(notes, 6))
    box = shifted(notes, 3 * (k & 1))
    p[1], p[2], p[3], p[4] = box[0], box[6], box[1] * FWHM_OF_BOX / 2.355, box[7] * FWHM_OF_BOX / 2.355
    return k < 2


@inline
def _lifetimes(curve: Curve, k: int, notes: Vector, count: int) -> None:
    """A geometric ladder from the first gap in x to twice its span: the first rung, and the log of a step."""
    if k == 0:
        low, high = _extent(curve, curve.x)
        gap = high - low
        for i in range(curve.n):
            gap = smaller(gap, select((curve.weight[i] > 0.0) & (curve.x[i] > low), curve.x[i] - low, gap))
        notes[0], notes[1] = gap, log(2.0 * (high - low) / gap) / (count - 1)


def decay(curve: Curve, k: int, notes: Vector, p: Vector) -> bool:
    """Six decays and two growths."""
    _lifetimes(curve, k, notes, 6)
    p[1] = select(
        k < 6, notes[0] * exp(k * notes[1]), -notes[0] * exp(5 * notes[1]) * select(k == 6, 0.5, 0.08)
    )
    return k < 8


def two_decays(curve: Curve, k: int, notes: Vector, p: Vector) -> bool:
    """Each pair of eight rungs."""
    _lifetimes(curve, k, notes, 8)
    fast, slow = k, 1
    while fast >= slow:
        fast, slow = fast - slow, slow + 1
    p[1], p[3] = notes[0] * exp(fast * notes[1]), notes[0] * exp(slow * notes[1])
    return slow < 8
