"""The models by name. A group of families is imported when it is first asked for."""

from __future__ import annotations

import difflib
import importlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import UsageError

if TYPE_CHECKING:
    from ..batch import Curves
    from ..options import Options
    from .base import Family, Model

AUTO = "auto"
GROUPS = {"pet": "PET", "formula": "Curves", "shapes": "Shapes"}
"""The modules that offer `FAMILIES`, with their titles."""

_WORD = re.compile(r"\w+(?:-[A-Za-z]{2,})?")


@dataclass(frozen=True)
class Choice:
    """A model, settled for one input."""

    family: Family
    model: Model
    curves: Curves
    assumptions: tuple[str, ...] = ()


def families(*groups: str) -> Iterator[Family]:
    for group in groups or GROUPS:
        yield from importlib.import_module(f"{__name__}.{group}").FAMILIES


def named(text: str) -> Family:
    """A family by its name in any case, or a typed formula."""
    word = text.strip().lower().replace("_", "-")
    if _WORD.fullmatch(text.strip()):
        names = []
        for family in families():
            if family.name == word:
                return family
            names.append(family.name)
        close = difflib.get_close_matches(word, names, 1)
        # As a formula a lone word would be a constant, which nobody means. A hyphen may be a minus.
        if close or "-" not in text:
            remedy = f"Did you mean {close[0]}?" if close else "Give a formula in x, such as 'a*exp(-k*x)'."
            raise UsageError(f"There is no model {text[:60]!r}. {remedy} `relfit models` lists them all.")
    from .formula import typed

    return typed(text)


def companions(path: Path, options: Options) -> list[Path]:
    """The files that a model may find by the input's name."""
    from . import pet

    return pet.companions(path, options)
