import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

import causalfair as cf
from causalfair.errors import DataError

METHODS = ["joint", "geometric", "combinatorial"]


def told_apart(table, attribute):
    """The AUC of an adversary on the second half of the rows."""
    others, half = pd.get_dummies(table.drop(columns=attribute)), len(table) // 2
    model = HistGradientBoostingClassifier(max_iter=30, random_state=0).fit(
        others[:half], table[attribute][:half]
    )
    return roc_auc_score(table[attribute][half:], model.predict_proba(others[half:])[:, 1])


@pytest.fixture(scope="module")
def staff():
    rng, n = np.random.default_rng(0), 2000
    male = rng.random(n) < 0.6
    level = rng.binomial(3, 0.3 + 0.3 * male)
    return pd.DataFrame(
        {
            "id": [f"E{i}" for i in range(n)],
            "sex": np.where(male, "M", "F"),
            "level": level,
            "title": np.array(["junior", "regular", "senior", "chief"])[level],
            "bonus": np.where(rng.random(n) < 0.8 - 0.2 * male, 0, rng.lognormal(7 + male).round(2)),
            "site": pd.Categorical(
                np.where(rng.random(n) < 0.2 + 0.4 * male, "plant", rng.choice(["hq", None], n))
            ),
            "hired": rng.random(n) < 0.3 + 0.3 * male,
        },
        index=rng.integers(0, 99, n),
    )


def test_only_the_joint_repair_hides_a_difference_in_correlation():
    rng, n = np.random.default_rng(0), 6000
    a, x = rng.integers(2, size=n), rng.normal(size=n)
    X = pd.DataFrame({"a": a, "x": x, "y": 0.8 * (2 * a - 1) * x + 0.6 * rng.normal(size=n)})
    assert told_apart(cf.Repair("a", method="geometric").fit(X[:3000]).transform(X[3000:]), "a") > 0.8
    assert told_apart(cf.Repair("a").fit(X[:3000]).transform(X[3000:]), "a") < 0.55


@pytest.mark.parametrize("kind", ["skewed", "counts", "nominal"])
def test_new_rows_no_longer_tell(kind):
    world = cf.datasets.make_world(kind, 4000)
    new = world.sample(5000).data[world.features]
    assert told_apart(new, "attribute") > 0.65
    assert (
        told_apart(cf.Repair("attribute").fit(world.data[world.features]).transform(new), "attribute") < 0.55
    )


def test_the_joint_repair_finds_the_true_twin_given_confounders():
    world = cf.datasets.make_world("confounded", 4000)
    X = world.data[world.features]
    repaired = cf.Repair("attribute", reference="B", confounders=world.confounders).fit_transform(X)
    truth = world.twins("B")[world.features].assign(attribute=X["attribute"])
    pd.testing.assert_frame_equal(repaired[world.confounders], X[world.confounders])
    features = ["x1", "x2", "x3", "x4"]
    assert ((repaired[features] - truth[features]).abs().mean() / X[features].std()).max() < 0.08


@pytest.mark.parametrize("method", METHODS)
def test_values_stay_valid_at_every_amount(staff, method):
    before, repair, gaps = staff.copy(), cf.Repair("sex", method=method, keep="hired").fit(staff), []
    for amount in (0, 0.5, 1):
        repaired = repair.set_params(amount=amount).transform(staff)
        assert repaired.dtypes.equals(staff.dtypes)
        pd.testing.assert_frame_equal(repaired[["id", "sex", "hired"]], staff[["id", "sex", "hired"]])
        assert set(zip(repaired["level"], repaired["title"], strict=True)) == set(
            zip(staff["level"], staff["title"], strict=True)
        )
        assert repaired["bonus"].min() == 0
        assert (repaired["bonus"] == 0).mean() > 0.5
        assert repaired.equals(staff) == (amount == 0)
        gaps.append(repaired.groupby("sex")["level"].mean().diff().iloc[1])
    np.testing.assert_allclose(gaps, [0.9, 0.45, 0], atol=0.08)
    pd.testing.assert_frame_equal(staff, before)


@pytest.mark.parametrize("method", METHODS[:2])
def test_a_row_is_repaired_alike_alone_and_after_pickling(staff, method):
    repair = cf.Repair("sex", method=method).fit(staff)
    rows = staff.drop_duplicates(list(repair.columns_))[:25]
    alone = pd.concat([repair.transform(rows[i : i + 1]) for i in range(len(rows))])
    pd.testing.assert_frame_equal(alone, pickle.loads(pickle.dumps(repair)).transform(rows))


def test_equal_rows_do_not_all_move_together():
    X = pd.DataFrame({"a": [0, 0, 0, 0, 1, 1, 1, 1] * 500, "x": list("pppqpqqq") * 500})
    for method in METHODS[:2]:
        shares = (cf.Repair("a", method=method).fit_transform(X)["x"] == "p").groupby(X["a"]).mean()
        assert shares[0] == pytest.approx(shares[1], abs=0.04)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"amount": -1}, "between 0 and 1"),
        ({"method": "feldman"}, "Choose from 'joint'"),
        ({"reference": "m"}, "Did you mean 'M'"),
        ({"reference": "M", "method": "geometric"}, "Leave out reference"),
        ({"keep": "hire"}, "Did you mean 'hired'"),
    ],
)
def test_bad_options_are_explained(staff, options, words):
    with pytest.raises(DataError, match=words):
        cf.Repair("sex", **options).fit(staff)


def test_the_command_leaves_the_target_and_its_input(cli, staff, tmp_path):
    source, out = tmp_path / "staff.csv", tmp_path / "repaired.csv"
    staff.to_csv(source, index=False)
    status, printed, _ = cli("repair", source, "--protected", "sex", "--target", "hired", "--out", out)
    assert status == 0
    assert "'id', 'hired'" in printed
    repaired = pd.read_csv(out)
    assert repaired["hired"].tolist() == staff["hired"].tolist()
    assert abs(repaired.groupby("sex")["level"].mean().diff().iloc[1]) < 0.08
    assert cli("repair", source, "--protected", "sex", "--out", source)[0] == 2
