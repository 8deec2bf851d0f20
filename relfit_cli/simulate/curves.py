"""Plates of wells whose glow decays, counted with Poisson noise."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..arrow import from_numpy, from_texts
from ..read import result_stem
from ..write.tables import TableWriter
from ..write.whole import Staging, is_stream

MINUTES = 60.0
_POINTS_AT_ONCE = 1 << 18
_READINGS = pa.schema([("well", pa.string()), ("time", pa.float64()), ("signal", pa.int64())])
_TRUTH = pa.schema([("well", pa.string()), *((name, pa.float64()) for name in ("a", "tau", "c"))])


def write_wells(path: Path, wells: int, points: int, seed: int) -> list[Path]:
    """Returns the files written. The truth goes beside a file, and a stream has none."""
    paths = [path] if is_stream(path) else [path, path.with_name(f"{result_stem(path)}.truth.csv")]
    with Staging() as staging:
        writers = [TableWriter(staging, *target) for target in zip(paths, (_READINGS, _TRUTH), strict=False)]
        for block in _blocks(wells, points, seed):
            for writer, rows in zip(writers, block, strict=False):
                writer.write(rows)
        for writer in writers:
            writer.close()
    return paths


def _blocks(wells: int, points: int, seed: int) -> Iterator[tuple[pa.RecordBatch, pa.RecordBatch]]:
    rng, time = np.random.default_rng(seed), np.arange(points) * MINUTES / points
    step = max(1, _POINTS_AT_ONCE // points)
    for first in range(0, wells, step):
        names = from_texts(_name(k, wells) for k in range(first, min(first + step, wells)))
        a, tau, c = np.exp(rng.uniform(np.log([200, 3, 5]), np.log([20000, 20, 50]), (len(names), 3))).T
        signal = rng.poisson(a[:, None] * np.exp(-time / tau[:, None]) + c[:, None])
        well = names.take(from_numpy(np.arange(len(names)).repeat(points)))
        yield (
            pa.record_batch(
                [well, from_numpy(np.tile(time, len(names))), from_numpy(signal.ravel())], schema=_READINGS
            ),
            pa.record_batch([names, *map(from_numpy, (a, tau, c))], schema=_TRUTH),
        )


def _name(k: int, wells: int) -> str:
    """A01 to H12, after the plate's number where there are several."""
    return f"{k // 96 + 1}-" * (wells > 96) + f"{'ABCDEFGH'[k // 12 % 8]}{k % 12 + 1:02}"
