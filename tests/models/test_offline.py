import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from causalfair.errors import DataError, ModelError
from causalfair.models import load_model, resolve_outcome
from causalfair.models.offline import ID, read_scores, write_rows_to_score


@pytest.fixture
def returned(loans, pipeline, tmp_path):
    assert write_rows_to_score(pd.concat([loans, loans]), tmp_path / "rows.csv", target="loan") == 600
    rows = pd.read_csv(tmp_path / "rows.csv")
    assert "loan" not in rows
    return rows.assign(score=pipeline.predict_proba(rows)[:, 0]).sample(frac=1, random_state=0)


@pytest.fixture
def finish(loans, tmp_path):
    def scores(table, output=None, **style):
        table.to_csv(tmp_path / "scores.csv", index=False, **style)
        return read_scores(tmp_path / "scores.csv", loans, resolve_outcome(loans, "loan"), output).score(
            loans
        )

    return scores


def test_the_scores_equal_the_models(returned, finish, truth):
    assert_allclose(finish(returned), truth, rtol=0, atol=1e-12)
    assert_allclose(finish(returned, sep=";", decimal=",", encoding="utf-16"), truth, rtol=0, atol=1e-12)
    assert_allclose(finish(returned[[ID, "score"]].rename(columns={"score": "p"})), truth, rtol=0, atol=1e-12)
    assert_allclose(finish(pd.concat([returned, returned[:5]]).assign(note="ok")), truth, rtol=0, atol=1e-12)
    assert_allclose(finish(returned.assign(p=returned["score"], score=0), "p"), truth, rtol=0, atol=1e-12)
    assert_allclose(finish(returned.rename(columns=str.upper)), truth, rtol=0, atol=1e-12)
    by_class = returned[[ID]].assign(denied=1 - returned["score"], approved=returned["score"])
    assert_allclose(finish(by_class), truth, rtol=0, atol=1e-12)
    labels = returned.assign(score=np.where(returned["score"] > 0.5, "approved", "denied"))
    assert_array_equal(finish(labels), truth > 0.5)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows.assign(**{ID: rows[ID].mask(rows.index < 2)}), "lacks 2 of"),
        (lambda rows: rows[3:], "lacks 3 of the 600 rows"),
        (lambda rows: rows.drop(columns=ID), "no column 'causalfair_id'"),
        (lambda rows: rows.drop(columns="score"), "has no scores"),
        (lambda rows: rows.assign(**{ID: rows[ID].to_numpy()[::-1]}), "sorted apart from their ids"),
        (lambda rows: rows.assign(pay=rows["pay"].round()), "for 'pay', but was written with"),
        (lambda rows: rows.assign(score=rows["score"].mask(rows.index < 2)), "no score for 2 rows"),
        (lambda rows: pd.concat([rows, rows[:1].assign(score=0.5)]), "different scores"),
        (lambda rows: rows.assign(score=rows["score"] * 100), "not probabilities"),
    ],
)
def test_a_file_that_does_not_match(returned, finish, spoil, message):
    with pytest.raises(ModelError, match=message):
        finish(spoil(returned))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_awkward_values_survive_the_trip(bind, tmp_path, suffix):
    from causalfair.data.reading import read_table
    from causalfair.data.writing import write_table

    data = pd.DataFrame(
        {
            "job": ["=1+1", "NA", None, " Chef", "chef", "?"],
            "zip": ["007", "010", "1", "2", "3", "4"],
            "member": [True, False] * 3,
            "day": pd.date_range("2020-01-01", periods=6),
            "pay": [1 / 3, np.nan, 1e-9, 1e15, 5, 6],
            "n": range(6),
        }
    )
    path = tmp_path / f"rows{suffix}"
    write_rows_to_score(data, path)
    rows = read_table(path).data
    write_table(rows.assign(score=rows["n"] / 8), path)
    assert_array_equal(bind(load_model(path), data, None).score(data), data["n"] / 8)


def test_the_rows_never_replace_an_input(X, tmp_path):
    (tmp_path / "data.csv").write_text("mine")
    with pytest.raises(DataError, match="is an input"):
        write_rows_to_score(X, tmp_path / "data.csv", inputs=[tmp_path / "data.csv"])
