import json

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def staff(tmp_path):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"group": rng.choice(["north", "south"], 600)})
    data["hours"] = (35 + 8 * (data["group"] == "north") + rng.normal(0, 4, 600)).round(1)
    data["hired"] = np.where(data["hours"] + rng.normal(0, 2, 600) > 39, "yes", "no")
    data.to_csv(tmp_path / "staff.csv", index=False)
    return tmp_path / "staff.csv"


def test_a_file_is_ranked_with_the_reference_model(cli, staff, tmp_path):
    options = ["--tier", "group", "--tier", "hours", "--methods", "permutation,trees", "--swap-ratio", 0.5]
    options += ["--max-rows", 250]
    status, printed, _ = cli("rank", staff, "--target", "hired", *options, "--out", tmp_path / "out")
    stored = json.loads((tmp_path / "out" / "ranking.json").read_text(encoding="utf-8"))
    assert status == 0
    assert "Found only by the causal ranking: 'group'" in printed
    assert "reference model" in printed
    assert (stored["rows"]["scored"], stored["settings"]["swap_ratio"]) == (250, 0.5)
    assert {"direct", "total", "trees"} <= set(pd.read_csv(tmp_path / "out" / "ranking.csv"))


def test_an_examples_graph_gives_way_to_tiers(cli, shared_data):
    status, printed, _ = cli(
        "rank", "heart", "--tier", "age,sex", "--tier", "chol", "--drop", "cp,ca,thal,slope,exang,fbs,restecg"
    )
    assert status == 0
    assert "thalach" in printed


@pytest.mark.parametrize(
    ("options", "message"),
    [([], "--target"), (["--target", "hired", "--order", "group,hour"], "Did you mean 'hours'")],
)
def test_bad_input_exits_with_2(cli, staff, options, message):
    status, _, error = cli("rank", staff, *options)
    assert status == 2
    assert message in error


def test_the_input_is_never_overwritten(cli, staff):
    path = staff.rename(staff.with_name("ranking.csv"))
    status, _, error = cli("rank", path, "--target", "hired", "--out", path.parent)
    assert status == 2
    assert "is an input" in error
