"""Tables written batch by batch, as CSV, TSV, JSON lines, Parquet or Arrow."""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..errors import UsageError
from .formats import codec_of, format_of
from .whole import STDOUT, Sink, Staging, is_stream

_CELLS_AT_ONCE = 1 << 18


@contextmanager
def table_writer(path: Path, schema: pa.Schema, format: str | None = None) -> Iterator["TableWriter"]:
    """Writes one table, whole or not at all. `-` is stdout."""
    with Staging() as staging:
        writer = TableWriter(staging, Path(path), schema, format)
        yield writer
        writer.close()


class TableWriter:
    """One of a staging's files. A batch may hold any column dictionary-encoded, which saves formatting it."""

    def __init__(self, staging: Staging, path: Path, schema: pa.Schema, format: str | None = None) -> None:
        self._format = format_of(path, format)
        if path == STDOUT and self._format in ("parquet", "arrow") and sys.stdout and sys.stdout.isatty():
            raise UsageError(f"--format {self._format} is not for a terminal. Redirect it, or give -o FILE.")
        self._schema = schema
        self._sink = staging.open(path)
        self._encoder: Any = None

    def write(self, rows: pa.RecordBatch | pa.Table) -> None:
        for batch in rows.to_batches() if isinstance(rows, pa.Table) else [rows]:
            self._started().write(batch)
        self._sink.flush()

    def close(self) -> None:
        self._started().close()

    def _started(self) -> Any:
        """Nothing is written before the first rows, so that an early error leaves a pipe empty."""
        if self._encoder is None:
            kind = _Binary if self._format in ("parquet", "arrow") else _Text
            self._encoder = kind(self._sink, self._schema, self._format)
        return self._encoder


def decoded(rows: pa.RecordBatch, schema: pa.Schema | None = None) -> pa.RecordBatch:
    """The rows with no dictionary encoding, but for that which the schema has."""
    kinds = schema.types if schema else [None] * rows.num_columns
    columns = [
        column.dictionary_decode() if pa.types.is_dictionary(column.type) and column.type != kind else column
        for column, kind in zip(rows.columns, kinds, strict=True)
    ]
    return pa.RecordBatch.from_arrays(
        columns, **{"schema": schema} if schema else {"names": rows.schema.names}
    )


class _Binary:
    def __init__(self, sink: Sink, schema: pa.Schema, format: str) -> None:
        if codec_of(sink.path):
            raise UsageError(
                f"Cannot write {sink.path}: only text is compressed so. Drop {sink.path.suffix}."
            )
        self._schema = schema
        stream = pa.PythonFile(sink, mode="w")
        if format == "arrow":
            self._writer = (pa.ipc.new_stream if is_stream(sink.path) else pa.ipc.new_file)(stream, schema)
        else:
            import pyarrow.parquet as pq

            # On numbers, dictionaries and statistics make a write 8 to 16 times slower.
            texts = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
            self._writer = pq.ParquetWriter(stream, schema, use_dictionary=texts, write_statistics=False)

    def write(self, rows: pa.RecordBatch) -> None:
        self._writer.write_batch(decoded(rows, self._schema))

    def close(self) -> None:
        self._writer.close()


class _Text:
    def __init__(self, sink: Sink, schema: pa.Schema, format: str) -> None:
        from .text import Delimited, JsonLines

        self._sink = sink
        self._codec = codec_of(sink.path)
        name = "stdout" if sink.path == STDOUT else str(sink.path)
        separator = {"csv": ",", "tsv": "\t"}.get(format)
        self._style = Delimited(schema.names, separator, name) if separator else JsonLines(schema.names)
        sink.write(self._compressed(self._style.header))

    def write(self, rows: pa.RecordBatch) -> None:
        step = max(1024, _CELLS_AT_ONCE // rows.num_columns)
        pieces = [rows.slice(first, step) for first in range(0, len(rows), step)]
        # Printing floats can take longer than fitting them, so it gets as many threads as Arrow has.
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            for lines in pool.map(lambda piece: self._compressed(self._style.lines(piece)), pieces):
                self._sink.write(lines)

    def close(self) -> None:
        self._sink.flush()

    def _compressed(self, data: bytes | pa.Buffer) -> bytes | pa.Buffer:
        """Both gzip and zstd read a series of members as one file."""
        return pa.Codec(self._codec, compression_level=1).compress(data) if self._codec else data
