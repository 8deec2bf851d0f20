"""`relfit simulate pet`."""

import logging
from dataclasses import dataclass
from pathlib import Path

import click

from ..options.declare import number, option, whole_number
from .declared import options_of

_EXAMPLES = """\b
Examples:
  relfit simulate pet --hits 1620 --frames 100 -o phantom.parquet
  relfit fit phantom.parquet --loss poisson --delay 0 --report
"""


@dataclass(frozen=True)
class ScanOptions:
    """Simulation"""

    hits: float = option(
        15981, "Expected over all lines and frames.", metavar="N", parse=number(0, 1e15, above=True)
    )
    frames: int = option(10, "Of equal length, over 10 minutes.", metavar="N", parse=whole_number(1, 1200))
    iterations: int = option(10, "Of ML-EM, for each frame.", metavar="N", parse=whole_number(1, 1000))
    seed: int = option(0, "The same seed gives the same scan.", metavar="N", parse=whole_number(0))


@click.command(epilog=_EXAMPLES)
@options_of(ScanOptions)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(readable=False, path_type=Path),
    metavar="FILE",
    help="The curves.",
)
def pet(hits: float, frames: int, iterations: int, seed: int, output: Path) -> None:
    """A scan of a 32 × 32 phantom on 2,115 lines of response, with each frame reconstructed by ML-EM.

    Beside FILE go NAME.blood.csv, NAME.truth.csv (the parameters) and NAME.clean.csv (the true curves).
    """
    from ..simulate import scanner

    scan = scanner.scan(hits, frames, iterations, seed)
    written = scanner.write(output, scan)
    logging.getLogger(__name__).info(f"Wrote {', '.join(map(str, written))}, from {scan.hits:,} hits.")


COMMANDS = (pet,)
