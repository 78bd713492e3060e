"""`discover`: from a table and what the user knows to a graph."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from causalfair.data.columns import Column
from causalfair.data.inference import require_columns
from causalfair.data.sources import as_rows
from causalfair.discovery.features import make_basis, sample_rows
from causalfair.discovery.knowledge import Constraints, Knowledge, constrain
from causalfair.discovery.orders import Arc, Structure
from causalfair.discovery.outcome import Outcome, order_search, reversed_in
from causalfair.discovery.redundancy import find_derived
from causalfair.discovery.score import CovarianceScore, Layout
from causalfair.errors import DataError, GraphError, suggest
from causalfair.graph import CausalGraph, Edge, Evidence
from causalfair.graph.edges import as_pairs
from causalfair.names import as_names
from causalfair.seeds import as_seed
from causalfair.work import native_threads, showing_progress

METHODS = ("order", "pc", "ges", "hill-climb")
_MOST_ROWS = 20_000
_LEAST_ROWS = 10
_MOST_ALTERNATIVES = 6
_INERT_NOTES = {
    "constant": "is constant",
    "identifier": "is an identifier",
    "text": "is free text",
    "date": "is a date",
}


@showing_progress()
def discover(
    data: pd.DataFrame,
    protected: str | Iterable[str] | None = None,
    target: str | None = None,
    confounders: str | Iterable[str] | None = None,
    *,
    tiers: Iterable[str | Iterable[str]] = (),
    required: Iterable[Edge] = (),
    forbidden: Iterable[Edge] = (),
    method: str = "order",
    resamples: int = 10,
    types: Mapping[str, str] | None = None,
    random_state: int | None = 0,
) -> CausalGraph:
    """Find a causal graph for a table with any kinds of columns and missing values.

    Confounders come first, then the protected attributes, then the other columns, then the target.

    Parameters
    ----------
    data
        One row for each person. At most 20,000 rows, drawn at random, are used.
    protected, target
        Nothing but a confounder causes a protected attribute, and the target causes nothing.
    confounders
        The columns that no protected attribute can change. By default, those whose names say that they are
        set at birth; the graph lists them as `assumed_confounders`. Pass `[]` to say that there are none.
    tiers
        Groups of columns from earliest to latest: none causes a column of an earlier group.
    required, forbidden
        Edges, as (cause, effect), that the graph must have or must not have.
    method
        "order", a search over causal orders, or pgmpy's "pc", "ges" or "hill-climb".
    resamples
        How many random halves of the rows measure each edge's stability.
    types
        Kinds, by column, that override the inferred ones.
    random_state
        Seeds the sample of rows and the resamples.

    Returns
    -------
    CausalGraph
        With the causal order, each edge's stability, the open directions and other plausible graphs.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> data = pd.DataFrame({"sex": rng.choice(["F", "M"], 2000)})
    >>> data["hours"] = 35 + 5 * (data["sex"] == "M") + rng.normal(0, 4, 2000)
    >>> data["pay"] = 20 * data["hours"] + rng.normal(0, 60, 2000)
    >>> discover(data, protected="sex", confounders=[]).edges
    (('sex', 'hours'), ('hours', 'pay'))
    """
    data = as_rows(data)
    _check_options(len(data), method, resamples)
    knowledge = Knowledge(
        tuple(sorted(as_names(protected), key=str)),
        target,
        None if confounders is None else tuple(as_names(confounders)),
        tuple(tuple(as_names(tier)) for tier in tiers),
        tuple(as_pairs(required, "required edge")),
        tuple(as_pairs(forbidden, "forbidden edge")),
    )
    columns = dict(sorted(data.infer_columns(types).items()))
    _check_columns(data, columns, knowledge)
    rng = np.random.default_rng(as_seed(random_state))
    # One thread: the matrices are small, and sums then round alike on every machine.
    with native_threads(1, "blas"):
        rows = sample_rows(data, columns, _MOST_ROWS, rng)
        derived = find_derived(rows, columns, knowledge.lateness)
        constraints = constrain(list(rows), knowledge, derived)
        bases = [make_basis(rows[name], columns[name].unordered) for name in rows]
        score = CovarianceScore(Layout(bases), constraints)
        halves = _halves(score.rows, resamples, rng)
        if method == "order":
            outcome = order_search(bases, score, halves, rng)
        else:
            from causalfair.discovery.classic import classic_search

            outcome = classic_search(method, bases, score, halves, rng)
    notes = {name: _INERT_NOTES[column.kind] for name, column in columns.items() if column.inert}
    evidence = Evidence(
        order=(),
        barred=frozenset(_named(map(tuple, np.argwhere(constraints.barred)), constraints)),
        protected=knowledge.protected,
        target=target if target in rows else None,
        confounders=constraints.confounders,
        assumed=knowledge.assumes_confounders,
        notes=notes | {item.column: str(item) for item in derived},
        method=method,
        rows=score.rows,
    )
    return _assemble(outcome, constraints, evidence)


def _check_options(rows: int, method: str, resamples: int) -> None:
    if method not in METHODS:
        raise GraphError(f"There is no method {method!r}. {suggest(method, METHODS)}")
    if resamples < 0:
        raise GraphError(f"The number of resamples cannot be {resamples}. Use 0 to skip them.")
    if rows < _LEAST_ROWS:
        raise DataError(f"{rows} rows are too few to find a graph. Bring more rows, or state the graph.")


def _check_columns(data: pd.DataFrame, columns: Mapping[str, Column], knowledge: Knowledge) -> None:
    in_required = [name for edge in knowledge.required for name in edge]
    require_columns(data, knowledge.protected, "the protected attribute")
    require_columns(data, as_names(knowledge.target), "the target")
    require_columns(data, knowledge.confounders or (), "named as a confounder")
    require_columns(data, (name for tier in knowledge.tiers for name in tier), "named in the tiers")
    require_columns(data, in_required, "named in a required edge")
    require_columns(data, (name for edge in knowledge.forbidden for name in edge), "in a forbidden edge")
    for name in (*knowledge.protected, *in_required):
        if columns[name].inert:
            cure = "Name another column" + ("" if columns[name].kind == "constant" else ", or set its type")
            raise DataError(
                f"Column {name!r} {_INERT_NOTES[columns[name].kind]}, so it cannot be in a graph. {cure}."
            )
    if all(column.inert for column in columns.values()):
        raise DataError("Every column is constant, an identifier, a date or free text. Set their types.")


def _halves(rows: int, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Random halves of the rows, in pairs that share none."""
    pairs = [np.array_split(rng.permutation(rows), 2) for _ in range((count + 1) // 2)]
    return [np.sort(half) for pair in pairs for half in pair][:count]


def _named(arcs: Iterable[Arc], constraints: Constraints) -> list[Edge]:
    return [(constraints.names[cause], constraints.names[effect]) for cause, effect in arcs]


def _assemble(outcome: Outcome, constraints: Constraints, evidence: Evidence) -> CausalGraph:
    def graph(structure: Structure, known: Evidence, others: Sequence[CausalGraph] = ()) -> CausalGraph:
        order = tuple(constraints.names[column] for column in _tidy_order(structure, constraints))
        edges = _named(structure.arcs, constraints)
        return CausalGraph(edges, evidence=replace(known, order=order), alternatives=others)

    counts = Counter(edge for found in outcome.resampled for edge in _named(found.arcs, constraints))
    full = replace(
        evidence,
        stability={edge: count / len(outcome.resampled) for edge, count in counts.items()},
        undecided=frozenset(_named(outcome.undecided, constraints)),
    )
    return graph(outcome.best, full, [graph(other, evidence) for other in _varied(outcome, constraints)])


def _tidy_order(structure: Structure, constraints: Constraints) -> list[int]:
    """The order with each derived column as soon after its sources as knowledge allows, copies first."""
    order = list(structure.order)
    derived = [column for column in order if column in constraints.derived]
    copies = [
        column for column in derived if not (constraints.eligible & ~constraints.required)[column].any()
    ]
    for column in derived + copies:
        order.remove(column)
        order.insert(
            1 + max(i for i, other in enumerate(order) if constraints.precedes[other, column]), column
        )
    return order


def _varied(outcome: Outcome, constraints: Constraints) -> list[Structure]:
    """A few rivals, each as unlike the best and the ones before it as can be. Mediators count most."""
    held = {constraints.names.index(name) for name in constraints.confounders}
    pool: dict[frozenset[Arc], Structure] = {}
    for rival in outcome.rivals:
        if turned := reversed_in(rival, outcome.best):
            pool.setdefault(turned, rival)
    taken: list[frozenset[Arc]] = [frozenset()]

    def novelty(turned: frozenset[Arc]) -> float:
        return min(sum(1 if effect in held else 100 for _, effect in turned ^ other) for other in taken)

    for _ in range(min(len(pool), _MOST_ALTERNATIVES)):
        taken.append(max(pool, key=novelty))
    return [pool[turned] for turned in taken[1:]]
