"""The names and units that blood goes by."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...read import headers

_CORRECTED = (
    *(
        "plasma_parent",
        "parent_plasma",
        "plasma_corrected",
        "corrected_plasma",
        "metabolite_corrected_plasma",
    ),
    *("parent_plasma_radioactivity", "aif"),
)
_PLASMA = (
    *("plasma", "plasma_radioactivity", "plasma_activity", "plasma_concentration", "plasma_total"),
    *("total_plasma", "arterial_plasma", "cp", "input", "input_function", "idif"),
)
_WHOLE = (
    *("whole_blood", "wholeblood", "whole_blood_radioactivity", "whole_blood_activity"),
    *("whole_blood_concentration", "blood", "blood_radioactivity", "blood_activity", "cw", "cwb"),
)
# Among regions, WB is the whole brain and CB the cerebellum.
_WHOLE_IN_BLOOD_FILE = ("wb", "cb")
_PARENT = ("metabolite_parent_fraction", "parent_fraction", "parentfraction", "fraction_parent")
_PARENT_IN_BLOOD_FILE = ("parent", "pf", "ppf")

_PREFIXES = {
    "": 1.0,
    "k": 1e3,
    "K": 1e3,
    "M": 1e6,
    "G": 1e9,
    "m": 1e-3,
    "u": 1e-6,
    "µ": 1e-6,
    "μ": 1e-6,
    "n": 1e-9,
}
_CONCENTRATION = re.compile(r"(.?)(bq|ci)[/_ ]*(?:per[_ ])?(ml|cc|ccm|cm\^?3|cm³|g|l)", re.IGNORECASE)


@dataclass(frozen=True)
class BloodColumns:
    plasma: str | None
    whole: str | None
    parent: str | None
    """None too where plasma is already corrected."""
    unused: tuple[str, ...] = ()
    """Further columns of blood, which are no curves."""

    @property
    def used(self) -> tuple[str, ...]:
        return tuple(name for name in (self.plasma, self.whole, self.parent) if name)

    @classmethod
    def among(cls, columns: Sequence[str], *, blood_file: bool) -> "BloodColumns":
        def matching(names: tuple[str, ...]) -> list[str]:
            return [column for name in names for column in named.get(name, ())]

        named: dict[str, list[str]] = {}
        for column in columns:
            named.setdefault(headers.parse(column).name, []).append(column)
        corrected, plasma = matching(_CORRECTED), matching(_PLASMA)
        whole = matching(_WHOLE + _WHOLE_IN_BLOOD_FILE * blood_file)
        parent = matching(_PARENT + _PARENT_IN_BLOOD_FILE * blood_file)
        chosen = [
            next(iter(found), None) for found in (corrected + plasma, whole, [] if corrected else parent)
        ]
        unused = tuple(name for name in corrected + plasma + whole + parent if name not in chosen)
        return cls(chosen[0], chosen[1], chosen[2], unused)


def becquerels_per_ml(unit: object) -> float | None:
    match = _CONCENTRATION.fullmatch(unit.strip()) if isinstance(unit, str) else None
    if not match or match[1] not in _PREFIXES:
        return None
    return (
        _PREFIXES[match[1]] * (3.7e10 if match[2].lower() == "ci" else 1) / (1e3 if match[3] in "lL" else 1)
    )


def conversion(unit: object, target: object) -> float:
    """1 unless both are known units of concentration."""
    have, want = becquerels_per_ml(unit), becquerels_per_ml(target)
    return have / want if have and want else 1.0
