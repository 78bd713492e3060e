import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import causalfair as cf
from causalfair.data.case_studies import make_case
from causalfair.errors import DataError, MissingExtraError, ModelError
from causalfair.mitigation.benchmark import entrants
from causalfair.mitigation.benchmark.result import Benchmark

QUICK = {
    "cases": "fair_observable",
    "sets": 3,
    "methods": "constant",
    "base": LogisticRegression(),
    "n_jobs": 1,
}


class Counting(LogisticRegression):
    fits, most = 0, np.inf

    def fit(self, X, y):
        if Counting.fits >= Counting.most:
            raise KeyboardInterrupt
        Counting.fits += 1
        return super().fit(X, y)


def test_figures_have_their_closed_forms():
    run = cf.benchmark({"reads Xb": lambda X, y, protected: lambda rows: -rows["Xb"]}, **QUICK)
    records = run.to_frame().set_index("method")
    weights = [make_case("fair_observable", random_state=seed).weights["A"] for seed in range(3)]
    np.testing.assert_allclose(-records.loc["reads Xb", "tce"], weights)
    np.testing.assert_allclose(records.loc["reads Xb", "mae"], weights)
    assert records.loc["constant", ["mae", "one_minus_auc"]].mean().tolist() == [0, 0.5]
    assert records.loc["constant", "on_front"].all()


def test_an_interrupted_run_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(Counting, "fits", 0)
    monkeypatch.setattr(Counting, "most", 2)
    with pytest.raises(KeyboardInterrupt):
        cf.benchmark(Counting(), resume=tmp_path, **QUICK)
    Counting.most = np.inf
    resumed = cf.benchmark(Counting(), resume=tmp_path, **QUICK)
    assert Counting.fits == 3
    assert resumed.records == cf.benchmark(Counting(), **QUICK).records
    assert cf.benchmark(Counting(fit_intercept=False), resume=tmp_path, **QUICK).records != resumed.records


def test_the_attribute_is_named_to_an_estimator_that_asks():
    run = cf.benchmark(cf.FairClassifier(LogisticRegression()), **QUICK)
    assert run.summary().loc[("case studies", "your FairClassifier"), "spread"] < 0.03


def test_the_command_runs_every_baseline(cli, tmp_path):
    methods = [name for name in entrants.ENTRANTS if name != "FairPFN"]
    status, printed, _ = cli(
        "benchmark",
        "--cases",
        "direct_effect",
        "--sets",
        1,
        "--methods",
        ",".join(methods),
        "--out",
        tmp_path,
    )
    assert status == 0
    assert all(name in printed for name in methods)
    run = Benchmark.load(tmp_path)
    errors = run.summary().loc["case studies", "mae"]
    assert errors["unfair"] > errors["FairClassifier"] >= errors["level 1"] == 0
    assert errors["random"] == pytest.approx(1 / 3, abs=0.08)
    assert run.plot(case="direct_effect").get_title("left") == "Direct effect"


def test_a_method_whose_extra_is_missing_is_left_out_with_a_note(monkeypatch):
    def absent(task):
        raise MissingExtraError("Install it.")

    monkeypatch.setitem(entrants.ENTRANTS, "constant", absent)
    assert cf.benchmark(**QUICK).notes == ["constant was left out. Install it."]


def test_bad_input_is_explained():
    with pytest.raises(DataError, match="Did you mean 'law_school'"):
        cf.benchmark(cases="lawschool")
    with pytest.raises(ModelError, match=r"'broken' failed on fair_observable 0.*one finite score"):
        cf.benchmark({"broken": lambda X, y, protected: lambda rows: [0.5]}, **QUICK)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["law_school", "adult"])
def test_on_real_data_the_default_beats_exponentiated_gradient(shared_data, name):
    table = cf.benchmark(cases=name, methods=["exponentiated gradient", "FairClassifier"]).summary().loc[name]
    ours, theirs = table.loc["FairClassifier"], table.loc["exponentiated gradient"]
    assert ours["abs_tce"] <= 0.01
    assert ours["mae"] < theirs["mae"]
    assert ours["one_minus_auc"] <= theirs["one_minus_auc"]
