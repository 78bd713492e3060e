"""Two ways to repair encoded rows: jointly through the SCM, or a column at a time."""

from dataclasses import dataclass

import numpy as np

from causalfair.data.columns import Encoded, differs
from causalfair.interventions.column_repair import ColumnRepair, Moves, ladder_of
from causalfair.interventions.populations import Groups, Population
from causalfair.interventions.tables import HoldsMechanisms
from causalfair.scm.equations import Equations
from causalfair.scm.exact import Lookup, WeightedSum
from causalfair.scm.noise import Noise
from causalfair.scm.structure import find_ties


@dataclass(frozen=True)
class JointRepair(HoldsMechanisms):
    """Everyone becomes their twin in one group, so that combinations of columns match too."""

    equations: Equations
    reference: dict[str, float]
    held: tuple[str, ...]
    #: For each column of numbers, its distinct values and whether a value between them would be invalid.
    ladders: dict[str, tuple[np.ndarray, bool]]

    @classmethod
    def fit(cls, people: Population, reference: dict[str, float]) -> "JointRepair":
        ordered = [name for name in people.moved if not people.columns[name].unordered]
        ladders = {name: ladder_of(people.columns[name], people.rows[name]) for name in ordered}
        return cls(people.equations, reference, people.held, ladders)

    @property
    def changes(self) -> list[str]:
        return self.equations.descendants(self.reference, self.held)

    def apply(self, rows: Encoded, noise: Noise, amount: float) -> Encoded:
        twins = self.equations.people(rows, noise.seed, noise.positions).twins(self.reference, held=self.held)
        coins = noise.of("amount").uniform()  # one for all of a row's categories, which must stay compatible
        repaired = rows | {name: np.where(coins < amount, twins[name], rows[name]) for name in self.reference}
        for name in self.changes:
            mechanism = self.equations.mechanisms[name]
            if isinstance(mechanism, Lookup | WeightedSum):
                moved = np.any(
                    [differs(repaired[parent], rows[parent]) for parent in mechanism.parents], axis=0
                )
                derived = mechanism.predict(repaired, mechanism.abduct(rows, rows[name]), noise)
                repaired[name] = np.where(moved, derived, rows[name])
            else:
                ladder = self.ladders.get(name, (np.empty(0), True))
                repaired[name] = Moves(rows[name], twins[name], coins, *ladder).at(amount)
        return {name: repaired[name] for name in self.changes}


@dataclass(frozen=True)
class RepairByColumn:
    """Feldman et al.'s repair. A column that only restates another follows it."""

    groups: Groups
    repairs: dict[str, ColumnRepair]
    copies: dict[str, Lookup]
    method: str

    @classmethod
    def fit(cls, people: Population, method: str) -> "RepairByColumn":
        fixed = {*people.attributes, *people.held, *people.outside_given_paths}
        ties = find_ties(people.rows, people.columns, people.attributes)
        sources = {
            name: tie.forward for name, tie in ties.items() if tie.forward.parent not in people.attributes
        }
        fixed |= {sources[name].parent for name in fixed & sources.keys()}
        copies = {name: lookup for name, lookup in sources.items() if name not in fixed}
        members = people.groups.members(people.rows)
        known = members < len(people.groups)
        repairs = {
            name: ColumnRepair.fit(people.columns[name], values[known], members[known])
            for name, values in people.rows.items()
            if name not in fixed and name not in copies
        }
        return cls(people.groups, repairs, copies, method)

    @property
    def changes(self) -> list[str]:
        return [
            *self.repairs,
            *(name for name, lookup in self.copies.items() if lookup.parent in self.repairs),
        ]

    def apply(self, rows: Encoded, noise: Noise, amount: float) -> Encoded:
        members, repaired = self.groups.members(rows), dict(rows)
        for name, repair in self.repairs.items():
            repaired[name] = repair.moves(rows[name], members, noise).at(amount, self.method)
        for name, lookup in self.copies.items():
            repaired[name] = lookup.read(repaired[lookup.parent], rows[name])
        return {name: repaired[name] for name in self.changes}
