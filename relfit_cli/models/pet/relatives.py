"""The blood files that belong to an input by their names."""

from pathlib import Path

from ...read.bids import entities, is_bids_blood, relatives, stem


def blood_files(path: Path | None, named: Path | None) -> list[Path]:
    """`--blood` with the other recordings of its scan; else NAME.blood.csv, else the BIDS blood files."""
    if named is not None and not (isinstance(named, Path) and is_bids_blood(named)):
        return [named]
    if named is not None:
        rest = {name: value for name, value in entities(named).items() if name != "recording"}
        others = [
            other for other in relatives(named, "blood.tsv*") if rest.items() <= entities(other).items()
        ]
        return [named, *(other for other in others if other.name != named.name)]
    if path is None:
        return []
    for ending in "csv", "tsv", "parquet", "csv.gz":
        if (beside := path.with_name(f"{stem(path)}.blood.{ending}")).is_file():
            return [beside]
    return relatives(path, "blood.tsv*")
