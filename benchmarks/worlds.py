"""The true figures of a synthetic world, for the benchmarks that judge an audit against them."""

import numpy as np

TRUTH_ROWS = 100_000


def true_changes(world, model, rows=TRUTH_ROWS):
    """Each person's score in the group less that in the reference, and whether they belong to the group."""
    crowd = world.sample(rows, random_state=987_654) if rows else world
    changes = model(crowd.twins(world.group)) - model(crowd.twins(world.reference))
    return changes, (crowd.data[world.protected] == world.group).to_numpy()


def true_figures(changes):
    return {"tce": float(changes.mean()), "mae": float(np.abs(changes).mean())}
