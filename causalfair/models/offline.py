"""A model that cannot be called: its owner gets a file of rows, and returns it with scores."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype, is_numeric_dtype

from causalfair.data.reading import read_table
from causalfair.data.writing import write_table
from causalfair.errors import DataError, ModelError, listed, suggest
from causalfair.files import PathLike
from causalfair.models.base import Categories, Model, Scorer
from causalfair.models.identity import row_ids
from causalfair.models.outcome import Outcome
from causalfair.models.scorer import as_scorer
from causalfair.models.spelling import fold

ID = "causalfair_id"
SCORE = "score"


def write_rows_to_score(
    frame: pd.DataFrame, path: PathLike, *, target: str | None = None, inputs: Iterable[PathLike | None] = ()
) -> int:
    """Write each distinct row once, with an id made from its values. Returns the number written.

    The rows go in the order of their ids, so that their places do not tell real people from twins.

    Parameters
    ----------
    frame : DataFrame
        Every row that will be scored, with all of the data's columns.
    path : path
        A .csv, .tsv, .xlsx or .parquet file.
    target : str, optional
        The target, which is left out. Name it if `frame` has it.
    inputs : list of paths
        Files that must not be replaced.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path = pathlib.Path(tempfile.mkdtemp(), "rows.csv")
    >>> write_rows_to_score(pd.DataFrame({"hours": [40, 20, 40]}), path)
    2
    """
    if ID in frame.columns:
        raise ModelError(f"The data already have a column {ID!r}. Rename or drop it.")
    rows = frame[[name for name in frame.columns if name != target]].reset_index(drop=True)
    rows.insert(0, ID, row_ids(rows))
    rows = rows.drop_duplicates(ID).sort_values(ID)
    write_table(rows, path, inputs=inputs)
    return len(rows)


def read_scores(path: PathLike, data: pd.DataFrame, outcome: Outcome, output: str | None = None) -> Scorer:
    """A scorer that looks rows up in the file that came back.

    The file has the id column and the scores, in any order of rows. `output` names the scores' column, if
    it is neither "score" nor the only new one. Any of the rows' own columns that it still has are checked.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> path, data = pathlib.Path(tempfile.mkdtemp(), "rows.csv"), pd.DataFrame({"hours": [40, 20]})
    >>> _ = write_rows_to_score(data, path)
    >>> pd.read_csv(path).eval("score = hours / 80").to_csv(path, index=False)
    >>> read_scores(path, data, Outcome(None, "classification")).score(data)
    array([0.5 , 0.25])
    """
    return as_scorer(ScoreFile.open(path, output), data, outcome)


class ScoreFile(Model):
    description = "scores"
    scores_favorable = True
    can_try = False

    def __init__(self, path: Path, output: str | None = None) -> None:
        self.name, self.output = path.name, output
        try:
            table = read_table(path).data.rename(columns=lambda name: ID if fold(name) == ID else name)
        except DataError as error:  # the reading options that it names are for the data, not for this file
            raise DataError(
                f"{error} In a file of scores, it is enough to keep {ID!r} and the score."
            ) from error
        if ID not in table.columns:
            raise ModelError(
                f"{self.name} has no column {ID!r}, so its scores cannot be tied to rows. "
                "Add the scores to the file of rows that the audit wrote, keeping that column."
            )
        self.table = table.dropna(subset=ID).set_index(ID)

    @classmethod
    def open(cls, path: PathLike, output: str | None = None) -> "ScoreFile":
        model = cls(Path(path), output)
        model.path, model.description = Path(path), f"the scores in {model.name}"
        return model

    def answer(self, inputs: pd.DataFrame, categories: Categories) -> pd.DataFrame:
        # A database may have changed the case of the names.
        written = {fold(name): name for name in inputs.columns if name not in self.table.columns}
        self.table = self.table.rename(
            columns=lambda name: name if name in inputs else written.get(fold(name), name)
        )
        ids, columns = row_ids(inputs), self._score_columns(inputs.columns)
        returned = self._one_per_id(columns)
        positions = returned.index.get_indexer(ids)
        if (absent := positions < 0).any():
            raise ModelError(
                f"{self.name} lacks {len(set(ids[absent])):,} of the {len(set(ids)):,} rows asked for, such "
                f"as {ids[absent][0]}. Score every row that was written, and finish the audit with the same "
                "data, options and seed that wrote them."
            )
        found = returned.iloc[positions]
        for name in inputs.columns.intersection(found.columns).difference(columns, sort=False):
            if (changed := _changed(inputs[name], found[name])).any():
                row = int(changed.argmax())
                raise ModelError(
                    f"In {self.name}, row {ids[row]} has {listed([found[name].iloc[row]])} for {name!r}, "
                    f"but was written with {listed([inputs[name].iloc[row]])}. The rows were edited or "
                    "sorted apart from their ids: score them again as they were written."
                )
        if (blank := found[columns].isna().any(axis=1).to_numpy()).any():
            raise ModelError(
                f"{self.name} has no score for {len(set(ids[blank])):,} rows, such as {ids[blank][0]}. "
                "Fill in every one."
            )
        return found[columns].reset_index(drop=True)

    def _score_columns(self, inputs: pd.Index) -> list[str]:
        if self.output is not None:
            if self.output not in self.table.columns:
                raise ModelError(f"{self.name} has no {self.output!r}. {suggest(self.output, self.table)}")
            return [self.output]
        new = [name for name in self.table.columns if name not in inputs]
        if not new:
            raise ModelError(f"{self.name} has no scores. Add them as a new column, such as {SCORE!r}.")
        return [name for name in new if name.casefold() == SCORE][:1] or new

    def _one_per_id(self, columns: list[str]) -> pd.DataFrame:
        if self.table.index.is_unique:
            return self.table
        answers = self.table[columns].reset_index().drop_duplicates()
        if (twice := answers[ID].duplicated()).any():
            raise ModelError(
                f"{self.name} has different scores for row {answers[ID][twice].iloc[0]}. Keep one."
            )
        return self.table[~self.table.index.duplicated()]


def _changed(written: pd.Series, returned: pd.Series) -> np.ndarray:
    """Where a value is another one, beyond what a trip through a spreadsheet does to it."""
    if is_numeric_dtype(written) and is_numeric_dtype(returned):
        before, after = (values.to_numpy(dtype=float, na_value=np.nan) for values in (written, returned))
        return ~np.isclose(after, before, rtol=1e-4, atol=1e-6, equal_nan=True)
    written, returned = written.astype(object), returned.astype(object)
    if infer_dtype(written) != "string" or infer_dtype(returned) != "string":
        return np.zeros(len(written), bool)  # dates and codes come back in many forms
    pairs = list(zip(written, returned, strict=True))
    differ = {
        (old, new): isinstance(old, str)
        and isinstance(new, str)
        and not old[:1].isdigit()
        and fold(old).rstrip(".") != fold(new).rstrip(".")
        for old, new in set(pairs)
    }
    return np.array([differ.get(pair, False) for pair in pairs])
