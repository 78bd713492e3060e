"""Repair of Adult against sex: what an adversary still sees, the cost, and the time beside a peer's.

Run: python benchmarks/repair.py (needs the `bench` extra)
"""

import time

import pandas as pd
from BlackBoxAuditing.repairers.GeneralRepairer import Repairer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import causalfair as cf

TRAINING_ROWS = 32_561


def held_out_auc(table: pd.DataFrame, labels: pd.Series, split: int) -> float:
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    model = HistGradientBoostingClassifier(max_iter=200, random_state=0).fit(table[:split], labels[:split])
    return roc_auc_score(labels[split:], model.predict_proba(table[split:])[:, 1])


def timed(work, repeats=1):
    """The result, and the least CPU time."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        times.append(time.process_time() - start)
    return result, min(times)


def black_box_auditing(features: pd.DataFrame) -> pd.DataFrame:
    rows = features.astype(object).fillna("?").to_numpy().tolist()
    repaired = Repairer(rows, features.columns.get_loc("sex"), 1.0, False).repair(rows)
    return pd.DataFrame(repaired, columns=features.columns).infer_objects()


def main() -> None:
    adult = cf.datasets.load("adult")
    features, rich = adult.data.drop(columns=adult.target), adult.data[adult.target] == adult.favorable
    sex = features["sex"]

    def report(name: str, table: pd.DataFrame) -> None:
        others, new = table.drop(columns="sex"), slice(TRAINING_ROWS, None)
        seen = held_out_auc(others, sex, TRAINING_ROWS)
        seen_in_new = held_out_auc(others[new], sex[new], len(others[new]) // 2)
        cost = 1 - held_out_auc(others, rich, TRAINING_ROWS)
        print(f"{name:18} sex AUC {seen:.3f} ({seen_in_new:.3f} within new rows)   income 1-AUC {cost:.3f}")

    report("none", features)
    for name, options in {
        "joint": {},
        "joint, amount 0.5": {"amount": 0.5},
        "geometric": {"method": "geometric"},
    }.items():
        repair = cf.Repair("sex", n_jobs=1, **options)
        _, seconds = timed(lambda repair=repair: repair.fit(features[:TRAINING_ROWS]))
        report(name, repair.transform(features))
        print(f"{'':18} fitted in {seconds:.2f} s")

    theirs, their_time = timed(lambda: black_box_auditing(features))
    report("BlackBoxAuditing", theirs)
    _, our_time = timed(lambda: cf.Repair("sex", method="combinatorial").fit_transform(features), 3)
    print(
        f"All {len(features):,} rows, by column: {our_time:.3f} s against {their_time:.1f} s, "
        f"{their_time / our_time:.0f} times as fast"
    )


if __name__ == "__main__":
    main()
