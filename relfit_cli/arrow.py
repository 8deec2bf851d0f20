"""NumPy to Arrow and back through buffers. pyarrow's own converters import pandas, which takes 0.3 s."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from .batch import Floats, Mask

_CODES = ("?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
_NUMBERS = {pa.from_numpy_dtype(np.dtype(code)): code for code in _CODES}


def from_numpy(values: NDArray[Any], valid: Mask | None = None) -> pa.Array:
    """Numbers or booleans in Arrow, null where `valid` is False. Contiguous ones are not copied."""
    data = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    bitmap = None if valid is None or valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [bitmap, pa.py_buffer(data)])


def from_texts(texts: Iterable[str]) -> pa.StringArray:
    encoded = [text.encode(errors="replace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return pa.StringArray.from_buffers(len(encoded), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded)))


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """A read-only view of numbers or booleans, whose nulls hold anything."""
    if not len(array):
        return np.empty(0, _dtype(array.type))
    if pa.types.is_boolean(array.type):
        return _bits(array, 1)
    whole = np.frombuffer(array.buffers()[1], _dtype(array.type), array.offset + len(array))
    return whole[array.offset :]


def to_floats(array: pa.Array) -> Floats:
    """Numbers as float64, with NaN for null."""
    values = to_numpy(array).astype(np.float64, copy=False)
    return np.where(_bits(array, 0), values, np.nan) if array.null_count else values


def _dtype(kind: pa.DataType) -> Any:
    return _NUMBERS.get(kind) or kind.to_pandas_dtype()


def _bits(array: pa.Array, buffer: int) -> Mask:
    packed = np.frombuffer(array.buffers()[buffer], np.uint8)[array.offset // 8 :]
    skipped = array.offset % 8
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:].view(bool)
