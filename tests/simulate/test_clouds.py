import io

import numpy as np
import pandas as pd
import pytest

from tests.clouds import BY_LABEL, distances, simulated


@pytest.mark.parametrize("label", BY_LABEL)
def test_points_lie_on_their_truth_with_the_noise_asked_for(label):
    clouds, truth = simulated(label, clouds=3, points=3000, noise=0.01, coverage=0.7)
    for cloud, (_, row) in zip(clouds, truth.iterrows(), strict=True):
        spread = np.sqrt(np.mean(distances(label, row, cloud) ** 2))
        assert spread == pytest.approx(0.01 * np.sqrt(1 + BY_LABEL[label].space_curve), rel=0.05)


def test_coverage_and_outliers_are_shares():
    (cloud,), truth = simulated("sphere", points=20_000, noise=0, coverage=0.25, outliers=0.3, axis=(0, 0, 1))
    on = np.abs(distances("sphere", truth.iloc[0], cloud)) < 1e-9
    assert on.mean() == pytest.approx(0.7, abs=0.01)
    # Archimedes: a cap's area goes as its height, so the heights are even over a quarter of the diameter.
    heights = cloud[on, 2] - truth.cz[0]
    assert np.quantile(heights, [0, 0.5, 1]) == pytest.approx([5, 7.5, 10], abs=0.1)


def test_a_cloud_of_several_blocks_has_one_truth():
    (cloud,), truth = simulated("plane", points=300_000, noise=0)
    np.testing.assert_allclose(truth[["cx", "cy", "cz"]], [cloud.mean(0)])


def test_the_command_writes_the_truth_beside_a_file_and_repeats_by_seed(relfit, tmp_path):
    options = "simulate", "cone", "--clouds", 2, "--points", 5, "--half-angle", 30
    relfit(*options, "-o", "cones.csv")
    points, truth = pd.read_csv(tmp_path / "cones.csv"), pd.read_csv(tmp_path / "cones.truth.csv")
    assert (list(points), len(points), list(truth.half_angle)) == (["id", "x", "y", "z"], 10, [30, 30])
    assert pd.read_csv(io.StringIO(relfit(*options).stdout)).equals(points)
    assert not pd.read_csv(io.StringIO(relfit(*options, "--seed", 1).stdout)).equals(points)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("sphere --centre 1,2", "3 numbers"),
        ("sphere --radius -1", "--radius"),
        ("plane --axis 0,0,0", "no direction"),
        ("ellipse --a 1", "long to short"),
        ("sphere -o a.csv --truth a.csv", "same file"),
    ],
)
def test_a_wrong_option_is_named(relfit, tmp_path, arguments, message):
    assert message in relfit("simulate", *arguments.split(), code=2).stderr
    assert not list(tmp_path.iterdir())
