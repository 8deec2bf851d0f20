"""What a kernel does with curve c of a task: fit it, or predict from its stored solution."""

import math

from .algebra import copy, fill
from .consensus import choose
from .device import (
    SCALE,
    SHAPE,
    SLACK,
    Curve,
    Vector,
    inline,
    larger,
    local,
    select,
    shifted,
    smaller,
    summing,
)
from .lm import squared_size
from .problem import Cause, Status
from .residuals import CHI_SQUARE, INLIER_COUNT, MEASURES, RANGE, SQUARES, measure, pearson
from .search import rank, search
from .slots import (
    CLOUD,
    COMPONENTS,
    DERIVATIVES,
    DIVIDES,
    GRADIENT_DESCENT,
    MEMO,
    OUTPUTS,
    PP,
    ROBUST,
    SANDWICH,
    STATE,
    SYSTEM,
    P,
    crop,
    magnitude,
    point,
    prepare,
    relocate,
    report,
    review,
    setup,
    silent,
    tune,
)
from .stages import Extent
from .sums import evaluate, total_cost
from .task import (
    CAUSE,
    COST,
    DISPERSION,
    FINAL_SCALE,
    FINDING,
    HOLDOUT_RMSE,
    INLIERS,
    ITERATIONS,
    N_POINTS,
    RANK,
    REFUSAL,
    RMSE,
    SIZE,
    SPREAD,
    STATUS,
    VALUES,
    Settings,
    Task,
    reweighted,
    view,
)
from .uncertainty import blank_unfixed, propagate, sandwich, unit_spread


def fit_curve(task: Task, c: int, scratch: Vector) -> None:
    row, solution = local(VALUES + 2 * OUTPUTS), local(STATE + PP)
    whole = view(task, c, local(3 * P), local(MEMO), local(3), scratch)
    fill(row, 0.0, COST)
    fill(shifted(row, COST), math.nan, VALUES - COST + 2 * OUTPUTS)
    fill(solution, math.nan, STATE + PP)
    if task.table_start[c] < 0:
        row[STATUS] = Status.INVALID_DATA.value
    else:
        row[STATUS] = fit(whole, task.settings, scratch, row, solution)
    for k in range(VALUES + 2 * OUTPUTS):
        task.results[k * task.results_stride + c] = row[k]
    if task.solution_stride:
        copy(solution, shifted(task.solution, c * task.solution_stride), STATE + PP)
    if task.residuals[c]:
        fitted, scaled = shifted(task.fitted, task.offsets[c]), shifted(task.scatter, task.offsets[c])
        if row[STATUS] <= Status.MAX_ITERATIONS.value:
            evaluate(solution, whole, fitted)
            scale_residuals(whole, fitted, 1.0 / math.sqrt(row[DISPERSION]), scaled)
        else:
            fill(fitted, math.nan, whole.n)
            fill(scaled, math.nan, whole.n)


def scale_residuals(curve: Curve, fitted: Vector, unit: float, scaled: Vector) -> None:
    for i in range(curve.n):
        scaled[i] = select(curve.weight[i] > 0.0, unit * pearson(fitted[i], curve, i), math.nan)


@inline
def fit(whole: Curve, settings: Settings, scratch: Vector, row: Vector, p: Vector) -> int:
    """Fills the row of results, and p with the covariance's root after it. Returns the status."""
    system, factor, measures = local(SYSTEM), local(PP), local(MEASURES)
    used, low, high, cause = survey(whole)
    row[N_POINTS], row[CAUSE] = used, cause
    if cause:
        return Status.INVALID_DATA.value
    if used == 0:
        return Status.TOO_FEW_POINTS.value
    if not CLOUD and low == 0.0 and high == 0.0:
        return Status.NO_SIGNAL.value
    whole.tuning[SCALE], whole.tuning[SHAPE], whole.tuning[SLACK] = 0.0, settings.shape, 0.0
    weight, spare = whole.weight, shifted(scratch, whole.n)
    if DIVIDES:
        tune(whole.tuning, low, high, settings.floor)
        if whole.tuning[SCALE] == 0.0:
            weight = scratch
            used, low, high = drop_silent(whole, weight)
    if not tune(whole.tuning, low, high, settings.floor):
        row[CAUSE] = Cause.NOT_POSITIVE.value
        return Status.INVALID_DATA.value
    held = int(settings.holdout * used + 0.5)
    if held:
        choose(reweighted(whole, weight, whole.tuning), used, used - held, settings.seed, scratch)
        weight, used = scratch, used - held
    curve = reweighted(whole, weight, whole.tuning)
    row[N_POINTS] = used
    if used == 0:
        return Status.TOO_FEW_POINTS.value
    row[REFUSAL] = setup(curve)
    if row[REFUSAL]:
        return Status.INVALID_DATA.value
    free = 0
    for a in range(P):
        free += curve.lower[a] < curve.upper[a]
        if not curve.lower[a] <= curve.upper[a]:
            row[CAUSE] = Cause.BAD_LIMITS.value
            return Status.INVALID_START.value
    if COMPONENTS * used < free:
        return Status.TOO_FEW_POINTS.value

    uncropped, kept = curve, 0
    if ROBUST:
        kept = crop(curve, spare)
        curve = reweighted(curve, spare if kept else weight, curve.tuning)
    extent = Extent(kept or used, free, magnitude(curve) if CLOUD else max(-low, high))
    best = search(p, curve, settings, extent, spare, system, factor, measures)
    if best.cost == math.inf:
        row[CAUSE] = Cause.NO_START.value
        return Status.INVALID_START.value
    report(p, p, curve, shifted(row, VALUES))
    row[COST], row[ITERATIONS] = best.cost, best.steps
    if kept:
        row[COST] = total_cost(p, uncropped)
        measure(p, uncropped, measures)
    row[RMSE], row[SPREAD] = math.sqrt(measures[SQUARES] / used), measures[RANGE]
    row[FINAL_SCALE], row[RANK] = curve.tuning[SCALE], rank(factor) if best.converged else free
    row[SIZE] = extent.size
    if ROBUST:
        row[INLIERS] = measures[INLIER_COUNT] / used
    freedom = COMPONENTS * used - row[RANK]
    row[DISPERSION] = 1.0 if settings.absolute else (measures[CHI_SQUARE] / freedom if freedom else math.nan)
    if held:
        row[HOLDOUT_RMSE] = held_out_error(p, whole, weight, whole.work)
    status = Status.MAX_ITERATIONS.value
    if best.converged:
        status = find_errors(p, curve, extent, system, factor, measures, row)
    elif GRADIENT_DESCENT and best.steps < settings.limit:
        row[CAUSE] = Cause.DIVERGED.value
    row[FINDING] = review(p, curve)
    relocate(p, curve, shifted(row, VALUES))
    return status


@summing
def survey(curve: Curve) -> tuple[int, float, float, int]:
    """How many points are in use, their least and greatest value, and the `Cause` that rules them out."""
    used, low, high, check, lightest = 0, 1e308, -1e308, 0.0, 0.0
    for i in range(curve.n):
        weight = curve.weight[i]
        y = select(weight > 0.0, curve.y[i], 0.0)
        check += abs(y) + abs(weight)
        used += weight > 0.0
        y = select(y == y, y, 0.0)
        low, high = (
            smaller(low, select(weight > 0.0, y, 1e308)),
            larger(high, select(weight > 0.0, y, -1e308)),
        )
        lightest = smaller(lightest, select(weight < 0.0, weight, 0.0))
    cause = select(lightest < 0.0, Cause.NEGATIVE_WEIGHT.value, 0)
    return used, low, high, select(check < math.inf, cause, Cause.NOT_FINITE.value)


@inline
def drop_silent(curve: Curve, weight: Vector) -> tuple[int, float, float]:
    """A loss that divides by f cannot weigh a point at which f is always 0."""
    for i in range(curve.n):
        weight[i] = select(silent(curve, i), 0.0, curve.weight[i])
    used, low, high, _ = survey(reweighted(curve, weight, curve.tuning))
    return used, low, high


def held_out_error(p: Vector, whole: Curve, trained: Vector, held: Vector) -> float:
    measures, count = local(MEASURES), 0
    for i in range(whole.n):
        held[i] = select(trained[i] > 0.0, 0.0, whole.weight[i])
        count += held[i] > 0.0
    measure(p, reweighted(whole, held, whole.tuning), measures)
    return math.sqrt(measures[SQUARES] / count)


@inline
def find_errors(
    p: Vector, curve: Curve, extent: Extent, system: Vector, factor: Vector, measures: Vector, row: Vector
) -> int:
    values, errors, spread = shifted(row, VALUES), shifted(row, VALUES + OUTPUTS), shifted(p, STATE)
    unit_spread(factor, spread)
    # Differences move each point's model by a small share of its noise, but by more than rounding.
    step = 1e-4 * math.sqrt(measures[CHI_SQUARE]) + 1e-12 * math.sqrt(squared_size(p, system)) + 1e-150
    noise, unfixed = math.sqrt(row[DISPERSION]), False
    if noise != noise:
        row[CAUSE] = Cause.EXACT.value
    if SANDWICH:
        sandwich(p, curve, extent, spread)
    else:
        for k in range(PP):
            spread[k] *= noise
    if noise == noise:
        reach = 1e-4 * math.sqrt(extent.used)
        propagate(p, curve, spread, reach, values, errors)
        for k in range(OUTPUTS):
            if not errors[k] < math.inf:
                errors[k], unfixed = math.nan, unfixed or values[k] == values[k]
    else:
        fill(spread, math.nan, PP)
    if rank(factor) < extent.free:
        unfixed |= blank_unfixed(p, curve, system, factor, step, values, errors)
    return select(unfixed, Status.UNDETERMINED.value, Status.OK.value)


def predict_curve(task: Task, c: int, scratch: Vector) -> None:
    df = local(DERIVATIVES)
    curve = view(task, c, local(3 * P), local(MEMO), local(3), scratch)
    p = shifted(task.solution, c * task.solution_stride)
    fitted, errors = shifted(task.fitted, task.offsets[c]), shifted(task.scatter, task.offsets[c])
    fill(curve.tuning, 0.0, 3)
    if task.table_start[c] < 0 or p[0] != p[0] or setup(curve):
        fill(fitted, math.nan, curve.n)
        fill(errors, math.nan, curve.n)
        return
    state = prepare(p, curve)
    for i in range(curve.n):
        fitted[i], variance = point(state, curve, i, df), 0.0
        for k in range(P):
            change = 0.0
            for a in range(P):
                change += p[STATE + k * P + a] * df[a]
            variance += change * change
        errors[i] = math.sqrt(variance)
