"""Voxels of the two-tissue model with Poisson noise, over an hour of 28 frames."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..arrow import from_numpy
from ..batch import Floats, Integers
from ..models.pet.compartments import exponential_terms
from ..models.pet.convolution import averaged, responses
from ..read import result_stem
from ..write.tables import TableWriter
from ..write.whole import STDOUT, Staging

EDGES = np.cumsum([0, *np.repeat([10, 30, 60, 120, 300], [6, 4, 5, 4, 9])])
"""Of the frames, in seconds."""
RANGES = {"fv": (0.02, 0.1), "K1": (0.05, 0.3), "k2": (0.05, 0.4), "k3": (0.02, 0.15), "k4": (0.0, 0.05)}
_BLOCK = 1 << 15
_FASTEST = sum(RANGES[name][1] for name in ("k2", "k3", "k4"))


@dataclass(frozen=True)
class Input:
    seconds: Floats
    plasma: Floats
    whole: Floats

    @classmethod
    def sampled_at(cls, seconds: Floats) -> "Input":
        """Feng's input curve in kBq/mL, from 5 s on. Plasma loses a fifth of it to metabolites."""
        t = np.maximum(seconds - 5, 0) / 60
        total = (
            (851.1 * t - 42.7) * np.exp(-4.134 * t) + 21.9 * np.exp(-0.1191 * t) + 20.8 * np.exp(-0.01043 * t)
        )
        total = np.where(t > 0, total, 0)
        return cls(seconds, np.round(total * (0.8 + 0.2 * np.exp(-t / 20)), 4), np.round(0.9 * total, 4))


class Voxels:
    """The same seed gives the same leading voxels, however many follow."""

    def __init__(self, blood: Input, total_counts: float, seed: int) -> None:
        start, end, minutes = EDGES[:-1] / 60, EDGES[1:] / 60, blood.seconds / 60

        def response(u: Any) -> Any:
            return responses(minutes, blood.plasma, 0.01 * np.expm1((u + 1) / 2 * span), start, end).T

        self._span = span = np.log1p(_FASTEST / 0.01)
        self._series = np.polynomial.chebyshev.chebinterpolate(response, 31)
        self._blood = averaged(minutes, blood.whole, start, end)
        typical = self.clean(np.array([[np.mean(limits)] for limits in RANGES.values()]))[0]
        self._counts_per_unit = np.diff(EDGES) * total_counts / (typical @ np.diff(EDGES))
        self._truth, self._noise = np.random.default_rng(seed).spawn(2)

    def clean(self, parameters: Floats) -> Floats:
        fv, *constants = parameters
        phi1, phi2, alpha1, alpha2 = exponential_terms(*constants)
        tissue = phi1[:, None] * self._basis(alpha1) + phi2[:, None] * self._basis(alpha2)
        return fv[:, None] * self._blood + (1 - fv[:, None]) * tissue

    def draw(self, count: int) -> tuple[dict[str, Floats], Floats]:
        """The truth by name, and a row of noisy values for each voxel."""
        low, high = np.transpose(list(RANGES.values()))
        parameters = self._truth.uniform(low, high, (count, len(RANGES))).T
        _, K1, k2, k3, k4 = parameters
        truth = {
            **dict(zip(RANGES, parameters, strict=True)),
            "VT": K1 / k2 * (1 + k3 / k4),
            "Ki": K1 * k3 / (k2 + k3),
        }
        counts = self._noise.poisson(np.maximum(self.clean(parameters), 0) * self._counts_per_unit)
        return truth, counts / self._counts_per_unit

    def _basis(self, rates: Floats) -> Floats:
        return (
            np.polynomial.chebyshev.chebvander(2 * np.log1p(rates / 0.01) / self._span - 1, 31) @ self._series
        )


def write_tacs(path: Path, curves: int, total_counts: float, seed: int) -> list[Path]:
    """Returns the files written. A stream has room for blood only at mid-frame, so its blood is drawn so."""
    streamed = path == STDOUT
    middles = (EDGES[:-1] + EDGES[1:]) / 2
    blood = Input.sampled_at(middles if streamed else np.r_[0.0:120:1, 120:300:10, 300:900:60, 900:3601:300])
    voxels = Voxels(blood, total_counts, seed)
    with Staging() as staging:
        writers: dict[Path, TableWriter] = {}

        def write(target: Path, columns: dict[str, Any]) -> None:
            rows = pa.RecordBatch.from_arrays(list(map(from_numpy, columns.values())), list(columns))
            if target not in writers:
                writers[target] = TableWriter(staging, target, rows.schema)
            writers[target].write(rows)

        for first in range(0, curves, _BLOCK):
            voxel = np.arange(first, min(first + _BLOCK, curves))
            truth, values = voxels.draw(len(voxel))
            if streamed:
                write(path, _long(voxel, values, blood))
            else:
                write(path, {"voxel": voxel, **dict(zip(_frame_names(), values.T, strict=True))})
                write(_beside(path, "truth"), {"voxel": voxel, **truth})
        if not streamed:
            write(
                _beside(path, "blood"),
                {"time_s": blood.seconds, "plasma": blood.plasma, "whole_blood": blood.whole},
            )
        for writer in writers.values():
            writer.close()
    return list(writers)


def _frame_names() -> list[str]:
    return [f"{start}-{end}s" for start, end in pairwise(EDGES)]


def _long(voxel: Integers, values: Floats, blood: Input) -> dict[str, Any]:
    shared = {
        "frame_start_s": EDGES[:-1],
        "frame_end_s": EDGES[1:],
        "plasma": blood.plasma,
        "whole_blood": blood.whole,
    }
    tiled = {name: np.tile(column, len(voxel)) for name, column in shared.items()}
    return {"voxel": np.repeat(voxel, values.shape[1]), **tiled, "value": values.ravel()}


def _beside(path: Path, kind: str) -> Path:
    return path.with_name(f"{result_stem(path)}.{kind}.csv")
