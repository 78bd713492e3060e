"""The six case studies of Robertson et al. (FairPFN), in which every person's true twin is known."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from causalfair.data.columns import Encoded, match_value
from causalfair.errors import DataError, suggest
from causalfair.graph import CausalGraph

#: For each case, the causes of the outcome. U is a hidden cause of Xb in "fair_unobservable" alone.
_CAUSES = {
    "biased": ("Xb",),
    "direct_effect": ("A", "Xf"),
    "indirect_effect": ("Xf", "Xb"),
    "fair_observable": ("A", "Xf", "Xb"),
    "fair_unobservable": ("A", "Xb"),
    "fair_additive_noise": ("A", "Xb"),
}

#: The names that `make_case` takes.
CASES = tuple(_CAUSES)

_SPREADS = (0.1, 1.75)
_SIZES = (100, 10_000)


@dataclass(frozen=True, eq=False)
class Case:
    """One data set of a case study. `make_case` builds it."""

    protected: ClassVar[str] = "A"
    target: ClassVar[str] = "Y"
    reference: ClassVar[int] = 0
    group: ClassVar[int] = 1
    favorable: ClassVar[int] = 1

    name: str
    weights: dict[str, float]
    spread: float
    _draws: Encoded = field(repr=False)

    @cached_property
    def data(self) -> pd.DataFrame:
        """The people as they are: `A`, then `Xf` and `Xb` where the case has them, then `Y`."""
        return self._table(self._draws["A"])

    @property
    def features(self) -> list[str]:
        """Every column but the target."""
        return ["A", *(name for name in _CAUSES[self.name] if name != "A")]

    @property
    def graph(self) -> CausalGraph:
        """The true graph among the observed columns."""
        edges = [(cause, "Y") for cause in _CAUSES[self.name]]
        edges += [("A", "Xb")] if "Xb" in self.features else []
        return CausalGraph(edges, nodes=[*self.features, "Y"])

    def twins(self, value: int) -> pd.DataFrame:
        """The rows of `data` had everyone's `A` been `value`. `Y` keeps the factual threshold."""
        return self._table(np.full(len(self._draws["A"]), match_value(value, (0, 1), "A")))

    def _table(self, attribute: np.ndarray) -> pd.DataFrame:
        columns = self._features(attribute)
        threshold = self._merit(self._features(self._draws["A"])).mean()
        return pd.DataFrame({**columns, "Y": (self._merit(columns) >= threshold).astype(np.int64)})

    def _features(self, attribute: np.ndarray) -> Encoded:
        biased = self.weights["A"] * attribute + self._draws["Xb"]
        if self.name == "fair_unobservable":
            biased = biased + self.weights["U"] * self._draws["U"] ** 2
        columns = {"A": attribute, "Xf": self._draws["Xf"], "Xb": biased}
        return {name: columns[name] for name in self.features}

    def _merit(self, columns: Encoded) -> np.ndarray:
        # A is 0 or 1, so it is its own square.
        return self._draws["Y"] + sum(self.weights[name] * columns[name] ** 2 for name in _CAUSES[self.name])


def make_case(name: str, n: int | None = None, random_state: int = 0) -> Case:
    """Draw one data set of a case study.

    The seed draws the weights from (0, 1), the noise's spread from 0.1 to 1.75, and the people.

    Parameters
    ----------
    name : str
        One of `CASES`.
    n : int, optional
        The number of people. By default it is drawn from 100 to 10,000, on a log scale.
    random_state : int
        Chooses the data set. Its weights and spread do not depend on `n`.

    Examples
    --------
    >>> case = make_case("indirect_effect", 500)
    >>> list(case.data), case.twins(1)["Xf"].equals(case.data["Xf"])
    (['A', 'Xf', 'Xb', 'Y'], True)
    """
    if name not in CASES:
        raise DataError(f"There is no case study {name!r}. {suggest(name, CASES)}")
    if n is not None and n < 2:
        raise DataError(f"A case study needs at least two people, not {n}.")
    rng = np.random.default_rng([random_state, CASES.index(name)])
    weights = dict(zip(("A", "Xf", "Xb", "U"), rng.random(4).tolist(), strict=True))
    spread, drawn_size = float(rng.uniform(*_SPREADS)), round(np.exp(rng.uniform(*np.log(_SIZES))))
    n = n or drawn_size
    draws = {part: rng.normal(0, spread, n) for part in ("Xf", "Xb", "U", "Y")}
    return Case(name, weights, spread, {"A": rng.integers(2, size=n), **draws})
