"""The fitted equations on encoded rows: abduction, action and prediction."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from causalfair.data.columns import Encoded, differs, take
from causalfair.scm.mechanisms import Mechanism
from causalfair.scm.noise import Noise
from causalfair.scm.structure import Tie
from causalfair.scm.terms import Factor

#: Encoded values to set, for all rows at once or row by row.
Intervention = Mapping[str, float | np.ndarray]


@dataclass(frozen=True)
class Equations:
    """`parents` lists every column in causal order with its possible parents."""

    parents: dict[str, tuple[str, ...]]
    mechanisms: dict[str, Mechanism]
    ties: dict[str, Tie]

    def descendants(self, causes: Collection[str], held: Collection[str] = ()) -> list[str]:
        """The columns that setting `causes` can move, in causal order, if those in `held` are kept."""
        sources, held = self._with_sources(causes), self._with_sources(held)
        moved = set(sources)
        for name, parents in self.parents.items():
            if name not in held and not moved.isdisjoint(parents):
                moved.add(name)
        return [name for name in self.parents if name in moved and name not in causes]

    def is_random(self, causes: Collection[str]) -> bool:
        return any(
            self.mechanisms[name].random for name in self.descendants(causes) if name in self.mechanisms
        )

    def people(self, rows: Encoded, seed: int, positions: np.ndarray) -> "People":
        return People(self, rows, Noise(seed, positions))

    def sample(self, intervention: Intervention, noise: Noise) -> Encoded:
        n = len(noise.positions)
        rows = self.spelled_out(intervention, {}, n)
        for name in self.parents:
            if name not in rows:
                rows[name] = self.mechanisms[name].predict(rows, None, noise.of(name))
        return rows

    def refit(
        self, rows: Encoded, kept: Mapping[str, Factor], *, only_if_changed: bool = False
    ) -> "Equations":
        """The same forms estimated on `rows`, each with the main effects in `kept` that it may have.

        Model selection may drop a weak cause, which is right for an estimate but wrong for an upper bound.
        """
        mechanisms = dict(self.mechanisms)
        for name, mechanism in self.mechanisms.items():
            terms = [(factor,) for parent, factor in kept.items() if parent in self.parents[name]]
            if not only_if_changed or any(term[0].column not in mechanism.parents for term in terms):
                mechanisms[name] = mechanism.refit(rows, rows[name], terms)
        return replace(self, mechanisms=mechanisms)

    def spelled_out(self, intervention: Intervention, factual: Encoded, n: int) -> Encoded:
        """The intervention row by row. Setting a copy sets its source."""
        values = {name: np.broadcast_to(np.asarray(value, float), n) for name, value in intervention.items()}
        for name in intervention.keys() & self.ties.keys():
            tie = self.ties[name]
            own = factual.get(source := tie.forward.parent, np.nan)
            unchanged = ~differs(values[name], factual[name]) if name in factual else False
            values.setdefault(source, np.where(unchanged, own, tie.backward.read(values[name], own)))
        return values

    def _with_sources(self, names: Collection[str]) -> set[str]:
        return {*names, *(self.ties[name].forward.parent for name in names if name in self.ties)}


@dataclass
class People:
    """Rows whose twins are wanted. Their noise is recovered once and serves every intervention and draw."""

    equations: Equations
    rows: Encoded
    noise: Noise
    _beliefs: dict[str, np.ndarray] = field(default_factory=dict)
    _source: "tuple[People, np.ndarray] | None" = None

    def take(self, rows: np.ndarray, positions: np.ndarray | None = None) -> "People":
        """Some of these people, any of them several times. What their values say of the noise is shared."""
        noise = self.noise.take(rows) if positions is None else replace(self.noise, positions=positions)
        return People(self.equations, take(self.rows, rows), noise, _source=(self, rows))

    def twins(
        self, intervention: Intervention, draw: int | np.ndarray = 0, held: Collection[str] = ()
    ) -> Encoded:
        """Every column of the twins. One that nothing moved is the factual array itself."""
        action = self.equations.spelled_out(intervention, self.rows, len(self.noise.positions))
        return self._following(action, self.equations.descendants(action, held), draw, {})[0]

    def twins_under_each(self, interventions: Sequence[Intervention]) -> list[Encoded]:
        """`twins` for each intervention. They pass through the equations together, which is quicker."""
        n, count = len(self.noise.positions), len(interventions)
        stacked = self.take(np.tile(np.arange(n), count))
        actions = [self.equations.spelled_out(each, self.rows, n) for each in interventions]
        names = {name for action in actions for name in action}
        together = {
            name: np.concatenate([each.get(name, self.rows[name]) for each in actions]) for name in names
        }
        free = {name: np.repeat([name not in action for action in actions], n) for name in names}
        twins, changed = stacked._following(together, self.equations.parents, 0, free)
        found = [{**self.rows, **action} for action in actions]
        for name, flags in changed.items():
            for case in np.flatnonzero(flags.reshape(count, n).any(axis=1)):
                found[case][name] = twins[name][case * n : (case + 1) * n].copy()
        return found

    def _following(
        self, action: Encoded, names: Iterable[str], draw: int | np.ndarray, free: Encoded
    ) -> tuple[Encoded, Encoded]:
        """The twins, and where each column changed. A column that is set still follows in its `free` rows."""
        twins, noise = {**self.rows, **action}, replace(self.noise, draw=draw)
        changed = {name: differs(values, self.rows[name]) for name, values in action.items()}
        for name in names:
            if name not in self.rows or name not in self.equations.mechanisms:
                continue
            mechanism = self.equations.mechanisms[name]
            stirred = np.any([changed[p] for p in mechanism.parents if p in changed], axis=0)
            if len(moved := np.flatnonzero(stirred & free.get(name, True))):
                parents = take({parent: twins[parent] for parent in mechanism.parents}, moved)
                twins[name] = twins[name].copy()
                twins[name][moved] = mechanism.predict(
                    parents, self._belief(name, moved), noise.take(moved).of(name)
                )
                changed[name] = differs(twins[name], self.rows[name])
        return twins, changed

    def _belief(self, name: str, rows: np.ndarray) -> np.ndarray:
        if self._source:
            return self._source[0]._belief(name, self._source[1][rows])
        if name not in self._beliefs:
            self._beliefs[name] = self.equations.mechanisms[name].abduct(self.rows, self.rows[name])
        return self._beliefs[name].T.take(rows, axis=-1).T  # a column stays in one piece
