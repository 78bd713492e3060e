"""Accuracy and time of the statistics that need no twins: `python benchmarks/gaps.py [PART ...]`.

The parts are effect, decompose, compas, proxies and certificate. Times are CPU seconds on one thread.
"""

import sys
import time
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import wasserstein_distance
from threadpoolctl import threadpool_limits

import causalfair as cf
from causalfair.data.columns import encode
from causalfair.data.inference import infer_columns
from causalfair.data.worlds import WORLDS, make_world
from causalfair.evaluation.doubly_robust import adjusted_effect

RUNS = 20
KINDS = list(enumerate(WORLDS * 4, start=1000))


def timed(work, *arguments, **options):
    start = time.process_time()
    return work(*arguments, **options), time.process_time() - start


def covers(interval, truth):
    return interval.low <= truth <= interval.high


def effect_on(data, confounders, y):
    columns = infer_columns(data[confounders])
    return adjusted_effect(encode(data, columns), columns, confounders, data.attribute == "B", y)


def effect_run(people, if_b, if_a):
    data = people.data
    found = effect_on(data, people.confounders, people.score(data))
    fair = effect_on(data, people.confounders, people.fair_score(data))
    return {
        "covered": covers(found.interval(), if_b.mean() - if_a.mean()),
        "W1 bound": found.wasserstein_low(),
        "fair model, bound over 0": fair.wasserstein_low() > 0,
        "overlap ok": found.overlap.ok,
    }


def effect():
    runs = []
    for (share, sizes), (seed, kind) in product(((0.4, (100, 500, 5000)), (0.01, (5000,))), KINDS):
        world = make_world(kind, random_state=seed, share=share, confounded=True)
        everyone = world.sample(150_000)
        if_b, if_a = (world.score(everyone.twins(group)) for group in "BA")
        distance = wasserstein_distance(if_b, if_a)
        for rows, repeat in product(sizes, range(7)):
            run = effect_run(world.sample(rows, 100 * seed + repeat + 2), if_b, if_a)
            run["W1 bound too high"] = run.pop("W1 bound") > distance
            runs.append({"rows": rows, "group share": share, **run})
    print(pd.DataFrame(runs).groupby(["rows", "group share"]).mean().round(3).to_string())
    for rows in (5000, 48_000):
        rng = np.random.default_rng(0)
        data = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
        data["attribute"] = np.where(rng.random(rows) < expit(data.a), "B", "A")
        y = np.sin(2 * data.a) + data.b * data.c + rng.normal(size=rows)
        print(f"{rows} rows, 3 continuous confounders: {timed(effect_on, data, list('abc'), y)[1]:.3f} s")


def true_parts(world):
    """The parts of the gap in the true score, from the twins of many people."""
    everyone = world.sample(100_000)
    data, reference = everyone.data, everyone.data.attribute == "A"
    own = world.score(data[reference]).mean()
    swapped = world.score(data[reference].assign(attribute="B")).mean()
    twins, group = world.score(everyone.twins("B")[reference]).mean(), world.score(data[~reference]).mean()
    return {
        "gap": group - own,
        "direct": swapped - own,
        "indirect": twins - swapped,
        "spurious": group - twins,
    }


def decompose():
    runs = []
    for seed, kind in KINDS:
        world = make_world(kind, random_state=seed, confounded=True, direct=0.5)
        truth = true_parts(world)
        for rows, repeat in product((500, 5000), range(4)):
            data = world.sample(rows, 100 * seed + repeat + 2).data
            split = cf.decompose(data, "attribute", "y", group="B", confounders=world.confounders)
            covered = {part: covers(getattr(split, part), value) for part, value in truth.items()}
            errors = {f"{part} error": abs(getattr(split, part).value - truth[part]) for part in truth}
            runs.append({"rows": rows, "kind": kind, **covered, **errors, "identified": split.identified})
    for by in ("rows", ["rows", "identified"], "kind"):
        print(pd.DataFrame(runs).groupby(by).mean(numeric_only=True).round(3).to_string())


def compas():
    data = cf.datasets.load("compas", all_columns=True).data
    mediators = ["juv_fel_count", "juv_misd_count", "juv_other_count", "priors_count", "c_charge_degree"]
    roles = {"reference": "Caucasian", "confounders": ["age", "sex"], "mediators": mediators}
    print(cf.decompose(data, "race", "two_year_recid", **roles).to_frame().round(3))
    print(cf.decompose(data, "race", scores=data.decile_score > 4, **roles).to_frame().round(3))


def noise_table(rows, columns, seed, share=0.4):
    rng = np.random.default_rng(seed)
    draws = (
        rng.normal,
        lambda size: rng.poisson(0.3, size),
        lambda size: rng.integers(40, size=size).astype(str),
    )
    noise = {f"x{i}": draws[i % 3](size=rows) for i in range(columns)}
    return pd.DataFrame(noise).assign(a=rng.random(rows) < share)


def proxies():
    for rows, share in ((200, 0.4), (5000, 0.4), (5000, 0.01)):
        scans = [cf.scan_proxies(noise_table(rows, 21, seed, share), "a").to_frame() for seed in range(100)]
        found = pd.concat(scans)
        covered = found.low.le(0.5) & found.high.ge(0.5)
        single = found.partner.isna()
        print(
            f"noise, {rows} rows, share {share}: chance is in {covered[single].mean():.3f} of the features' "
            f"intervals and {covered[~single].mean():.3f} of the pairs'; "
            f"{np.mean([scan.found.any() for scan in scans]):.2f} of scans flag something"
        )
    data = noise_table(100_000, 150, 0)
    data["a"] = data.x0 * data.x3 > 0
    scan, seconds = timed(cf.scan_proxies, data, "a")
    print(f"150 columns, 100,000 rows: {seconds:.1f} s; first is {scan.proxies[0].features}")


def certificate():
    # Selecting 25% of a group whose one telling feature is shifted by 0.2 gives an impact ratio of 0.787.
    for rows, shift in ((500, 0.2), (2000, 0.2), (8000, 0.2), (8000, 0.0), (8000, 0.6)):
        verdicts = []
        for seed in range(RUNS):
            data = noise_table(rows, 4, seed)
            data["x0"] -= shift * data.a
            verdicts.append(cf.certify_data(data, "a", n_jobs=1).verdict)
        print(f"{rows} rows, shift {shift}: {pd.Series(verdicts).value_counts().to_dict()}")
    adult = cf.datasets.load("adult").data
    found, seconds = timed(cf.certify_data, adult, "sex", target="income", n_jobs=1)
    print(f"Adult, sex: {found.verdict}, balanced error {found.findings[0].ber}, {seconds:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (effect, decompose, compas, proxies, certificate)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            print(f"\n{name}", flush=True)
            parts[name]()
