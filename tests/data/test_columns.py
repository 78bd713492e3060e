import json

import numpy as np
import pandas as pd
import pytest

from causalfair.data.columns import UNSEEN, Column, match_value
from causalfair.data.inference import infer_column
from causalfair.errors import DataError

COLUMNS = [
    *(pd.Series(["b", "a", None, "c", "b"], dtype=dtype) for dtype in (object, "string", "category")),
    pd.Series([True, False, False, True, True]),
    pd.Series([True, False, None, True, True], dtype="boolean"),
    *(pd.Series([3, 0, 7, 1, 3], dtype=dtype) for dtype in ("int64", "uint8", "Int64", "category")),
    *(pd.Series([0.5, 1.25, None, -3, 9], dtype=dtype) for dtype in ("float64", "float32", "Float64")),
    pd.cut(pd.Series([1, 5, 9, 2, 6]), 3),
]


@pytest.mark.parametrize("values", COLUMNS, ids=lambda values: str(values.dtype))
def test_decoding_keeps_the_dtype_and_the_index(values):
    values = values.set_axis([4, 4, 2, 1, 0]).rename("x")
    before = values.copy()
    column = Column.from_dict(json.loads(json.dumps(infer_column(values).to_dict())))
    reversed_rows = column.decode(column.encode(values)[::-1], values)
    pd.testing.assert_series_equal(reversed_rows, values.iloc[::-1].set_axis(values.index))
    pd.testing.assert_series_equal(values, before)


def test_a_dtype_widens_only_when_it_must():
    column, small = Column("x", "count"), pd.Series([1, 2], dtype="int8")
    for new in (300, 0.5, np.nan):
        np.testing.assert_array_equal(column.decode(np.array([1.0, new]), small), [1, new])


def test_an_unseen_category_is_marked_and_survives():
    column, values = Column("x", "nominal", ("a", "b")), pd.Series(["new", "a"])
    assert column.encode(values).tolist() == [UNSEEN, 0]
    assert column.decode(np.array([UNSEEN, 1]), values).tolist() == ["new", "b"]


def test_typed_values_name_numbers_and_booleans():
    assert match_value("1", (0.0, 1.0), "y") == 1.0
    assert match_value("true", (False, True), "y") is True
    with pytest.raises(DataError, match="Did you mean 'Female'"):
        match_value("female", ("Male", "Female"), "sex")


@pytest.mark.parametrize(("value", "message"), [("many", "should hold numbers"), (np.inf, "infinite")])
def test_a_column_of_numbers_refuses_other_values(value, message):
    with pytest.raises(DataError, match=message):
        Column("x", "continuous").encode(pd.Series([1, value]))
