from dataclasses import dataclass
from pathlib import Path

from .declare import option


@dataclass(frozen=True)
class OutputOptions:
    """Output"""

    output: Path | None = option(None, "Parameters; - is stdout.", metavar="PATH", parse=Path, short="-o")
