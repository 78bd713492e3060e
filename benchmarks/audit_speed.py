"""Twins and the whole audit of Adult, beside dowhy's SCM and one set of twins.

python benchmarks/audit_speed.py

Each is timed in a process of its own, after its imports, at its default number of threads. The figure is the
median of three. For the twins, sex, race, country and age are roots, and every other column is caused by all
before it. The audits discover their graph; one is of the reference model, one of a scikit-learn Pipeline.
"""

import resource
import subprocess
import sys
import time
from itertools import combinations

import lightgbm  # noqa: F401  (imports are not timed)
import numpy as np
from realism import ADULT_ORDER

import causalfair as cf

EDGES = [edge for edge in combinations(ADULT_ORDER, 2) if edge[1] not in ADULT_ORDER[:4]]
JOBS = ("dowhy", "dowhy, one job", "twins", "audit", "audit, sklearn")
REPEATS = 3


def prepare(job):
    adult = cf.datasets.load("adult").data
    data = adult[ADULT_ORDER]
    if job.startswith("dowhy"):
        from dowhy_peer import as_codes, dowhy_twins

        codes = as_codes(data)
        return lambda: dowhy_twins(EDGES, codes, "sex", lambda sex: 1 - sex, -1 if job == "dowhy" else 1)
    if job == "twins":
        scm, other = cf.SCM(EDGES), np.where(data["sex"] == "Male", "Female", "Male")
        return lambda: scm.fit(data).counterfactual(data, {"sex": other})
    from speed_inputs import example

    from causalfair.models import reference_model

    audit, own = cf.audit, reference_model("classification")
    model = (
        own.fit(adult.drop(columns="income"), adult["income"]) if job == "audit" else example("adult").model()
    )
    return lambda: audit(model, adult, "sex", "income")


def measure(job):
    work, started = prepare(job), time.perf_counter()
    work()
    print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)


def main():
    runs = {job: [] for job in JOBS}
    for job in JOBS * REPEATS:
        found = subprocess.check_output([sys.executable, __file__, job], text=True)
        runs[job].append([float(figure) for figure in found.split()])
    peer = np.median(runs["dowhy"], axis=0)[0]
    for job, found in runs.items():
        (seconds, peak), each = np.median(found, axis=0), ", ".join(f"{run[0]:.1f}" for run in found)
        print(f"{job:16}{seconds:6.2f} s ({each}){peak:6.2f} GB   {seconds / peer:.3f} of dowhy's time")


if __name__ == "__main__":
    measure(sys.argv[1]) if len(sys.argv) > 1 else main()
