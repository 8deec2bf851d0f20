"""Each layout and format, in and out: CPU time on one thread over that of the format's own library."""

import tempfile
from functools import partial
from pathlib import Path

import laspy
import numpy as np
import openpyxl
import plyfile
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
from python_calamine import CalamineWorkbook

from relfit_cli.batch import Request
from relfit_cli.options.reading import ReadOptions
from relfit_cli.read import open_source
from relfit_cli.write.tables import table_writer

from .measure import show, timed
from .reading import table_of, values

CURVES, POINTS = 100_000, 28
TABS = {"delimiter": "\t"}


def write_text(table, path, **style):
    with pa.output_stream(path) as file:
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(**style))


def write_json(table, path):
    table.to_pandas().to_json(path, orient="records", lines=True, double_precision=15)


def write_workbook(table, path):
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in table.column_names, *zip(*table.to_pydict().values(), strict=True):
        sheet.append(row)
    book.save(path)


def read_workbook(path):
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()


def write_ply(table, path):
    vertices = table.select(list("xyz")).to_pandas().to_records(index=False)
    plyfile.PlyData([plyfile.PlyElement.describe(vertices, "vertex")]).write(path)


def write_las(table, path):
    cloud = laspy.LasData(laspy.LasHeader(point_format=3))
    cloud.xyz = np.column_stack([table[axis] for axis in "xyz"])
    cloud.write(path)


TALL = "rows", "columns", "long", "points"
INPUTS = {
    "csv": (TALL, write_text, pyarrow.csv.read_csv),
    "tsv": (
        ["rows"],
        partial(write_text, **TABS),
        partial(pyarrow.csv.read_csv, parse_options=pyarrow.csv.ParseOptions(**TABS)),
    ),
    "csv.zst": (["rows"], write_text, pyarrow.csv.read_csv),
    "parquet": ([*TALL, "lists"], pq.write_table, pq.read_table),
    "arrow": ([*TALL, "lists"], pyarrow.feather.write_feather, pyarrow.feather.read_table),
    "xlsx": (["rows"], write_workbook, read_workbook),
    "ply": (["points"], write_ply, lambda path: np.array(plyfile.PlyData.read(path)["vertex"].data)),
    "las": (["points"], write_las, lambda path: laspy.read(path).xyz),
    "laz": (["points"], write_las, lambda path: laspy.read(path).xyz),
}
"""The layouts that are tried, and how the library writes and reads them."""
OUTPUTS = {
    "csv": write_text,
    "tsv": partial(write_text, **TABS),
    "csv.zst": write_text,
    "jsonl": write_json,
    "parquet": partial(pq.write_table, use_dictionary=False, write_statistics=False),
    "arrow": partial(pyarrow.feather.write_feather, compression="uncompressed"),
}


def count_points(path, layout):
    source = open_source(path, ReadOptions(), restartable=True)
    try:
        curves = source.curves(Request(dimensions=(3,)) if layout == "points" else Request())
        assert curves.description.layout == layout
        return sum(len(batch.y) for batch in curves.batches())
    finally:
        source.close()


def write_table(table, path):
    with table_writer(path, table.schema) as writer:
        for rows in table.to_batches(1 << 15):
            writer.write(rows)


def main():
    threads = pa.cpu_count()
    pa.set_cpu_count(1)
    with tempfile.TemporaryDirectory() as folder:
        for format, (layouts, write, read) in INPUTS.items():
            path, y = Path(folder, f"in.{format}"), values(CURVES // (10 if format == "xlsx" else 1), POINTS)
            for layout in layouts:
                write(table_of(layout, y), path)
                points, ours = timed(partial(count_points, path, layout), 3)
                assert points == y.size
                ratio, detail = ours / timed(partial(read, path), 3)[1], f"{points / ours:,.0f} points/s"
                show(f"reading {layout} from {format}", ratio, detail=detail)
        table = table_of("rows", values(CURVES, POINTS))
        for format, write in OUTPUTS.items():
            path = Path(folder, f"out.{format}")
            ours, theirs = (timed(partial(job, table, path), 2)[1] for job in (write_table, write))
            show(f"writing {format}", ours / theirs, detail=f"{CURVES / ours:,.0f} rows/s")
    pa.set_cpu_count(threads)
