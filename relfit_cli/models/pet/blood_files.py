"""Reads blood files into recordings, scan by scan."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ... import read
from ...batch import Floats
from ...errors import RelfitError
from ...read import headers
from ...read.bids import is_bids_blood, sidecar
from .blood import Recording
from .columns import BloodColumns, conversion

Key = tuple[str, ...]
_SCAN = re.compile("id|(scan|sub|subject|participant|patient|animal|mouse|rat|ses|session|visit)(_?id)?")
_TIMES = headers.FRAME_MID | headers.CALENDAR | {"sampling_time"}


@dataclass(frozen=True)
class BloodTables:
    keys: tuple[str, ...]
    """The input's key columns that the blood has too."""
    recordings: dict[Key, list[Recording]]
    """In minutes, and in `unit`."""
    unit: str | None
    guessed_time_unit: str | None
    """The unit taken for times that declare none."""


def read_blood(paths: Sequence[Path], keys: Sequence[str], time_unit: str) -> BloodTables:
    files = [_BloodFile(path, keys) for path in paths]
    if not any(file.columns.plasma or file.columns.whole for file in files):
        raise RelfitError(
            f"{files[0].table.name} has no column of blood among {', '.join(files[0].table.columns[:8])}. "
            "Name them plasma and whole_blood."
        )
    shared = tuple(key for key in keys if all(key in file.keys for file in files))
    declared = (file.unit(name) for file in files for name in (file.columns.plasma, file.columns.whole))
    unit = next(filter(None, declared), None)
    recordings: dict[Key, list[Recording]] = {}
    for file in files:
        for key, recording in file.recordings(shared, unit, time_unit).items():
            recordings.setdefault(key, []).append(recording)
    guessed = None if all(file.time_unit for file in files) else time_unit
    return BloodTables(shared, recordings, unit, guessed)


class _BloodFile:
    def __init__(self, path: Path, keys: Sequence[str]) -> None:
        self.table = table = read.read_table(path)
        self.sidecar = sidecar(path)
        self.keys = {key: column for key in keys if (column := headers.resolve(table.columns, key))}
        names = [column for column in table.columns if column not in self.keys.values()]
        self.columns = BloodColumns.among(names, blood_file=True)
        self.scan_columns = [name for name in names if _SCAN.fullmatch(headers.parse(name).name)]
        time, self.times = self._times(names)
        self.time_unit = headers.time_unit(self.unit(time)) or ("s" if is_bids_blood(path) else None)
        if not self.columns.used and len(names) == 2:
            self.columns = BloodColumns(names[1 - names.index(time)], None, None)

    def unit(self, column: str | None) -> str | None:
        if column is None:
            return None
        described = self.sidecar.get(column)
        unit = described.get("Units") if isinstance(described, dict) else None
        return self.table.unit(column) or (unit if isinstance(unit, str) else None)

    def recordings(self, keys: Key, unit: str | None, time_unit: str) -> dict[Key, Recording]:
        table = self.table
        times = self.times * (headers.SECONDS[self.time_unit or time_unit] / 60)
        values = [
            table.numbers(name) * conversion(self.unit(name), unit) if name else np.full(len(table), np.nan)
            for name in (self.columns.plasma, self.columns.whole, self.columns.parent)
        ]
        rows_of: dict[Key, list[int]] = {}
        for row, *key in zip(
            range(len(table)), *(table.texts(self.keys[name]) for name in keys), strict=True
        ):
            rows_of.setdefault(tuple(key), []).append(row)

        others = {name: table.texts(name) for name in self.scan_columns}

        def recording(rows: list[int]) -> Recording:
            for name, texts in others.items():
                if 1 < len({texts[row] for row in rows} - {""}) <= len(rows) / 4:
                    raise RelfitError(
                        f"{table.name} has blood for more than one {name}, and the curves have no such key. "
                        "Give both tables that column, or keep one scan's blood."
                    )
            plasma, whole, parent = (column[rows] for column in values)
            return Recording(
                times[rows], plasma, whole, parent, lambda k: f"{table.name}, {table.place(rows[k])}"
            )

        return {key: recording(rows) for key, rows in rows_of.items()}

    def _times(self, names: list[str]) -> tuple[str, Floats]:
        """The column that gives the unit, and the times. Blood given by frames lies at their middles."""
        table = self.table
        if time := headers.find(names, headers.TIME) or headers.find(names, _TIMES):
            return time, table.numbers(time)
        start = headers.find(names, headers.FRAME_START)
        end, duration = headers.find(names, headers.FRAME_END), headers.find(names, headers.FRAME_DURATION)
        if start and (other := end or duration):
            units = [headers.SECONDS.get(headers.time_unit(self.unit(name)) or "") for name in (start, other)]
            second = table.numbers(other) * (units[1] / units[0] if units[0] and units[1] else 1)
            return start, (table.numbers(start) + second) / 2 if end else table.numbers(start) + second / 2
        if len(names) == 2 and names[0] not in self.columns.used:
            return names[0], table.numbers(names[0])
        raise RelfitError(
            f"{table.name} has no column of sample times among {', '.join(table.columns[:8])}. "
            "Name the columns time_s (or time_min), plasma and whole_blood."
        )
