"""A time a row, and a curve a column."""

import numpy as np

from ...arrow import from_numpy, from_texts
from ...batch import Batch
from ..plan import Plan
from ..table import Table
from .assemble import assemble, key_batch, with_values
from .grouping import Groups


def batch_of(groups: Groups, plan: Plan, table: Table) -> Batch:
    """The curves of each key come together, in the order of their columns, and share their x."""
    names, width = plan.numbers, len(plan.values)
    places = {name: place for place, name in enumerate(plan.values)}
    texts = {}
    for column in groups.faults:
        for key, note in groups.notes(column).items():
            if names[column] not in places:
                raise table.refusal(note)
            texts[key * width + places[names[column]]] = note
    shared, values = assemble(groups.ragged(plan), plan, table)
    count, lengths = len(shared), np.diff(shared.offsets)
    group, place = np.divmod(np.arange(count * width), width)
    offsets = np.concatenate([[0], np.cumsum(lengths[group])])
    rows = np.arange(offsets[-1]) - np.repeat(offsets[:-1] - shared.offsets[group], lengths[group])
    keys = [key.take(from_numpy(group)) for key in shared.keys.columns]
    invalid = {
        group * width + place: note for group, note in shared.invalid.items() for place in range(width)
    }
    y = np.array(values)[np.repeat(place, lengths[group]), rows]
    batch = Batch(
        keys=key_batch(plan.key_schema(table), [*keys, from_texts(plan.values).take(from_numpy(place))]),
        offsets=offsets,
        y=y,
        weight=shared.weight[rows],
        x=shared.x,
        x_start=shared.x_start[group],
        constants=shared.constants[group],
        invalid=invalid | texts,
    )
    return with_values(batch, y)
