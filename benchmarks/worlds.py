"""What the benchmarks on synthetic worlds share: their options, and a world's true figures."""

import argparse

import numpy as np

TRUTH_ROWS = 100_000


def seeds_and_rows(description, rows):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--rows", type=int, default=rows)
    options = parser.parse_args()
    return range(options.first_seed, options.first_seed + options.seeds), options.rows


def true_changes(world, model, rows=TRUTH_ROWS):
    """Each person's score in the group less that in the reference, and whether they belong to the group."""
    crowd = world.sample(rows, random_state=987_654) if rows else world
    changes = model(crowd.twins(world.group)) - model(crowd.twins(world.reference))
    return changes, (crowd.data[world.protected] == world.group).to_numpy()


def true_figures(changes):
    return {"tce": float(changes.mean()), "mae": float(np.abs(changes).mean())}
