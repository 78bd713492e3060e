"""The fair models: the case studies, the real sets, Kusner's table, a certificate on Adult, and their speed.

Run: python benchmarks/fair_models.py [cases] [real] [kusner] [adult]
"""

import sys
import time

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

import causalfair as cf
from causalfair.data.case_studies import CASES

QUICK_METHODS = ["unfair", "unaware", "swap average", "constant", "random", "level 1", "level 2", "level 3"]
KUSNER = {"full": 0.873, "unaware": 0.894, "latent": 0.929, "residuals": 0.918}


def cases() -> None:
    run = cf.benchmark(cases=CASES, methods=[*QUICK_METHODS, "FairClassifier"], n_jobs=1)
    print(run, "\n\nSets of 1,000 rows or more:", run.summary(least_rows=1000).round(4).to_string(), sep="\n")
    spreads = run.to_frame().query("method == 'FairClassifier'")["spread"]
    print(f"Each set's own spread: mean {spreads.mean():.4f}, RMS {np.sqrt((spreads**2).mean()):.4f}")


def real() -> None:
    methods = ["unfair", "unaware", "exponentiated gradient", "FairClassifier"]
    print(
        cf.benchmark(cases=["law_school", "adult"], methods=methods, n_jobs=1).summary().round(4).to_string()
    )


def kusner() -> None:
    data, errors = cf.datasets.load("law_school").data, []
    for seed in range(20):
        shuffled, split = data.sample(frac=1, random_state=seed), len(data) * 4 // 5
        X, y = shuffled[["race", "sex", "LSAT", "UGPA"]], shuffled["ZFYA"]
        training = cf.FairRegressor(LinearRegression(), ["race", "sex"], n_jobs=1).training(
            X[:split], y[:split]
        )
        models = {name: cf.FairRegressor(method=name) for name in list(KUSNER)[1:]}
        models["full"] = cf.FairRegressor(method="twins", strength=0)
        gaps = {name: model.fit_to(training).predict(X[split:]) - y[split:] for name, model in models.items()}
        errors.append({name: np.sqrt((gap**2).mean()) for name, gap in gaps.items()})
    print(pd.DataFrame({"published": KUSNER, "mean of 20 splits": pd.DataFrame(errors).mean()}).round(3))


def adult() -> None:
    """Choose on the publisher's training rows, certify on its test rows, and time the predictions."""
    dataset = cf.datasets.load("adult")
    train, test = dataset.data[:32_561], dataset.data[32_561:]
    roles = {"protected": "sex", "target": "income", "graph": dataset.graph, "n_jobs": 1}
    found = cf.mitigate(train, remedies=["twins", "invariant", "invariant-unaware"], **roles)
    print(found)
    for name in dict.fromkeys([found.chosen, "invariant"]):
        result = cf.audit(found.models[name], test, **roles)
        print(
            f"{name}, on the test rows: {cf.certify(result, tolerance=0.05).verdict}; "
            f"1-AUC {result.performance['one_minus_auc']}, TCE {result.effect().tce}, "
            f"MAE {result.effect().mae}, flips {result.effect().flip_rate}"
        )
    many = test.sample(100_000, replace=True, random_state=0)
    for name in ("none", "invariant", "invariant-unaware", "twins"):
        one, all_rows = _seconds(found.models[name], many[:1], 20), _seconds(found.models[name], many, 1)
        print(f"{name}: one row {1000 * one:.1f} ms, 100,000 rows {all_rows:.2f} s")


def _seconds(model: cf.FairClassifier, rows: pd.DataFrame, repeats: int) -> float:
    start = time.process_time()
    for _ in range(repeats):
        model.predict_proba(rows)
    return (time.process_time() - start) / repeats


if __name__ == "__main__":
    parts = {part.__name__: part for part in (cases, real, kusner, adult)}
    for name in sys.argv[1:] or parts:
        start = time.process_time()
        parts[name]()
        print(f"[{name}: {time.process_time() - start:.0f} s of CPU]\n", flush=True)
