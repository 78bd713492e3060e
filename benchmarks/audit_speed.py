"""Twins and the whole audit of Adult, beside dowhy's SCM and one set of twins.

python benchmarks/audit_speed.py

Each is timed in a process of its own, after its imports, at its default number of threads. Sex, race, country
and age are roots, and every other column is caused by all before it.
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
JOBS = ("dowhy", "dowhy, one job", "twins", "audit")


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
    from causalfair.models import reference_model

    audit, model = (
        cf.audit,
        reference_model("classification").fit(adult.drop(columns="income"), adult["income"]),
    )
    return lambda: audit(model, adult, "sex", "income")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        work, started = prepare(sys.argv[1]), time.perf_counter()
        work()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{sys.argv[1]:16}{time.perf_counter() - started:6.1f} s{peak:6.2f} GB")
    else:
        for job in JOBS:
            subprocess.run([sys.executable, __file__, job], check=True)
