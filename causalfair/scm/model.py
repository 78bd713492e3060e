"""The structural causal model, as users meet it: DataFrames in and out."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, Encoded, encode, take
from causalfair.data.frames import as_frame
from causalfair.data.inference import infer_columns, require_columns
from causalfair.errors import DataError, GraphError, listed, suggest
from causalfair.files import PathLike, read_json, to_json, write_texts
from causalfair.graph import CausalGraph, GraphLike, as_graph
from causalfair.names import as_names
from causalfair.scm.equations import Equations
from causalfair.scm.fitting import fit_equations, fitting_order
from causalfair.scm.mechanisms import Mechanism
from causalfair.scm.noise import Noise
from causalfair.scm.quality import fit_quality
from causalfair.scm.storage import pack, unpack
from causalfair.seeds import as_seed
from causalfair.work import in_threads

FORMAT = 1
CHUNK_ROWS = 8192
_QUALITY_ROWS = 2000


class SCM:
    """A structural causal model: one mechanism for each column of a graph.

    Parameters
    ----------
    graph
        A `CausalGraph`, a list of edges or a networkx graph.
    types
        Column types to override, such as ``{"zip": "nominal"}``.
    mechanisms
        Mechanisms to override, by column: "linear", "location-scale", "cumulative", "hurdle",
        "gumbel-max", or an object that follows `causalfair.scm.Mechanism`.
    attributes
        The only columns that will be set. Fitting is then quicker, since it skips what they cannot move.
    random_state
        The seed of the noise that a discrete value leaves open.
    n_jobs
        Threads to use; by default up to four. It changes no result.

    Examples
    --------
    >>> import causalfair as cf
    >>> german = cf.datasets.load("german")
    >>> scm = cf.SCM(german.graph).fit(german.data)
    >>> twins = scm.counterfactual(german.data, {"sex": "female"})
    >>> twins["age"].equals(german.data["age"])
    True
    """

    def __init__(
        self,
        graph: GraphLike,
        *,
        types: Mapping[str, str] | None = None,
        mechanisms: Mapping[str, str | Mechanism] | None = None,
        attributes: str | Iterable[str] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.graph = as_graph(graph)
        self.types = types
        self.mechanisms = mechanisms
        self.attributes = as_names(attributes)
        self.random_state = as_seed(random_state)
        self.n_jobs = n_jobs

    def fit(self, data: pd.DataFrame) -> "SCM":
        """Choose and fit each column's mechanism."""
        data = as_frame(data)
        require_columns(data, self.graph.order, "named in the graph")
        require_columns(data, self.types or {}, "named in types")
        self.graph.require([*self.attributes, *(self.mechanisms or {})])
        types = {name: kind for name, kind in (self.types or {}).items() if name in self.graph}
        self.columns_ = infer_columns(data[list(self.graph.order)], types)
        for name in self.attributes:
            require_settable(self.columns_[name])
        rows = encode(data, self.columns_)
        if not rows:
            raise GraphError("The graph holds no column that varies. Add the attribute and its effects.")
        order = fitting_order(rows, self.columns_, self.attributes, self.random_state)
        self.equations_ = fit_equations(
            self.graph,
            take(rows, order),
            self.columns_,
            attributes=self.attributes,
            overrides=self.mechanisms,
            n_jobs=self.n_jobs,
        )
        self.dtypes_ = {name: data[name].iloc[:0].dtype for name in rows}
        self.quality_ = measure_quality(self.equations_, self.columns_, rows, self.random_state)
        return self

    def counterfactual(
        self,
        data: pd.DataFrame,
        intervention: Mapping[str, Any],
        *,
        draws: int | None = None,
        allowed: str | Iterable[str] = (),
    ) -> pd.DataFrame:
        """Each row's twin: the same person, had the columns in `intervention` been set to those values.

        Parameters
        ----------
        data
            The people. Columns outside the graph pass through.
        intervention
            For each column one value, or one for each row.
        draws
            A discrete value does not pin its noise down, so a twin is a draw. With a number, that many are
            stacked under an outer index level "draw".
        allowed
            Mediators that keep their factual values, which closes every path through them.

        Returns
        -------
        DataFrame
            With the index, columns and dtypes of `data`.
        """
        data, equations = as_frame(data), self._fitted()
        require_columns(data, intervention, "to be set")
        action = self._encode_action(intervention, data)
        if draws is not None and draws < 1:
            raise DataError(f"draws must be at least 1, not {draws}.")
        held = self.graph.require(allowed)
        moved = [name for name in equations.descendants(action, held) if name in data]
        read = {
            p for name in moved if name in equations.mechanisms for p in equations.mechanisms[name].parents
        }
        require_columns(data, sorted(read), "which the SCM reads")
        rows = {name: self.columns_[name].encode(data[name]) for name in {*read, *moved, *action}}

        def chunk_twins(start: int) -> list[Encoded]:
            at = np.arange(start, min(start + CHUNK_ROWS, len(data)))
            people = equations.people(take(rows, at), self.random_state, at)
            return [people.twins(take(action, at), draw, held) for draw in range(draws or 1)]

        chunks = in_threads(chunk_twins, range(0, len(data), CHUNK_ROWS), self.n_jobs, step="Making twins")
        frames = []
        for parts in zip(*chunks, strict=True):
            twins = {name: np.concatenate([part[name] for part in parts]) for name in (*action, *moved)}
            frames.append(decode(data, twins, self.columns_))
        return frames[0] if draws is None else pd.concat(dict(enumerate(frames)), names=["draw"])

    def sample(self, n: int, intervention: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """`n` new people, drawn from the model with the columns in `intervention` set."""
        equations = self._fitted()
        if self.attributes:
            raise DataError("Sampling needs every mechanism. Fit the SCM without `attributes`.")
        if n < 1:
            raise DataError(f"n must be at least 1, not {n}.")
        action = self._encode_action(intervention or {}, pd.DataFrame(index=range(n)))
        rows = equations.sample(action, Noise(self.random_state, np.arange(n)).of("sample"))
        return pd.DataFrame({name: self._series(name, rows[name]) for name in equations.parents})

    def to_frame(self) -> pd.DataFrame:
        """For each column: its type, its mechanism, the parents that it reads, and how well it fits.

        `explained` is the share of the column's variation that its parents give. `mismatch` is the distance,
        from 0 to 1, between its real distribution and the model's; about 0.03 is chance.
        """
        return pd.DataFrame(describe(self._fitted(), self.columns_, self.quality_)).set_index("column")

    def to_dict(self) -> dict[str, Any]:
        """The fitted model as JSON can hold it. It holds values that occur in columns, but no rows."""
        return {
            "format": FORMAT,
            "equations": pack(self._fitted()),
            "graph": self.graph.to_dict(),
            "columns": [column.to_dict() for column in self.columns_.values()],
            "dtypes": {name: str(dtype) for name, dtype in self.dtypes_.items()},
            "attributes": self.attributes,
            "seed": self.random_state,
            "quality": self.quality_,
        }

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "SCM":
        try:
            graph = CausalGraph.from_dict(stored["graph"])
            scm = cls(graph, attributes=stored["attributes"], random_state=stored["seed"])
            scm.columns_ = {column["name"]: Column.from_dict(column) for column in stored["columns"]}
            scm.equations_ = unpack(stored["equations"])
            scm.dtypes_, scm.quality_ = dict(stored["dtypes"]), dict(stored["quality"])
        except (KeyError, TypeError, ValueError) as error:
            raise DataError(f"This is not a saved SCM ({error!r}). Use one that save() wrote.") from error
        return scm

    def save(self, path: PathLike) -> None:
        write_texts({Path(path): to_json(self.to_dict(), indent=None)})

    @classmethod
    def load(cls, path: PathLike) -> "SCM":
        return cls.from_dict(read_json(path, "SCM", FORMAT))

    def __repr__(self) -> str:
        state = "fitted" if hasattr(self, "equations_") else "not fitted"
        return f"<SCM of {len(self.graph.order)} columns, {state}>"

    def _repr_html_(self) -> str | None:
        return self.to_frame().to_html() if hasattr(self, "equations_") else None

    def _fitted(self) -> Equations:
        if not hasattr(self, "equations_"):
            raise DataError("This SCM is not fitted yet. Call fit(data) first.")
        return self.equations_

    def _encode_action(self, intervention: Mapping[str, Any], data: pd.DataFrame) -> Encoded:
        for name in intervention:
            if name not in self.graph:
                raise GraphError(
                    f"The graph has no column {name!r} to set. {suggest(name, self.graph.order)}"
                )
            if self.attributes and name not in self.attributes:
                raise DataError(f"This SCM was fitted to set only {listed(self.attributes)}, not {name!r}.")
        return {
            name: encode_setting(self.columns_[name], value, data) for name, value in intervention.items()
        }

    def _series(self, name: str, codes: np.ndarray) -> pd.Series:
        levels = self.columns_[name].levels
        values = pd.Series(codes).map(dict(enumerate(levels))) if levels else pd.Series(codes)
        if self.columns_[name].kind == "ordered" and levels:
            return values.astype(pd.CategoricalDtype(levels, ordered=True))
        return values if values.hasnans and not levels else values.astype(self.dtypes_[name])


def require_settable(column: Column) -> None:
    if column.inert:
        cure = "Two values are needed to compare." if column.kind == "constant" else "Give it another type."
        what = "has only one value" if column.kind == "constant" else f"is typed {column.kind!r}"
        raise DataError(f"Column {column.name!r} {what}, so it cannot be set. {cure}")


def encode_setting(column: Column, value: Any, data: pd.DataFrame) -> np.ndarray:
    """One value, or one for each row, as codes. A category that the column lacks is an error."""
    require_settable(column)
    if not pd.api.types.is_list_like(value):
        return np.full(len(data), column.encode_value(value))
    if len(value) != len(data):
        raise DataError(f"{len(value)} values were given for {column.name!r}, for {len(data)} rows.")
    if isinstance(value, pd.Series) and not value.index.equals(data.index):
        raise DataError(f"The values for {column.name!r} have another index than the data. Align them first.")
    codes, distinct = pd.factorize(pd.Series(value))
    if not column.levels:
        return column.encode(pd.Series(value))
    return np.array([*map(column.encode_value, distinct), np.nan])[codes]


def decode(data: pd.DataFrame, changed: Encoded, columns: Mapping[str, Column]) -> pd.DataFrame:
    """A copy of `data` with the values in `changed`."""
    frame = data.copy()
    for name, codes in changed.items():
        if isinstance(data[name].dtype, np.dtype) and data[name].dtype.kind in "iub":
            codes = np.where(np.isnan(codes), columns[name].encode(data[name]), codes)  # it cannot be missing
        frame[name] = columns[name].decode(codes, data[name])
    return frame


def measure_quality(
    equations: Equations, columns: Mapping[str, Column], rows: Encoded, seed: int
) -> dict[str, Mapping[str, float]]:
    n = len(next(iter(rows.values())))
    at = np.random.default_rng(seed).choice(n, min(n, _QUALITY_ROWS), replace=False)
    sample, noise = take(rows, at), Noise(seed, at).of("quality")
    return {name: fit_quality(m, columns[name], sample, noise) for name, m in equations.mechanisms.items()}


def describe(
    equations: Equations, columns: Mapping[str, Column], quality: Mapping[str, Mapping[str, float]]
) -> list[dict[str, Any]]:
    """What was chosen for each column, as plain records."""
    records = []
    for name, column in columns.items():
        mechanism = equations.mechanisms.get(name)
        description = mechanism.description if mechanism else "held fixed"
        parents = ", ".join(mechanism.parents) if mechanism else ""
        record = {"column": name, "type": column.kind, "mechanism": description, "parents": parents}
        records.append({**record, **quality.get(name, {})})
    return records
