from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import causalfair as cf


def _chance(rows):
    return expit(0.2 * (rows["hours"] - 39) + 0.5 * rows["skill"] + 0.4 * (rows["job"] == "chef"))


@pytest.fixture(scope="package")
def planted():
    """Men work 8 hours more. The model reads hours, skill and job: never sex, nor the three noise columns."""
    rng, n = np.random.default_rng(0), 2000
    data = pd.DataFrame({"sex": rng.choice(["F", "M"], n, p=[0.4, 0.6]), "skill": rng.normal(size=n)})
    data["hours"] = 35 + 8 * (data["sex"] == "M") + rng.normal(0, 4, n)
    data["job"] = rng.choice(["clerk", "chef", "nurse", None], n, p=[0.4, 0.3, 0.2, 0.1])
    data = data.assign(random=rng.normal(size=n), constant=1, many=rng.integers(60, size=n).astype(str))
    data["hired"] = (rng.random(n) < _chance(data)).astype(int)
    graph = cf.CausalGraph([("sex", "hours")], nodes=list(data))
    return SimpleNamespace(data=data, graph=graph, model=_chance, noise=["random", "constant", "many"])


@pytest.fixture(scope="package")
def ranking(planted):
    methods = ["obscuring", "permutation", "coefficients", "trees", "retrain"]
    return cf.rank_features(planted.model, planted.data, "hired", graph=planted.graph, methods=methods)


@pytest.fixture(scope="package")
def chain():
    """a → b → c, linear. A unit of a adds 1 to the prediction itself, 2 through b and 3 through c."""
    rng, n = np.random.default_rng(1), 2000
    data = pd.DataFrame({"a": rng.permutation(np.arange(n) < 800).astype(int)})
    data["b"] = 2 * data["a"] + rng.normal(size=n)
    data["c"] = 0.5 * data["b"] + rng.normal(size=n)

    def model(rows):
        return rows["a"] + rows["b"] + 3 * rows["c"]

    return SimpleNamespace(data=data, graph=[("a", "b"), ("b", "c")], model=model)
