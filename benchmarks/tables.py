"""What it costs to read a table with read_table, beside pandas.read_csv, and to look for leaks."""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import causalfair as cf
from causalfair.data.leaks import leaking_columns


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


def main():
    adult = cf.datasets.load("adult").data
    tables = {
        "Adult": adult,
        "Adult, 20 times over": pd.concat([adult] * 20),
        "random decimals": pd.DataFrame(
            np.random.default_rng(0).normal(size=(10_000, 150)).round(5)
        ).add_prefix("x"),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        adult.head().to_csv(path, index=False)
        cf.read_table(path)  # imports are not part of the figures
        for name, data in tables.items():
            data.to_csv(path, index=False)
            print(
                f"{name}, {len(data):,} x {data.shape[1]}: read_table {seconds(cf.read_table, path):.2f} s, "
                f"read_csv {seconds(pd.read_csv, path):.2f} s, "
                f"leaks {seconds(leaking_columns, data, data.columns[-1], data.columns):.2f} s"
            )


if __name__ == "__main__":
    main()
