import numpy as np
import pandas as pd
import pytest

from relfit_cli.report import excerpt


@pytest.mark.parametrize("chunk", [1, 7, 64, 1 << 20])
def test_an_excerpt_has_the_rows_asked_for_wherever_chunks_end(tmp_path, monkeypatch, chunk):
    monkeypatch.setattr(excerpt, "_CHUNK", chunk)
    table = pd.DataFrame({"two\nlines": ["a", 'b "\n" c', "d,\n\n"] * 10, "value": np.arange(30.0)})
    table.to_csv(tmp_path / "table.csv", index=False)
    blocks = excerpt.excerpt(tmp_path / "table.csv", ["two\nlines"], np.array([0, 2, 11, 28]), 2)
    rows = [row for block in blocks for row in block.to_pylist()]
    assert rows == table.loc[[0, 1, 2, 3, 11, 12, 28, 29]].to_dict("records")
