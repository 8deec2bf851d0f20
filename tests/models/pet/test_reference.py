import numpy as np
import pandas as pd
import pytest

import relfit_cli
from relfit_cli.errors import RelfitError, UsageError
from tests.kinetics import regions, tissue, voxels

NAMES = ["R1", "k2", "BPND", "k2prime"]
K1, K2PRIME = 0.12, 0.11
TRUTHS = [(R1, R1 * K2PRIME, BPND, K2PRIME) for R1, BPND in [(1.2, 1.5), (0.7, 0.4), (1, 4), (1.1, -0.3)]]
CURVES = {f"r{k}": tissue(R1 * K1, k2 / (1 + BPND)) for k, (R1, k2, BPND, _) in enumerate(TRUTHS)}
TABLE = regions(cerebellum=tissue(K1, K2PRIME), **CURVES)


def fit(table=TABLE, **options):
    return relfit_cli.fit(
        table, **{"model": "srtm", "reference": "cerebellum", "isotope": "none", **options}
    ).parameters


@pytest.mark.parametrize("options", [{}, {"fix": {"k2prime": K2PRIME}}, {"bound": "BPND=-0.9:10"}], ids=str)
def test_one_tissue_curves_give_their_binding_back(options):
    found = fit(**options)
    np.testing.assert_allclose(found[NAMES][1:], TRUTHS, rtol=3e-3)
    assert list(found.status) == ["undetermined"] + ["ok"] * 4
    assert "the reference curve itself" in found.note[0]


def test_each_scan_has_its_own_reference():
    second = TABLE.assign(**{name: 5 * TABLE[name] for name in ["cerebellum", *CURVES]})
    cohort = pd.concat(
        [TABLE.assign(scan="a"), second.assign(scan="b"), TABLE.assign(scan="c", cerebellum=0)]
    )
    found = fit(cohort, model="auto").query("curve == 'r0'")
    np.testing.assert_allclose(found.R1[:2], 1.2, rtol=1e-3)
    assert "reference curve has no activity" in found.note.iloc[2]


def test_a_key_that_only_numbers_the_curves_does_not_part_them_from_the_reference():
    table = voxels(TABLE.iloc[:, 2:].T.to_numpy()).assign(region=TABLE.columns[2:])
    np.testing.assert_allclose(fit(table)[NAMES][1:], TRUTHS, rtol=3e-3)


def test_the_reference_logan_plot_gives_the_binding():
    found = fit(model="logan-ref", fix={"k2prime": K2PRIME}, t_star=10)
    np.testing.assert_allclose(found.BPND[1:], np.array(TRUTHS)[:, 2], rtol=3e-3)
    np.testing.assert_allclose(found.DVR, found.BPND + 1)


def test_a_reference_that_is_missing_is_refused():
    with pytest.raises(RelfitError, match="such as cerebellum, r0"):
        fit(reference="pons")
    with pytest.raises(UsageError, match="--reference NAME"):
        fit(reference=None)
    with pytest.raises(UsageError, match="uses blood"):
        fit(model="2tcm")


def test_a_number_names_the_reference_among_numbered_curves():
    found = fit(voxels(TABLE.iloc[:, 2:].T.to_numpy()), reference="0")
    np.testing.assert_allclose(found[NAMES][1:], TRUTHS, rtol=3e-3)
    assert list(found.note.str.contains("reference curve itself")) == [True] + [False] * 4
