import math
from collections.abc import Mapping

import numpy as np

from ...batch import Floats
from ...engine.device import Curve, Vector, inline
from .algebraic import on_axis, profile
from .geometry import Frame, Triple, moved, polar
from .shape import DIRECTION, Shape


def unpack(sizes: Vector) -> tuple[float, float]:
    return sizes[0], sizes[1]


@inline
def distance(sizes: tuple[float, float], at: Triple, by_size: Vector) -> tuple[float, Triple]:
    radius, tube_radius = sizes
    r, x, y = polar(at[0], at[1])
    to_spine, outward, upward = polar(r - radius, at[2])
    by_size[0], by_size[1] = -outward, -1.0
    return to_spine - tube_radius, (outward * x, outward * y, upward)


def guess(points: Curve, centroid: Triple, frame: Frame, k: int, sizes: Vector) -> tuple[Triple, Frame]:
    """Kåsa's circle through the profile."""
    centre = on_axis(points, centroid, frame)
    mean, (rr, rz, zz), (rq, zq) = profile(points, centre, frame)
    half_inverse = 0.5 / (rr * zz - rz * rz)
    radius, height = (rq * zz - zq * rz) * half_inverse, (zq * rr - rq * rz) * half_inverse
    sizes[0], sizes[1] = abs(radius), math.sqrt(rr + zz + (mean - radius) ** 2 + height * height)
    return moved(centre, height, frame[2]), frame


def surface(u: Floats, v: Floats, sizes: Mapping[str, float]) -> tuple[Floats, ...]:
    radius, tube_radius = sizes["radius"], sizes["tube_radius"]
    # The outer side has more area. Where the tube crosses the axis, the part within is no surface.
    limit = math.acos(max(-1.0, -radius / tube_radius))
    angles = np.linspace(-limit, limit, 257)
    area = radius * angles + tube_radius * np.sin(angles)
    angle = np.interp((2 * v - 1) * area[-1], area, angles)
    r = radius + tube_radius * np.cos(angle)
    return r * np.cos(2 * np.pi * u), r * np.sin(2 * np.pi * u), tube_radius * np.sin(angle)


TORUS = Shape(
    "torus",
    "A torus: its centre, axis, radius and tube's radius.",
    (unpack, distance, guess),
    surface,
    example={"radius": 10, "tube_radius": 3},
    sizes=("radius", "tube_radius"),
    axes=(DIRECTION,),
    sample=9,
    guesses=64,
    scanned=True,
    terms=5,
)
