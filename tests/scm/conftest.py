from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import causalfair as cf

GRADES = ["none", "school", "college", "degree"]


def make_people(n, seed):
    """Every kind of column downstream of sex, with age as a confounder."""
    rng = np.random.default_rng(seed)
    age = rng.integers(18, 70, n)
    male = rng.random(n) < 0.4 + (age - 18) / 200
    years = np.digitize(0.6 * male + (age - 40) / 30 + rng.normal(size=n), [-0.7, 0.3, 1.2])
    married = rng.random(n) < 0.3 + 0.2 * male
    job = np.argmax(
        np.outer(male, [1, 0, -1, 0]) + np.outer(years, [0, 0.4, 0, -0.4]) + rng.gumbel(size=(n, 4)), axis=1
    )
    hours = np.round(38 + 6 * male + 8 * rng.normal(size=n)).clip(5, 80)
    people = pd.DataFrame(
        {
            "age": age,
            "sex": np.where(male, "Male", "Female"),
            "years": 8 + 3 * years,
            "grade": np.array(GRADES)[years],
            "role": np.where(married, np.where(male, "husband", "wife"), "single"),
            "job": np.array(["craft", "office", "care", "sales"])[job],
            "union": rng.random(n) < 0.2 + 0.2 * male,
            "children": rng.poisson(np.exp(0.5 - 0.4 * male)),
            "hours": np.where(rng.random(n) < 0.5, 40, hours).astype(int),
            "gain": np.where(
                rng.random(n) < 0.06 + 0.08 * male, np.exp(7 + rng.normal(size=n)).round(2), 0.0
            ),
            "wage": np.exp(2.5 + 0.3 * male + 0.1 * years + 0.4 * rng.normal(size=n)),
            "share": rng.beta(2 + male, 3, n),
        }
    )
    people["wage"] = people["wage"].mask(rng.random(n) < 0.2 - 0.12 * male)
    people["job"] = people["job"].mask(rng.random(n) < 0.05)
    return people


def full_graph(people):
    return list(combinations(people.columns, 2))


@pytest.fixture(scope="session")
def make():
    """(people, their graph) for a size and a seed."""
    return lambda n, seed: (people := make_people(n, seed), full_graph(people))


@pytest.fixture(scope="session", params=[0, 1])
def fitted(request):
    people = make_people(3000, request.param)
    return people, cf.SCM(full_graph(people)).fit(people)
