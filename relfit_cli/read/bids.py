"""BIDS: the files of one scan, known by their names, and what their sidecars say."""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import RelfitError
from .frames import Grid
from .table import explained

_ENDINGS = re.compile(r"(\.[A-Za-z]\w*)?(\.(gz|zst|bz2|xz))?$", re.IGNORECASE)
_SCAN_ENTITIES = ("sub", "ses", "task", "trc", "run")


def sidecar_files(path: Path | None) -> list[Path]:
    """Those that it inherits, the scan's own `_pet.json`, then the file's own JSON. Later ones override."""
    if not isinstance(path, Path) or not path.name:
        return []
    own = path.with_name(f"{stem(path)}.json")
    scans = [] if is_bids_blood(path) else [*_inherited(path), *relatives(path, "pet.json")]
    return [*(scan for scan in scans if scan != own), *([own] if own.is_file() and own != path else [])]


def _inherited(path: Path) -> list[Path]:
    """Sidecars for many scans, such as trc-FDG_pet.json, from the data set's root downwards."""
    own, above = entities(path).items(), path.absolute().parents[1:4]
    roots = [k for k, folder in enumerate(above) if (folder / "dataset_description.json").is_file()]
    folders = above[: roots[0] + 1] if roots and own else ()
    return [
        file
        for folder in reversed(folders)
        for file in sorted(folder.glob("*pet.json"), key=lambda file: len(file.name))
        if entities(file).items() <= own and re.fullmatch(r"([a-z]+-[^_]+_)*pet", file.stem)
    ]


def sidecar(path: Path | None) -> dict[str, Any]:
    return {name: value for file in sidecar_files(path) for name, value in fields_of(file).items()}


def fields_of(file: Path) -> dict[str, Any]:
    try:
        with explained(str(file)):
            content = json.loads(file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise RelfitError(f"{file} is not valid JSON ({error}). Mend it, or move it away.") from None
    return content if isinstance(content, dict) else {}


def frames_in(fields: dict[str, Any], name: str) -> Grid:
    try:
        start, duration = (np.array(fields[key], float) for key in ("FrameTimesStart", "FrameDuration"))
        end = start + duration
    except (KeyError, TypeError, ValueError):
        end = None
    if end is None or end.ndim != 1 or end.shape != start.shape:
        raise RelfitError(
            f"{name} needs FrameTimesStart and FrameDuration, each with a number of seconds for every frame. "
            "Add them, or give --frames FILE."
        )
    return Grid(np.array([start, end]), "s").checked(name)


def label_tables(labels: Path | None) -> list[Path]:
    """The table that names the labels of an image, if there is one."""
    if not isinstance(labels, Path) or not labels.name:
        return []
    return list(filter(Path.is_file, [labels.with_name(f"{stem(labels)}.tsv")]))


def is_bids_blood(path: Path) -> bool:
    return isinstance(path, Path) and stem(path).endswith("_blood") and "sub" in entities(path)


def stem(path: Path) -> str:
    return _ENDINGS.sub("", path.name, count=1)


def entities(path: Path) -> dict[str, str]:
    return dict(re.findall(r"(?:^|_)([a-z]+)-([A-Za-z0-9+]+)", stem(path)))


def relatives(path: Path, ending: str) -> list[Path]:
    """Files of the same scan, beside this one or, for a derivative, at the same place in the raw data set."""
    own = entities(path)
    if "sub" not in own:
        return []
    folders = [path.parent]
    for parent in path.absolute().parents:
        if parent.name == "derivatives":
            session = f"ses-{own['ses']}" if "ses" in own else ""
            folders.append(parent.parent / f"sub-{own['sub']}" / session / "pet")
    for folder in folders:
        found = [
            file
            for file in sorted(folder.glob(f"sub-{own['sub']}_*{ending}"))
            if all(
                own.get(name) == value or (name not in own and name not in _SCAN_ENTITIES)
                for name, value in entities(file).items()
                if name != "recording"
            )
        ]
        if found:
            return found
    return []
