"""The worked example of docs/clouds.md."""

from pathlib import Path

import pytest

from relfit_cli import fit

ROOT = Path(__file__).parents[3]
COLUMNS = ["cx", "cy", "cz", "radius", "cost", "holdout_rmse"]


def solved(**options):
    start = "cx=0,cy=0,cz=0,radius=10"
    path = ROOT / "sample_data" / "sphere.csv"
    return fit(path, model="sphere", start=start, holdout=0.3333, **options).parameters.iloc[0]


def test_both_solvers_reach_the_optimum_that_the_page_shows():
    rows = {"gd": solved(solver="gd", learning_rate=5e-3), "lm": solved()}
    assert list(rows["gd"][COLUMNS]) == pytest.approx(list(rows["lm"][COLUMNS]), abs=1e-5)
    page = (ROOT / "docs" / "clouds.md").read_text("utf-8").splitlines()
    for solver, row in rows.items():
        (line,) = (line for line in page if line.startswith(f"| `{solver}` |"))
        *shown, iterations = map(float, line.split("|")[2:-1])
        assert (row.status, row.n_points) == ("ok", 100)
        assert list(row[COLUMNS]) == pytest.approx(shown, abs=1e-4)
        assert row.iterations == pytest.approx(iterations, rel=0.1, abs=1)


def test_a_rate_that_diverges_is_reported_as_such():
    row = solved(solver="gd", learning_rate=5e-2)
    assert (row.status, row.note.count("diverged"), "plane" in row.note) == ("max_iterations", 1, False)
