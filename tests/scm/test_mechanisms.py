"""Each kind of mechanism against a closed form or a world with known twins."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import ndtr, softmax

import causalfair as cf
from causalfair.scm.noise import Noise, balanced_order

N = 6000


def twins_of(equation, seed=0, **options):
    """(true twins, our twins, the SCM) of y = equation(a, x, u), for the people with a = 0."""
    rng = np.random.default_rng(seed)
    a, x, u = rng.integers(0, 2, N), rng.normal(size=N), rng.uniform(size=N)
    data = pd.DataFrame({"a": a, "x": x, "y": equation(a, x, u)})
    scm = cf.SCM([("a", "y"), ("x", "y")], **options).fit(data)
    return equation(1, x, u)[a == 0], scm.counterfactual(data[a == 0], {"a": 1})["y"].to_numpy(), scm


@pytest.mark.parametrize(
    "equation",
    [
        lambda a, x, u: 1e6 + 2 * a - x + stats.norm.ppf(u),
        lambda a, x, u: 1e-7 * (a + x + stats.t.ppf(u, 4)),
        lambda a, x, u: a * np.sin(2 * x) + x**2 + 0.5 * stats.norm.ppf(u),
        lambda a, x, u: np.exp(0.5 * a + 0.3 * x + (0.4 + 0.2 * a) * stats.norm.ppf(u)),
        lambda a, x, u: x + a + (1 + a) * stats.expon.ppf(u),
        lambda a, x, u: 1 / (1 + np.exp(-a - x - stats.logistic.ppf(u))),
        lambda a, x, u: np.sinh(a + 0.5 * x + stats.norm.ppf(u)),
        lambda a, x, u: np.round(500 + 60 * a + 40 * x + 80 * stats.norm.ppf(u)),
    ],
    ids=["linear", "tiny", "curved", "lognormal", "skewed noise", "bounded", "distorted", "rounded"],
)
def test_continuous_twins_match_the_truth(equation):
    assert mean_error(equation) < 0.06


def test_groups_of_different_shapes_are_matched_rank_for_rank():
    # No form fits this exactly, and the groups barely overlap. The best straight shift is off by 0.47.
    assert mean_error(lambda a, x, u: stats.gamma.ppf(u, 1 + 4 * a)) < 0.08


def mean_error(equation):
    runs = [twins_of(equation, seed) for seed in range(5)]
    return np.mean([np.abs(twins - truth).mean() / truth.std() for truth, twins, _ in runs])


@pytest.mark.parametrize(
    "equation",
    [
        lambda a, x, u: stats.poisson.ppf(u, np.exp(1 + 0.5 * a + 0.3 * x)),
        lambda a, x, u: np.digitize(a + x + stats.logistic.ppf(u), [-1, 0.5, 2]),
        lambda a, x, u: 1 * (u > 1 / (1 + np.exp(a + x))),
        lambda a, x, u: 100 * np.maximum(0.6 * a + 0.5 * x + stats.norm.ppf(u) - 1, 0),
    ],
    ids=["count", "ordered", "binary", "mostly zero"],
)
def test_discrete_twins_are_as_close_as_an_oracle_can_be(equation):
    excess, bias = np.mean([against_oracle(equation, seed) for seed in range(3)], axis=0)
    assert excess < 0.05 and bias < 0.07


def against_oracle(equation, seed):
    """How much further from the truth our twins are than a draw from the true equation; and their bias."""
    truth, twins, _ = twins_of(equation, seed)
    rng = np.random.default_rng(seed)
    a, x, u = rng.integers(0, 2, N), rng.normal(size=N), rng.uniform(size=N)
    x, u, grid = x[a == 0][:, None], u[a == 0][:, None], np.linspace(0.002, 0.998, 250)
    fits = equation(0, x, grid) == equation(0, x, u)
    ranks = np.where(fits.any(axis=1), grid[(fits * rng.random(fits.shape)).argmax(axis=1)], u[:, 0])
    oracle = equation(1, x[:, 0], ranks)
    excess = np.abs(twins - truth).mean() - np.abs(oracle - truth).mean()
    return excess / truth.std(), abs(twins.mean() - truth.mean()) / truth.std()


def test_gumbel_max_has_the_true_joint_distribution():
    rng = np.random.default_rng(0)
    logits, noise = np.array([[0.0, 1.0, -0.5], [1.0, 0.0, 0.5]]), rng.gumbel(size=(30_000, 3))
    a = rng.integers(0, 2, len(noise))
    data = pd.DataFrame({"a": a, "y": np.array(list("pqr"))[(logits[a] + noise).argmax(axis=1)]})
    twins = cf.SCM([("a", "y")]).fit(data).counterfactual(data, {"a": 1})
    truth = np.array(list("pqr"))[(logits[1] + noise).argmax(axis=1)]
    ours, true = (
        pd.crosstab(data["y"][a == 0], np.asarray(y)[a == 0], normalize=True) for y in (twins["y"], truth)
    )
    assert np.abs(ours - true).to_numpy().max() < 0.012


def test_trees_catch_what_smooth_terms_cannot():
    rng = np.random.default_rng(0)
    a, x, z = rng.integers(0, 2, N), *rng.uniform(-1, 1, (2, N))
    chance = np.where(((x > 0.2) == (z < 0.3)) & (a == 1), 0.9, 0.1)
    data = pd.DataFrame({"a": a, "x": x, "z": z, "y": rng.random(N) < chance})
    scm = cf.SCM([("a", "y"), ("x", "y"), ("z", "y")]).fit(data)
    twins = cf.SCM.from_dict(scm.to_dict()).counterfactual(data[a == 0], {"a": 1})
    corner = (twins["x"] > 0.2) == (twins["z"] < 0.3)
    assert "trees" in scm.to_frame().loc["y", "mechanism"]
    assert twins["y"][corner].mean() > 0.8 > 0.2 > twins["y"][~corner].mean()


def test_hundreds_of_codes_still_carry_the_attribute():
    rng = np.random.default_rng(0)
    a, leaning = rng.integers(0, 2, 8000), np.linspace(-1.5, 1.5, 200)
    codes = (np.outer(2 * a - 1, leaning) + rng.gumbel(size=(8000, 200))).argmax(axis=1)
    data = pd.DataFrame({"a": a, "zip": codes + 10_000})
    twins = cf.SCM([("a", "zip")]).fit(data).counterfactual(data[a == 0], {"a": 1})
    assert leaning[twins["zip"] - 10_000].mean() == pytest.approx(softmax(leaning) @ leaning, abs=0.05)


def test_sums_bands_and_transforms_stay_exact():
    rng = np.random.default_rng(0)
    a = rng.integers(0, 2, 1000)
    data = pd.DataFrame(
        {"a": a, "oral": 60 + 9 * a + 9 * rng.normal(size=1000), "written": 70 + 9 * rng.normal(size=1000)}
    )
    data["total"] = 0.4 * data["oral"] + 0.6 * data["written"]
    data["band"] = pd.cut(data["oral"], [-np.inf, 55, 70, np.inf], labels=["low", "mid", "high"]).astype(str)
    data["log_oral"] = np.log(data["oral"])
    edges = [("a", "oral"), ("oral", "total"), ("written", "total"), ("oral", "band"), ("oral", "log_oral")]
    twins = cf.SCM(edges).fit(data).counterfactual(data, {"a": 1 - a})
    assert np.allclose(twins["total"], 0.4 * twins["oral"] + 0.6 * twins["written"])
    assert (
        twins["band"]
        == pd.cut(twins["oral"], [-np.inf, 55, 70, np.inf], labels=["low", "mid", "high"]).astype(str)
    ).mean() > 0.99
    assert np.abs(twins["log_oral"] - np.log(twins["oral"])).mean() < 1e-3


def test_an_allowed_mediator_closes_every_path_through_it():
    rng = np.random.default_rng(0)
    a = rng.integers(0, 2, N)
    m = 2 * a + rng.normal(size=N)
    data = pd.DataFrame({"a": a, "m": m, "y": a + 3 * m + rng.normal(size=N)})
    twins = cf.SCM([("a", "m"), ("a", "y"), ("m", "y")]).fit(data).counterfactual(data, {"a": 1}, allowed="m")
    assert twins["m"].equals(data["m"])
    assert (twins["y"] - data["y"])[a == 0].mean() == pytest.approx(1, abs=0.1)


def test_interventional_samples_follow_the_equation():
    _, _, scm = twins_of(lambda a, x, u: 2 * a + x + stats.norm.ppf(u))
    drawn = scm.sample(20_000, {"a": 1})
    assert (drawn["a"] == 1).all()
    assert (drawn["y"] < 1).mean() == pytest.approx(ndtr(-(0.5**0.5)), abs=0.02)
    assert scm.to_frame().loc["y", "explained"] == pytest.approx(2 / 3, abs=0.05)


def test_a_mechanism_or_type_can_be_overridden():
    def equation(a, x, u):
        return np.exp(a + 0.3 * stats.norm.ppf(u)) + 0 * x

    truth, twins, scm = twins_of(equation, mechanisms={"y": "linear"})
    assert scm.to_frame().loc["y", "mechanism"] == "rank in location"
    assert np.abs(twins - truth).mean() > 0.3
    _, _, scm = twins_of(lambda a, x, u: np.digitize(a + u, [0.5, 1.2]), types={"y": "nominal"})
    assert scm.to_frame().loc["y", "mechanism"].startswith("Gumbel-max")
    with pytest.raises(cf.CausalFairError, match="does not suit"):
        twins_of(equation, mechanisms={"y": "gumbel-max"})


def test_a_custom_mechanism_is_used_but_not_saved():
    class Shift:
        parents, random, description = ("a",), False, "shift by 5"

        def refit(self, rows, y, kept):
            return self

        def abduct(self, rows, y):
            return y[:, None]

        def predict(self, rows, belief, noise):
            return np.zeros(len(noise.positions)) if belief is None else belief[:, 0] + 5

    truth, twins, scm = twins_of(lambda a, x, u: 5 * a + u, mechanisms={"y": Shift()})
    assert np.allclose(twins, truth)
    with pytest.raises(cf.CausalFairError, match="custom mechanism"):
        scm.to_dict()


def test_noise_is_uniform_and_independent_across_its_keys():
    noise = Noise(0, np.arange(20_000))
    streams = [
        noise.uniform(),
        noise.of("x").uniform(),
        Noise(1, noise.positions).uniform(),
        *noise.uniform(3).T,
    ]
    assert min(stats.kstest(stream, "uniform").pvalue for stream in streams) > 1e-3
    assert np.abs(np.corrcoef(streams) - np.eye(6)).max() < 0.03


def test_a_balanced_prefix_keeps_small_groups_whole():
    strata = np.repeat([0, 1, 2], [900, 90, 10])
    order = balanced_order(strata, Noise(0, np.arange(1000)))
    assert sorted(order) == list(range(1000))
    assert np.bincount(strata[order[:110]]).tolist() == [50, 50, 10]
