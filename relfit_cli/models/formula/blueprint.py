"""What passes from a formula's host half to its compiled half."""

from typing import Any, NamedTuple

PREFIXES = {"p": "parameter", "x": "row", "c": "constant", "f": "fitted"}
WORK, WORK_WITH_WAVES = 5, 14
"""Numbers a point that the search needs: weights, residuals, and running sums or a Fourier transform."""
FLAT, ADRIFT = -1, -2
"""Findings of `review`."""


class Blueprint(NamedTuple):
    """All that a kernel depends on. In its formulas every name is one of PREFIXES and an index."""

    formula: str
    parameters: int
    derived: tuple[str, ...] = ()
    conventions: tuple[tuple[str, tuple[tuple[int, str], ...]], ...] = ()
    rule: str | None = None
    typed: bool = True
    framed: bool = False
    totals: bool = False


def recipe(plan: Blueprint) -> dict[str, Any]:
    from .assemble import slots

    return slots(plan)
