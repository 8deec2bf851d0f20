"""The running areas that graphical plots are made of, each averaged over its frame."""

import numpy as np

from ...batch import Floats
from .blood import Blood
from .convolution import integral
from .frames import Frames


def plasma_areas(blood: Blood, start: Floats, end: Floats) -> Floats:
    """By Simpson's rule."""
    early, middle, late = integral(blood.times, blood.plasma, np.array([start, (start + end) / 2, end]))
    return (early + 4 * middle + late) / 6


def tissue_areas(frames: Frames, tissue: Floats) -> Floats:
    """For each row. Straight lines bridge gaps between frames, and missing values."""
    order = np.argsort(frames.start)
    start, end, values = frames.start[order], frames.end[order], tissue[:, order]
    middle, width = (start + end) / 2, end - start
    for row in np.flatnonzero(~np.isfinite(values.sum(axis=1))):
        if (present := np.isfinite(values[row])).any():
            values[row] = np.interp(middle, middle[present], values[row, present])
    before = np.maximum(start - np.append(0, end[:-1]), 0) / 2
    after = np.append(before[1:], 0)
    areas = np.cumsum(values * (before + width + after), axis=1) - values * (width / 2 + after)
    if len(order) > 1 and np.diff(middle).all():
        areas -= width**2 / 12 * np.gradient(values, middle, axis=1)
    return areas[:, np.argsort(order)]


def error_inflation(frames: Frames, tissue: Floats, influence: Floats, intercept: Floats) -> Floats:
    """How much larger a Logan estimate's error is than its regression says, for each row.

    The estimate moves by Σ influence·δr, where r = ∫T − slope·∫input − intercept·T. The regression takes the
    δr as independent, but a frame's noise is also in all later areas. That noise is taken to be of counts.
    """
    order = np.argsort(frames.start)
    widths, influence = frames.widths[order], influence[:, order]
    noise = np.fmax(tissue[:, order], 0) / np.where(widths > 0, widths, np.inf)
    own = influence * (widths / 2 - intercept[:, None])
    later = widths * (influence.sum(axis=1, keepdims=True) - np.cumsum(influence, axis=1))
    return np.sqrt(((own + later) ** 2 * noise).sum(axis=1) / (own**2 * noise).sum(axis=1))
