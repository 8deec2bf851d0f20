from dataclasses import dataclass
from pathlib import Path

from .declare import option


@dataclass(frozen=True)
class ReadOptions:
    """Input"""

    by: tuple[str, ...] = option((), "Key columns, which tell the curves apart.", metavar="COL")
    x: tuple[str, ...] = option((), "The x column or columns.", metavar="COL")
    y: str | None = option(None, "The column of values, or a cloud's second coordinate.", metavar="COL")
    z: str | None = option(None, "A cloud's third coordinate.", metavar="COL")
    sigma: str | None = option(None, "The column of standard deviations, for --loss ls.", metavar="COL")
    weight: str | None = option(None, "A column that multiplies each point's cost.", metavar="COL")
    layout: str | None = option(
        None, "How curves lie in the table.", choices=("rows", "columns", "long", "lists", "points")
    )
    frames: Path | None = option(None, "A table of frame starts and ends.", metavar="FILE", parse=Path)
    time_unit: str | None = option(None, "The unit of times that declare none.", choices=("s", "min", "h"))
