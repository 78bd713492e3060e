import json
import pickle

import numpy as np
import pytest

import causalfair as cf


def test_the_saved_audit_has_the_promised_shape(result, staff, tmp_path):
    result.save(tmp_path)
    stored = json.loads((tmp_path / "audit.json").read_text(encoding="utf-8"))
    assert stored == result.to_dict() and stored["format"] == 1
    assert (stored["rows"]["read"], stored["rows"]["used"]) == (3000, 3000)
    assert [effect["method"] for effect in stored["effects"]] == ["scm", "swap"]
    figures = [effect[name] for effect in stored["effects"] for name in ("tce", "mae", "flip_rate")]
    for figure in [*figures, stored["performance"]["one_minus_auc"]]:
        assert figure["low"] <= figure["value"] <= figure["high"]
    texts = "".join(path.read_text(encoding="utf-8") for path in tmp_path.iterdir())
    assert not any(f"{hours:.8f}"[:-1] in texts for hours in staff["hours"].head(200))


def test_a_loaded_audit_is_whole_but_holds_no_people(result, staff, tmp_path):
    result.save(tmp_path)
    for loaded in (cf.AuditResult.load(tmp_path), pickle.loads(pickle.dumps(result))):
        assert loaded.to_dict() == result.to_dict() and str(loaded) == str(result)
        assert loaded.effect().mae.interval(0.8) == result.effect().mae.interval(0.8)
        assert loaded.scm.counterfactual(staff, {"sex": "F"}).equals(
            result.scm.counterfactual(staff, {"sex": "F"})
        )
        with pytest.raises(cf.CausalFairError, match="no person's rows"):
            loaded.people()


def test_each_persons_change(result, staff, model):
    people = result.people()
    assert people.index.equals(staff.index) and np.allclose(people["score"], model(staff))
    sign = np.where(staff["sex"] == "F", 1, -1)
    assert np.allclose(people["swap_score"] - people["score"], 0.05 * sign)
    assert np.abs(people["change"] - 0.12 * sign).mean() < 0.006


def test_the_most_affected_stand_above_their_twins(run, staff):
    def model(rows):
        return 1 / (1 + np.exp(42 - rows["hours"]))

    result = run(model=model, target=None)
    top = result.most_affected(4)
    assert np.allclose(top["score"], model(top))
    people, twins = (top.xs(role, level=2) for role in ("person", "twin"))
    assert (people["sex"] != twins["sex"]).all() and people["age"].equals(twins["age"])
    assert list(people.index.get_level_values("row")) == list(
        result.people()["change"].abs().nlargest(4).index
    )


def test_plots_show_the_figures(result):
    ax = result.plot()
    drawn = [line.get_xdata()[0] for line in ax.lines if len(line.get_xdata()) == 1]
    assert drawn == pytest.approx([-0.05, result.effect().tce.value])
    assert [label.get_text() for label in result.plot_split().get_yticklabels()] == [
        "whole TCE",
        "direct",
        "hours",
        "rating",
    ]
    assert "as F" in result.plot_changes().get_xlabel()


def test_markup_stays_text(run, staff, edges, tmp_path):
    data = staff.assign(sex=staff["sex"].replace({"F": "<script>$x^$"}))
    result = run(data=data, model=lambda rows: rows["hours"] / 100, target=None)
    result.save(tmp_path)
    for page in (result._repr_html_(), (tmp_path / "report.html").read_text(encoding="utf-8")):
        assert "<script>" not in page and "&lt;script&gt;" in page


def test_the_summary_explains_away_only_an_effect_that_is_there(result, run, staff):
    assert "explain that away" in result._repr_html_()
    fair = run(model=lambda rows: rows["age"] * 0 + 0.5, data=staff.head(400))
    assert "explain that away" not in fair._repr_html_()


def test_the_summary_says_that_the_check_counts_allowed_mediators(run, staff):
    assert "counts the allowed mediators too" in run(allowed="hours", data=staff.head(400))._repr_html_()


def test_a_lone_person_is_not_trusted_to_be_furthest_apart(run, staff):
    data = staff.head(400).assign(sex=["X", *staff["sex"][1:400]])
    lone = run(model=lambda rows: 0.5 - 0.4 * (rows["sex"] == "X"), data=data, target=None)
    assert "(not trusted), with TCE" in lone._repr_html_()
