"""Fits batches under one model and one loss, and words the outcome of each curve."""

from collections.abc import Mapping
from dataclasses import dataclass

import pyarrow as pa

from .batch import Batch, Floats
from .engine.problem import Fits
from .models.base import Model
from .options.solving import SolveOptions


@dataclass(frozen=True)
class Fitted:
    batch: Batch
    """As the model posed it, with the weights that were used."""
    fits: Fits
    """With the final statuses."""
    extras: Mapping[str, Floats]
    notes: pa.DictionaryArray


class Fitter:
    """A context manager. The kernel is loaded or compiled in the background from construction on."""

    assumptions: tuple[str, ...]

    def __init__(
        self, model: Model, options: SolveOptions, *, residuals: bool = False, solution: bool = False
    ) -> None: ...

    def fit(self, batch: Batch) -> Fitted: ...


def predict(model: Model, batch: Batch, solution: Floats) -> tuple[Floats, Floats]:
    """The fitted value and its standard error at each point of the batch, from rows of `Fits.solution`."""


def thread_count(options: SolveOptions) -> int: ...
