from collections.abc import Mapping

from ...batch import Floats
from ...engine.device import Vector, inline
from .geometry import Triple
from .shape import NORMAL, Shape


@inline
def distance(sizes: float, at: Triple, by_size: Vector) -> tuple[float, Triple]:
    return at[2], (0.0, 0.0, 1.0)


def surface(u: Floats, v: Floats, sizes: Mapping[str, float]) -> tuple[Floats | float, ...]:
    return sizes["length"] * (u - 0.5), sizes["length"] * (v - 0.5), 0.0


PLANE = Shape(
    "plane",
    "A plane: the centroid and the normal.",
    (distance,),
    surface,
    example={"length": 20},
    axes=(NORMAL,),
    sliding=2,
    span=2,
)
