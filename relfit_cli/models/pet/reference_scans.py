"""Finds each scan's reference region among the input's curves."""

from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from ...arrow import from_texts
from ...batch import Curves, Floats, Source
from ...errors import RelfitError, UsageError
from ...read.cells import key_texts
from ...read.conventions import is_image
from ...read.image import ImageSource
from .blood import from_reference
from .frames import Clock
from .grouping import Key
from .scans import Scan, Scans, scan_name


def masked_reference(source: Source, clock: Clock, mask: str) -> Scans:
    """An image's one scan, whose reference region is a mask."""
    if not isinstance(source, ImageSource):
        raise UsageError(
            f"--reference {mask} is a mask, and {source.name} is a table. Name one of its curves."
        )
    if not is_image(Path(mask)):
        raise UsageError(
            f"--reference: a voxel has no name such as {mask!r}. Give the region's mask, a .nii or .nii.gz."
        )
    x, values = source.mean_within(Path(mask), "--reference")
    return Scans((), {(): Scan.of("", partial(from_reference, clock.frames(x), values))}, "")


def reference_scans(curves: Curves, clock: Clock, name: str, source: str) -> tuple[Scans, str]:
    """Finds the curves of this name in one pass. Also returns the key column that has the name."""
    keys = tuple(curves.description.keys.names)
    found: dict[str, list[tuple[Key, Floats, Floats]]] = {}
    tables = []
    for batch in curves.batches():
        texts = [key_texts(column) for column in batch.keys.columns]
        tables.append(texts)
        for key, column in zip(keys, texts, strict=True):
            matches = pc.equal(pc.utf8_lower(column), from_texts([name.lower()])[0])
            for c in pc.indices_nonzero(matches).to_pylist():
                first, last, begin = batch.offsets[c], batch.offsets[c + 1], batch.x_start[c]
                values = np.where(c in batch.invalid, np.nan, batch.y[first:last])
                row = tuple(text[c].as_py() or "" for text in texts)
                found.setdefault(key, []).append(
                    (row, batch.x[:2, begin : begin + last - first].copy(), values)
                )
    if not found:
        examples = (
            ", ".join(dict.fromkeys(map(str, tables[0][-1][:6].to_pylist()))) if keys and tables else ""
        )
        raise RelfitError(
            f"--reference: {source} has no curve named {name!r}. "
            + (
                f"Name one of its curves, such as {examples}."
                if examples
                else "Give its curves a key column."
            )
        )
    column = min(found, key=lambda key: (key != "curve", len(found[key])))
    references = found[column]

    def tells_scans(k: int) -> bool:
        """Not so a column, such as a region's number, whose values for the references no other curve has."""
        own = from_texts({row[k] for row, _, _ in references})
        return sum(pc.is_in(texts[k], own).true_count for texts in tables) > len(references)

    shared = [k for k, key in enumerate(keys) if key != column and tells_scans(k)]
    names = tuple(keys[k] for k in shared)
    known: dict[Key, Scan] = {}
    for row, x, values in references:
        key = tuple(row[k] for k in shared)
        label = scan_name(names, key)
        twice = Scan(label, None, f"the scan has more than one curve named {name}")
        known[key] = (
            twice if key in known else Scan.of(label, partial(from_reference, clock.frames(x), values))
        )
    return Scans(names, known, f"the scan has no curve named {name}"), column
