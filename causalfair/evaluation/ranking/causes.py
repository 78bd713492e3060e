"""The graph and the SCM behind a ranking: fitted once, and used for every feature."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from causalfair.data.columns import Encoded, take
from causalfair.data.inference import require_columns
from causalfair.discovery import discover
from causalfair.discovery.defaults import birth_trait
from causalfair.errors import GraphError, listed
from causalfair.evaluation.ranking.rivals import fit_rivals
from causalfair.evaluation.ranking.study import FITTING_ROWS, Change, Sample, Study, only_changed
from causalfair.graph import CausalGraph, GraphLike, as_graph
from causalfair.names import Names, as_names
from causalfair.scm.equations import Equations
from causalfair.scm.fitting import fit_equations
from causalfair.scm.noise import Noise
from causalfair.scm.terms import factors_of
from causalfair.work import in_threads

_HALVES, _INCLUSIVE_HALVES = 8, 4
REFITS = _HALVES + 1 + _INCLUSIVE_HALVES
_RIVAL_ROWS = 2500
_TWIN_CELLS = 2_000_000  # made at once


def find_graph(
    study: Study,
    graph: GraphLike | None,
    tiers: Iterable[str | Iterable[str]] | None,
    protected: Names | None = None,
    confounders: Names | None = None,
) -> tuple[CausalGraph, list[str]]:
    """The graph, and what a reader must be told of it."""
    layers, attributes = [as_names(tier) for tier in tiers or ()], as_names(protected)
    require_columns(study.data, attributes, "the protected attribute")
    if study.outcome.target in attributes:
        raise GraphError(f"The target {study.outcome.target!r} cannot be a protected attribute too.")
    if graph is None:
        return _discover(study, layers, attributes, None if confounders is None else as_names(confounders))
    if layers or confounders is not None:
        raise GraphError("A graph already says what causes what. Leave out tiers and confounders, or it.")
    graph = as_graph(graph)
    require_columns(study.data, graph.order, "named in the graph")
    outside = [name for name in study.features if name not in graph and not study.columns[name].inert]
    notes = [f"The graph lacks {listed(outside)}: they move nothing, and nothing moves them."] * bool(outside)
    return graph, notes


def _discover(
    study: Study, tiers: list[list[str]], protected: list[str], confounders: list[str] | None
) -> tuple[CausalGraph, list[str]]:
    require_columns(study.data, [*(name for tier in tiers for name in tier), *(confounders or ())])
    names = [name for name in study.features if not study.columns[name].inert]
    if not names:
        return CausalGraph(), []
    placed = {name for tier in tiers for name in tier}
    # Left to the data, sex often comes last, and then seems to move nothing.
    born = [name for name in names if birth_trait(name) and name not in placed and not protected]
    barred = [(a, b) for a, b in permutations(names, 2) if b in born and not _may_cause_root(a, b, born)]
    held = [] if protected else [name for name in confounders or () if name not in (*born, *placed)]
    rest = [name for name in names if name not in (*born, *held)]
    tiers = [[name for name in tier if name in names] for tier in (born, held, *(tiers or [rest]))]
    graph = discover(
        study.data[names].take(study.shuffled[:FITTING_ROWS]),
        protected,
        confounders=None if confounders is None else [name for name in confounders if name in names],
        tiers=[tier for tier in tiers if tier],
        forbidden=barred,
        resamples=0,
        types={name: study.columns[name].kind for name in names},
        random_state=study.seed,
    )
    assumed = list(graph.assumed_confounders or ()) if protected else born
    notes = [f"Taken by name to be set at birth: {listed(assumed)}."] * bool(assumed)
    if not placed:
        notes.append(
            "The graph was discovered, and data often cannot tell a cause from its effect. Totals are only "
            "as good as their directions: give a graph or tiers to settle them."
        )
    return graph, notes


def _may_cause_root(cause: str, root: str, roots: Sequence[str]) -> bool:
    """Only another form of the same trait does, as age causes age_band."""
    return cause in roots and birth_trait(cause) == birth_trait(root)


def fit_scm(
    study: Study, graph: CausalGraph, attributes: Sequence[str] = (), n_jobs: int | None = None
) -> Equations:
    """The target takes part only if it causes a feature."""
    target = study.outcome.target
    names = [name for name in graph.order if name != target or graph.possible_descendants(name)]
    rows = {name: study.rows[name] for name in names if not study.columns[name].inert}
    if not rows:
        return Equations({}, {}, {})
    rows = take(rows, study.shuffled[:FITTING_ROWS])
    return fit_equations(graph, rows, study.columns, attributes=attributes, n_jobs=n_jobs)


@dataclass(frozen=True)
class Causes:
    """The SCM, and the other SCMs that the data would have allowed.

    `halves` are its refits on random halves of the rows. `inclusive` keep the weak causes that selection
    dropped: on all rows, and then on the first few of those halves. `rivals` follow the other plausible
    graphs.
    """

    main: Equations
    halves: tuple[Equations, ...] = ()
    inclusive: tuple[Equations, ...] = ()
    rivals: tuple[Equations, ...] = ()
    rows: int = 0

    @classmethod
    def fit(
        cls, study: Study, graph: CausalGraph, attributes: Sequence[str] = (), n_jobs: int | None = None
    ) -> "Causes":
        """With `attributes`, only what they can move is fitted, and no rivals are."""
        main = fit_scm(study, graph, attributes, n_jobs)
        if not main.parents:
            return cls(main)
        at = study.shuffled[:FITTING_ROWS]
        rows = {name: study.rows[name][at] for name in main.parents}

        orders = [np.argsort(Noise(study.seed, at, k).of("half").uniform()) for k in range(_HALVES)]
        parts = [order[: (len(at) + 1) // 2] for order in orders]
        halves = in_threads(lambda part: main.refit(take(rows, part), {}), parts, n_jobs, step="Refitting")
        effects = {name: factors_of(study.columns[name], rows[name]) for name in attributes or rows}
        kept = {name: factors[0] for name, factors in effects.items() if factors}
        inclusive = in_threads(
            lambda fit: fit[0].refit(take(rows, fit[1]), kept, only_if_changed=True),
            [(main, np.arange(len(at))), *zip(halves[:_INCLUSIVE_HALVES], parts, strict=False)],
            n_jobs,
            step="Refitting with weak causes",
        )
        few = take(rows, slice(_RIVAL_ROWS))
        rivals = [] if attributes else fit_rivals(graph, main, few, study.columns, n_jobs)
        return cls(main, tuple(halves), tuple(inclusive), tuple(rivals), len(at))

    @property
    def others(self) -> list[Equations]:
        return [*self.halves, *self.inclusive, *self.rivals]


def twins_of(equations: Equations, sample: Sample, swaps: Encoded, count: int | None = None) -> list[Change]:
    """For each swap in turn, the twins of the sample's first `count` rows."""
    first = slice(count)
    rows = take(sample.rows, first)
    people = equations.people(rows, sample.study.seed, sample.noise.positions[first])
    changes = {name: {name: values[first]} for name, values in swaps.items()}
    modelled = [name for name in swaps if name in equations.parents]
    size = max(_TWIN_CELLS // (len(people.noise.positions) * max(len(rows), 50)), 1)
    for start in range(0, len(modelled), size):
        names = modelled[start : start + size]
        twins = people.twins_under_each([changes[name] for name in names])
        changes |= {name: only_changed(each, rows, name) for name, each in zip(names, twins, strict=True)}
    return list(changes.values())
