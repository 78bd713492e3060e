import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr, ndtri

import causalfair as cf


def noise(n, columns=2, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n, columns))).add_prefix("x").assign(a=rng.random(n) < 0.4)


def test_bounds_match_the_closed_form():
    data = noise(4000)
    data["x0"] -= data.a
    certificate = cf.certify_data(data, "a", least_rate=0.3)
    [found] = certificate.findings
    worst = 0.3 / ndtr(ndtri(0.3) + 1)
    assert certificate.verdict == "violated"
    assert found.ber.low < ndtr(-0.5) < found.ber.high
    assert found.needed_ber == pytest.approx(0.5 - 0.3 / 8)
    assert found.guaranteed_ratio < worst
    assert found.reached_ratio.low < worst < found.reached_ratio.high


def test_noise_is_certified_only_with_enough_rows_and_nothing_unread():
    data = noise(5000).assign(name=[f"person {i}" for i in range(5000)])
    certificate = cf.certify_data(data, "a", features=["x0", "x1"], least_rate=0.5)
    assert certificate.verdict == "certified"
    assert "no tested adversary could" in str(certificate)
    assert "50.0%" in str(certificate)
    assert "'name' could not be tested" in cf.certify_data(data, "a", least_rate=0.5).findings[0].reason
    assert cf.certify_data(noise(200), "a").verdict == "inconclusive"


@pytest.mark.parametrize(
    "hide",
    [
        lambda data: data.assign(a=data.x3 * data.x11 > 0),
        lambda data: data.assign(x1=data.x0 + 0.001 * (data.x1 + 2 * data.a)),
        lambda data: data.assign(x2=data.x2.mask(data.a & (data.x0 > 0))),
    ],
    ids=["only together", "tiny difference", "missingness"],
)
def test_hidden_proxies_are_found(hide):
    assert cf.certify_data(hide(noise(1200, 20)), "a").verdict == "violated"


def test_a_small_group_is_not_drowned_or_dropped():
    data = noise(3000).assign(a=np.repeat(["big", "small", "tiny", None], [2930, 60, 5, 5]))
    data["x0"] += 2 * (data.a == "small")
    certificate = cf.certify_data(data, "a")
    stored = json.loads(json.dumps(certificate.to_dict(), allow_nan=False))
    assert [(f["group"], f["verdict"]) for f in stored["findings"]] == [
        ("small", "violated"),
        ("tiny", "inconclusive"),
    ]
    assert stored["unknown"] == {"a": 5}
    assert list(certificate.to_frame().group) == ["small", "tiny"]
    assert "violated" in certificate.plot().get_title(loc="left")


def test_adults_training_labels():
    data = cf.datasets.load("adult").data[:32_561]
    [found] = cf.certify_data(data, "sex", target="income", features=["relationship"]).findings
    assert found.observed_ratio == pytest.approx(0.358, abs=0.001)
    assert found.least_rate == pytest.approx(0.1095, abs=0.0001)
    assert found.verdict == "violated"


def test_the_guarantee_is_never_an_empty_one():
    data = noise(100).assign(hired=np.arange(100) > 4)
    assert cf.certify_data(data, "a", target="hired").findings[0].least_rate == 0.5
    with pytest.raises(cf.CausalFairError, match="whatever the data"):
        cf.certify_data(data, "a", least_rate=0.9)


def test_threads_change_nothing():
    data = noise(700)
    assert cf.certify_data(data, "a", n_jobs=1).to_dict() == cf.certify_data(data, "a", n_jobs=2).to_dict()
