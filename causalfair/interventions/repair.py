"""`Repair`: a table from which the protected attribute cannot be told."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from causalfair.data.columns import Encoded, encode, take
from causalfair.data.inference import require_columns
from causalfair.errors import DataError, listed, suggest
from causalfair.graph import GraphLike
from causalfair.interventions.column_repair import PARTIAL_METHODS, require_share
from causalfair.interventions.joint_repair import JointRepair, RepairByColumn
from causalfair.interventions.populations import Population
from causalfair.interventions.tables import TableEstimator, by_name
from causalfair.scm.model import CHUNK_ROWS, decode
from causalfair.scm.noise import Noise

METHODS = ("joint", *PARTIAL_METHODS)


class Repair(OneToOneFeatureMixin, TransformerMixin, TableEstimator):
    """Change the other columns until they no longer tell the protected groups apart.

    The protected column itself stays as it is, as do identifiers, dates and free text: drop them before
    training a model.

    Parameters
    ----------
    protected
        The protected column, or several. An array's columns go by position.
    amount
        From 0, no change, to 1, full repair.
    method
        "joint" turns everyone into their twin in the reference group. "geometric" and "combinatorial" are
        Feldman et al.'s repairs of one column at a time, after which combinations of columns still tell.
    reference
        For "joint": the group that stays as it is, or a dict by attribute. By default, the largest.
    graph
        With one, only the attribute's descendants change. By default every column does.
    confounders, allowed
        Columns that keep their values, and that the others are repaired given.
    keep
        Columns that pass through unread, such as the target.
    types
        Column types to override, such as ``{"zip": "nominal"}``.
    random_state
        Breaks ties between equal values.
    n_jobs
        Threads for fitting the SCM. It changes no result.

    Attributes
    ----------
    repaired_ : tuple of str
        The columns that may change.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame({"sex": rng.choice(["F", "M"], 2000)})
    >>> X["hours"] = 35 + 5 * (X["sex"] == "M") + rng.normal(0, 4, 2000)
    >>> means = Repair(protected="sex").fit_transform(X).groupby("sex")["hours"].mean()
    >>> bool(abs(means["F"] - means["M"]) < 0.1)
    True
    """

    def __init__(
        self,
        protected: Any = None,
        amount: float = 1.0,
        *,
        method: str = "joint",
        reference: Any = None,
        graph: GraphLike | None = None,
        confounders: Any = None,
        allowed: Any = None,
        keep: Any = None,
        types: Mapping[str, str] | None = None,
        random_state: int | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.protected = protected
        self.amount = amount
        self.method = method
        self.reference = reference
        self.graph = graph
        self.confounders = confounders
        self.allowed = allowed
        self.keep = keep
        self.types = types
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each group's distribution. `y` is not read."""
        require_share(self.amount, "amount")
        if self.method not in METHODS:
            raise DataError(f"There is no repair {self.method!r}. {suggest(self.method, METHODS)}")
        if self.reference is not None and self.method != "joint":
            raise DataError(
                f"The {self.method} repair moves every group to their median. Leave out reference."
            )
        frame = self._training_table(X)
        protected, kept = by_name(frame, self.protected), by_name(frame, self.keep) or []
        require_columns(frame, kept, "named in keep")
        people = Population(
            frame.drop(columns=[name for name in kept if name not in (protected or ())]),
            protected,
            graph=self.graph,
            confounders=by_name(frame, self.confounders) or [],
            allowed=by_name(frame, self.allowed),
            types={name: kind for name, kind in (self.types or {}).items() if name not in kept},
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )
        self.repair_ = (
            JointRepair.fit(people, self._reference(people))
            if self.method == "joint"
            else RepairByColumn.fit(people, self.method)
        )
        self.columns_, self.seed_ = {name: people.columns[name] for name in people.rows}, people.seed
        self.repaired_ = tuple(name for name in frame if name in self.repair_.changes)
        return self

    def transform(self, X: Any) -> Any:
        """The repaired rows, with the index and columns of `X`; an array for an array.

        A row is repaired alike alone and in any batch. Only its exact repeats break their ties differently.
        """
        check_is_fitted(self)
        require_share(self.amount, "amount")
        frame = self._new_table(X, self.columns_)
        rows = encode(frame, self.columns_)
        keys, parts = _keys(rows), []
        for start in range(0, len(frame), CHUNK_ROWS):
            at = slice(start, start + CHUNK_ROWS)
            parts.append(self.repair_.apply(take(rows, at), Noise(self.seed_, keys[at]), self.amount))
        changed = {name: np.concatenate([part[name] for part in parts]) for name in self.repaired_}
        # A lone row's empty cell has no dtype that could hold a category.
        empty = [name for name in changed if frame[name].isna().all()]
        repaired = decode(frame.assign(**self.dtypes_.restore(frame[empty])), changed, self.columns_)
        return (
            repaired
            if hasattr(self, "feature_names_in_") or isinstance(X, pd.DataFrame)
            else repaired.to_numpy()
        )

    def _reference(self, people: Population) -> dict[str, float]:
        chosen = dict(zip(people.attributes, people.groups.values[0].tolist(), strict=True))
        if self.reference is None:
            return chosen
        if not isinstance(self.reference, Mapping) and len(chosen) > 1:
            raise DataError(f"Give reference as a dict, with a value for any of {listed(chosen)}.")
        given = (
            self.reference if isinstance(self.reference, Mapping) else dict.fromkeys(chosen, self.reference)
        )
        if others := [name for name in given if name not in chosen]:
            raise DataError(f"reference names {listed(others)}, which is not protected. Leave it out.")
        return chosen | {name: people.columns[name].encode_value(value) for name, value in given.items()}


def _keys(rows: Encoded) -> np.ndarray:
    """A row's noise goes by its values, and by how many equal rows came before it."""
    hashes = pd.util.hash_pandas_object(pd.DataFrame(rows).fillna(np.inf) + 0.0, index=False)
    return hashes.to_numpy() + hashes.groupby(hashes).cumcount().to_numpy(dtype=np.uint64)
