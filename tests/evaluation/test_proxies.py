import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import causalfair as cf


def noise(n, columns, seed=0):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(rng.normal(size=(n, columns))).add_prefix("x")
    return data.assign(a=rng.random(n) < 0.3, town=rng.integers(150, size=n).astype(str), same=1)


def test_auc_of_a_shift_and_of_a_spread():
    data = noise(20_000, 2)
    data["x0"] += data.a
    data["x1"] *= 1 + data.a
    found = cf.scan_proxies(data, "a", pairs=0).to_frame().set_index("feature")
    assert found.auc["x0"] == pytest.approx(ndtr(1 / np.sqrt(2)), abs=0.01)
    assert found.auc["x1"] == pytest.approx(2 / np.pi * np.arctan(2), abs=0.01)
    assert found.auc["same"] == 0.5
    assert list(found.index[found.found]) == ["x0", "x1"]


def test_noise_scores_chance_within_its_error():
    scans = [cf.scan_proxies(noise(600, 15, seed), "a").to_frame() for seed in range(15)]
    found = pd.concat(scans)
    covered = found.low.le(0.5) & found.high.ge(0.5)
    assert covered.groupby(found.partner.isna()).mean().min() >= 0.92
    assert sum(scan.found.any() for scan in scans) <= 1


def test_finds_a_pair_that_tells_only_together_among_150_columns():
    data = noise(2000, 148)
    data["a"] = data.x17 * data.x101 > 0
    best = cf.scan_proxies(data, "a").proxies[0]
    assert set(best.features) == {"x17", "x101"}
    assert best.auc.low > 0.95
    assert best.gain > 0.4


def test_missingness_dates_and_serial_numbers_are_read():
    data = noise(600, 1).sort_values("a")
    data = data.assign(
        x0=data.x0.mask(data.a),
        id=np.arange(600),
        joined=pd.date_range("2020", periods=600).strftime("%Y-%m-%d"),
        name=[f"person {i}" for i in range(600)],
    )
    scan = cf.scan_proxies(data, "a")
    assert {p.features[0] for p in scan.strongest("a") if p.auc.low > 0.95} == {"x0", "id", "joined"}
    assert scan.unread == ("name",)


def test_many_groups_and_unknowns():
    data = noise(3000, 2)
    data["<b>race"] = np.repeat(["a", "b", "rare", "tiny", None], [2000, 960, 30, 4, 6])
    data.loc[data["<b>race"] == "rare", "x1"] += 8
    scan = cf.scan_proxies(data, ["<b>race", "a"])
    best = scan.strongest("<b>race")[0]
    assert (best.group, best.features, best.auc.value > 0.98) == ("rare", ("x1",), True)
    stored = json.loads(json.dumps(scan.to_dict(), allow_nan=False))
    assert (stored["too_small"]["<b>race"], stored["unknown"]["<b>race"]) == (["tiny"], 6)
    assert "<b>" not in scan._repr_html_()
    assert scan.plot().get_yticklabels()[1].get_text() == "x1"
