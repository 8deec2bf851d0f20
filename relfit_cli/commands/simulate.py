"""`relfit simulate`: time-activity curves, and the `COMMANDS` of each module simulate_*.py."""

import logging
import pkgutil
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import click

from ..options.declare import number, option, whole_number
from .declared import options_of

_TACS_EXAMPLES = """\b
Examples:
  relfit simulate tacs --curves 100000 --total-counts 2000 -o curves.parquet
  relfit simulate tacs --curves 100 | relfit fit - --loss poisson
"""


@dataclass(frozen=True)
class TacsOptions:
    """Simulation"""

    curves: int = option(1000, "How many voxels.", metavar="N", parse=whole_number(1))
    total_counts: float = option(
        20000, "The counts in a typical voxel's curve.", metavar="C", parse=number(0, 1e18, above=True)
    )
    seed: int = option(0, "The same seed gives the same curves.", metavar="N", parse=whole_number(0))
    output: Path = option(Path("-"), "The curves; - is stdout.", metavar="FILE", parse=Path, short="-o")


@click.group()
def simulate() -> None:
    """Make data with known truth."""


@simulate.command(epilog=_TACS_EXAMPLES)
@options_of(TacsOptions)
def tacs(curves: int, total_counts: float, seed: int, output: Path) -> None:
    """PET voxels of the two-tissue model, with Poisson noise.

    Beside FILE go NAME.blood.csv and NAME.truth.csv. On stdout the curves are long, with blood columns.
    """
    from ..simulate.tacs import write_tacs

    written = write_tacs(output, curves, total_counts, seed)
    if output != Path("-"):
        logging.getLogger(__name__).info("Wrote %s.", ", ".join(map(str, written)))


for _module in pkgutil.iter_modules([str(Path(__file__).parent)]):
    if _module.name.startswith("simulate_"):
        for _command in import_module(f"{__package__}.{_module.name}").COMMANDS:
            simulate.add_command(_command)
