"""Synthetic worlds, in which every person's true twin is known."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd
from scipy import optimize, special

from causalfair.data import equations as forms
from causalfair.data.columns import Column, Encoded, match_value
from causalfair.data.equations import ATTRIBUTE, Designer, Equation, Term, weighted_sum
from causalfair.data.inference import require_columns
from causalfair.errors import DataError, suggest
from causalfair.graph import CausalGraph

Form = Callable[[Designer, str, tuple[str, ...]], Equation]

_FEATURES: dict[str, tuple[Form, ...]] = {
    "linear": (forms.linear,) * 4,
    "confounded": (forms.linear,) * 4,
    "curved": (forms.curved,) * 4,
    "skewed": (forms.skewed,) * 4,
    "counts": (forms.count, forms.ordered, forms.amount, forms.linear),
    "nominal": (forms.nominal, forms.nominal, forms.linear, forms.linear),
    "no_effect": (forms.linear,) * 4,
}

#: The kinds of world that `make_world` builds.
WORLDS = tuple(_FEATURES)


@dataclass(frozen=True, eq=False)
class World:
    """People drawn from known equations. `make_world` builds one."""

    protected: ClassVar[str] = ATTRIBUTE
    reference: ClassVar[str] = "A"
    group: ClassVar[str] = "B"
    target: ClassVar[str] = "y"
    favorable: ClassVar[int] = 1

    kind: str
    confounders: list[str]
    _equations: dict[str, Equation] = field(repr=False)
    _score: Term = field(repr=False)
    _fair_score: Term = field(repr=False)
    _noise: Encoded = field(repr=False)

    @cached_property
    def data(self) -> pd.DataFrame:
        """The people as they are, with the attribute and the target."""
        return self._solve({})

    @property
    def features(self) -> list[str]:
        """Every column but the target."""
        return [name for name in self._equations if name != self.target]

    @property
    def graph(self) -> CausalGraph:
        """The true graph."""
        edges = [(parent, name) for name, equation in self._equations.items() for parent in equation.parents]
        return CausalGraph(edges, nodes=list(self._equations))

    def twins(self, value: str) -> pd.DataFrame:
        """The rows of `data` had everyone's attribute been `value`, with each person's own noise."""
        levels = self._equations[ATTRIBUTE].levels
        return self._solve({ATTRIBUTE: levels.index(match_value(value, levels, ATTRIBUTE))})

    def score(self, frame: pd.DataFrame) -> np.ndarray:
        """The true probability that the target is 1: a model to audit."""
        return self._score(self._encode(frame, self._equations[self.target].parents))

    def fair_score(self, frame: pd.DataFrame) -> np.ndarray:
        """A model that reads the attribute and its descendants, yet scores true twins alike.

        It works out the noise of the continuous features, which a person and their twin share.
        """
        with np.errstate(all="ignore"):  # a value outside a column's support has no noise; it counts as 0
            return self._fair_score(self._encode(frame, tuple(self.features))).round(8)

    def sample(self, n: int, random_state: int = 1) -> "World":
        """The same world with `n` other people in it. Many of them give a figure's population value."""
        if n < 1:
            raise DataError(f"A world needs at least one person, not {n}.")
        return replace(self, _noise=_draw_noise(self._equations, n, [random_state, 2]))

    def _solve(self, fixed: dict[str, int]) -> pd.DataFrame:
        rows: Encoded = {}
        table: Encoded = {}
        for name, equation in self._equations.items():
            noise = self._noise[name]
            rows[name] = (
                np.full(len(noise), float(fixed[name])) if name in fixed else equation.solve(rows, noise)
            )
            table[name] = rows[name].astype(np.int64) if equation.whole or equation.levels else rows[name]
            if equation.levels:
                table[name] = np.array(equation.levels, dtype=object)[table[name]]
        return pd.DataFrame(table)

    def _encode(self, frame: pd.DataFrame, names: tuple[str, ...]) -> Encoded:
        require_columns(frame, names, "this world's score reads it")
        levels = {name: self._equations[name].levels for name in names}
        return {
            name: Column(name, "nominal" if levels[name] else "continuous", levels[name]).encode(frame[name])
            for name in names
        }


def make_world(
    kind: str,
    n: int = 5000,
    *,
    random_state: int = 0,
    share: float = 0.4,
    confounded: bool | None = None,
    direct: float = 0.0,
) -> World:
    """Draw a world of the given kind, and `n` people in it.

    The seed draws the graph, the coefficients, the curves and the shapes of the noise, so each seed is
    another world. The columns are `attribute` ("A" or "B"), the features `x1` to `x4`, the target `y`,
    and in a confounded world `z1` and `z2`.

    Parameters
    ----------
    kind : str
        One of `WORLDS`.
    n : int
        The number of people.
    random_state : int
        Chooses the world and its people. The world does not depend on `n`.
    share : float
        The expected share of group "B".
    confounded : bool, optional
        Whether confounders cause the attribute, the features and the target. By default they do only in the
        kind "confounded".
    direct : float
        The attribute's direct effect on the log-odds of the target. At 0, `score` does not read it.

    Examples
    --------
    >>> world = make_world("curved", 1000, random_state=3)
    >>> effect = world.score(world.twins("B")) - world.score(world.twins("A"))
    >>> effect.shape
    (1000,)
    """
    if kind not in WORLDS:
        raise DataError(f"There is no kind of world {kind!r}. {suggest(kind, WORLDS)}")
    if not 0 < share < 1:
        raise DataError(f"share must lie between 0 and 1, unlike {share}.")
    if n < 1:
        raise DataError(f"A world needs at least one person, not {n}.")
    design = Designer(np.random.default_rng([random_state, 0, *kind.encode()]))
    confounders = _add_roots(design, share, kind == "confounded" if confounded is None else confounded)
    features = _add_features(design, kind, confounders)
    score = _design_score(design, confounders + features, direct)
    fair_score = _design_fair_score(design)
    parents = (*([ATTRIBUTE] if direct else []), *confounders, *features)
    design.add(
        Equation(
            World.target, parents, forms.uniform_noise, lambda rows, u: 1.0 * (u < score(rows)), whole=True
        )
    )
    noise = _draw_noise(design.equations, n, [random_state, 1])
    return World(kind, confounders, design.equations, score, fair_score, noise)


def _draw_noise(equations: dict[str, Equation], n: int, seed: list[int]) -> Encoded:
    rng = np.random.default_rng(seed)
    return {name: equation.draw_noise(rng, n) for name, equation in equations.items()}


def _add_roots(design: Designer, share: float, confounded: bool) -> list[str]:
    """Add the confounders, if any, and the attribute that they make more or less likely."""
    confounders = ["z1", "z2"] if confounded else []
    chance: Callable[[Encoded], np.ndarray | float] = lambda _: share  # noqa: E731
    if confounded:
        design.add(Equation("z1", (), forms.normal_noise, lambda _, noise: noise, lambda rows: rows["z1"]))
        design.add(Equation("z2", (), forms.uniform_noise, lambda _, u: 1.0 * (u < 0.4), whole=True))
        pull = design.index(confounders)
        base = optimize.brentq(lambda b: special.expit(b + pull(design.pilot)).mean() - share, -40, 40)
        chance = lambda rows: special.expit(base + pull(rows))  # noqa: E731
    design.add(
        Equation(
            ATTRIBUTE,
            tuple(confounders),
            forms.uniform_noise,
            lambda rows, u: 1.0 * (u < chance(rows)),
            levels=(World.reference, World.group),
        )
    )
    return confounders


def _add_features(design: Designer, kind: str, confounders: list[str]) -> list[str]:
    features: list[str] = []
    for position in design.rng.permutation(len(_FEATURES[kind])):
        earlier = [name for name in features if design.rng.random() < 0.55]
        if features and not earlier:
            earlier = [design.pick(features)]
        moved = kind != "no_effect" and (len(features) < 2 or design.rng.random() < 0.6)
        roots = [name for name in confounders if not features or design.rng.random() < 0.6]
        name = f"x{len(features) + 1}"
        design.add(
            _FEATURES[kind][position](design, name, (*([ATTRIBUTE] if moved else []), *earlier, *roots))
        )
        features.append(name)
    return features


def _log_odds(design: Designer, terms: list[tuple[float, Term]]) -> Term:
    """Log-odds with a spread of 1.6, which tell the classes apart with an AUC of about 0.83."""

    def bounded(term: Term) -> Term:
        return lambda rows: 3 * np.tanh(np.nan_to_num(term(rows)) / 3)

    total = design.standardised(weighted_sum([(weight, bounded(term)) for weight, term in terms]))
    return lambda rows: 1.6 * total(rows) - 0.2


def _design_score(design: Designer, names: list[str], direct: float) -> Term:
    """Most features count against group B, so that their effects do not cancel; one may count for it."""
    in_group = design.pilot[ATTRIBUTE] == 1
    free = design.pick(names)
    terms = []
    for name in names:
        signal, weight = design.signal(name), design.weight(0.4, 1)
        higher_in_group = signal(design.pilot)[in_group].sum() > 0
        terms.append((weight if name == free else abs(weight) * (-1 if higher_in_group else 1), signal))
    log_odds = _log_odds(design, terms)
    return lambda rows: special.expit(log_odds(rows) + (direct * rows[ATTRIBUTE] if direct else 0))


def _design_fair_score(design: Designer) -> Term:
    noises = [equation.recover_noise for equation in design.equations.values() if equation.recover_noise]
    log_odds = _log_odds(design, [(design.weight(0.5, 1), noise) for noise in noises])
    return lambda rows: special.expit(log_odds(rows))
