"""A table of twins, summed up beside the people that they were made from."""

from collections.abc import Sequence

import pandas as pd

from causalfair.report.views import View


def twins_view(people: pd.DataFrame, twins: pd.DataFrame, remarks: Sequence[str] = ()) -> View:
    rows, fixed = [], []
    for name in people.columns:
        before, after = people[name].reset_index(drop=True), twins[name].reset_index(drop=True)
        changed = (before.astype(object) != after.astype(object)) & ~(before.isna() & after.isna())
        if changed.any():
            typical = _typical(before[changed], after[changed])
            rows.append({"Column": name, "Rows changed": f"{changed.mean():.1%}", "Typical change": typical})
        else:
            fixed.append(name)
    table = [pd.DataFrame(rows)] if rows else ["Nothing changed: everybody has that value already."]
    return View([*remarks, *table, f"Unchanged: {', '.join(fixed) or 'nothing'}."])


def _typical(before: pd.Series, after: pd.Series) -> str:
    if pd.api.types.is_numeric_dtype(before) and len({*before.dropna(), *after.dropna()}) > 2:
        return f"{(after.astype(float) - before.astype(float)).abs().median():,.4g} up or down"
    pairs = pd.DataFrame({"before": before, "after": after}).astype(object)
    commonest = pairs.value_counts(dropna=False).idxmax()
    return " → ".join("missing" if pd.isna(value) else str(value) for value in commonest)
