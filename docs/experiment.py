"""`make experiment`: rewrites the figure and tables of losses.md. Its argument is the number of seeds."""

import re
import sys
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import relfit_cli
from relfit_cli.simulate import scanner

DOCS = Path(__file__).parent
HITS, FRAMES = (184, 1_620, 15_981), (10, 100)
SEEDS, ITERATIONS = 20, 10
LOSSES = {
    "`ls`": {"loss": "ls"},
    "`poisson`": {"loss": "poisson"},
    "`poisson --floor 0`": {"loss": "poisson", "floor": 0},
    "`relative`": {"loss": "relative"},
    "`log`": {"loss": "log"},
    "`gamma`": {"loss": "gamma"},
    "`l1`": {"loss": "l1"},
}
DRAWN = {
    "`ls`": ("ls (absolute error)", "#d9622b"),
    "`poisson`": ("poisson (relative error)", "#1f6fd0"),
    "`relative`": ("relative", "#3aa876"),
}
TISSUE = scanner.labels() < len(scanner.REGIONS)
TRUTH = scanner.truth().to_pandas()[TISSUE].reset_index(drop=True)
SHOWN = TRUTH.index[(TRUTH.x == 18) & (TRUTH.y == 19)][0]


def fitted(scans, curves, blood, options):
    """The fitted curves and the parameters, for the curves of all scans. Failed fits are NaN."""
    frames = scans[0].table(scans[0].clean).schema.names[2:]
    table = pd.DataFrame(curves, columns=frames).rename_axis("voxel").reset_index()
    result = relfit_cli.fit(table, model="2tcm", blood=blood, delay=0, **options)
    converged = result.parameters.status.isin(["ok", "undetermined"])
    values = result.residuals.fitted.to_numpy().reshape(curves.shape).copy()
    values[~converged] = np.nan
    return values, result.parameters.where(converged)


def scores(values, parameters, clean):
    """Each table's figure. An error is given only where most curves were fitted."""
    converged = np.isfinite(values).all(axis=1)
    errors = (
        {
            "curve": np.nanmedian(np.linalg.norm(values - clean, axis=1) / np.linalg.norm(clean, axis=1)),
            "area": np.nanmean(values.sum(axis=1) / clean.sum(axis=1) - 1),
        }
        if converged.mean() > 0.5
        else dict.fromkeys(("curve", "area"), np.nan)
    )
    for name in "K1", "VT":
        # A VT that a fit leaves empty is infinite.
        ratios = parameters[name].fillna(np.inf) / np.resize(TRUTH[name], len(values))
        errors[name] = np.median(np.abs(ratios[converged] - 1)) if converged.mean() > 0.5 else np.nan
    return {**errors, "fitted": converged.mean()}


def compared(absolute, relative, clean):
    """How the fits under ls and under poisson differ."""
    size = np.linalg.norm(clean, axis=1)
    apart = np.linalg.norm(absolute - relative, axis=1) / size
    nearer = np.linalg.norm(relative - clean, axis=1) < np.linalg.norm(absolute - clean, axis=1)
    return {
        "distance between the two fits, median": np.nanmedian(apart),
        "distance between the two fits, 95th percentile": np.nanquantile(apart, 0.95),
        "voxels in which `poisson` is nearer the truth": nearer.mean(),
        "the same, in the tenth where they differ most": nearer[apart > np.nanquantile(apart, 0.9)].mean(),
    }


def markdown(columns):
    def cell(share):
        if not np.isfinite(share):
            return "–" if np.isnan(share) else "∞"
        return f"{100 * share:,.{int(abs(share) < 1)}f}".replace("-", "−")

    rows = [["frames / hits", *columns], ["---", *["--:"] * len(columns)]]
    rows += [[name, *map(cell, shares)] for name, shares in pd.DataFrame(columns).iterrows()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def draw(panel, scan, fits):
    minutes, data = (scan.edges[:-1] + scan.edges[1:]) / 120, scan.reconstructed[TISSUE][SHOWN]
    panel.plot(
        minutes, data, ".", color="#8791a0", markersize=7 if len(data) < 50 else 4, label="reconstructed"
    )
    panel.plot(minutes, scan.clean[TISSUE][SHOWN], "--", color="#1c2430", linewidth=1.2, label="truth")
    for loss, (label, colour) in DRAWN.items():
        panel.plot(minutes, fits[loss][SHOWN], color=colour, linewidth=1.6, label=label)
    panel.set_yscale(
        "function", functions=(lambda y: np.sign(y) * np.sqrt(np.abs(y)), lambda y: y * np.abs(y))
    )
    panel.set_yticks([0, 30, 100, 300, 1000, 3000, 10000])
    top = 1.15 * max(line.get_ydata().max() for line in panel.lines)
    panel.set_ylim(-0.001 * top, top)
    panel.spines[["top", "right"]].set_visible(False)


def main(seeds):
    figure, panels = plt.subplots(2, 3, figsize=(10, 5.8), sharex=True, layout="constrained")
    tables = defaultdict(lambda: defaultdict(dict))
    with tempfile.TemporaryDirectory() as folder:
        blood = scanner.write(Path(folder, "scan.csv"), scanner.scan(1, 1, 1, 0))[1]
        for (frames, hits), panel in zip(product(FRAMES, HITS), panels.flat, strict=True):
            scans = [scanner.scan(hits, frames, ITERATIONS, seed) for seed in range(seeds)]
            curves = np.vstack([scan.reconstructed[TISSUE] for scan in scans])
            clean, fits = np.tile(scans[0].clean[TISSUE], (seeds, 1)), {}
            setting = f"{frames} / {hits:,}"
            for loss, options in LOSSES.items():
                fits[loss], parameters = fitted(scans, curves, blood, options)
                for measure, share in scores(fits[loss], parameters, clean).items():
                    tables[measure][setting][loss] = share
            tables["fitted"][setting]["values that are exactly 0"] = np.mean(curves == 0)
            tables["compared"][setting] = compared(fits["`ls`"], fits["`poisson`"], clean)
            draw(panel, scans[0], fits)
            panel.set_title(f"{hits:,} hits in {frames} frames", fontsize=10)
            print(panel.get_title(), flush=True)
    figure.supxlabel("time [min]", fontsize=10)
    figure.supylabel("activity [kBq/mL], on a square-root scale", fontsize=10)
    figure.legend(
        *panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=5, frameon=False
    )
    figure.savefig(DOCS / "images" / "losses.png", dpi=96)

    page = DOCS / "losses.md"
    marked = r"(?m)^(<!-- experiment: (\w+) -->\n)(?:\|.*\n)*"
    page.write_text(
        re.sub(marked, lambda at: at[1] + markdown(tables[at[2]]), page.read_text("utf-8")), "utf-8"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else SEEDS)
