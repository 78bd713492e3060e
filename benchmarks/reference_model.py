"""The reference model against scikit-learn's boosting: held-out AUC and CPU seconds on one thread."""

import time

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits

import causalfair as cf
from causalfair.models import reference_model, resolve_outcome

SPLITS = 5


def measure(make, X, y, rows):
    results = []
    for seed in range(SPLITS):
        train, test, y_train, y_test = train_test_split(X, y, train_size=rows, stratify=y, random_state=seed)
        start = time.process_time()
        model = make().fit(train, y_train)
        seconds = time.process_time() - start
        results.append((roc_auc_score(y_test, model.predict_proba(test)[:, 1]), seconds))
    return np.mean(results, axis=0)


def main():
    print("| Data | Training rows | AUC | CPU s | scikit-learn's AUC | CPU s |\n|---|---|---|---|---|---|")
    for name, rows in [("adult", 30_000), ("adult", 100), ("compas", 4000), ("german", 700), ("heart", 200)]:
        example = cf.datasets.load(name)
        y = resolve_outcome(example.data, example.target, example.favorable).labels(example.data)
        X = example.data.drop(columns=example.target)
        categories = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        ours = measure(lambda: reference_model("classification"), X, y, rows)
        peer = measure(lambda: HistGradientBoostingClassifier(random_state=0), categories, y, rows)
        print(f"| {name} | {rows:,} | {ours[0]:.3f} | {ours[1]:.2f} | {peer[0]:.3f} | {peer[1]:.2f} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
