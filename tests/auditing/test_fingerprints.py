import json

import numpy as np
import pandas as pd
import pytest

import causalfair as cf
from causalfair.auditing.fingerprints import column_matches, matches, sketch, table_fingerprint

SCORES = np.random.default_rng(0).random(50_000)


@pytest.fixture(scope="module")
def stored():
    return json.loads(json.dumps(sketch(SCORES, 1.6e-6, block=1, bits=2)))


def test_noise_in_every_score_raises_no_alarm(stored):
    signs = np.random.default_rng(1).choice([-1, 1], len(SCORES))
    assert matches(stored, SCORES + 5.9e-7 * signs)
    assert matches(stored, SCORES.astype(np.float32).astype(float))


@pytest.mark.parametrize("change", [1.001e-6, -1.001e-6, 1.6e-6, 3.2e-6, 0.5, np.nan])
def test_any_one_score_that_moves_is_noticed(change):
    scores = SCORES[:300]
    stored = sketch(scores, 1.6e-6, block=1, bits=2)
    assert not any(matches(stored, scores + np.where(np.arange(300) == i, change, 0)) for i in range(300))


def test_a_sketch_takes_two_bits_a_score(stored):
    assert len(json.dumps(stored)) < 0.34 * len(SCORES)
    assert not matches(stored, SCORES[:-1])


@pytest.fixture(scope="module")
def table():
    rng, n = np.random.default_rng(0), 1500
    return pd.DataFrame(
        {
            "normal": rng.normal(size=n),
            "tiny": rng.lognormal(-7, 1, n),
            "money": rng.lognormal(10, 2, n).round(2),
            "single": rng.random(n).astype(np.float32),
            "whole": rng.integers(10**12, size=n),
            "holes": np.where(rng.random(n) < 0.2, np.nan, rng.integers(5, size=n)),
            "flag": rng.random(n) < 0.5,
            "job": pd.Categorical(rng.choice(["clerk", "chef", "éleveur", None], n)),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
        }
    )


def differing(table, other):
    return [c["name"] for c in table_fingerprint(table)["columns"] if not column_matches(c, other[c["name"]])]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx"])
def test_another_file_format_is_the_same_table(table, suffix, tmp_path):
    cf.write_table(table, tmp_path / f"table.{suffix}")
    assert differing(table, cf.read_table(tmp_path / f"table.{suffix}").data) == []


def test_pandas_own_round_trip_and_other_dtypes_are_the_same_table(table, tmp_path):
    table.to_csv(tmp_path / "table.csv")
    assert differing(table, pd.read_csv(tmp_path / "table.csv")) == []
    assert differing(table, table.convert_dtypes()) == []
    assert differing(table, table.astype(object)) == []


def test_one_changed_cell_is_named(table):
    row = int(np.flatnonzero(table["holes"].notna() & table["job"].notna())[700])
    cell = table.iloc[row]
    changes = {name: cell[name] * (1 + 1e-8) + 1e-9 * (name == "normal") for name in ("normal", "tiny")}
    changes |= {"money": cell["money"] + 0.01, "single": cell["single"] + 1e-6, "whole": cell["whole"] + 1}
    changes |= {"holes": np.nan, "flag": not cell["flag"], "job": "Chef", "day": pd.Timestamp("1999-01-01")}
    for name, value in changes.items():
        other = table.astype(object)
        other.loc[row, name] = value
        assert differing(table, other) == [name]


def test_an_scm_from_another_audit_is_refused(tmp_path):
    world = cf.datasets.make_world("linear", 200)
    cf.audit(world.score, world.data, "attribute", graph=world.graph, max_rows=50).save(tmp_path)
    assert cf.AuditResult.load(tmp_path).scm is not None
    cf.SCM(world.graph).fit(world.data[:150]).save(tmp_path / "scm.json")
    with pytest.raises(cf.CausalFairError, match="belongs to another audit"):
        cf.AuditResult.load(tmp_path)
