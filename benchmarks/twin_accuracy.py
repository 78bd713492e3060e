"""Error against true twins, beside dowhy's, with the true graph given.

python benchmarks/twin_accuracy.py [--seeds 20] [--first-seed 1000] [--rows 5000]

The error is the mean absolute one, in standard deviations of the column, over the numeric columns that the
attribute moves, for the reference group's twins.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from dowhy_peer import as_codes, dowhy_twins
from worlds import seeds_and_rows

import causalfair as cf

KINDS = ("linear", "confounded", "curved", "skewed", "counts")


def best_single_draw(world):
    """Twins from the true equations, with noise drawn afresh wherever the observed value leaves it open."""
    rng, rows = np.random.default_rng(0), world._encode(world.data, tuple(world.features))
    noise = dict(world._noise)
    for name, equation in world._equations.items():
        if name.startswith("x") and equation.recover_noise is None:
            for _ in range(60):
                fresh = equation.draw_noise(rng, len(world.data))
                noise[name] = np.where(equation.solve(rows, fresh) == rows[name], fresh, noise[name])
    return replace(world, _noise=noise).twins(world.group)


def errors(kind, seed, rows):
    world = cf.datasets.make_world(kind, rows, random_state=seed)
    graph, data = world.graph.without(world.target), world.data.drop(columns=world.target)
    truth, chosen = world.twins(world.group), (data[world.protected] == world.reference).to_numpy()
    moved = [name for name in graph.descendants(world.protected) if data[name].dtype.kind in "if"]
    change = {world.protected: world.group}
    twins = {
        "swap": cf.swap(data, change),
        "dowhy": dowhy_twins(graph.edges, as_codes(data), world.protected, lambda _: 1),  # "B" has code 1
        "causalfair": cf.SCM(graph, n_jobs=1).fit(data).counterfactual(data, change),
        "true equations": best_single_draw(world),
    }
    spread = data[moved].std().to_numpy()
    gaps = {
        name: (made[moved].to_numpy(float) - truth[moved].to_numpy(float))[chosen]
        for name, made in twins.items()
    }
    return {"world": kind, **{name: np.mean(np.abs(gap) / spread) for name, gap in gaps.items()}}


def main():
    seeds, rows = seeds_and_rows(__doc__, rows=5000)
    runs = pd.DataFrame(errors(kind, seed, rows) for kind in KINDS for seed in seeds)
    table = runs.groupby("world", sort=False).mean()
    print(table.assign(ratio=table["causalfair"] / table["dowhy"]).round(3).to_string())


if __name__ == "__main__":
    main()
