"""What each loss costs, beside least squares on the same curves."""

import numpy as np

from .measure import show
from .peers import NAMES, simulate
from .starts import GAUSSIAN, fitted

TARGETS = {"poisson": 2, "relative": 2, "log": 2, "gamma": 2, "l1": 5, "lp:1.5": 5, "huber": 5, "cauchy": 5}


def main():
    for n in 10, 32, 256, 10_000:
        x, y, starts = simulate(400_000 // n, n)
        job = GAUSSIAN, x, y + 1, dict(zip(NAMES, starts.T, strict=True)), 3
        plain = fitted(*job)[1]
        for loss, target in TARGETS.items():
            fits, seconds = fitted(*job, loss=loss)
            detail = f"{len(y) / seconds:,.0f}/s, {np.mean(fits.status == 0):.1%} ok"
            show(
                f"{loss}, {n:,} points: time over that of ls", seconds / plain, at_most=target, detail=detail
            )
