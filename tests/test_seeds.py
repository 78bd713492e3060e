import pandas as pd
import pytest

import causalfair as cf
from causalfair.discovery import check_graph

DATA = pd.DataFrame({"sex": list("FM") * 30, "shoe": [38, 43, 39, 44, 40] * 12, "pay": [1, 2, 4] * 20})
CALLS = {
    "discover": lambda **seed: cf.discover(DATA, "sex", **seed),
    "check_graph": lambda **seed: check_graph([("sex", "pay")], DATA, **seed),
    "decompose": lambda **seed: cf.decompose(DATA, "sex", "pay", **seed),
    "scan_proxies": lambda **seed: cf.scan_proxies(DATA, "sex", **seed),
    "certify_data": lambda **seed: cf.certify_data(DATA, "sex", **seed),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_none_is_a_fresh_seed_and_a_bad_one_is_refused(call):
    assert call(random_state=None).to_dict()["format"] == 1
    for seed in (-1, 1.5):
        with pytest.raises(cf.CausalFairError, match="whole number"):
            call(random_state=seed)
