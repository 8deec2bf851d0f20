"""Files that belong to an input by their names: its blood, and BIDS sidecars."""

import json
import re
from pathlib import Path
from typing import Any

from ...errors import RelfitError

_ENDINGS = re.compile(r"(\.[A-Za-z]\w*)?(\.(gz|zst|bz2|xz))?$", re.IGNORECASE)
_SCAN_ENTITIES = ("sub", "ses", "task", "trc", "run")


def blood_files(path: Path | None, named: Path | None) -> list[Path]:
    """`--blood` with the other recordings of its scan; else NAME.blood.csv, else the BIDS blood files."""
    if named is not None and not (isinstance(named, Path) and is_bids_blood(named)):
        return [named]
    if named is not None:
        rest = {name: value for name, value in _entities(named).items() if name != "recording"}
        others = [
            other for other in _relatives(named, "blood.tsv*") if rest.items() <= _entities(other).items()
        ]
        return [named, *(other for other in others if other.name != named.name)]
    if path is None:
        return []
    for ending in "csv", "tsv", "parquet", "csv.gz":
        if (beside := path.with_name(f"{_stem(path)}.blood.{ending}")).is_file():
            return [beside]
    return _relatives(path, "blood.tsv*")


def sidecar_files(path: Path | None) -> list[Path]:
    """The scan's own `_pet.json`, then the file's own JSON, which overrides it."""
    if not isinstance(path, Path) or not path.name:
        return []
    own = path.with_name(f"{_stem(path)}.json")
    scans = [] if is_bids_blood(path) else _relatives(path, "pet.json")
    return [*(scan for scan in scans if scan != own), *([own] if own.is_file() and own != path else [])]


def sidecar(path: Path | None) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for file in sidecar_files(path):
        try:
            content = json.loads(file.read_bytes())
        except (ValueError, RecursionError) as error:
            raise RelfitError(f"{file} is not valid JSON ({error}). Mend it, or move it away.") from None
        fields.update(content if isinstance(content, dict) else {})
    return fields


def is_bids_blood(path: Path) -> bool:
    return isinstance(path, Path) and _stem(path).endswith("_blood") and "sub" in _entities(path)


def _stem(path: Path) -> str:
    return _ENDINGS.sub("", path.name, count=1)


def _entities(path: Path) -> dict[str, str]:
    return dict(re.findall(r"(?:^|_)([a-z]+)-([A-Za-z0-9+]+)", _stem(path)))


def _relatives(path: Path, ending: str) -> list[Path]:
    """Files of the same scan, beside this one or, for a derivative, at the same place in the raw data set."""
    own = _entities(path)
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
                for name, value in _entities(file).items()
                if name != "recording"
            )
        ]
        if found:
            return found
    return []
