import numpy as np
import pandas as pd
import pytest


def make_staff(n=3000, seed=0):
    """A linear world. Being F costs 4 hours and, with that, 1.5 points of rating; race costs rating alone."""
    rng = np.random.default_rng(seed)
    age = rng.uniform(20, 60, n)
    female = rng.random(n) < 0.6 - (age - 20) / 100
    race = rng.choice(["a", "b", "c"], n, p=[0.5, 0.3, 0.2])
    hours = 40 - 4 * female + 0.1 * age + rng.normal(0, 3, n)
    rating = 0.25 * hours - 0.5 * female + (race == "b") - 2.0 * (race == "c") + rng.normal(0, 1, n)
    staff = pd.DataFrame(
        {"age": age, "sex": np.where(female, "F", "M"), "race": race, "hours": hours, "rating": rating}
    )
    return staff.assign(hired=(rng.random(n) < linear_score(staff)).astype(int))


def linear_score(rows):
    """The TCE of F is -0.05 directly, -0.04 through hours and -0.03 through rating."""
    return 0.5 - 0.05 * (rows["sex"] == "F") + 0.01 * (rows["hours"] - 42) + 0.02 * (rows["rating"] - 10)


@pytest.fixture(scope="session")
def staff():
    return make_staff()


@pytest.fixture(scope="session")
def model():
    return linear_score


@pytest.fixture(scope="session")
def edges():
    return [
        ("age", "sex"),
        ("age", "hours"),
        ("sex", "hours"),
        ("sex", "rating"),
        ("hours", "rating"),
        ("race", "rating"),
    ]


@pytest.fixture(scope="session")
def run(staff, model, edges):
    """Audit the staff, with any option replaced."""
    import causalfair as cf

    def audit(**options):
        usual = {"model": model, "data": staff, "protected": "sex", "target": "hired", "graph": edges}
        return cf.audit(**{**usual, **options})

    return audit


@pytest.fixture(scope="session")
def result(run):
    return run()
