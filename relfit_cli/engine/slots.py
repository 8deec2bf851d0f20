"""What a model and a loss supply to the engine. Compiled code anywhere may call these, and add its own."""

from typing import Any

from .device import Curve, Vector, constant, inline, slot

P: int = constant("P")
"""Fitted coordinates."""
OUTPUTS: int = constant("OUTPUTS")
"""Reported quantities."""
CARRIED: int = constant("CARRIED")
"""Numbers after the first P of `p` that `start` sets and the solver leaves alone, such as a local frame."""
MEMO: int = constant("MEMO", 1)

# The linker derives these three.
PP: int = constant("PP")
"""P · P."""
STATE: int = constant("STATE")
"""P + CARRIED, the length of `p`."""
SYSTEM: int = constant("SYSTEM")
"""P · P + P: a matrix, then a gradient."""

SOUND, POOR, FAILED = 0, 1, 2
"""Verdicts on a fit: converged; converged, but residuals run in streaks; not converged, or singular."""


@slot
def setup(curve: Curve) -> int:
    """Runs once a curve. Fills `memo`, and may move `given`, `lower` and `upper` into the fit's coordinates.

    Returns 0, or a number from 1 up that stops the fit and comes back as `Fits.refusal`.
    """
    return 0


@slot
def start(curve: Curve, attempt: int, verdict: int, p: Vector) -> bool:
    """Writes start number `attempt` to `p`, or returns False when no further one is worth its time.

    From attempt 1 on, `p` arrives as the best fit so far, with its `verdict`. The engine clips a start to the
    bounds, and in attempt 0 overwrites whatever is given. If that fit from a user's start is not FAILED, it
    stands. Where everything is given and nothing is carried, attempt 0 does not come here.
    """
    raise NotImplementedError


@slot
def prepare(p: Vector, curve: Curve) -> Any:
    """Whatever `point` needs that is the same at every point, as a tuple."""
    raise NotImplementedError


@slot
def point(state: Any, curve: Curve, i: int, df: Vector) -> float:
    """The model at point i. Writes its P derivatives to `df`. Branch-free and free of libm, it vectorises."""
    raise NotImplementedError


@slot
def report(p: Vector, fit: Vector, curve: Curve, out: Vector) -> None:
    """Writes the OUTPUTS quantities at `p`, which is `fit` or very near it, NaN where one does not exist.

    Their errors come from differences in `p`, so every discrete choice (order, sign, wrap) is made on `fit`.
    """
    raise NotImplementedError


@slot
def loss(f: float, y: float, scale: float, shape: float) -> tuple[float, float, float]:
    """A point's cost, its slope in f, and a curvature ≥ 0. The cost is inf where f is out of range."""
    raise NotImplementedError


@slot
@inline
def variance(f: float, scale: float) -> float:
    """The variance of a point of weight 1, up to the dispersion."""
    return 1.0


@slot
def tune(curve: Curve) -> int:
    """Sets `tuning` for a curve. Returns 0, or the `Cause` that rules its data out."""
    return 0
