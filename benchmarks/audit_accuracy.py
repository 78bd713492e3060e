"""The audit's TCE and MAE against the truth, with the confounders named and no graph.

python benchmarks/audit_accuracy.py [--seeds 20] [--first-seed 1000] [--rows 8000]
"""

import argparse
import time

import pandas as pd
from worlds import true_changes, true_figures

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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=8000)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    runs = pd.DataFrame(errors(kind, seed, options.rows) for kind in cf.datasets.WORLDS for seed in seeds)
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
