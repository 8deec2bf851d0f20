"""Parameters that the data do not fix."""

import numpy as np
import pandas as pd
import pytest

import relfit_cli


def test_both_factors_of_a_product_lose_their_errors():
    x, y = np.arange(1.0, 7), np.array([2.1, 3.9, 6.2, 7.9, 10.1, 12])
    row = relfit_cli.fit(pd.DataFrame({"x": x, "y": y}), model="a*b*x + c").parameters.iloc[0]
    line, covariance = np.polyfit(x, y, 1, cov=True)
    assert row["status"] == "undetermined"
    assert row[["a_se", "b_se"]].isna().all()
    assert [row["a"] * row["b"], row["c_se"]] == pytest.approx([line[0], covariance[1, 1] ** 0.5])


def test_the_last_step_does_not_leap_across_a_pole():
    counts = pd.DataFrame(np.random.default_rng(0).poisson(50, (3000, 50)), columns=map(str, range(50)))
    fits = relfit_cli.fit(counts, model="exp", loss="poisson", layout="rows").parameters
    assert (fits["rmse"] < 1.01 * counts.std(axis=1)).all()
