"""Each way to use relfit as a process of its own, cold and warm, from one Gaussian to a million."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from .command import RELFIT, write_peaks
from .measure import at_best, command, show

SIZES = (1, 32), (1_000, 32), (1_000_000, 32), (1_000, 10), (1_000, 10_000)
"""Curves, and points a curve."""
COLD_SIZE = 1_000, 32
"""Compiling takes as long for any input, so only `fit` is also timed cold on the others of 32 points."""
PEER_CURVES = 10_000
"""The peer fits no more, and its time after start-up is scaled to the rest."""

FUNCTION = """
import sys, pandas as pd, relfit_cli
relfit_cli.fit(pd.read_parquet(sys.argv[1]), model="gaussian", threads=1, residuals=False).parameters
"""
PEER = """
import sys, numpy as np, pandas as pd
from scipy.optimize import curve_fit
table = pd.read_parquet(sys.argv[1]).set_index("id")
x = table.columns.to_numpy(float)
peak = lambda x, a, mu, sigma, c: a * np.exp(-0.5 * ((x - mu) / sigma) ** 2) + c
fits = [curve_fit(peak, x, y, [100, 16, 3, 10], full_output=True)[2]["fvec"] for y in table.to_numpy()]
np.save(sys.argv[2], [residuals @ residuals / 2 for residuals in fits])
"""
COPY = """
import sys, pyarrow.parquet as pq
table = pq.ParquetFile(sys.argv[1]).read()
pq.write_table(table, sys.argv[1] + ".copy", use_dictionary=False, write_statistics=False)
"""


def script(text, *arguments):
    return sys.executable, "-c", text, *arguments


def peer(data, curves):
    """The seconds of a pandas and curve_fit script, and its costs on the leading curves."""
    few, costs, seconds = data.with_name("few.parquet"), data.with_name("costs.npy"), []
    count, table = min(curves, PEER_CURVES), pd.read_parquet(data)
    for rows in (1, count) if count < curves else (count,):
        table[:rows].to_parquet(few)
        seconds.append(command(*script(PEER, few, costs), repeats=2).seconds)
    return seconds[0] + (seconds[-1] - seconds[0]) * curves / count, np.load(costs)


def measure_all(folder, curves, points):
    data, result, predicted = folder / "peaks.parquet", folder / "peaks.fit", folder / "predicted.parquet"
    write_peaks(data, curves, points)
    looped, costs = peer(data, curves)
    fit = *RELFIT, "fit", data, "--model=gaussian", "--threads=1"
    command(*fit)
    quality = at_best(pd.read_parquet(result / "parameters.parquet").cost[: len(costs)], costs)
    ways = {
        "fit": (*fit, "-o", folder / "parameters.parquet"),
        "relfit_cli.fit": script(FUNCTION, data),
        "compare": (*RELFIT, "compare", data, "--model=gaussian,lorentzian", "--loss=ls", "--threads=1"),
        "predict": (*RELFIT, "predict", result, "--points=10", "-o", predicted),
    }
    for name, arguments in ways.items():
        times = {"warm": command(*arguments, repeats=2).seconds}
        if (curves, points) == COLD_SIZE or (name, points) == ("fit", 32):
            with tempfile.TemporaryDirectory() as empty:
                times["cold"] = command(*arguments, env={"RELFIT_CACHE_DIR": empty}).seconds
        other, seconds = "a curve_fit script", looped
        if name == "predict":
            other, seconds = "pyarrow's copy", command(*script(COPY, predicted), repeats=2).seconds
        for state, ours in times.items():
            what = f"{name}, {curves:,} × {points:,}, {state}: time over {other}"
            show(what, ours / seconds, detail=f"{ours:.2f} s" + f"; {quality}" * (name == "fit"))


def main():
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            measure_all(Path(folder), *size)
