"""A NIfTI file of float32, written a volume at a time with the geometry of another."""

import io
import struct
import zlib
from concurrent.futures import Executor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .whole import Sink

NO_VALUE = np.array(-1, "<i4").view("<f4")
"""A NaN of four equal bytes, so that coding runs of bytes, in half of gzip's least time, is enough."""

_CHUNK = 1 << 20
_GZIP_HEAD, _LAST_BLOCK = b"\x1f\x8b\x08\0\0\0\0\0\0\xff", b"\x03\0"
_OF_THE_INPUT_ALONE = {"cal_min": 0, "cal_max": 0, "aux_file": b"", "vox_offset": 0}


class NiftiWriter:
    """Compressed as pigz does it: by all threads, yet as one gzip member, which every reader takes."""

    def __init__(
        self, sink: Sink, like: Any, shape: tuple[int, ...], description: str, pool: Executor
    ) -> None:
        self._sink, self._pool = sink, pool
        self._compressed = sink.path.suffix.lower() == ".gz"
        self._checksum = self._size = 0
        if self._compressed:
            sink.write(_GZIP_HEAD)
        self._write(memoryview(_header(like, shape, description)))

    def write(self, volume: NDArray[np.float32]) -> None:
        self._write(volume.view(np.uint8).data)

    def close(self) -> None:
        if self._compressed:
            self._sink.write(_LAST_BLOCK + struct.pack("<II", self._checksum, self._size % 2**32))
        self._sink.flush()

    def _write(self, data: memoryview) -> None:
        if not self._compressed:
            self._sink.write(data)
            return
        pieces = self._pool.map(_deflated, (data[at : at + _CHUNK] for at in range(0, len(data), _CHUNK)))
        self._checksum, self._size = zlib.crc32(data, self._checksum), self._size + len(data)
        for piece in pieces:
            self._sink.write(piece)


def _deflated(data: memoryview) -> bytes:
    compressor = zlib.compressobj(1, wbits=-zlib.MAX_WBITS, memLevel=9, strategy=zlib.Z_RLE)
    return compressor.compress(data) + compressor.flush(zlib.Z_SYNC_FLUSH)


def _header(like: Any, shape: tuple[int, ...], description: str) -> bytes:
    """Both affines and their codes stay bit for bit. Extensions may name a patient, and are left out."""
    header = like.as_byteswapped("<")
    header.extensions.clear()
    header.set_data_shape(shape)
    header.set_data_dtype("<f4")
    header.set_slope_inter(1, 0)
    header.set_intent("none")
    for field, value in _OF_THE_INPUT_ALONE.items():
        header[field] = value
    header["descrip"] = description.replace("³", "3").encode("ascii", "replace")[:79]
    file = io.BytesIO()
    header.write_to(file)
    return file.getvalue().ljust(header.get_data_offset(), b"\0")
