"""--start, --bound and --fix, and the options that a shape refuses."""

import numpy as np
import pytest

from relfit_cli.errors import UsageError
from tests.clouds import BY_LABEL, axis_of, fitted, simulated, vector


@pytest.mark.parametrize(
    ("label", "name"), [(label, name) for label, shape in BY_LABEL.items() for name in shape.sizes]
)
def test_a_size_is_fixed_at_a_column(label, name):
    clouds, truth = simulated(label, clouds=10, noise=0.01, coverage=0.5)
    fits = fitted(label, clouds, {"known": truth[name]}, fix={name: "known"})
    assert set(fits.status) == {"ok"}
    np.testing.assert_array_equal(fits[name], truth[name])
    np.testing.assert_allclose(fits[truth.columns], truth, atol=0.3)
    assert (fits.cost >= fitted(label, clouds).cost).all()


@pytest.mark.parametrize("label", BY_LABEL)
def test_with_everything_fixed_a_cloud_is_measured_against_its_nominal_shape(label):
    clouds, truth = simulated(label, points=2000, noise=0.01)
    row = fitted(label, clouds, fix=truth.iloc[0].to_dict()).iloc[0]
    assert row.status == "ok"
    assert vector(row, *truth) == pytest.approx(truth.iloc[0].to_numpy(), abs=1e-12)
    assert row.rmse == pytest.approx(0.01 * np.sqrt(1 + BY_LABEL[label].space_curve), rel=0.05)


def test_a_bound_on_map_coordinates_holds_exactly():
    clouds, _ = simulated("sphere", centre=(486213.4, 5412877.9, 312.6))
    row = fitted("sphere", clouds, bound="cy=5412878.1:,radius=:9.9", fix="cz=312.7").iloc[0]
    assert (row.status, row.cy, row.cz, row.radius) == ("ok", 5412878.1, 312.7, 9.9)
    assert "cy is on its lower bound" in row.note
    assert "radius is on its upper bound" in row.note


@pytest.mark.parametrize("fix", ["dz=1", "dx=0,dy=0", "dx=0,dy=0,dz=-2"])
def test_a_known_direction_makes_a_cylinder_a_circle(fix):
    (cloud,), _ = simulated("cylinder", axis=(0, 0.02, 1))
    row, circle = fitted("cylinder", [cloud], fix=fix).iloc[0], fitted("circle2d", [cloud[:, :2]]).iloc[0]
    assert list(axis_of(row)) == [0, 0, 1]
    names = "cx", "cy", "radius", "radius_se"
    assert vector(row, *names) == pytest.approx(vector(circle, *names))
    assert row.cz == pytest.approx(cloud[:, 2].mean())


def test_a_known_direction_lets_one_ring_fix_a_cylinder():
    clouds, _ = simulated("circle", noise=0, axis=(0, 0, 1))
    row = fitted("cylinder", clouds, fix="dz=1").iloc[0]
    assert (row.status, row.radius) == ("ok", pytest.approx(10))


def test_a_known_radius_does_not_tell_the_side_of_a_ring():
    for noise in 0, 0.01:
        clouds, _ = simulated("circle", clouds=10, noise=noise)
        assert "ok" not in set(fitted("sphere", clouds, fix="radius=12").status)


def test_a_plane_through_a_fixed_point():
    (cloud,), _ = simulated("plane", centre=(1, 2, 3), axis=(1, 1, 3))
    row = fitted("plane", [cloud], fix="cx=1,cy=2,cz=4").iloc[0]
    assert list(vector(row, "cx", "cy", "cz")) == [1, 2, 4]
    normal = np.linalg.svd(cloud - [1, 2, 4])[2][2]
    np.testing.assert_allclose(np.cross(axis_of(row), normal), 0, atol=1e-7)


def test_a_start_chooses_between_two_shapes_that_fit():
    clouds, _ = simulated("sphere", centre=(0, 0, 0), axis=(0, 0, 1), coverage=0.01, noise=0.01)
    assert fitted("sphere", clouds, fix="radius=10").cz[0] == pytest.approx(0, abs=0.1)
    assert fitted("sphere", clouds, fix="radius=10", start="cz=20").cz[0] > 19


def test_a_cones_angle_is_bounded_as_reported():
    clouds, _ = simulated("cone", clouds=10)
    assert set(fitted("cone", clouds, bound="half_angle=:19").half_angle) == {19}


def test_an_ellipses_angle_is_found_within_its_bounds():
    clouds, _ = simulated("ellipse", axis=(1, -1))
    assert fitted("ellipse", clouds).angle[0] == pytest.approx(-45, abs=1)
    assert fitted("ellipse", clouds, bound="angle=0:180").angle[0] == pytest.approx(135, abs=1)


def test_an_empty_direction_in_a_column_fails_its_cloud_alone():
    clouds, _ = simulated("plane", clouds=2, axis=(0, 0, 1))
    fits = fitted("plane", clouds, {"up": [1, 0]}, fix="nx=0,ny=0,nz=up")
    assert list(fits.status) == ["ok", "invalid_data"]
    assert "no direction" in fits.note[1]


@pytest.mark.parametrize(
    ("label", "options", "message"),
    [
        ("sphere", {"loss": "poisson"}, "Use ls, l1, lp:P, huber, cauchy"),
        ("sphere", {"fix": "r=1"}, "Use cx, cy, cz, radius"),
        ("sphere", {"fix": "radius=-1"}, "above 0"),
        ("cone", {"start": "half_angle=120"}, "0 to 90"),
        ("cylinder", {"bound": "dz=0:1"}, "bound radius"),
        ("cylinder", {"fix": "dx=0.5"}, "all of dx, dy, dz"),
        ("cylinder", {"fix": "cx=0"}, "cx, cy and cz"),
        ("ellipsoid", {"fix": "a_dx=1"}, "b_dx, b_dy, b_dz"),
    ],
)
def test_a_refusal_names_the_remedy(label, options, message):
    with pytest.raises(UsageError, match=message):
        fitted(label, simulated(label)[0], **options)
