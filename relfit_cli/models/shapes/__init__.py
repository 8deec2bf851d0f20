"""Shapes, fitted to point clouds by orthogonal distance."""

from functools import partial

from ..base import Family
from .model import build
from .recipe import SHAPES, variants

FAMILIES = tuple(
    Family(shape.name, shape.summary, shape.outputs, partial(build, shape.name))
    for shape in SHAPES
    if shape.dimensions == max(variants(shape.name))
)
