"""Group rates with intervals, beside fairlearn's MetricFrame: `python benchmarks/group_rates.py [RESAMPLES]`.

Both get Adult by sex and race. Times are CPU seconds on one thread, after imports.
"""

import sys
import time

import numpy as np
from fairlearn import metrics
from threadpoolctl import threadpool_limits

import causalfair as cf
from causalfair.evaluation.performance import performance

RATES = ["selection_rate", "false_positive_rate", "false_negative_rate"]
RESAMPLES = int(sys.argv[1]) if sys.argv[1:] else 200


def main():
    data = cf.datasets.load("adult").data
    data["score"] = data.education_num / 40 + data.age / 250 + data.hours_per_week / 500

    start = time.process_time()
    theirs = metrics.MetricFrame(
        metrics={name: getattr(metrics, name) for name in RATES},
        y_true=(data.income == ">50K").astype(int),
        y_pred=(data.score >= 0.5).astype(int),
        sensitive_features=data[["sex", "race"]],
        n_boot=RESAMPLES,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )
    their_time = time.process_time() - start

    group_rates = cf.group_rates
    start = time.process_time()
    ours = group_rates(data, ["sex", "race"], scores="score", target="income").to_frame()
    our_time = time.process_time() - start

    ours = ours.set_index("group").loc[[" × ".join(key) for key in theirs.by_group.index]]
    print(f"fairlearn, {RESAMPLES} resamples: {their_time:.1f} s; causalfair: {our_time:.3f} s")
    print(f"{their_time / our_time:,.0f} times as fast")
    print(
        f"largest difference in a rate: {np.abs(ours[RATES].to_numpy() - theirs.by_group.to_numpy()).max():g}"
    )
    ends = [ours[[f"{name}_{end}" for name in RATES]].to_numpy() for end in ("low", "high")]
    differences = np.abs(np.array(ends) - [bounds.to_numpy() for bounds in theirs.by_group_ci])
    print(f"median difference in an interval's end: {np.median(differences):.4f}")

    rng = np.random.default_rng(0)
    scores = rng.random(1_000_000)
    labels = rng.random(len(scores)) < scores
    start = time.process_time()
    performance(scores, labels, "classification")
    print(f"1-AUC with its interval on a million rows: {time.process_time() - start:.2f} s")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
