"""The ranking against known truth, and its speed against shap and BlackBoxAuditing.

Run `python benchmarks/ranking.py [truth] [heart] [shap] [obscuring]`; with no names, all four. Times are CPU
seconds on one thread. `heart` needs that data set, and the peers come with the `bench` extra.
"""

import contextlib
import io
import sys
import tempfile
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import spearmanr
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import causalfair as cf
from causalfair.evaluation.intervals import CONFIDENCE
from causalfair.evaluation.ranking import removal
from causalfair.evaluation.ranking.estimates import Measure
from causalfair.evaluation.ranking.impacts import Setup
from causalfair.evaluation.ranking.study import Sample, Study

NOISE = ["random", "constant", "many"]
WORLDS, PEOPLE, SCORED = 20, 3000, 2000


class World:
    """Eight features of mixed kinds on a random graph. The model reads all but the first, a planted cause."""

    def __init__(self, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.names = [f"x{i}" for i in range(8)]
        self.kinds = ["binary", *rng.choice(["linear", "linear", "curved", "binary", "skewed"], 7)]
        signs = rng.choice([-1, 1], (8, 8))
        self.weights = np.triu(rng.uniform(0.4, 1, (8, 8)) * signs * (rng.random((8, 8)) < 0.3), 1)
        self.weights[0, 1] = 1.0
        self.slopes = np.r_[0, 0.8, rng.uniform(0, 0.8, 6) * rng.choice([-1, 1], 6)]
        edges = [(self.names[a], self.names[b]) for a, b in np.argwhere(self.weights)]
        self.graph = cf.CausalGraph(edges, nodes=[*self.names, *NOISE])

    def solve(self, noise: np.ndarray, fixed: dict[int, np.ndarray]) -> np.ndarray:
        values = np.zeros_like(noise)
        for i, kind in enumerate(self.kinds):
            pull, own = values @ self.weights[:, i], noise[:, i]
            forms = {
                "linear": 0.7 * pull + 0.7 * own,
                "curved": 1.5 * np.tanh(pull) + 0.6 * own,
                "binary": np.sign(pull + own),
                "skewed": np.exp(0.4 * np.tanh(pull) + 0.4 * own),
            }
            values[:, i] = fixed.get(i, forms[kind])
        return values

    def model(self, rows: pd.DataFrame) -> np.ndarray:
        return expit(rows[self.names].to_numpy() @ self.slopes)

    def people(self, rng: np.random.Generator) -> pd.DataFrame:
        data = pd.DataFrame(self.solve(rng.normal(size=(PEOPLE, 8)), {}), columns=self.names)
        many = [f"v{code}" for code in rng.integers(100, size=PEOPLE)]
        data = data.assign(random=rng.normal(size=PEOPLE), constant=1, many=many)
        return data.assign(y=(rng.random(PEOPLE) < self.model(data)).astype(int))

    def totals(self, rng: np.random.Generator, n: int = 100_000) -> pd.Series:
        """The true mean Hellinger distance, when a value gives way to one from the other half."""
        noise = rng.normal(size=(n, 8))
        own, totals = self.solve(noise, {}), {}
        for i, name in enumerate(self.names):
            high = own[:, i] > (0 if self.kinds[i] == "binary" else np.median(own[:, i]))
            drawn = np.where(high, rng.choice(own[~high, i], n), rng.choice(own[high, i], n))
            p, q = expit(own @ self.slopes), expit(self.solve(noise, {i: drawn}) @ self.slopes)
            totals[name] = np.sqrt(np.maximum(1 - np.sqrt(p * q) - np.sqrt((1 - p) * (1 - q)), 0)).mean()
        return pd.Series(totals)


def truth() -> None:
    for knowledge in ("graph", "tiers"):
        runs = []
        for seed in range(WORLDS):
            world, rng = World(seed), np.random.default_rng([seed, 1])
            tiers = [["x0", *NOISE], *world.names[1:]]  # noise comes first, where it can pass for a cause
            given = {"graph": world.graph} if knowledge == "graph" else {"tiers": tiers}
            methods = ["obscuring", "permutation", "coefficients", "trees"]
            ranking = cf.rank_features(
                world.model, world.people(rng), "y", methods=methods, n_jobs=1, **given
            )
            table, true = ranking.to_frame(), world.totals(rng)
            real, noise = table.loc[world.names], table.loc[NOISE]
            exact = noise[["direct", "permutation", "coefficients", "trees"]]
            runs.append(
                {
                    "rho": spearmanr(real["total"], true).statistic,
                    "rho of direct": spearmanr(real["direct"], true).statistic,
                    "error": (real["total"] - true).abs().mean(),
                    "coverage": true.between(real["total_low"], real["total_high"]).mean(),
                    "planted found": "x0" in ranking.only_causal and table.loc["x0", "direct"] == 0,
                    "noise: others 0": (exact == 0).all(axis=None),
                    "noise: total": (noise["total_low"] > 0).mean(),
                    "noise: double": (noise["total_natural_low"] > 0).mean(),
                    "noise: obscuring": (noise["obscuring_low"] > 0).mean(),
                }
            )
        print(f"Given the {knowledge}: {WORLDS} worlds of {PEOPLE:,} people")
        print(pd.DataFrame(runs).astype(float).agg(["mean", "min"]).T.round(3), flush=True)


def logistic(data: pd.DataFrame, target: str) -> object:
    numbers = make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")
    encoder = make_column_transformer(numbers, remainder=OneHotEncoder(handle_unknown="ignore"))
    return make_pipeline(encoder, LogisticRegression(max_iter=1000)).fit(
        data.drop(columns=target), data[target]
    )


def heart() -> None:
    """The swap paper's setting: logistic regression, Hellinger, a ratio of 0.5."""
    example = cf.datasets.load("heart")
    published = {
        "cp": {"typical angina": 1, "atypical angina": 2, "non-anginal pain": 3, "asymptomatic": 4},
        "restecg": {"normal": 0, "ST-T abnormality": 1, "hypertrophy": 2},
        "slope": {"upsloping": 1, "flat": 2, "downsloping": 3},
        "thal": {"normal": 3, "fixed defect": 6, "reversible defect": 7},
    }
    coded = example.data.assign(**{name: example.data[name].map(codes) for name, codes in published.items()})
    for label, data in (("codes as numbers", coded), ("one-hot", example.data)):
        options = {"favorable": "no", "graph": example.graph, "swap_ratio": 0.5, "n_jobs": 1}
        table = cf.rank_features(logistic(data, "disease"), data, "disease", **options).to_frame()
        for column in ("direct", "total"):
            print(f"heart, {label}, {column}: {', '.join(table[column].nlargest(13).index)}")


def timed(label: str, work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    print(f"{label}: {(seconds := time.process_time() - start):.1f} s", flush=True)
    return seconds


def against_shap() -> None:
    import shap

    adult = cf.datasets.load("adult")
    data = adult.data.sample(SCORED, random_state=0)
    model, features = logistic(adult.data, "income"), data.drop(columns="income")
    codes, values = zip(
        *(pd.factorize(features[name], use_na_sentinel=False) for name in features), strict=True
    )
    table = np.column_stack(codes).astype(float)

    def score(cells: np.ndarray) -> np.ndarray:
        rows = {name: values[i].take(cells[:, i].astype(int)) for i, name in enumerate(features)}
        return model.predict_proba(pd.DataFrame(rows))[:, 1]

    explainer, least = shap.PermutationExplainer(score, table[:100], seed=0), 2 * table.shape[1] + 1
    explainer(table[:2], max_evals=least, silent=True)  # its compilation is not counted
    cf.rank_features(model, data[:50], "income", n_jobs=1)  # nor are our imports
    same = timed(f"ranking of {SCORED:,} rows", lambda: cf.rank_features(model, data, "income", n_jobs=1))
    whole = timed("ranking of all rows", lambda: cf.rank_features(model, adult.data, "income", n_jobs=1))
    peer = timed("shap, one permutation a row", lambda: explainer(table, max_evals=least, silent=True))
    print(f"ratios: {peer / same:.1f} on the same rows, {peer / whole:.1f} when ours draws from all rows")


def against_black_box_auditing() -> None:
    from BlackBoxAuditing.GradientFeatureAuditor import GradientFeatureAuditor

    adult = cf.datasets.load("adult")
    data = adult.data.dropna().sample(SCORED, random_state=0)  # the peer takes no missing values
    model, names = logistic(adult.data, "income"), list(data)

    class Visitor:
        def test(self, rows: list[list[object]], test_name: str = "") -> list[tuple[str, str]]:
            frame = pd.DataFrame(rows, columns=names)
            return list(zip(frame["income"], model.predict(frame.drop(columns="income")), strict=True))

    def peer() -> None:
        rows, steps = data.to_numpy().tolist(), len(removal.AMOUNTS)
        with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
            options = {"features_to_ignore": [names.index("income")], "output_dir": f"{folder}/audit"}
            GradientFeatureAuditor(Visitor(), names, [], rows, False, steps, **options).audit()

    def ours() -> None:
        sample = Sample(Study.of(model, data, "income", None, None, 0), np.arange(len(data)))
        removal.obscuring(Setup(sample, Measure("hellinger", True), 1.0, None, 0, CONFIDENCE, 0.5))

    own = timed(f"obscuring every feature of {SCORED:,} rows, with controls", ours)
    print(f"ratio: {timed('BlackBoxAuditing', peer) / own:.1f}")


PARTS = {"truth": truth, "heart": heart, "shap": against_shap, "obscuring": against_black_box_auditing}

if __name__ == "__main__":
    with threadpool_limits(1):
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
