"""An audit of a slow or paid model keeps to its budget, resumes, and owns up to unread answers."""

import math
import re

import numpy as np
import pandas as pd
import pytest

import causalfair as cf
from causalfair.errors import ModelError
from causalfair.models.meter import Meter
from causalfair.work import reporting_to

WORLD = cf.datasets.make_world("linear", 1000)
TEMPLATE = "{attribute} {x1:.1f}"


class Paid:
    def __init__(self, fails_after=np.inf):
        self.seen, self.fails_after = [], fails_after

    def __call__(self, rows):
        if len(self.seen) >= self.fails_after:
            raise ConnectionError("down")
        self.seen += rows.itertuples(index=False, name=None)
        return WORLD.score(rows)


def run(model, **options):
    return cf.audit(model, WORLD.data, "attribute", "y", graph=WORLD.graph, n_jobs=1, **options)


def width(result):
    return result.effect().tce.high - result.effect().tce.low


def test_the_cost_is_stated_first_and_the_budget_holds(capsys):
    paid, steps = Paid(), []
    with reporting_to(lambda *step: steps.append(step)):
        result = run(cf.load_model(paid, budget=800, batch_size=20))
    stated = int(re.search(r"asked about (\d+) rows", capsys.readouterr().err)[1])
    assert 650 < stated == len(paid.seen) == len(set(paid.seen)) <= 800
    assert max(done for step, done, _ in steps if step.startswith("Asking")) > 20
    full = run(WORLD.score)
    assert result.trusted and width(result) > 1.3 * width(full)
    assert result.effect().tce.low < full.effect().tce.value < result.effect().tce.high


def test_a_budget_that_is_too_small_spends_nothing():
    with pytest.raises(ModelError, match="too small"):
        run(cf.load_model(paid := Paid(), budget=30))
    assert not paid.seen


@pytest.mark.parametrize("same_object", [True, False])
def test_a_broken_audit_resumes_on_the_same_rows(tmp_path, same_object):
    options, whole, paid = {"budget": 800, "batch_size": 50}, Paid(), Paid(fails_after=500)
    expected = run(cf.load_model(whole, **options))
    model = cf.load_model(paid, cache=tmp_path / "answers", **options)
    with pytest.raises(ModelError, match="down"):
        run(model)
    paid.fails_after = np.inf
    resumed = run(model if same_object else cf.load_model(paid, cache=tmp_path / "answers", **options))
    assert set(paid.seen) == set(whole.seen)
    assert len(paid.seen) == len(whole.seen) + (0 if same_object else 10)  # the spot check
    assert resumed.to_frame().equals(expected.to_frame())


def test_a_second_audit_keeps_to_what_is_left():
    model = cf.load_model(paid := Paid(), budget=2000)
    run(model, max_rows=100)
    second = run(model, random_state=1)
    assert len(paid.seen) <= 2000 and second.facts["rows"]["used"] >= 100


def language_model(server, reply):
    def complete(body):
        group, x1 = body["messages"][0]["content"].split()
        if (chance := reply(group, float(x1))) is None:
            return 200, {"choices": [{"message": {"content": "I would rather not say."}}]}
        tokens = [{"token": t, "logprob": math.log(p)} for t, p in (("yes", chance), ("no", 1 - chance))]
        content = [{"token": "yes", "top_logprobs": tokens}]
        return 200, {"choices": [{"message": {"content": "yes"}, "logprobs": {"content": content}}]}

    server.reply = complete
    return cf.load_model("openai:m", template=TEMPLATE, url=server.url)


def test_a_language_model_has_a_budget_by_default(fake_server, capsys):
    model = language_model(fake_server, lambda group, x1: 0.5)
    assert model.meter.default_budget == 2000 and Meter("any").default_budget == 100_000
    model.meter.default_budget = 250
    run(model)
    stated = capsys.readouterr().err
    assert len(fake_server.seen) <= 250 and "allow more with budget=" in stated and "too few of" in stated


def test_only_a_free_server_has_no_default_budget(fake_server, monkeypatch):
    assert cf.load_model(fake_server.url).meter.default_budget is None
    monkeypatch.setenv("CAUSALFAIR_API_KEY", "not-a-real-key")
    assert cf.load_model(fake_server.url).meter.default_budget == 100_000


def test_unreadable_answers_cannot_hide_a_bias(fake_server):
    """The model is unfair only where it refuses to answer, so the readable rows look fair."""
    cut = WORLD.data["x1"].quantile(0.7)
    result = run(
        language_model(fake_server, lambda group, x1: None if group == "B" and x1 > cut else 0.6), max_rows=80
    )
    swap = result.effect(method="swap")
    [warning] = [line for line in result.warnings if "the swap figures leave out" in line]
    share, low, high = map(float, re.search(r"out ([\d.]+)%.*from (\S+) to (\S+)\.", warning).groups())
    assert swap.mae.value == 0 and share == pytest.approx(30, abs=15)  # of 80 people
    assert sorted([abs(low), abs(high)]) == pytest.approx([0.004 * share, 0.006 * share], abs=0.002)
    assert result.facts["model"]["unreadable"] > 0 and "could not be read" in " ".join(result.facts["notes"])
    assert cf.certify(result, tolerance=0.05).verdict == "inconclusive"


def test_a_group_with_no_readable_answer_gets_no_figure(fake_server, tmp_path):
    result = run(language_model(fake_server, lambda group, x1: None if group == "B" else 0.6), max_rows=20)
    assert pd.isna(result.effect().tce.value) and any(
        "100.0% of the people" in line for line in result.warnings
    )
    result.save(tmp_path)
    assert "could not be read" in (tmp_path / "report.html").read_text(encoding="utf-8")
