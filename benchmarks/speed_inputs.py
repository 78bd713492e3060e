"""The tables that benchmarks/speed.py times, and a model of the usual kind for each."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import causalfair as cf

ROW_GROUP = 1_000_000


@dataclass(frozen=True)
class Case:
    data: pd.DataFrame
    protected: str = "sex"
    target: str = "approved"
    favorable: object = 1
    confounders: tuple = ("age",)

    @property
    def roles(self):
        return {"protected": self.protected, "target": self.target, "confounders": list(self.confounders)}

    @property
    def features(self):
        return self.data.drop(columns=self.target)

    def model(self):
        """100 boosted trees behind an encoder, trained on at most 20,000 rows."""
        rows = self.features[:20_000]
        texts = list(rows.select_dtypes(exclude="number"))
        encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
        return make_pipeline(
            make_column_transformer((encoder, texts), remainder="passthrough"),
            HistGradientBoostingClassifier(early_stopping=False, random_state=0),
        ).fit(rows, self.data[self.target][:20_000])


def example(name, rows=None):
    """An example set; with `rows`, that many drawn from it with replacement."""
    found = cf.datasets.load(name)
    data = found.data.sample(rows, replace=True, random_state=0, ignore_index=True) if rows else found.data
    moved = {found.protected, found.target, *found.graph.descendants(found.protected)}
    fixed = tuple(column for column in data if column not in moved)
    return Case(data, found.protected, found.target, found.favorable, fixed)


def applicants(rows, columns, categories=6, seed=0):
    """Amounts, scores, counts, categories and flags in turn, each caused by two earlier columns.

    The equations depend on `columns` alone, so tables with other seeds can be stacked.
    """
    design, rng = np.random.default_rng(columns), np.random.default_rng([columns, seed])
    age = rng.integers(18, 80, rows)
    female = rng.random(rows) < 0.6 - age / 400
    table = {"age": age, "sex": pd.array(["M", "F"], dtype="str").take(female.astype(int))}
    causes = [(age - 49) / 18, 2.0 * female - 1]
    names = pd.array([f"kind {i}" for i in range(categories)], dtype="str")
    for i in range(columns - 3):
        first, second = design.choice(len(causes), 2, replace=False)
        hidden = 0.4 * causes[first] - 0.4 * causes[second] + 0.8 * rng.normal(size=rows)
        if i % 5 == 0:
            table[f"amount_{i}"] = np.exp(7 + hidden / 2).round(2)
        elif i % 5 == 1:
            table[f"score_{i}"] = np.where(rng.random(rows) < 0.02, np.nan, 600 + 50 * hidden)
        elif i % 5 == 2:
            table[f"count_{i}"] = rng.poisson(np.exp(0.5 + hidden / 2))
        elif i % 5 == 3:
            table[f"kind_{i}"] = names.take((categories / (1 + np.exp(-1.5 * hidden))).astype(int))
        else:
            table[f"flag_{i}"] = (hidden > 0.3).astype(int)
        causes.append(hidden)
    odds = np.exp(sum(causes[:8]) / 2)
    return Case(pd.DataFrame({**table, "approved": (rng.random(rows) < odds / (1 + odds)).astype(int)}))


def write_applicants(path, rows, columns):
    """One Parquet file, made a row group at a time."""
    sizes = np.diff([*range(0, rows, ROW_GROUP), rows])
    tables = (pa.Table.from_pandas(applicants(n, columns, seed=i).data) for i, n in enumerate(sizes))
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


CASES = {
    "small": lambda: example("german"),
    "adult": lambda: example("adult"),
    "large": lambda: applicants(500_000, 20),
    "wide": lambda: applicants(3000, 100),
    "categories": lambda: applicants(30_000, 12, categories=300),
}
