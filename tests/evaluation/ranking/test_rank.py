import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import causalfair as cf
from causalfair.errors import CausalFairError, ModelError
from causalfair.evaluation.ranking import causes
from causalfair.evaluation.ranking.rivals import rival_graphs
from causalfair.graph import Evidence
from causalfair.models import Scorer

HALVES_APART = 2 * np.sqrt(2 / np.pi)  # the means of a standard normal's halves


def true_twins(data):
    men = data["sex"] == "M"
    return data.assign(sex=np.where(men, "F", "M"), hours=data["hours"] + np.where(men, -8, 8))


def test_total_finds_a_cause_that_the_model_sees_only_through_a_proxy(planted, ranking):
    p, q = planted.model(planted.data), planted.model(true_twins(planted.data))
    hellinger = np.sqrt(1 - np.sqrt(p * q) - np.sqrt((1 - p) * (1 - q))).mean()
    sex = ranking.to_frame().loc["sex"]
    assert (sex["direct"], sex["missed"], sex["comparison"]) == (0, 1, "F vs M")
    assert 0.8 * hellinger < sex["total_low"] <= hellinger <= sex["total_high"] < 1.2 * hellinger
    assert sex["tce_low"] <= -(q - p).abs().mean() <= sex["tce_high"]
    assert sex["mae"] == pytest.approx(-sex["tce"])
    assert sex["one_minus_auc"] == pytest.approx(1 - roc_auc_score(planted.data["hired"], q), abs=0.02)
    assert ranking.only_causal == ["sex"]
    assert ranking.performance["one_minus_auc"].value == pytest.approx(
        1 - roc_auc_score(planted.data["hired"], p)
    )


def test_tiers_are_enough(planted):
    tiers = [["sex", *planted.noise], ["skill", "job"], ["hours"]]
    found = cf.rank_features(planted.model, planted.data, "hired", tiers=tiers)
    assert found.only_causal == ["sex"]
    assert (found.to_frame().loc[planted.noise, "total_low"] == 0).all()


def test_with_no_knowledge_sex_is_taken_as_a_root(planted):
    found = cf.rank_features(planted.model, planted.data, "hired", max_rows=300)
    assert found.only_causal == ["sex"]
    assert "set at birth: 'sex'" in found.notes[0]


def test_noise_gets_nothing_under_any_method(planted, ranking):
    noise = ranking.to_frame().loc[planted.noise]
    exact = ["direct", "total", "total_natural", "mae", "permutation", "coefficients", "trees", "retrain"]
    assert (noise[exact] == 0).all(axis=None)
    assert (noise["obscuring_low"] <= 0).all()


def test_edges_from_noise_that_are_not_there_stay_within_the_error():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(400, 11))).add_prefix("x")
    graph = [(name, "x0") for name in data.columns[1:]]
    table = cf.rank_features(lambda rows: expit(rows["x0"]), data, graph=graph).to_frame().drop("x0")
    assert table["total"].max() > 0  # chance let a parent in
    assert (table["total_low"] == 0).all()
    assert (table["total_high"] > 0).all()  # and one that was left out may still be a weak cause


def test_a_linear_world_matches_its_closed_forms(chain):
    found = cf.rank_features(chain.model, chain.data, graph=chain.graph)
    table = found.to_frame()
    assert found.settings["divergence"] == "wasserstein"
    assert table.loc["a", "direct"] == pytest.approx(1)
    assert table.loc["a", "total_low"] < 6 < table.loc["a", "total_high"]
    assert table.loc["a", "tce"] == pytest.approx(6, rel=0.06)
    assert table.loc["a", "missed"] == pytest.approx(5 / 6, abs=0.02)
    assert table.loc["b", "total"] == pytest.approx(2.5 * table.loc["b", "direct"], rel=0.05)
    assert table.loc["c", "direct"] == pytest.approx(3 * chain.data["c"].std() * HALVES_APART, rel=0.04)
    assert table.loc["c", "total"] == table.loc["c", "direct"]
    # In an additive model, a second swap does what it would do alone.
    assert table.loc["a", "natural_direct"] == pytest.approx(2)
    assert table.loc["a", "natural_indirect"] == pytest.approx(
        table.loc[["b", "c"], "direct"].sum(), rel=0.07
    )
    assert table["total_natural"].tolist() == pytest.approx(
        table["natural_direct"] + table["natural_indirect"]
    )
    assert list(found.double_swaps.index) == [("a", "b"), ("a", "c"), ("b", "c")]


def test_the_total_is_less_sure_than_the_rows_alone_say(chain):
    a = cf.rank_features(chain.model, chain.data, graph=chain.graph).to_frame().loc["a"]
    error = 2.5 / np.sqrt(2000 * 0.4 * 0.6)  # of a → b alone; every row's change is the same
    assert 2 * error < a["total_high"] - a["total_low"] < 20 * error


def test_the_interval_counts_that_new_values_come_from_a_sample_too():
    def covers(seed):
        data = pd.DataFrame({"x": np.random.default_rng(seed).normal(size=50)})
        found = cf.rank_features(lambda rows: 2 * rows["x"], data, graph=cf.CausalGraph(), random_state=seed)
        return found.figures["x"]["direct"].low < 2 * HALVES_APART < found.figures["x"]["direct"].high

    assert sum(map(covers, range(40))) >= 35


def test_the_order_follows_the_true_total_effects():
    rng, count = np.random.default_rng(3), 9
    weights = np.triu(rng.uniform(-1, 1, (count, count)) * (rng.random((count, count)) < 0.4), 1)
    reach, slopes = np.linalg.inv(np.eye(count) - weights), rng.uniform(-1, 1, count)
    data = pd.DataFrame(rng.normal(size=(2000, count)) @ reach).add_prefix("x")
    graph = cf.CausalGraph([(f"x{a}", f"x{b}") for a, b in np.argwhere(weights)], nodes=list(data))
    table = cf.rank_features(lambda rows: rows @ slopes, data, graph=graph).to_frame().loc[list(data)]
    assert spearmanr(table["total"], np.abs(reach @ slopes) * data.std()).statistic >= 0.9


def test_a_stated_order_gives_the_mediators(chain):
    found = cf.rank_features(chain.model, chain.data, graph=chain.graph, order=["c", "a"], max_rows=100)
    assert list(found.double_swaps.index) == [("c", "a")]


def test_an_open_direction_gives_a_range(chain):
    found = cf.rank_features(
        lambda rows: rows["c"], chain.data[["b", "c"]] - chain.data[["a"]].values * [2, 1]
    )
    b = found.to_frame().loc["b"]
    assert b["total_min"] == pytest.approx(0, abs=0.05)
    assert b["total_max"] == pytest.approx(0.5 * HALVES_APART, abs=0.1)
    assert found.only_causal == []
    assert "In other graphs" in repr(found)


def test_every_open_edge_is_turned_in_some_rival():
    edges = [("a", "b"), ("b", "c"), ("a", "c")]
    graph = cf.CausalGraph(edges, evidence=Evidence(("a", "b", "c"), undecided=frozenset(edges)))
    assert [rival.order for rival in rival_graphs(graph)] == [("c", "b", "a")]


def test_the_swap_ratio_and_the_distortion_limit(chain):
    def table(**options):
        return cf.rank_features(
            chain.model, chain.data, graph=chain.graph, max_rows=500, **options
        ).to_frame()

    part, limited = table(swap_ratio=0.3), table(distortion=0.1)
    assert part.loc["a", "direct"] == pytest.approx(0.3)
    assert part.loc["a", "tce"] == pytest.approx(6, rel=0.06)
    assert limited.loc["a", "direct"] == pytest.approx(1)
    assert 0 < limited.loc["c", "mae"] < 3 * 0.1 * np.ptp(chain.data["c"])


@pytest.mark.parametrize("divergence", ["hellinger", "wasserstein"])
def test_between_distributions_a_swap_that_cancels_is_within_its_error(planted, divergence):
    options = {"graph": planted.graph, "divergence": divergence, "paired": False, "max_rows": 400}
    skewed = planted.data.assign(job=planted.data["job"].where(planted.data["job"] == "chef", "other"))
    table = cf.rank_features(planted.model, skewed, "hired", **options).to_frame()
    assert table.loc["skill", "direct"] > 0 == table.loc["skill", "direct_low"]


def test_stability_is_reported_across_divergences_ratios_and_resamples(ranking):
    assert ranking.stability.groupby("across").size().to_dict() == {
        "divergence": 7,
        "ratio": 4,
        "resamples": 2,
    }
    assert ranking.stability.loc[["ratio", "resamples"]].min(axis=None) > 0.9
    table = ranking.to_frame()
    assert table["rank"].between(table["rank_best"], table["rank_worst"]).all()


def test_the_scm_is_fitted_once_and_no_row_is_sent_twice(planted, monkeypatch):
    fits, batches, fit = [], [], causes.fit_equations
    monkeypatch.setattr(causes, "fit_equations", lambda *a, **k: fits.append(1) or fit(*a, **k))

    def model(rows):
        batches.append(rows)
        return planted.model(rows)

    cf.rank_features(model, planted.data, "hired", graph=planted.graph, max_rows=200)
    assert len(fits) == 1
    assert len(batches[3:]) <= 3  # the first three are the model's trial
    assert not pd.concat(batches[3:]).duplicated().any()


class Paid(Scorer):
    task, description, costly, may_abstain = "classification", "a paid model", True, True

    def __init__(self, model, calls):
        self.model, self.calls = model, calls

    def score(self, frame):
        self.calls -= len(frame)
        return np.where(frame["hours"] % 1 < 0.1, np.nan, self.model(frame))

    @property
    def budget(self):
        return self.calls


def test_a_paid_model_that_abstains_is_ranked_within_its_budget(planted):
    paid, options = (
        Paid(planted.model, 6000),
        {"graph": planted.graph, "methods": ["permutation", "obscuring"]},
    )
    found = cf.rank_features(paid, planted.data, "hired", **options)
    assert paid.calls >= 0
    assert 10 < found.rows["scored"] < 100
    assert found.only_causal == ["sex"]
    assert (found.to_frame().loc[planted.noise, "direct"] == 0).all()
    poor = Paid(planted.model, 50)
    with pytest.raises(ModelError, match="budget has 50 left"):
        cf.rank_features(poor, planted.data, "hired", graph=planted.graph)
    assert poor.calls == 50


def test_scores_that_run_the_wrong_way_stop_the_ranking(planted):
    with pytest.raises(ModelError, match="wrong way round"):
        cf.rank_features(lambda rows: 1 - planted.model(rows), planted.data, "hired", graph=planted.graph)


def test_a_model_that_gives_only_decisions(planted):
    found = cf.rank_features(
        lambda rows: planted.model(rows) > 0.5, planted.data, "hired", graph=planted.graph
    )
    assert found.only_causal == ["sex"]


def test_a_name_that_the_model_reads_is_ranked(planted):
    data = planted.data[["sex", "hours"]].assign(name=[f"person {i}" for i in range(2000)])
    found = cf.rank_features(
        lambda rows: rows["name"].str.endswith("7") * 0.5, data, graph=[("sex", "hours")]
    )
    assert found.to_frame().index[0] == "name"
    assert "The model reads 'name'" in found.notes[0]


def test_dtypes_the_index_and_the_order_of_columns_change_nothing(planted):
    data = planted.data[:500]
    other = data.astype({"sex": "category", "job": object, "many": "string", "hired": "Int64"})
    other = other.set_axis([7] * 500).iloc[:, ::-1]
    before = other.copy()
    first, second = (cf.rank_features(planted.model, d, "hired", graph=planted.graph) for d in (data, other))
    pd.testing.assert_frame_equal(first.to_frame(), second.to_frame())
    pd.testing.assert_frame_equal(other, before)


def test_a_target_that_causes_features_carries_effects_on():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"smokes": rng.integers(2, size=1000)})
    data["well"] = (rng.random(1000) < 0.8 - 0.6 * data["smokes"]).astype(int)
    data["lungs"] = 2 * data["well"] + rng.normal(size=1000)
    graph = [("smokes", "well"), ("well", "lungs")]
    found = cf.rank_features(lambda rows: expit(rows["lungs"]), data, "well", favorable=1, graph=graph)
    assert found.only_causal == ["smokes"]


def test_without_a_model_only_held_out_rows_are_scored(planted):
    found = cf.rank_features(None, planted.data, "hired", graph=planted.graph)
    assert found.rows["scored"] == 1000
    assert set(found.to_frame().index[:2]) == {"sex", "hours"}
    assert "reference model" in found.notes[0]


@pytest.mark.slow
def test_a_ranking_repeats_in_another_process():
    code = (
        "import json, causalfair as cf; d = cf.datasets.load('german').data.iloc[:, -8:]; "
        "print(json.dumps(cf.rank_features(None, d, d.columns[-1], methods='obscuring').to_dict()))"
    )
    runs = [
        subprocess.check_output([sys.executable, "-c", code], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    ]
    assert json.loads(runs[0]) == json.loads(runs[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"divergence": "helinger"}, "Did you mean 'hellinger'"),
        ({"divergence": "hellinger"}, "this model is a regressor"),
        ({"methods": "shapp"}, "Did you mean 'shap'"),
        ({"methods": "retrain"}, "needs the outcomes"),
        ({"swap_ratio": 50}, "at most 1"),
        ({"max_rows": 2}, "from 10 up"),
        ({"order": ["a", "bb"]}, "Did you mean 'b'"),
        ({"tiers": [["a"], ["bb"]]}, "Did you mean 'b'"),
        ({"graph": [("a", "bb")]}, "named in the graph"),
        ({"graph": [("a", "b")], "tiers": ["a", "b"]}, "already says"),
    ],
)
def test_bad_options_name_their_cure(chain, options, message):
    with pytest.raises(CausalFairError, match=message):
        cf.rank_features(chain.model, chain.data, **options)
