"""`relfit simulate image`."""

import logging
from dataclasses import dataclass
from pathlib import Path

import click

from ..options.declare import number, option, whole_number
from .declared import options_of


@dataclass(frozen=True)
class ImageOptions:
    """Simulation"""

    size: int = option(20, "Voxels from left to right.", metavar="N", parse=whole_number(8, 200))
    total_counts: float = option(
        20000, "The counts in a voxel of the cortex.", metavar="C", parse=number(0, 1e15, above=True)
    )
    seed: int = option(0, "The same seed gives the same image.", metavar="N", parse=whole_number(0))
    output: Path = option(Path("sub-01_pet.nii.gz"), "The image.", metavar="FILE", parse=Path, short="-o")


@click.command()
@options_of(ImageOptions)
def image(size: int, total_counts: float, seed: int, output: Path) -> None:
    """A dynamic PET image of a head, in BIDS form.

    Beside FILE go its sidecar, its blood, masks of the brain and the cerebellum, and the labels of four
    regions, whose table holds their true parameters.
    """
    from ..simulate.image import write_image

    written = write_image(output, size, total_counts, seed)
    logging.getLogger(__name__).info("Wrote %s.", ", ".join(map(str, written)))


COMMANDS = (image,)
