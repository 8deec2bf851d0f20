"""Reading: speed against pyarrow, growth with the input, and memory."""

import gzip
import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from relfit_cli.batch import Request
from relfit_cli.options.reading import ReadOptions
from relfit_cli.read import limits, open_source

from .measure import RELFIT, command, show, timed


def values(curves, points):
    return 100 + np.arange(points) + np.random.default_rng(0).normal(size=(curves, points))


def table_of(layout, y, first=0):
    curves, points = y.shape
    ids, times = np.arange(first, first + curves), np.arange(points) + 0.5
    if layout == "rows":
        return pa.table({"id": ids, **{f"{time}s": y[:, i] for i, time in enumerate(times)}})
    flat = {"time": np.tile(times, curves), "value": y.ravel()}
    if layout == "long":
        return pa.table({"id": np.repeat(ids, points), **flat})
    offsets = np.arange(curves + 1, dtype=np.int32) * points
    return pa.table({"id": ids, **{name: pa.ListArray.from_arrays(offsets, v) for name, v in flat.items()}})


def count_curves(path):
    source = open_source(path, ReadOptions(), restartable=True)
    try:
        return sum(map(len, source.curves(Request()).batches()))
    finally:
        source.close()


def fit(path, *options):
    return command(
        *RELFIT, "fit", path, "--model", "line", "--quiet", "-o", path.parent / "out.parquet", *options
    )


def against_pyarrow(folder):
    y = values(150_000, 28)
    pa.set_cpu_count(1)
    for layout, format in (
        ("rows", "csv"),
        ("long", "csv"),
        *((each, "parquet") for each in ("rows", "lists", "long")),
    ):
        path, table = folder / f"curves.{format}", table_of(layout, y)
        if format == "csv":
            pyarrow.csv.write_csv(table, path)
        else:
            pq.write_table(table, path)
        bare = ours = float("inf")
        for _ in range(3):
            read = pyarrow.csv.read_csv if format == "csv" else pq.read_table
            bare = min(bare, timed(lambda read=read, path=path: read(path).num_rows)[1])
            count, seconds = timed(lambda path=path: count_curves(path))
            ours = min(ours, seconds)
        assert count == len(y)
        what = f"{layout} from {format}, CPU time over pyarrow's"
        show(
            what,
            ours / bare,
            at_most=1.3 if format == "csv" else None,
            detail=f"{count / ours:,.0f} curves/s",
        )


def growth(folder):
    y, path = values(500_000, 5), folder / "many.parquet"
    for layout in ("rows", "lists", "long"):
        used = []
        for curves in (1_000_000, 10_000_000):
            table = table_of(layout, y)
            with pq.ParquetWriter(path, table.schema, use_dictionary=False, write_statistics=False) as writer:
                for first in range(0, curves, len(y)):
                    writer.write_table(table.set_column(0, "id", pa.array(table["id"].to_numpy() + first)))
            used.append(fit(path))
        show(f"{layout}: time for 10 over 1 million curves", used[1].seconds / used[0].seconds, at_most=11)
        show(f"{layout}: peak memory for 10 million", used[1].megabytes, "MB", at_most=1000)


def scattered(folder):
    table, path = table_of("long", values(1_000_000, 20)), folder / "scattered.parquet"
    pq.write_table(table.take(np.random.default_rng(1).permutation(len(table))), path, use_dictionary=False)
    size = table.nbytes / 2**20
    show(
        "shuffled rows: peak memory over the table's size",
        fit(path).megabytes / size,
        at_most=3,
        detail=f"{size:.0f} MB",
    )


def one_huge_curve(folder):
    short, path = table_of("long", values(200_000, 10)), folder / "huge.parquet"
    huge = table_of("long", values(1, 1_000_000), first=-1)
    used = []
    for parts in ([short], [short[:1_000_000], huge, short[1_000_000:]]):
        pq.write_table(pa.concat_tables(parts), path)
        used.append(fit(path))
    show(
        "a curve of a million points among short ones: more memory",
        used[1].megabytes - used[0].megabytes,
        "MB",
        detail=f"its rows are {huge.nbytes / 2**20:.0f} MB",
    )
    show(
        "the same: time for each point, over that without it",
        used[1].cpu_seconds / 3 / (used[0].cpu_seconds / 2),
    )


def past_the_limits(folder):
    def capped():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    def cpu_seconds():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    path = folder / "past.csv.gz"
    for what, piece, count, cause in (
        ("line", b"7" * 2**20, 3000, "line of more than"),
        ("columns", b"1," * 2**20 + b"1\n", 1500, "columns"),
        ("header", b"# a comment\n" * 2**16, 4000, "no table in its first"),
        ("points a curve", b"1,2\n" * 10**6, limits.CURVE_POINTS // 10**6 + 1, "curve or cloud of more than"),
    ):
        path.write_bytes(gzip.compress(piece) * count)
        began = cpu_seconds()
        run = [*RELFIT, "fit", path, "--model", "line", "-o", "-"]
        done = subprocess.run(run, preexec_fn=capped, capture_output=True, text=True)
        assert done.returncode == 1 and cause in done.stderr, done.stderr
        show(f"refusal under a 2 GB cap, CPU time: {what}", cpu_seconds() - began, "s")


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        against_pyarrow(folder)
        pq.write_table(table_of("rows", values(10, 5)), folder / "warm.parquet")
        fit(folder / "warm.parquet")
        growth(folder)
        scattered(folder)
        one_huge_curve(folder)
        past_the_limits(folder)
