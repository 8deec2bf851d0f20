"""`relfit simulate wells`."""

import logging
from dataclasses import dataclass
from pathlib import Path

import click

from ..options.declare import option, whole_number
from .declared import options_of


@dataclass(frozen=True)
class WellsOptions:
    """Simulation"""

    curves: int = option(96, "How many wells.", metavar="N", parse=whole_number(1))
    points: int = option(30, "Readings of each, over an hour.", metavar="N", parse=whole_number(1, 10**6))
    seed: int = option(0, "The same seed gives the same curves.", metavar="N", parse=whole_number(0))
    output: Path = option(Path("-"), "The curves; - is stdout.", metavar="FILE", parse=Path, short="-o")


@click.command()
@options_of(WellsOptions)
def wells(curves: int, points: int, seed: int, output: Path) -> None:
    """Wells that decay as a*exp(-x/tau) + c, with Poisson noise.

    Beside FILE goes NAME.truth.csv.
    """
    from ..simulate.curves import write_wells

    written = write_wells(output, curves, points, seed)
    if output != Path("-"):
        logging.getLogger(__name__).info("Wrote %s.", ", ".join(map(str, written)))


COMMANDS = (wells,)
