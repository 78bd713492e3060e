"""A model without sex on Adult: its verdict, and what certifying and verifying cost."""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import causalfair as cf


@contextmanager
def timed(step: str) -> Iterator[None]:
    start = time.process_time()
    yield
    print(f"{step}: {time.process_time() - start:.2f} s of CPU", flush=True)


def main(folder: Path) -> None:
    adult = cf.datasets.load("adult")
    encode = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    model = make_pipeline(encode, LogisticRegression(max_iter=1000))
    model.fit(adult.data.drop(columns=["sex", "income"]), adult.data["income"])
    public_key, confounders = cf.generate_key(folder / "key"), ["age", "race", "native_country"]
    with timed("audit"):
        result = cf.audit(model, adult.data, "sex", "income", confounders=confounders, n_jobs=1)
    with timed("certify and sign"):
        certificate = cf.certify(result, tolerance=0.05, key=folder / "key")
    with timed("save with the report"):
        certificate.save(folder / "out")
    print(f"swap MAE {result.effect(method='swap').mae.value:.3f}\n{certificate}")
    print({path.name: f"{path.stat().st_size / 1000:.0f} kB" for path in sorted((folder / "out").iterdir())})

    adult.data.to_csv(folder / "adult.csv", index=False)
    table = cf.read_table(folder / "adult.csv")
    with timed("verify from a CSV copy, with the scores cut to float32"):
        found = cf.verify(
            folder / "out",
            public_key=public_key,
            data=table,
            model=lambda rows: model.predict_proba(rows)[:, 1].astype(np.float32),
            n_jobs=1,
        )
    print(found)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
