"""The rows such as Total or Mean with which a spreadsheet closes its table."""

import re
from collections.abc import Callable

from ..frames import header_time
from ..spelling import Kind, is_reading
from ..table import Table
from .lines import line_start

_MOST_LINES = 30
_STATISTIC = re.compile(
    r"((grand )?totals?|sum|mean|average|avg|median|s\.?d|std?\.? ?dev|std|sem?|%? ?cv|min(imum)?|max(imum)?|"
    r"count|n|summe|gesamt|mittelwert|somme|moyenne|media)[.:]?( ?[(\[].*[)\]])?",
    re.I,
)


def label_of(row: list[str]) -> str | None:
    """The first filled cell, if it names a statistic."""
    first = next(filter(None, row), "")
    return first if _STATISTIC.fullmatch(first) else None


def find(table: Table, text: bytes, split: Callable[[str], list[str]]) -> tuple[int, str] | None:
    """Where they begin in the table's last text, and the label of the first."""
    start, found = len(text), None
    for _ in range(_MOST_LINES):
        end, start = start, line_start(text, max(start - 2, 0))
        row = split(text[start:end].decode().strip("\r\n"))
        if (label := label_of(row)) and not _may_be_data(table, row, label, text[:start]):
            found = start, label
        elif any(row):
            break
    return found


def _may_be_data(table: Table, row: list[str], label: str, above: bytes) -> bool:
    """It may be a whole curve of that name, or a point of one that began above."""
    first = next((i for i, kind in enumerate(table.kinds.values()) if kind is not Kind.TEXT), 0)
    if not any(map(is_reading, row[first : first + 1])):
        return False
    if table.options.frames or any(map(header_time, table.columns)):
        return True
    return bool(re.search(rb"(^|[\r\n])\W*%b\W" % re.escape(label.encode()), above))
