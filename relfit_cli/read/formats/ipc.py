"""Arrow IPC, as a stream or as a file (Feather)."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from ...options.reading import ReadOptions
from ..stream import Stream
from .typed import TypedTable


class IpcTable(TypedTable):
    def __init__(self, stream: Stream, options: ReadOptions) -> None:
        super().__init__(stream.name, options)
        self._stream, self._file = stream, None
        self._share: float | None = None
        if stream.reader().read(6) == b"ARROW1":
            file = stream.random_access()
            self._file = pa.ipc.open_file(pa.OSFile(str(file)) if isinstance(file, Path) else file)
        self.set_schema((self._file or pa.ipc.open_stream(stream.reader())).schema)

    def record_batches(self, fields: list[int], last: bool) -> Iterator[list[pa.Array]]:
        if self._file is None:
            for batch in pa.ipc.open_stream(self._stream.reader(last)):
                self._share = self._stream.progress()
                batch.validate(full=True)
                yield from self.sliced(batch, fields)
            return
        for index in range(self._file.num_record_batches):
            self._share = (index + 1) / self._file.num_record_batches
            batch = self._file.get_batch(index)
            batch.validate(full=True)
            yield from self.sliced(batch, fields)

    def progress(self) -> float | None:
        return self._share
