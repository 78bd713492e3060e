import sqlite3
import threading

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from causalfair.errors import ModelError
from causalfair.models import load_model
from causalfair.models.identity import row_ids


class Paid:
    counting = threading.Lock()

    def __init__(self, fails_after=np.inf, scale=100):
        self.rows, self.fails_after, self.scale = 0, fails_after, scale

    def __call__(self, rows):
        if self.rows >= self.fails_after:
            raise ConnectionError("down")
        with self.counting:
            self.rows += len(rows)
        return rows["pay"] / self.scale


def test_ids_depend_on_content_alone():
    rows = pd.DataFrame({"a": [1, 2, None], "b": ["x", None, "z"]})
    other = rows.astype({"a": "Int64", "b": "category"})[["b", "a"]].set_axis([5, 5, 0])
    assert_array_equal(row_ids(rows), row_ids(other))
    near = pd.DataFrame(
        {"a": ["x\ty", "x", "1", 1, "", None, 2**60, 2**60 + 1], "b": ["z", "y\tz", *"cccccc"]}
    )
    assert len(set(row_ids(near))) == len(near)
    assert row_ids(rows)[0] == "r16b6e48751026d191b53"  # files of scores and caches outlive a release


def test_each_distinct_row_is_sent_once(X, bind):
    paid = Paid()
    scorer, doubled = bind(load_model(paid, budget=1000)), pd.concat([X, X[::-1]])
    assert (scorer.costly, paid.rows, scorer.count_calls(doubled)) == (True, 0, 600)
    assert_array_equal(scorer.score(doubled), doubled["pay"] / 100)
    scorer.score(X)
    assert (paid.rows, scorer.count_calls(X), scorer.budget) == (600, 0, 400)


def test_the_budget_stops_before_anything_is_spent(X, bind):
    paid = Paid()
    with pytest.raises(ModelError, match=r"600 calls.*599 left"):
        bind(load_model(paid, budget=599)).score(X)
    assert paid.rows == 0


@pytest.mark.parametrize("workers", [1, 3])
def test_a_broken_run_resumes(X, bind, tmp_path, workers):
    options = {"cache": tmp_path / "answers", "batch_size": 50, "workers": workers}
    broken, mended = Paid(fails_after=200), Paid()
    with pytest.raises(ModelError, match="down"):
        bind(load_model(broken, **options)).score(X)
    scorer = bind(load_model(mended, **options))
    planned = scorer.count_calls(X)
    assert_array_equal(scorer.score(X), X["pay"] / 100)
    assert mended.rows == planned == 600 - broken.rows + 10
    assert b"clerk" not in options["cache"].read_bytes()


def test_the_cache_of_a_changed_model_is_refused(X, bind, tmp_path):
    bind(load_model(Paid(), cache=tmp_path / "answers")).score(X)
    with pytest.raises(ModelError, match="has changed"):
        bind(load_model(Paid(scale=101), cache=tmp_path / "answers")).score(X)


def test_another_file_is_never_used_as_a_cache(X, bind, tmp_path):
    (tmp_path / "people.csv").write_text("sex,pay\n" * 50)
    database = sqlite3.connect(tmp_path / "people.db")
    database.executescript("CREATE TABLE people (name)")
    database.close()
    for path in (tmp_path / "people.csv", tmp_path / "people.db"):
        before = path.read_bytes()
        with pytest.raises(ModelError, match="Choose another cache"):
            bind(load_model(Paid(), cache=path)).score(X)
        assert path.read_bytes() == before


def test_a_nan_is_asked_for_again(X, bind):
    answers = [0.5, np.nan]
    scorer = bind(load_model(lambda rows: [answers.pop()], budget=5))
    with pytest.raises(ModelError, match="NaN"):
        scorer.score(X[:1])
    assert scorer.score(X[:1]) == 0.5
