"""A million voxels of a 200×200×100×30 image, against the same curves in Parquet."""

import json
import shutil
import tempfile
from itertools import pairwise
from pathlib import Path

import nibabel
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from relfit_cli.simulate.tacs import EDGES, Input, Voxels

from .measure import RELFIT, command, show, timed

SHAPE, VOXELS = (200, 200, 100), 1_000_000
_EDGES = np.insert(EDGES, [-2, -1], EDGES[-2:] - 150)


def write_study(folder):
    """Scaled int16, the storage that leaves the least room for memory. Returns its size uncompressed."""
    axes = np.meshgrid(*(np.linspace(-1, 1, n) for n in SHAPE), indexing="ij", sparse=True)
    places = np.sort(np.argpartition(sum(axis**2 for axis in axes).ravel("F"), VOXELS)[:VOXELS])
    at = np.unravel_index(places, SHAPE, order="F")
    blood = Input.sampled_at(np.r_[0.0:120:1, 120:300:10, 300:900:60, 900:3601:300])
    values = Voxels(blood, 20_000, 0).draw(VOXELS)[1]
    values = values[:, np.searchsorted(EDGES, _EDGES[:-1], "right") - 1]
    slope = float(np.float32(values.max() / 32_000))
    stored = np.rint(values / slope).astype(np.int16)

    frames = np.zeros((*SHAPE, len(_EDGES) - 1), np.int16, order="F")
    frames[at] = stored
    image = nibabel.Nifti1Image(frames, np.eye(4))
    image.header.set_slope_inter(slope, 0)
    image.to_filename(folder / "scan.nii.gz")
    mask = np.zeros(SHAPE, np.uint8)
    mask[at] = 1
    nibabel.Nifti1Image(mask, np.eye(4)).to_filename(folder / "mask.nii.gz")
    sidecar = {"FrameTimesStart": _EDGES[:-1].tolist(), "FrameDuration": np.diff(_EDGES).tolist()}
    (folder / "scan.json").write_text(json.dumps(sidecar))
    samples = np.column_stack([blood.seconds, blood.plasma, blood.whole])
    np.savetxt(folder / "blood.csv", samples, delimiter=",", header="time_s,plasma,whole_blood", comments="")

    names = [*"ijk", *(f"{start}-{end}s" for start, end in pairwise(_EDGES))]
    table = pa.table([*at, *(column * slope for column in stored.T)], names=names)
    pq.write_table(table, folder / "curves.parquet", use_dictionary=False, write_statistics=False)
    pq.write_table(table[:10], folder / "warm.parquet")
    return frames.nbytes


def nibabel_seconds(folder):
    seconds = 0
    for name in "scan.nii.gz", "mask.nii.gz":
        seconds += timed(lambda name=name: nibabel.load(folder / name).dataobj.get_unscaled())[1]
    for path in (folder / "scan.fit").glob("*.nii.gz"):
        image = nibabel.Nifti1Image(np.asarray(nibabel.load(path).dataobj), np.eye(4))
        seconds += timed(lambda image=image: image.to_filename(folder / "copy.nii.gz"))[1]
    return seconds


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        size = write_study(folder)

        def fit(data, *options):
            usual = "--blood", folder / "blood.csv", "--isotope", "F18", "--loss", "poisson", "--quiet"
            return command(*RELFIT, "fit", folder / data, *usual, *options)

        fit("warm.parquet")
        table = fit("curves.parquet")
        shutil.rmtree(folder / "curves.fit")
        image = fit("scan.nii.gz", "--mask", folder / "mask.nii.gz")
        files = nibabel_seconds(folder)
        show(
            "image, against Parquet: CPU time less nibabel's for the files",
            (image.cpu_seconds - files) / table.cpu_seconds,
            at_most=1.5,
            detail=f"{image.cpu_seconds:.1f} s, Parquet {table.cpu_seconds:.1f} s, nibabel {files:.1f} s",
        )
        show("image, against Parquet: CPU time in all", image.cpu_seconds / table.cpu_seconds)
        show("image, on the clock", image.seconds, "s", detail=f"Parquet {table.seconds:.1f} s")
        show(
            "peak memory, against the image's size as int16",
            image.megabytes * 2**20 / size,
            at_most=2,
            detail=f"{image.megabytes:.0f} MiB, Parquet {table.megabytes:.0f} MiB",
        )
