"""NIfTI files, read a volume at a time, and the masks and labels that lie on their voxels."""

import math
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..batch import Floats
from ..errors import RelfitError
from .table import explained, missing_extra

MOST_VOXELS = 500_000_000
"""In one volume."""
_SAME_PLACE = 0.05
"""In voxels. Programs round an affine differently, and a quaternion holds few digits near a half turn."""
_CHUNK = 1 << 20


class Nifti:
    """An image of which only the header has been read."""

    def __init__(self, path: Path) -> None:
        try:
            import nibabel
        except ImportError:
            raise missing_extra(str(path), "nifti") from None
        self.path = path
        with self._explained():
            path.open("rb").close()
            image = nibabel.load(path)
        if not isinstance(image, nibabel.Nifti1Pair):
            raise RelfitError(f"{path} is not a NIfTI volume. Convert it to one.")
        self.header, self.affine, self._stored = image.header, image.affine, image.dataobj
        self.dtype = self._stored.dtype
        self.shape: tuple[int, ...] = (*image.shape, 1, 1)[:3]
        beyond = [size for size in image.shape[3:] if size != 1]
        self.frames: int = math.prod(beyond)
        if self.dtype.kind not in "iuf" or len(beyond) > 1 or min(image.shape, default=0) < 1:
            kind = self.header.get_value_label("datatype")
            raise RelfitError(
                f"{path} holds {_sized(image.shape)} values of type {kind}. "
                "Save it with one real number for each voxel and frame."
            )
        if math.prod(self.shape) > MOST_VOXELS:
            raise RelfitError(f"{path} has more than {MOST_VOXELS:,} voxels a frame. Crop it.")

    def volumes(self) -> Iterator[NDArray[Any]]:
        """Each frame's stored numbers, with the first index running fastest, in one array that is reused."""
        from nibabel.openers import ImageOpener

        with self._explained(), ImageOpener(self._stored.file_like) as file:
            volume = np.empty(math.prod(self.shape), self.dtype)
            raw = volume.view(np.uint8).data
            file.seek(self._stored.offset)
            for frame in range(self.frames):
                for start in range(0, len(raw), _CHUNK):
                    if file.readinto(piece := raw[start : start + _CHUNK]) < len(piece):
                        raise EOFError(f"it ends in frame {frame + 1} of {self.frames}")
                yield volume
            file.read(1)  # gzip compares its checksum only at the end.

    def values(self, stored: NDArray[Any]) -> Floats:
        values = stored.astype(np.float64, order="C")
        if (self._stored.slope, self._stored.inter) != (1, 0):
            values *= self._stored.slope
            values += self._stored.inter
        return values

    @property
    def rounding(self) -> float:
        """The most by which storage in scaled integers moves a value."""
        return abs(float(self._stored.slope)) / 2 if self.dtype.kind in "iu" else 0.0

    def laid_on(self, image: "Nifti", flag: str) -> Floats:
        """This 3-D image's values in the order of the other's voxels, with 0 for NaN."""
        from nibabel import orientations

        if self.frames > 1:
            raise RelfitError(f"{flag}: {self.path} has {self.frames} volumes. Give a 3-D image.")
        (stored,) = self.volumes()
        stored, affine = stored.reshape(self.shape, order="F"), self.affine
        with np.errstate(all="ignore"):
            # Programs save the same voxels with their axes flipped or swapped.
            turn = orientations.io_orientation(_between(image.affine, affine))
            if np.isfinite(turn).all():
                stored = orientations.apply_orientation(stored, turn)
                affine = affine @ orientations.inv_ornt_aff(turn, self.shape)
            corners = np.array(list(product(*((0, size) for size in image.shape), [1]))).T
            apart = np.abs(_between(image.affine, affine) @ corners - corners).max()
        if stored.shape != image.shape or not apart <= _SAME_PLACE:
            cause = (
                f"has {_sized(self.shape)} voxels, and {image.path} has {_sized(image.shape)}"
                if stored.shape != image.shape
                else f"lies up to {apart:.2g} voxels from {image.path}, by their affines"
            )
            raise RelfitError(
                f"{flag}: {self.path} {cause}. Resample it to that image, by nearest neighbour."
            )
        values = np.nan_to_num(self.values(stored.T).ravel(), copy=False, posinf=0, neginf=0)
        # Saved with the header of a scaled image, whole numbers come back only nearly whole.
        whole = np.rint(values)
        np.copyto(values, whole, where=np.abs(values - whole) <= min(2 * self.rounding, 0.1))
        return values

    def _explained(self) -> AbstractContextManager[None]:
        from nibabel.filebasedimages import ImageFileError
        from nibabel.spatialimages import HeaderDataError

        return explained(str(self.path), ImageFileError, HeaderDataError, zlib.error, ValueError)


def _between(target: Floats, source: Floats) -> Floats:
    """From the voxel indices of one affine to those of another."""
    if np.array_equal(target, source, equal_nan=True):
        return np.eye(4)
    return np.linalg.pinv(np.nan_to_num(target)) @ np.nan_to_num(source)


def _sized(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))
