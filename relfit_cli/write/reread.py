"""Reads back a table that relfit wrote, whose format and types are known."""

from collections.abc import Collection, Iterator
from pathlib import Path

import pyarrow as pa

from ..errors import RelfitError
from .formats import format_of

_TYPES = {"status": pa.string(), "note": pa.string(), "n_points": pa.int64(), "iterations": pa.int64()}
_JSON_KEYS = {int: pa.int64(), float: pa.float64(), bool: pa.bool_()}


def read_back(path: Path, keys: Collection[str], rows: int) -> Iterator[pa.RecordBatch]:
    """`rows` is the size of Parquet's blocks. The other formats keep their own."""
    try:
        yield from _blocks(path, keys, rows)
    except (pa.ArrowException, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0][:120]
        raise RelfitError(f"{path} is damaged ({cause}). Run `relfit fit` again.") from None


def _blocks(path: Path, keys: Collection[str], rows: int) -> Iterator[pa.RecordBatch]:
    def opened() -> pa.NativeFile:
        return pa.OSFile(bytes(path))  # Given as text, a name would have to be UTF-8.

    format = format_of(path, None)
    if format == "parquet":
        import pyarrow.parquet as pq

        with pq.ParquetFile(opened()) as file:
            for group in range(file.num_row_groups):
                yield from file.iter_batches(rows, [group])
    elif format == "arrow":
        with pa.ipc.open_file(opened()) as file:
            yield from map(file.get_batch, range(file.num_record_batches))
    elif format == "jsonl":
        import json

        from pyarrow import json as lines

        with path.open("rb") as text:
            first = json.loads(text.readline())
        types = _types(first, keys) | {key: _JSON_KEYS.get(type(first[key]), pa.string()) for key in keys}
        with lines.open_json(opened(), parse_options=lines.ParseOptions(pa.schema(types))) as reader:
            yield from reader
    else:
        from pyarrow import csv

        style = csv.ParseOptions(delimiter="," if format == "csv" else "\t", newlines_in_values=True)
        with csv.open_csv(opened(), parse_options=style) as reader:
            types = _types(reader.schema.names, keys)
        with csv.open_csv(opened(), None, style, csv.ConvertOptions(column_types=types)) as reader:
            yield from reader


def _types(names: Collection[str], keys: Collection[str]) -> dict[str, pa.DataType]:
    return {name: pa.string() if name in keys else _TYPES.get(name, pa.float64()) for name in names}
