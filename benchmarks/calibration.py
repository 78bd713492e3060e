"""How often intervals cover the truth, and verdicts are wrong: confounders named, no graph.

python benchmarks/calibration.py [--runs-each 75] [--first-seed 2000] [--jobs 2]

Each run draws a world and audits several models on the same twins: its score, its fair score, and mixtures
of the two whose largest judged figure is half, 1.02 times and twice the tolerance. A mixture is the hard
case, as its large fair part turns every error of the SCM into apparent bias. A scaled model is the score
alone, shrunk.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from worlds import true_changes, true_figures

import causalfair as cf

TOLERANCE = 0.05
SIZES = (500, 1000, 2000, 5000, 10_000)
MULTIPLES = {"half": 0.5, "just outside": 1.02, "twice": 2.0}


def run(kind, seed):
    rows = SIZES[seed % len(SIZES)]
    share = 0.5 if rows == max(SIZES) or seed % 2 else 0.25
    world = cf.datasets.make_world(
        kind, rows, random_state=seed, share=share, confounded=seed % 3 == 0 or None
    )

    def biased(frame):  # where the attribute moves nothing, the bias has to be direct
        direct = 0.2 * (frame[world.protected] == world.reference).to_numpy()
        return 0.8 * world.score(frame) + direct if kind == "no_effect" else world.score(frame)

    changes, in_group = true_changes(world, biased, rows=30_000)
    worst = max(np.abs(changes).mean(), np.abs(changes[in_group]).mean())
    models = {"fair": (world.fair_score, 0 * changes)}
    models["plain"] = (world.score, 0 * changes if kind == "no_effect" else changes)
    for name, multiple in MULTIPLES.items():
        part = multiple * TOLERANCE / worst
        if part <= 1 and (name == "just outside" or rows == max(SIZES)):
            models[name] = (
                lambda f, part=part: part * biased(f) + (1 - part) * world.fair_score(f),
                part * changes,
            )
            if rows == max(SIZES) and name != "just outside":
                models[f"{name}, scaled"] = (
                    lambda f, part=part: 0.5 + part * (biased(f) - 0.5),
                    part * changes,
                )
    plan = cf.plan_audit(
        world.data[world.features],
        world.protected,
        confounders=world.confounders,
        reference=world.reference,
        n_jobs=1,
    )
    records = []
    for name, (model, truth) in models.items():
        result = plan.finish(model)
        record = {"world": kind, "rows": rows, "seed": seed, "model": name}
        for figure, value in true_figures(truth).items():
            estimate = getattr(result.effect(), figure)
            record[f"{figure}_covered"] = estimate.low - 1e-9 <= value <= estimate.high + 1e-9
        records.append({**record, "verdict": cf.certify(result, tolerance=TOLERANCE).verdict})
    return records


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs-each", type=int, default=75)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    cases = list(
        product(cf.datasets.WORLDS, range(options.first_seed, options.first_seed + options.runs_each))
    )
    runs = pd.DataFrame(
        [
            record
            for records in Parallel(options.jobs)(delayed(run)(*case) for case in cases)
            for record in records
        ]
    )
    covered = ["tce_covered", "mae_covered"]
    print(f"{len(cases)} runs, {len(runs)} audits. Coverage of the 95% intervals:")
    main_models = runs[runs["model"].isin(["plain", "fair", "just outside"])]
    for by in ("world", "rows"):
        print(main_models.pivot_table(covered, by, "model", sort=False).round(3).to_string(), end="\n\n")
    print("Verdicts (half and twice at 10,000 rows only):")
    print(pd.crosstab(runs["model"], runs["verdict"]).drop("plain").to_string(), end="\n\n")
    print("Verdicts for the fair model, by rows:")
    fair = runs[runs["model"] == "fair"]
    print(pd.crosstab(fair["rows"], fair["verdict"]).to_string())


if __name__ == "__main__":
    main()
