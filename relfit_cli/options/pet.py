from dataclasses import dataclass
from pathlib import Path

from .declare import option


@dataclass(frozen=True)
class PetOptions:
    """PET"""

    blood: Path | None = option(None, "Plasma and whole blood over time.", metavar="FILE", parse=Path)
