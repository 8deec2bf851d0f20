"""The vertices of a PLY file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from ...arrow import from_numpy
from ...errors import RelfitError
from ...options.reading import ReadOptions
from ..stream import Stream
from ..table import explained, missing_extra
from .typed import TypedTable


class PlyTable(TypedTable):
    cloud = True
    row_word = "vertex"

    def __init__(self, stream: Stream, options: ReadOptions) -> None:
        try:
            from plyfile import PlyData, PlyParseError
        except ImportError:
            raise missing_extra(stream.name, "ply") from None

        super().__init__(stream.name, options)
        file = stream.random_access()
        with explained(self.name, PlyParseError, ValueError):
            ply = PlyData.read(
                str(file) if isinstance(file, Path) else file, mmap="r" if isinstance(file, Path) else False
            )
        if "vertex" not in ply:
            raise RelfitError(f"{self.name} has no vertices. Export the points again.")
        self._vertices = ply["vertex"].data
        self._types = {
            name: type for name, (type, *_) in self._vertices.dtype.fields.items() if type.kind != "O"
        }
        self.rows = len(self._vertices)
        self.set_schema(
            pa.schema([(n, pa.from_numpy_dtype(t.newbyteorder("="))) for n, t in self._types.items()])
        )

    def record_batches(self, fields: list[int], last: bool) -> Iterator[list[pa.Array]]:
        names, step = list(self._types), self.rows_at_a_time(len(self._types))
        for start in range(0, len(self._vertices), step):
            rows = self._rows(start, min(step, len(self._vertices) - start))
            yield [from_numpy(rows[names[f]].astype(self._types[names[f]].newbyteorder("="))) for f in fields]

    def _rows(self, start: int, count: int) -> "np.ndarray":
        mapped = self._vertices
        if not isinstance(mapped, np.memmap) or mapped.filename is None:
            return np.asarray(mapped[start : start + count])
        # Pages read through the map would stay in memory, with all their colours and normals.
        return np.fromfile(
            mapped.filename, mapped.dtype, count, offset=mapped.offset + start * mapped.itemsize
        )
