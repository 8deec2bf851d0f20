"""Gathers the rows of each curve, for the layouts with a point a row."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...arrow import from_numpy
from ...batch import Floats, Integers
from .. import limits
from ..plan import Plan
from ..table import Block, Table
from .assemble import Ragged, too_long
from .keys import SeenKeys, run_starts

_RELEASE_POINTS = 1 << 21


@dataclass
class Groups:
    """Whole curves."""

    keys: list[pa.Array]
    """A row a curve."""
    offsets: Integers
    numbers: list[Floats] | Floats
    faults: dict[int, dict[int, str]]
    """By column and point."""

    def ragged(self, plan: Plan) -> Ragged:
        """With each constant taken from the curve's rows, which must agree on it."""
        columns = dict(zip(plan.numbers, self.numbers, strict=True))
        curves = Ragged(self.keys, self.offsets, columns, [], {})
        for name in plan.constants:
            low, high = (end.reduceat(columns[name], self.offsets[:-1]) for end in (np.fmin, np.fmax))
            for curve in np.flatnonzero(low < high).tolist():
                curves.invalid[curve] = f"{name} must be the same in all rows of a curve"
            curves.constants.append(low)
        return curves

    def notes(self, column: int) -> dict[int, str]:
        """The first for each curve."""
        notes = self.faults.get(column, {})
        curves = np.searchsorted(self.offsets, list(notes), "right") - 1
        return dict(reversed(list(zip(curves.tolist(), notes.values(), strict=True))))

    def cut(self, start: int, stop: int) -> "Groups":
        if stop - start == len(self.offsets) - 1:
            return self
        low, high = self.offsets[[start, stop]].tolist()
        faults = {
            c: {p - low: note for p, note in notes.items() if low <= p < high}
            for c, notes in self.faults.items()
        }
        keys, numbers = [key[start:stop] for key in self.keys], [column[low:high] for column in self.numbers]
        return Groups(keys, self.offsets[start : stop + 1] - low, numbers, faults)


def pieces(offsets: Integers, points: int) -> Iterator[tuple[int, int]]:
    """Ranges of curves with at most so many points, or with one curve."""
    start, count = 0, len(offsets) - 1
    while start < count:
        stop = int(np.searchsorted(offsets, offsets[start] + points, "right")) - 1
        stop = min(max(stop, start + 1), start + points)
        yield start, stop
        start = stop


def together(table: Table, blocks: Iterable[Block], seen: SeenKeys | None) -> Iterator[Groups]:
    """For rows that come curve by curve. Only a curve that goes on over several blocks is copied."""
    pending: list[Block] = []
    points = 0
    for block in blocks:
        starts = run_starts(block.keys, pending[-1].keys if pending else None, len(block))
        keys = [key.take(from_numpy(starts)) for key in block.keys]
        if seen and len(starts):
            seen.add(keys)
        lead = int(starts[0]) if len(starts) else len(block)
        if lead:
            pending.append(block.cut(0, lead))
            points += lead
        if points > limits.CURVE_POINTS:
            raise too_long(table)
        if not len(starts):
            continue
        if pending:
            yield _joined(pending)
        if len(starts) > 1:
            whole = block.cut(lead, int(starts[-1]))
            yield Groups([key[:-1] for key in keys], starts - lead, whole.numbers, whole.faults)
        pending = [block.cut(int(starts[-1]), len(block))]
        points = len(pending[0])
    if seen:
        seen.check()
    if pending:
        yield _joined(pending)


def _joined(blocks: list[Block]) -> Groups:
    """One curve. It empties the list as it goes, so that a huge curve is not held twice."""
    total = sum(map(len, blocks))
    keys = [key.take(from_numpy(np.zeros(1, np.int8))) for key in blocks[0].keys]
    joined = Groups(keys, np.array([0, total]), np.empty((len(blocks[0].numbers), total)), {})
    blocks.reverse()
    start = 0
    while blocks:
        block = blocks.pop()
        for column, (target, values) in enumerate(zip(joined.numbers, block.numbers, strict=True)):
            target[start : start + len(block)] = values
            for row, note in block.faults.get(column, {}).items():
                joined.faults.setdefault(column, {})[start + row] = note
        start += len(block)
        if total > _RELEASE_POINTS:
            del block, values
            pa.default_memory_pool().release_unused()
    return joined
