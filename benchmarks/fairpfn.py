"""FairPFN beside FairClassifier: `python benchmarks/fairpfn.py [cases] [real] [worlds] [prior]`."""

import sys
import time

import numpy as np
import pandas as pd
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import causalfair as cf
from causalfair.data.case_studies import CASES
from causalfair.mitigation.benchmark.tasks import REAL
from causalfair.mitigation.fairpfn import training
from causalfair.mitigation.fairpfn.network import Context, load_network
from causalfair.mitigation.fairpfn.prediction import WEIGHTS

METHODS = ["unaware", "FairClassifier", "FairPFN"]
SETS, WORLDS_OF_A_KIND, TEST_ROWS = 20, 10, 500


def show(title, table):
    print(f"\n{title}\n{table.round(3).to_string()}", flush=True)


def centred_regression(X, y, protected):
    """What FairPFN's group-centred input gives with no network."""
    means = X.groupby(protected).mean()

    def centred(rows):
        return (rows[means.columns].to_numpy() - means.loc[rows[protected]].to_numpy()) / scale

    scale = X[means.columns].std().to_numpy()
    model = LogisticRegression().fit(centred(X), y)
    return lambda rows: model.predict_proba(centred(rows))[:, 1]


def cases():
    run = cf.benchmark(centred_regression, cases=CASES, sets=SETS, methods=METHODS, n_jobs=1)
    show("Case studies, 1,000 rows or more", run.summary(least_rows=1000))
    show(
        "The same, by case",
        run.summary(least_rows=1000, by_case=True).query("method in ['FairPFN', 'oracle']"),
    )
    small = type(run)([record for record in run.records if record["rows"] < 300], run.seed, [])
    show("Case studies, under 300 rows", small.summary())
    show("Case studies, all sizes", run.summary())


def real():
    for name in REAL:
        show("Real data, five folds", cf.benchmark(cases=name, methods=METHODS, n_jobs=1).summary())


def world_figures(kind, rows, seed):
    world = cf.datasets.make_world(kind, rows, random_state=seed)
    test = world.sample(TEST_ROWS)
    twins = pd.concat([test.twins(value)[world.features] for value in (world.reference, world.group)])
    in_group = test.data[world.protected] == world.group
    for model in (
        cf.FairClassifier(protected=world.protected, confounders=world.confounders, n_jobs=1),
        cf.FairPFN(world.protected),
    ):
        started = time.process_time()
        model.fit(world.data[world.features], world.data[world.target])
        reference, group = model.predict_proba(twins)[:, 1].reshape(2, -1)
        yield {
            "rows": rows,
            "kind": kind,
            "method": type(model).__name__,
            "mae": abs(group - reference).mean(),
            "auc": roc_auc_score(test.data[world.target], np.where(in_group, group, reference)),
            "cpu_seconds": time.process_time() - started,
        }


def worlds():
    figures = pd.DataFrame(
        record
        for rows in (200, 2000)
        for kind in cf.datasets.WORLDS
        for seed in range(WORLDS_OF_A_KIND)
        for record in world_figures(kind, rows, seed)
    )
    show("Worlds with known twins", figures.groupby(["rows", "kind", "method"]).mean().unstack())
    show("All kinds", figures.drop(columns="kind").groupby(["rows", "method"]).mean())


def prior():
    """If the network learns from the context, it fails when the outcomes that it attends to are shuffled."""
    network = load_network(WEIGHTS)
    generator = torch.Generator().manual_seed(0)

    def shuffled(channels, context):
        order = torch.randperm(context.outcome.shape[1], generator=generator)
        return network(channels, Context(context.group, context.outcome[:, order]))

    networks = {
        "shipped": network,
        "shuffled outcomes": shuffled,
        "untrained": training.Run(network.size, 0, "cpu").network,
    }
    show(
        "Held-out draws from the prior",
        pd.DataFrame({k: training.validate(v, 100) for k, v in networks.items()}),
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    parts = {part.__name__: part for part in (cases, real, worlds, prior)}
    for name in sys.argv[1:] or parts:
        parts[name]()
