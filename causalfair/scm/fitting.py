"""Fitting every column's mechanism on encoded rows."""

from collections.abc import Collection, Mapping

import numpy as np
from scipy.special import chdtrc

from causalfair.data.columns import Column, Encoded, take
from causalfair.graph import CausalGraph
from causalfair.scm.choice import choose_mechanism
from causalfair.scm.equations import Equations
from causalfair.scm.mechanisms import Mechanism
from causalfair.scm.noise import Noise, balanced_order
from causalfair.scm.selection import FEW_PARENTS, Parents
from causalfair.scm.structure import find_ties, possible_parents
from causalfair.scm.support import class_codes
from causalfair.scm.terms import factors_of
from causalfair.work import in_threads, native_threads

#: Beyond this, more rows cost time and barely move a twin.
MOST_ROWS = 100_000

# Test levels for a parent's main effect: the more reason to expect it, the less evidence it needs.
_EXPECTED, _SUSPECTED = 0.1, 0.02


def fitting_order(
    rows: Encoded, columns: Mapping[str, Column], attributes: Collection[str], seed: int
) -> np.ndarray:
    """The rows to fit on, ordered so that every prefix is a sample that keeps the small groups whole."""
    strata = strata_of(rows, columns, attributes)
    return balanced_order(strata, Noise(seed, np.arange(len(strata))).of("fitting"))[:MOST_ROWS]


def strata_of(rows: Encoded, columns: Mapping[str, Column], attributes: Collection[str]) -> np.ndarray:
    """A code for each combination of the attributes' categories."""
    strata = np.zeros(len(next(iter(rows.values()))), dtype=np.int64)
    for name in sorted(attributes):
        if levels := len(columns[name].levels):
            strata = strata * (levels + 1) + class_codes(rows[name], levels)
    return strata


def fit_equations(
    graph: CausalGraph,
    rows: Encoded,
    columns: Mapping[str, Column],
    *,
    attributes: Collection[str] = (),
    overrides: Mapping[str, str | Mechanism] | None = None,
    known: Equations | None = None,
    n_jobs: int | None = None,
) -> Equations:
    """Fit the graph's columns that are in `rows`, which `fitting_order` has ordered.

    With `attributes`, only what they can move is fitted. A mechanism of `known` is reused wherever its
    column loses no parent that it read, and gains none that read it.
    """
    rows = {name: rows[name] for name in graph.order if name in rows}
    n = len(next(iter(rows.values())))
    ties = find_ties(take(rows, slice(MOST_ROWS)), columns, attributes)
    structure = Equations(possible_parents(graph, rows, ties, attributes), {}, ties)
    wanted = structure.descendants(attributes) if attributes else list(structure.parents)
    causes = {parent for name in wanted for parent in structure.parents[name]}
    factors = {name: factors_of(columns[name], rows[name]) for name in causes}

    protected, target = {*attributes}, None
    if graph.evidence is not None:
        protected, target = {*attributes, *graph.evidence.protected}, graph.evidence.target
    # An attribute that plainly moves one feature is likely to move others, and missing that hides unfairness.
    active = {cause for cause, effect in graph.edges if cause in protected and effect != target}

    def level(parent: str, child: str) -> float:
        if graph.evidence is None or parent in active:
            return _EXPECTED
        if parent in protected or parent in graph.parents(child):
            return _SUSPECTED
        return min(float(chdtrc(1, np.log(n))), _SUSPECTED)  # as the BIC would

    reused = {name for name in wanted if known and _still_fits(known, name, structure.parents[name])}
    crowds = [structure.parents[name] for name in wanted if name not in reused and name not in ties]
    screened = {parent: factors[parent] for names in crowds if len(names) > FEW_PARENTS for parent in names}
    with native_threads(1):
        screen = Parents(rows, screened, dict.fromkeys(screened, 1.0), n).screening_pool()

    def fit(name: str) -> Mechanism:
        names, form = structure.parents[name], (overrides or {}).get(name, "auto")
        if name in ties:
            return ties[name].forward
        if known and name in reused:
            return known.mechanisms[name]
        if not isinstance(form, str):
            return form.refit({parent: rows[parent] for parent in names}, rows[name], ())
        parents = Parents(
            {parent: rows[parent] for parent in names},
            {parent: factors[parent] for parent in names},
            {parent: level(parent, name) for parent in names},
            n,
            screen,
            protected,
        )
        return choose_mechanism(columns[name], rows[name], parents, columns, form)

    # The last columns have the most parents; started first, they leave no thread idle at the end.
    fitted = in_threads(fit, wanted[::-1], n_jobs, step="Fitting mechanisms")[::-1]
    return Equations(structure.parents, dict(zip(wanted, fitted, strict=True)), ties)


def _still_fits(known: Equations, name: str, parents: Collection[str]) -> bool:
    if name not in known.mechanisms or not set(known.mechanisms[name].parents) <= set(parents):
        return False
    gained = set(parents) - set(known.parents[name])
    return all(p in known.mechanisms and name not in known.mechanisms[p].parents for p in gained)
