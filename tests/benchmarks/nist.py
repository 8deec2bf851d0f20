"""NIST's 27 nonlinear regression problems (StRD). A first run compiles a kernel for each formula."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import relfit_cli

from .measure import show

FOLDER = Path(__file__).parents[3] / "shared" / "data" / "nist_strd"


def problems(folder=FOLDER):
    return json.loads((folder / "certified.json").read_text())


def fitted(problem, start=None, folder=FOLDER, **options):
    table = pd.read_csv(folder / problem["file"], dtype=object).astype(float)
    if problem["response"] == "log(y)":
        table["y"] = np.log(table["y"])
    starts = dict(zip(problem["parameters"], problem[start], strict=True)) if start else {}
    result = relfit_cli.fit(table, model=problem["formula"], y="y", start=starts, residuals=False, **options)
    return result.parameters.iloc[0]


def digits(row, problem, errors=False):
    """How many digits agree with the certified values, at the least."""
    found = row[[name + "_se" * errors for name in problem["parameters"]]].to_numpy(float)
    worst = np.abs(found / problem["certified_sd" if errors else "certified"] - 1).max()
    return -np.log10(max(worst, 1e-11)) if row["status"] == "ok" and np.isfinite(worst) else 0


def at_certified_sum(row, problem):
    """Lanczos1's sum is 1e-25, of which float64 resolves two digits."""
    return row["status"] == "ok" and 2 * row["cost"] <= problem["certified_rss"] * (1 + 1e-6) + 1e-26


def main():
    if not FOLDER.is_dir():
        print("  skipped: the published data sets (../shared/data) are absent")
        return
    every = problems()
    runs = [
        (f"{name}/{start[-1]}", problem, start)
        for name, problem in every.items()
        for start in ("start1", "start2")
    ]
    usual = {name: (fitted(problem, start), problem) for name, problem, start in runs}
    tight = {name: (fitted(problem, start, tolerance=0), problem) for name, problem, start in runs}

    def count(what, passed, target):
        missed = " ".join(name for name, good in passed.items() if not good)
        show(f"{what}, of {len(passed)}", sum(passed.values()), "", at_least=target, detail=missed)

    count("values to 4 digits", {name: digits(*run) >= 4 for name, run in usual.items()}, 54)
    count(
        "values to 6 digits with --tolerance 0", {name: digits(*run) >= 6 for name, run in tight.items()}, 54
    )
    count("standard errors to 3 digits", {name: digits(*run, True) >= 3 for name, run in usual.items()}, 54)
    count(
        "certified sum with no start", {name: at_certified_sum(fitted(p), p) for name, p in every.items()}, 24
    )
