"""The naive counterfactual."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from causalfair.data.columns import Column, plain
from causalfair.data.frames import as_frame
from causalfair.data.inference import infer_column, require_columns
from causalfair.scm.model import decode, encode_setting


def swap(data: pd.DataFrame, intervention: Mapping[str, Any]) -> pd.DataFrame:
    """A copy of `data` with some columns set, and nothing else changed.

    Parameters
    ----------
    data
        The people.
    intervention
        For each column one value, or one for each row. A category must occur in the column.

    Examples
    --------
    >>> people = pd.DataFrame({"sex": ["M", "F"], "role": ["husband", "wife"]})
    >>> swap(people, {"sex": "F"})
      sex     role
    0   F  husband
    1   F     wife
    """
    data = as_frame(data)
    require_columns(data, intervention, "to be set")
    columns = {name: _typed(data[name], value) for name, value in intervention.items()}
    values = {name: encode_setting(columns[name], value, data) for name, value in intervention.items()}
    return decode(data, values, columns)


def _typed(values: pd.Series, wanted: Any) -> Column:
    name = str(values.name)
    if isinstance(values.dtype, pd.CategoricalDtype):
        return Column(name, "nominal", tuple(map(plain, values.cat.categories)))
    if pd.api.types.is_bool_dtype(values):
        return Column(name, "binary", (False, True))
    if values.nunique() < 2:
        # One person, or one group: the rows cannot tell which other values exist.
        values = pd.concat([values, pd.Series(wanted, name=name)], ignore_index=True)
    if pd.api.types.is_numeric_dtype(values) and values.nunique() > min(2, len(values) / 10):
        return Column(name, "continuous")
    return infer_column(values, "nominal")
