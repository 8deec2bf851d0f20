"""A time a row, and a curve a column."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from ...arrow import from_numpy, from_texts
from ...batch import Batch, Floats
from ..plan import Plan
from ..table import Table
from .assemble import assemble, key_batch, with_values
from .grouping import Groups


def batches_of(groups: Groups, plan: Plan, table: Table) -> Iterator[Batch]:
    """The curves of each key come together, in the order of their columns, and share their x."""
    names, curves = plan.numbers, set(plan.values)
    texts = {names[column]: groups.notes(column) for column in groups.faults}
    for name in texts.keys() - curves:
        for note in texts[name].values():
            raise table.refusal(note)
    shared, values = assemble(groups.ragged(plan), plan, table)
    # Several keys come at once only where all their curves fit in a batch.
    step = max(table.options.batch_size // max(len(shared.weight), 1), 1) if len(shared) == 1 else len(values)
    for start in range(0, len(values), step):
        some = plan.values[start : start + step]
        notes = [texts.get(name, {}) for name in some]
        yield _spread(shared, plan.key_schema(table), some, values[start : start + step], notes)


def _spread(
    shared: Batch, schema: pa.Schema, names: list[str], values: list[Floats], notes: list[dict[int, str]]
) -> Batch:
    width = len(names)
    group, place = np.divmod(np.arange(len(shared) * width), width)
    lengths = np.diff(shared.offsets)[group]
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    rows = np.arange(offsets[-1]) - np.repeat(offsets[:-1] - shared.offsets[group], lengths)
    keys = [key.take(from_numpy(group)) for key in shared.keys.columns]
    invalid = {
        key * width + column: note
        for column in range(width)
        for key, note in {**shared.invalid, **notes[column]}.items()
    }
    y = np.array(values)[np.repeat(place, lengths), rows]
    batch = Batch(
        keys=key_batch(schema, [*keys, from_texts(names).take(from_numpy(place))]),
        offsets=offsets,
        y=y,
        weight=shared.weight[rows],
        x=shared.x,
        x_start=shared.x_start[group],
        constants=shared.constants[group],
        invalid=invalid,
    )
    return with_values(batch, y)
