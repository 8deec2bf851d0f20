"""Inputs of the kinds that break fitting tools. cases.json gives SciPy's answers, or closed forms."""

import csv
import io
import json
from pathlib import Path

import pandas as pd
import pytest

FOLDER = Path(__file__).parent / "cases"
CASES = {case["file"]: case for case in json.loads((FOLDER / "cases.json").read_text())}


def fitted_rows(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def check(done, expected_rows):
    rows = fitted_rows(done)
    assert len(rows) == len(expected_rows), done.stderr
    for row, expected in zip(rows, expected_rows, strict=True):
        assert row["status"] in expected["status"], row
        for name in expected.keys() - {"status"}:
            value, tolerance = expected[name]
            assert float(row[name]) == pytest.approx(value, abs=tolerance), name


@pytest.mark.parametrize("name", CASES)
def test_a_case_gives_its_answer(relfit, name):
    check(relfit("fit", FOLDER / name, *CASES[name]["options"], "-o", "-", code=None), CASES[name]["rows"])


def test_narrow_types_give_the_same_answer(relfit, tmp_path):
    case = CASES["float32_input.csv"]
    pd.read_csv(FOLDER / case["file"]).astype({"x": "float32", "y": "int32"}).to_parquet(
        tmp_path / "n.parquet"
    )
    check(relfit("fit", "n.parquet", *case["options"], "-o", "-"), case["rows"])


def test_a_sigma_of_zero_under_least_squares_names_the_remedy(relfit):
    (row,) = fitted_rows(relfit("fit", FOLDER / "zero_sigma_counts.csv", "--model", "exp", "-o", "-", code=1))
    assert row["status"] == "invalid_data"
    assert "poisson" in row["note"]
