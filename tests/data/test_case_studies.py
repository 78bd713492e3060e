import numpy as np
import pandas as pd
import pytest

from causalfair.data.case_studies import CASES, make_case
from causalfair.errors import DataError


@pytest.mark.parametrize("name", CASES)
def test_a_twin_in_the_own_group_is_the_person(name):
    case = make_case(name, 400, random_state=3)
    for value in (0, 1):
        own = case.data["A"] == value
        pd.testing.assert_frame_equal(case.twins(value)[own], case.data[own])
    assert set(case.graph.order) == set(case.data)


@pytest.mark.parametrize("name", [name for name in CASES if name != "direct_effect"])
def test_the_attribute_shifts_the_biased_feature_by_its_weight(name):
    case = make_case(name, 400)
    np.testing.assert_allclose(case.twins(1)["Xb"] - case.twins(0)["Xb"], case.weights["A"])


def test_twins_keep_the_factual_threshold():
    case = make_case("direct_effect", 5000, random_state=1)
    raised = case.twins(1)["Y"] - case.twins(0)["Y"]
    assert raised.min() == 0
    assert raised.mean() > 0.02


def test_sizes_are_drawn_on_a_log_scale():
    sizes = [len(make_case("biased", random_state=seed).data) for seed in range(100)]
    assert 100 <= min(sizes) < max(sizes) <= 10_000
    assert 600 < np.median(sizes) < 1700


def test_an_unknown_case_lists_the_close_ones():
    with pytest.raises(DataError, match="direct_effect"):
        make_case("direct effect")
