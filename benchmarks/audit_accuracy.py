"""The audit's TCE and MAE against the truth, with the confounders named and no graph.

python benchmarks/audit_accuracy.py [--seeds 20] [--first-seed 1000] [--rows 8000]
"""

import time

import pandas as pd
from worlds import seeds_and_rows, true_changes, true_figures

import causalfair as cf


def errors(kind, seed, rows):
    world = cf.datasets.make_world(kind, rows, random_state=seed)
    started = time.process_time()
    result = cf.audit(
        world.score, world.data, world.protected, world.target, confounders=world.confounders, n_jobs=1
    )
    seconds = time.process_time() - started
    truth, effect = true_figures(true_changes(world, world.score)[0]), result.effect()
    found = {name: abs(getattr(effect, name).value - value) for name, value in truth.items()}
    return {
        "world": kind,
        "seed": seed,
        **found,
        "true_mae": truth["mae"],
        "trusted": result.trusted,
        "seconds": seconds,
    }


def main():
    seeds, rows = seeds_and_rows(__doc__, rows=8000)
    runs = pd.DataFrame(errors(kind, seed, rows) for kind in cf.datasets.WORLDS for seed in seeds)
    runs["within"] = runs[["tce", "mae"]].max(axis=1) <= 0.01
    table = runs.groupby("world", sort=False).agg(
        true_mae=("true_mae", "mean"),
        tce_error=("tce", "mean"),
        worst_tce_error=("tce", "max"),
        mae_error=("mae", "mean"),
        worst_mae_error=("mae", "max"),
        both_within_001=("within", "mean"),
        trusted=("trusted", "mean"),
        cpu_seconds=("seconds", "median"),
    )
    print(table.round(4).to_string())


if __name__ == "__main__":
    main()
