"""Causal discovery beside causal-learn and pgmpy: accuracy, speed, and the level of the independence test.

    python benchmarks/discovery.py [worlds] [methods] [twins] [level] [sachs] [scale] [race] [pgmpy]

Times are CPU seconds on one thread. "pgmpy" takes many minutes, and "sachs" needs CAUSALFAIR_DATA.
"""

import argparse
import contextlib
import io
import os
import resource
import signal
import time
import warnings
from functools import partial
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
import pandas as pd
from random_graphs import KINDS, compare, f1, null_table, random_world
from threadpoolctl import threadpool_limits

import causalfair as cf
from causalfair.data.columns import encode
from causalfair.data.inference import infer_columns
from causalfair.data.worlds import WORLDS, make_world
from causalfair.discovery.independence import IndependenceTest

PATIENCE = 120  # a peer is stopped after so many times our own time
FIRST_SEED = 1000  # the search was developed on seeds below this


def timed(work, *arguments, **options):
    start = time.process_time()
    return work(*arguments, **options), time.process_time() - start


def show(title, rows, by):
    print(f"\n{title}\n{pd.DataFrame(rows).groupby(by, sort=False).mean().round(3).to_string()}", flush=True)


def causal_learn(name):
    """One of its searches at its defaults. It takes numbers only, so categories become codes."""
    from causallearn.search.ConstraintBased.PC import pc
    from causallearn.search.PermutationBased.BOSS import boss
    from causallearn.search.ScoreBased.GES import ges

    search = {"PC": lambda x: pc(x, show_progress=False).G, "GES": lambda x: ges(x)["G"], "BOSS": boss}[name]

    def edges(data):
        numbers = data.apply(lambda c: c if c.dtype.kind in "if" else c.astype("category").cat.codes)
        with contextlib.redirect_stdout(io.StringIO()):
            marks = search(numbers.fillna(numbers.median()).to_numpy(dtype=float)).graph
        # marks[i, j] is the mark at i's end: -1 a tail, 1 a head.
        causes = (marks == -1) | ((marks == 1) & (marks.T == 1))
        return [(data.columns[i], data.columns[j]) for i, j in np.argwhere(causes)]

    return edges


def pgmpy_hill_climb(data):
    """At its defaults, which for a mixed table means the conditional Gaussian BIC."""
    from pgmpy.causal_discovery import HillClimbSearch

    data = data.apply(
        lambda c: c if c.dtype.kind in "if" else c.astype(object).fillna("?").astype("category")
    )
    return list(HillClimbSearch(show_progress=False).fit(data).causal_graph_.edges())


def informed(edges, world):
    """A peer's edges, turned to agree with the roles that we are given."""
    tier = dict.fromkeys(world.confounders, 0) | {world.protected: 1, world.target: 3}
    return {(a, b) if tier.get(a, 2) <= tier.get(b, 2) else (b, a) for a, b in edges}


def contest(worlds, methods, peers):
    rows = []
    for world in worlds:
        roles = (world.protected, world.target, world.confounders)
        found = {}
        for method in methods:
            options = {} if method == "order" else {"method": method, "resamples": 0}
            graph, seconds = timed(cf.discover, world.data, *roles, **options)
            found[f"causalfair {method}"] = graph.edges, seconds
        for name, peer in peers.items():
            edges, seconds = timed(peer, world.data)
            found[name] = informed(edges, world), seconds
        for name, (edges, seconds) in found.items():
            figures = compare(edges, world.dag, world.protected)
            rows.append({"search": name, **figures, "edges": len(world.dag.edges), "seconds": seconds})
    return rows


def worlds():
    for count, shape, peers in (
        (10, {}, ("PC", "GES", "BOSS")),
        (10, {"rows": 500}, ("PC", "GES", "BOSS")),
        (2, {"columns": 50}, ("PC", "BOSS")),
        (3, {"columns": 50, "rows": 500}, ("PC", "BOSS")),
        (4, {"missing": 0.1}, ("PC", "BOSS")),
        (4, {"parents": 3.5, "curved": 0.7}, ("PC", "BOSS")),
        (4, {"curved": 0, "kinds": {"normal": 1}}, ("PC", "BOSS")),
    ):
        drawn = (random_world(FIRST_SEED + seed, **shape) for seed in range(count))
        rows = contest(drawn, ["order"], {f"causal-learn {name}": causal_learn(name) for name in peers})
        show(f"{count} worlds of { ({'columns': 15, 'rows': 5000} | shape) }", rows, "search")


def methods():
    from causalfair.discovery import classic  # noqa: F401  (importing pgmpy is not timed)

    drawn = (random_world(FIRST_SEED + seed) for seed in range(2))
    show("Our four methods on 2 worlds", contest(drawn, ["order", "pc", "ges", "hill-climb"], {}), "search")


def twins():
    """The order among mediators in the worlds whose twins are known."""
    rows = []
    for kind in WORLDS:
        for seed in range(FIRST_SEED, FIRST_SEED + 10):
            world = make_world(kind, 8000, random_state=seed)
            graph, seconds = timed(cf.discover, world.data, world.protected, world.target, world.confounders)
            for cause, effect in world.graph.edges:
                if cause.startswith("x") and effect.startswith("x"):
                    right = [cause in g.possible_parents(effect) for g in (graph, *graph.alternatives)]
                    rows.append({"world": kind, "right": right[0], "offered": any(right), "seconds": seconds})
    show("Edges between mediators: right in the graph, or in it or an alternative", rows, "world")


def level():
    """Each pairing of kinds: 1,500 true nulls of 1,000 rows. Half of them lack a tenth of their cells."""
    rejected = {pair: [] for pair in combinations_with_replacement(KINDS, 2)}
    for seed in range(1500):
        data = null_table(FIRST_SEED + seed, rows=1000, missing=0.1 * (seed % 2))
        columns = infer_columns(data)
        test = IndependenceTest(encode(data, columns), [name for name in columns if columns[name].unordered])
        for (first, second), verdicts in rejected.items():
            verdicts.append(test(f"{first} x", f"{second} y", ["number", "category"]).p_value < 0.05)
    shares = pd.DataFrame(rejected).mean().round(3)
    print(
        f"\nTrue nulls rejected at 5%\n{shares.unstack().loc[list(KINDS), list(KINDS)].to_string(na_rep='')}"
    )


def _edges_with_seed(table, seed):
    return cf.discover(table, random_state=seed).edges


def sachs():
    folder = Path(os.environ["CAUSALFAIR_DATA"], "sachs")
    data = pd.read_csv(folder / "sachs.2005.continuous.txt.gz", sep="\t")
    lines = (folder / "sachs.2005.ground.truth.graph.txt").read_text().splitlines()
    true = {frozenset(line.split()[1::2]) for line in lines if "-->" in line}
    searches = {"causalfair": lambda table: cf.discover(table).edges}
    searches |= {f"causalfair, seed {s}": partial(_edges_with_seed, seed=s) for s in range(1, 5)}
    searches |= {f"causal-learn {name}": causal_learn(name) for name in ("PC", "GES", "BOSS")}
    rows = []
    for name, search in searches.items():
        edges, seconds = timed(search, data)
        pairs = set(map(frozenset, edges))
        rows.append({"search": name, "skeleton F1": f1(pairs, true), "edges": len(pairs), "seconds": seconds})
    show("Sachs, raw values, against the 20-edge graph", rows, "search")


def scale():
    adult = cf.datasets.load("adult")
    print(f"\nAll of Adult: {timed(cf.discover, adult.data, adult.protected, adult.target)[1]:.2f} s")
    for count, columns, rows in ((10, 8, 5000), (1, 100, 100_000)):
        drawn = (random_world(FIRST_SEED + seed, columns, rows) for seed in range(count))
        show(f"{columns} columns by {rows:,} rows", contest(drawn, ["order"], {}), "search")
    print(f"Peak memory of this process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


def race():
    import pgmpy.causal_discovery  # noqa: F401  (not timed)

    adult = cf.datasets.load("adult")
    data = adult.data.sample(5000, random_state=0)
    ours = timed(cf.discover, data, adult.protected, adult.target)[1]
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, PATIENCE * ours)
    try:
        theirs, end = timed(pgmpy_hill_climb, data)[1], "finished"
    except KeyboardInterrupt:
        theirs, end = PATIENCE * ours - signal.getitimer(signal.ITIMER_PROF)[0], "stopped unfinished"
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"\n5,000 rows of Adult: {ours:.2f} s; pgmpy {end} after {theirs:.0f} s, {theirs / ours:.0f} times")


def pgmpy():
    drawn = (random_world(FIRST_SEED + seed) for seed in range(2))
    show("2 worlds", contest(drawn, ["order"], {"pgmpy hill climbing": pgmpy_hill_climb}), "search")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (scale, worlds, methods, twins, level, sachs, race, pgmpy)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=list(parts))
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for name in parser.parse_args().parts:
            parts[name]()
