"""The options of a fit, in groups. Each stage receives only the groups that it uses."""

from dataclasses import dataclass, field

from .modelling import ModelOptions
from .pet import PetOptions
from .reading import ReadOptions
from .running import OutputOptions
from .solving import SolveOptions


@dataclass(frozen=True)
class Options:
    modelling: ModelOptions = field(default_factory=ModelOptions)
    solving: SolveOptions = field(default_factory=SolveOptions)
    reading: ReadOptions = field(default_factory=ReadOptions)
    pet: PetOptions = field(default_factory=PetOptions)
    output: OutputOptions = field(default_factory=OutputOptions)
