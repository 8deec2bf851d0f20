"""A Parquet file, or a folder of parts, whose subfolders may be named `column=value`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...arrow import from_numpy, from_texts
from ...errors import RelfitError
from ...options.reading import ReadOptions
from .. import cells, limits
from ..table import explained, too_many_columns
from .typed import TypedTable

_BUFFERS_BYTES = 32 << 20


class Extent(NamedTuple):
    """How some columns of a part come in blocks."""

    block: int
    groups: list[int]
    """The rows of each row group."""
    coded: bool
    """Whether a column has a dictionary, with which a block also ends where a row group does."""


class ParquetTable(TypedTable):
    block_rows: int | None = None
    """Takes the place of the number that suits the columns read."""

    def __init__(
        self, name: str, parts: Sequence[Path | IO[bytes]], options: ReadOptions, folder: Path | None = None
    ) -> None:
        super().__init__(name, options)
        self.parts = parts
        self._folder_keys = [_folder_keys(part, folder) for part in parts]
        schemas, self.rows = [], 0
        self._part_rows: list[range] = []
        for part, keys in zip(parts, self._folder_keys, strict=True):
            label = str(part) if folder else name
            with explained(label), pq.ParquetFile(part) as file:
                if file.metadata.num_columns > limits.COLUMNS:
                    raise too_many_columns(label)
                schemas.append(file.schema_arrow)
                self._part_rows.append(range(self.rows, self.rows + file.metadata.num_rows))
                self.rows += file.metadata.num_rows
            if {*schemas[-1].names, *keys} != {*schemas[0].names, *self._folder_keys[0]}:
                raise RelfitError(f"{part} has other columns than {parts[0]}. Keep one table in the folder.")
        schema = schemas[0]
        if any(other != schema for other in schemas):
            schema = pa.unify_schemas([_plain(other) for other in schemas], promote_options="permissive")
        for key in reversed(self._folder_keys[0]):
            schema = schema if key in schema.names else schema.insert(0, pa.field(key, pa.string()))
        self._names = schema.names
        self._lists = {field.name for field in schema if cells.is_list(field.type)}
        self.set_schema(schema)

    @classmethod
    def of_folder(cls, folder: Path, options: ReadOptions) -> "ParquetTable":
        parts = parts_of(folder)
        if not parts:
            raise RelfitError(f"{folder} is a folder with no Parquet parts. Name the files in it.")
        return cls(str(folder), parts, options, folder)

    def record_batches(self, fields: list[int], last: bool) -> Iterator[list[pa.Array]]:
        names = [self._names[field] for field in fields]
        buffer = min(max(_BUFFERS_BYTES // len(names), 1 << 12), 1 << 20)
        for part, keys, own in zip(self.parts, self._folder_keys, self._part_rows, strict=True):
            span = self.span or own
            start, stop = max(span.start - own.start, 0), min(span.stop - own.start, len(own))
            if start >= stop:
                continue
            with pq.ParquetFile(part, buffer_size=buffer, pre_buffer=False) as file:
                present = set(file.schema_arrow.names)
                stored = [name for name in names if name in present]
                rows = self.block_rows or self._rows_a_block(file, stored)
                # Arrow's threads can outlive the interpreter, which a Python file must not do.
                threaded = isinstance(part, Path) and pa.cpu_count() > 1
                for batch in _between(file, start, stop, rows, stored, threaded):
                    arrays = dict(zip(batch.schema.names, batch.columns, strict=True))
                    yield [arrays[n] if n in present else _repeated(keys[n], batch.num_rows) for n in names]

    def extents(self, columns: Sequence[str]) -> Iterator[Extent]:
        names = dict.fromkeys(
            self._names[self._fields[column]] for column in columns if column in self._fields
        )
        for part in self.parts:
            with explained(self.name), pq.ParquetFile(part) as file:
                stored = [field for field in file.schema_arrow if field.name in names]
                block = self._rows_a_block(file, [field.name for field in stored])
                yield Extent(block, _group_rows(file), any(pa.types.is_dictionary(f.type) for f in stored))

    def _rows_a_block(self, file: pq.ParquetFile, names: list[str]) -> int:
        lists = tuple(f"{name}." for name in names if name in self._lists)
        return self.rows_at_a_time(len(names), _listed_cells(file, lists) if lists else 0)


def _group_rows(file: pq.ParquetFile) -> list[int]:
    return [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]


def _between(
    file: pq.ParquetFile, start: int, stop: int, rows: int, names: list[str], threaded: bool
) -> Iterator[pa.RecordBatch]:
    """The rows from `start` to `stop`, in blocks of at most `rows`."""
    edges = np.cumsum([0, *_group_rows(file)])
    groups = np.flatnonzero((edges[1:] > start) & (edges[:-1] < stop)).tolist()
    row = int(edges[groups[0]])
    for batch in file.iter_batches(rows, groups, names, use_threads=threaded):
        if row + len(batch) > start:
            yield batch[max(start - row, 0) : stop - row]
        row += len(batch)
        if row >= stop:
            break


def parts_of(folder: Path) -> list[Path]:
    return [
        path
        for path in sorted(folder.rglob("*"), key=_natural_order)
        if path.suffix.lower() in (".parquet", ".pq", ".parq") and path.is_file()
        if not any(
            name.startswith(("_", ".")) or name.endswith(".fit") for name in path.relative_to(folder).parts
        )
    ]


def _listed_cells(file: pq.ParquetFile, prefixes: tuple[str, ...]) -> float:
    """The mean length of a row's lists, in the row group where that is greatest."""
    metadata = file.metadata
    leaves = [i for i in range(metadata.num_columns) if file.schema.column(i).path.startswith(prefixes)]
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    means = (sum(group.column(i).num_values for i in leaves) / max(group.num_rows, 1) for group in groups)
    return max(means, default=0)


def _plain(schema: pa.Schema) -> pa.Schema:
    return pa.schema(
        [f.with_type(f.type if pa.types.is_null(f.type) else cells.plain_type(f.type)) for f in schema]
    )


def _folder_keys(part: Path | IO[bytes], folder: Path | None) -> dict[str, str]:
    if not folder or not isinstance(part, Path):
        return {}
    pairs = (name.split("=", 1) for name in part.parent.relative_to(folder).parts if "=" in name)
    return {unquote(key): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}


def _natural_order(path: Path) -> list[str]:
    """part.2 comes before part.10."""
    return [piece.zfill(20) if piece.isdigit() else piece for piece in re.split(r"(\d+)", str(path))]


def _repeated(text: str, count: int) -> pa.Array:
    return from_texts([text]).take(from_numpy(np.zeros(count, np.int8)))
