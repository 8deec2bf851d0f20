"""A scan's input curve, from samples as labs have them, and the checks that it must pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...batch import Floats
from .convolution import averaged
from .frames import Frames

Series = tuple[Floats, Floats]
"""Rising times, and the values there."""
ARRIVED = 0.05
"""The share of its peak at which the tracer counts as there."""
_MOST_RATIO = 25
"""Between whole blood and plasma. The least slip of a unit is 27, from nCi to kBq."""


class UnusableBlood(Exception):
    """Its text is the note of the scan's curves."""


@dataclass(frozen=True)
class Blood:
    """Parent tracer in plasma, and whole blood: 0 before the first time, then linear, then held."""

    times: Floats
    """In minutes."""
    plasma: Floats
    whole: Floats
    last_plasma: float
    """When plasma was last measured."""
    steps: tuple[str, ...] = ()
    """What was done to the samples, for the summary."""
    cautions: tuple[str, ...] = ()
    last_parent: float = np.inf
    """When the parent fraction was last measured, if it falls at all."""

    @property
    def arrival(self) -> float:
        """The last time before the tracer is there."""
        return self.times[max(int(np.argmax(self.plasma > ARRIVED * self.plasma.max())) - 1, 0)]

    def direct(self, start: Floats, end: Floats) -> Floats:
        return averaged(self.times, self.whole, start, end)


@dataclass(frozen=True)
class Recording:
    """One file's samples of one scan, in its order, NaN where there is none."""

    times: Floats
    plasma: Floats
    whole: Floats
    parent: Floats
    place: Callable[[int], str] = field(default=lambda row: f"sample {row + 1}")


def assemble(recordings: Sequence[Recording]) -> Blood:
    steps: list[str] = []
    cautions = [caution for recording in recordings for caution in _check_order(recording)]
    measured = [_without_placeholders(each) for each in recordings]
    if any(one is not other for one, other in zip(measured, recordings, strict=True)):
        steps.append("zeros among the blood samples read as missing")
    plasma = _merged([_series(each.times, each.plasma) for each in measured])
    whole = _merged([_series(each.times, each.whole) for each in measured])
    parent = _merged([_series(each.times, each.parent) for each in measured])
    if len(recordings) > 1:
        steps.append("recordings merged, the most closely sampled first")
    if not len(plasma[0]):
        plasma = whole
        steps.append("no plasma samples: whole blood stands for plasma")
    if not len(whole[0]):
        whole = plasma
        steps.append("no whole-blood samples: plasma stands for whole blood")
    if len(plasma[0]) < 2 or plasma[1].max() <= 0:
        raise UnusableBlood("the blood curve has no activity, or fewer than 2 plasma samples")

    times, total, whole_values = _on_one_grid(plasma, whole, measured, steps)
    if (ratio := whole_values.max() / total.max()) > 0 and not 1 / _MOST_RATIO < ratio < _MOST_RATIO:
        raise UnusableBlood(f"whole blood peaks {ratio:.2g} times as high as plasma: check their units")
    fractions = _parent_fraction(parent, times, steps)
    values, last_parent = total * fractions, parent[0][-1] if fractions[-1] < 0.9 else np.inf
    if values[0] > 0.2 * values.max():
        share = values[0] / values.max()
        cautions.append(f"the first blood sample is already {share:.0%} of the peak, so the rise is missing")
    return Blood(times, values, whole_values, plasma[0][-1], tuple(steps), tuple(cautions), last_parent)


def from_reference(frames: Frames, values: Floats) -> Blood:
    """A continuous curve that has a reference region's averages over its frames, and starts from 0."""
    usable = np.flatnonzero(
        np.isfinite(values) & ((frames.end > frames.start) == (frames.end > frames.start).any())
    )
    usable = usable[np.argsort(frames.start[usable])]
    if len(usable) < 3 or values[usable].max() <= 0:
        raise UnusableBlood("the reference curve has no activity, or fewer than 3 values")
    start, end, means = frames.start[usable], frames.end[usable], (values / frames.exposure)[usable]
    end = np.minimum(end, np.append(start[1:], np.inf))
    middle = (start + end) / 2
    origin = min(0.0, start[0])
    outline = _series(np.append(origin, middle), np.append(0.0 if middle[0] > origin else np.nan, means))
    left, right = np.interp(start, *outline), np.interp(end, *outline)
    # Each middle makes up what the straight lines to the frame's edges miss of its average.
    heights = np.concatenate([outline[1][:1], left, 2 * means - (left + right) / 2, right])
    times, curve = _series(np.concatenate([[origin], start, middle, end]), heights)
    cautions = check_start(0.0, start[0], end[-1]) if means[0] > 0.2 * means.max() else ()
    return Blood(times, curve, curve, times[-1], cautions=cautions)


def check_start(arrival: float, start: float, end: float) -> tuple[str, ...]:
    """The cautions for a model that needs a tissue curve from the tracer's arrival on."""
    text = f"the scan starts at {start:.3g} min, so the rise is missing"
    if start - arrival > 0.2 * (end - arrival):
        raise UnusableBlood(f"{text}: this model needs the early frames")
    return (text,) if start - arrival > 0.05 * (end - arrival) else ()


def check_coverage(blood: Blood, frames: Frames, what: str) -> tuple[str, ...]:
    """The cautions on fitting these frames."""
    end, cautions = frames.end.max(), blood.cautions
    length = end - min(0, frames.start.min()) or 1
    if end - blood.last_plasma < -45 * length:
        raise UnusableBlood(f"{_ends(what, blood.last_plasma, end)}: check its time unit")
    # The parent fraction levels off, and is commonly measured for less long.
    for name, last, doubtful, unusable in (
        (what, blood.last_plasma, 0.1, 0.25),
        ("the parent fraction", blood.last_parent, 0.35, 0.65),
    ):
        if end - last > unusable * length:
            raise UnusableBlood(
                f"{_ends(name, last, end)}: check its time unit, or leave out the later frames"
            )
        if end - last > doubtful * length:
            cautions += (f"{_ends(name, last, end)}, so its last value is held",)
    return cautions


def _ends(what: str, last: float, end: float) -> str:
    return f"{what} ends at {last:.3g} min and the scan at {end:.3g} min"


def _without_placeholders(recording: Recording) -> Recording:
    """Tables often have 0 for a sample that was not measured. With none, the same object comes back."""
    columns = {}
    for name in "plasma", "whole", "parent":
        values = getattr(recording, name)
        rows = np.flatnonzero(np.isfinite(values))
        rows = rows[np.argsort(recording.times[rows], kind="stable")]
        zero, present = values[rows] == 0, values[rows] > 0.01 * values[rows].max(initial=0)
        if name == "parent":
            # Once gone, the parent tracer does not come back.
            zero &= (zero[:-1] & present[1:]).any()
        else:
            zero &= np.append(False, present)[:-1] & np.append(present, False)[1:]
        if zero.any():
            columns[name] = values.copy()
            columns[name][rows[zero]] = np.nan
    return replace(recording, **columns) if columns else recording


def _series(times: Floats, values: Floats) -> Series:
    """Sorted, without what is missing, and averaged where a time repeats."""
    present = np.isfinite(times) & np.isfinite(values)
    distinct, places = np.unique(times[present], return_inverse=True)
    return distinct, np.bincount(places, values[present]) / np.bincount(places)


def _merged(series: list[Series]) -> Series:
    """The series with the most samples, continued on either side by the others."""
    (times, values), *others = sorted(series, key=lambda each: -len(each[0]))
    for more_times, more_values in others:
        outside = (more_times < times.min(initial=np.inf)) | (more_times > times.max(initial=-np.inf))
        times, values = _series(
            np.append(times, more_times[outside]), np.append(values, more_values[outside])
        )
    return times, values


def _check_order(recording: Recording) -> list[str]:
    values = recording.plasma if np.isfinite(recording.plasma).any() else recording.whole
    rows = np.flatnonzero(np.isfinite(recording.times) & np.isfinite(values))
    times, values = recording.times[rows], values[rows]
    backward = np.flatnonzero(np.diff(times) < 0)
    if not len(backward):
        return []
    place = recording.place(rows[backward[0] + 1])
    runs = np.split(values, backward + 1)
    whole_curves = [len(run) for run in runs if len(run) >= 5 and max(run[0], run[-1]) < 0.8 * run.max()]
    if len(whole_curves) > 1 and sum(whole_curves) > len(values) / 2:
        raise UnusableBlood(
            f"blood times start again at {place}: give both tables a column that names the scan"
        )
    if _second_peak(values[np.argsort(times, kind="stable")]) > max(1 / 3, _second_peak(values)):
        raise UnusableBlood(f"blood times are out of order at {place}, and sorting them makes a second peak")
    return [f"blood samples are out of order at {place}, and were sorted"]


def _second_peak(values: Floats) -> float:
    """The highest climb on the way down from the peak to either end, as a share of the peak."""
    top = int(values.argmax())
    climb = max((side - np.minimum.accumulate(side)).max() for side in (values[top:], values[top::-1]))
    return climb / values[top] if values[top] > 0 else 0.0


def _on_one_grid(
    plasma: Series, whole: Series, recordings: Sequence[Recording], steps: list[str]
) -> tuple[Floats, Floats, Floats]:
    """Where only one of the two was sampled, the other follows from their ratio, which changes slowly."""
    if np.array_equal(plasma[0], whole[0]):
        return plasma[0], plasma[1], whole[1]
    times = np.union1d(plasma[0], whole[0])
    total, blood = np.interp(times, *plasma, left=0), np.interp(times, *whole, left=0)
    pairs = np.concatenate([[each.times, each.plasma, each.whole] for each in recordings], axis=1)
    if not np.isfinite(pairs).all(axis=0).any():
        pairs = np.array([*plasma, np.interp(plasma[0], *whole, left=np.nan, right=np.nan)])
    pairs = pairs[:, (pairs[1] > 0) & (pairs[2] > 0.01 * max(whole[1].max(), 0))]
    if not pairs.size:
        return times, total, blood
    ratio = np.interp(times, *_series(pairs[0], pairs[1] / pairs[2]))
    has_plasma, has_whole = np.isin(times, plasma[0]), np.isin(times, whole[0])
    # A manual sample among an autosampler's gives the ratio, but would put a spike into the curve.
    for each in recordings:
        if not np.isfinite(each.plasma).any() and len(sampled := _series(each.times, each.whole)[0]):
            among = (times >= sampled[0]) & (times <= sampled[-1])
            has_plasma, has_whole = has_plasma & ~among, has_whole | among
    if not has_plasma.all():
        steps.append("plasma filled in from whole blood, by their measured ratio")
    if not has_whole.all():
        steps.append("whole blood filled in from plasma, by their measured ratio")
    return times, np.where(has_plasma, total, blood * ratio), np.where(has_whole, blood, total / ratio)


def _parent_fraction(parent: Series, times: Floats, steps: list[str]) -> Floats:
    sampled, fractions = parent
    if not len(sampled):
        return np.ones(len(times))
    steps.append("plasma multiplied by the parent fraction")
    if np.median(fractions) > 1.5:
        fractions = fractions / 100
        steps.append("the parent fraction read as a percentage")
    if fractions.min() < 0 or fractions.max() > 1.5 or not fractions.any():
        raise UnusableBlood(
            f"the parent fraction runs from {fractions.min():g} to {fractions.max():g}, not 0 to 1"
        )
    if sampled[0] > 0:
        sampled, fractions = np.append(0, sampled), np.append(1, fractions)
    return np.interp(times, sampled, fractions)
