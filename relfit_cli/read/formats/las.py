"""Lidar points in LAS or LAZ, with their scale and offset applied."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ...arrow import from_numpy
from ...errors import RelfitError
from ...options.reading import ReadOptions
from ..stream import Stream
from ..table import explained, missing_extra
from .typed import TypedTable


class LasTable(TypedTable):
    cloud = True
    row_word = "point"

    def __init__(self, stream: Stream, options: ReadOptions) -> None:
        super().__init__(stream.name, options)
        self._file = stream.random_access()
        with self._opened() as reader:
            self.rows = reader.header.point_count
            others = [d.name for d in reader.header.point_format.dimensions if d.name not in ("X", "Y", "Z")]
            points = reader.read_points(1)
            sample = {name: np.asarray(points[name]) for name in ["x", "y", "z", *others]}
        self._names = [name for name, values in sample.items() if values.ndim == 1]
        self.set_schema(pa.schema([(name, pa.from_numpy_dtype(sample[name].dtype)) for name in self._names]))

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        try:
            import laspy
            from lazrs import LazrsError
        except ImportError:
            raise missing_extra(self.name, "las") from None

        file = self._file
        if not isinstance(file, Path):
            file.seek(0)
        damage = (laspy.LaspyException, LazrsError, ValueError)
        with explained(self.name, *damage), laspy.open(file, closefd=isinstance(file, Path)) as reader:
            yield reader

    def record_batches(self, fields: list[int], last: bool) -> Iterator[list[pa.Array]]:
        count = 0
        with self._opened() as reader:
            for points in reader.chunk_iterator(self.rows_at_a_time(4)):
                count += len(points)
                yield [from_numpy(np.asarray(points[self._names[field]])) for field in fields]
        if count != self.rows:
            raise RelfitError(
                f"{self.name} is truncated: it has {count:,} of {self.rows:,} points. Copy it again."
            )
