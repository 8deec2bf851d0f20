"""The noise diagnosis in words, for the terminal and the report. There are none where the data cannot tell."""

from .. import losses
from .summary import Summary

_FINDINGS = {
    "ls": "the variance does not depend on the fitted value",
    "poisson": "the variance grows in proportion to the fitted value",
    "gamma": "the variance grows as the square of the fitted value",
    "huber": "the residuals have heavy tails",
    "cauchy": "the residuals hold far outliers",
}
_ROBUST = ("huber", "cauchy")


def on_noise(summary: Summary) -> list[str]:
    noise = summary.get("noise") or {}
    loss, used = noise.get("loss"), summary["loss"]
    if loss is None:
        return []
    finding = _FINDINGS[loss]
    if summary["cloud"] and loss == "ls":
        finding = "the distances hold no outliers"
    elif noise["exponent"] is not None:
        weighed = "with the weights, " * summary["weighted"]
        finding = (
            f"{weighed}{finding} (power {noise['exponent']:.2f} ± {max(noise['exponent_se'], 0.01):.2f})"
        )
    if suits(summary):
        lines = [f"{finding}: the loss {used} suits"]
    else:
        lines = [f"{finding}: use --loss {loss}" + ", which needs values above 0" * (loss == "gamma")]
    if (noise["duration_exponent"] or 0) < -0.5:
        remedy = "--isotope" if "half_life" in summary["model_record"] else "--weight"
        lines.append(f"short frames are noisier than long ones: weigh them with {remedy}")
    return lines


def suits(summary: Summary) -> bool:
    """Whether the run's loss is of the kind that the diagnosis names."""
    named, used = summary["noise"]["loss"], losses.named(summary["loss"])
    if named in _ROBUST:
        return used.name in _ROBUST or used.shape < 2
    return used.name == named or (used.name, named) in (("lp:2", "ls"), ("log", "gamma"))


def on_misfit(summary: Summary) -> list[str]:
    correlation = (summary.get("noise") or {}).get("correlation")
    if correlation is None:
        return []
    return [
        f"residuals run in streaks (neighbours correlate by {correlation:.2f}): "
        "the model misses part of the shape, or the data were smoothed"
    ]
