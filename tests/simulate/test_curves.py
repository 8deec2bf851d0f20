from pathlib import Path

import numpy as np
import pandas as pd

SAMPLES = Path(__file__).parents[2] / "sample_data"


def test_the_sample_wells_are_the_default_simulation(relfit, tmp_path):
    relfit("simulate", "wells", "-o", "wells.csv")
    for name in "wells.csv", "wells.truth.csv":
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / name), pd.read_csv(SAMPLES / name))


def test_wells_scatter_about_their_truth_as_counts_do(relfit, tmp_path):
    relfit("simulate", "wells", "--curves", 300, "--points", 1000, "-o", "wells.parquet")
    table = pd.read_parquet(tmp_path / "wells.parquet").merge(pd.read_csv(tmp_path / "wells.truth.csv"))
    mean = table["a"] * np.exp(-table["time"] / table["tau"]) + table["c"]
    assert len(table) == 300_000
    assert abs(((table["signal"] - mean) ** 2 / mean).mean() - 1) < 0.01
