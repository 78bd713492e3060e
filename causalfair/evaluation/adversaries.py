"""Classifiers of different kinds that try to tell a group from its reference.

Each is fitted on some rows, and gives others a score that is positive where they look like the group's, once
both sides count equally.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from causalfair.data.columns import Column, Encoded
from causalfair.evaluation.basis import Features
from causalfair.evaluation.cell_tables import Cells, telling_pairs
from causalfair.evaluation.nuisance import Learner, Trees, make_folds
from causalfair.work import in_threads

FOLDS = 3
_MOST_ROWS_A_SIDE = 30_000
_FOREST_SAMPLE = 6000


@dataclass(frozen=True, eq=False)
class Game:
    """The features of the rows of both sides, and which side each is on."""

    features: Features
    cells: list[Cells]
    in_group: np.ndarray
    seed: int

    def boosted(self, train: np.ndarray, held: np.ndarray, trees: Trees) -> np.ndarray:
        learner = Learner(self.features, self.in_group.astype(float), self.seed, trees)
        return learner.predict(train, held) - self.in_group[train].mean()


def _additive(game: Game, train: np.ndarray, held: np.ndarray) -> np.ndarray:
    return game.boosted(train, held, Trees())


def _boosted(game: Game, train: np.ndarray, held: np.ndarray) -> np.ndarray:
    return game.boosted(train, held, Trees(31, rate=0.15, rounds=200, patience=15, evidence=0, alone=True))


def _forest(game: Game, train: np.ndarray, held: np.ndarray) -> np.ndarray:
    from sklearn.ensemble import RandomForestClassifier

    # Equal sides, so that a small group is not drowned.
    rng = np.random.default_rng(game.seed)
    sides = train[game.in_group[train]], train[~game.in_group[train]]
    size = min(max(map(len, sides)), _FOREST_SAMPLE)
    rows = np.concatenate([np.resize(rng.permutation(side), size) for side in sides])
    repeats = size // min(size, *map(len, sides))
    forest = RandomForestClassifier(40, min_samples_leaf=3 * repeats, random_state=game.seed % 2**32)
    table = _standardized(game.features.table)
    return forest.fit(table[rows], game.in_group[rows]).predict_proba(table[held])[:, 1] - 0.5


def _quadratic(game: Game, train: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Sees groups that differ only in how their columns are correlated, as after a repair of each column."""
    table = _standardized(game.features.table)
    own, other = table[train[game.in_group[train]]], table[train[~game.in_group[train]]]
    width = table.shape[1]
    pooled = np.cov(table[train], rowvar=False) + 1e-8 * np.eye(width)

    def log_density(side: np.ndarray) -> np.ndarray:
        centred, offsets = side - side.mean(axis=0), table[held] - side.mean(axis=0)
        covariance = (centred.T @ centred + 2 * width * pooled) / (len(side) + 2 * width)
        distances = (offsets @ np.linalg.inv(covariance) * offsets).sum(axis=1)
        return -(distances + np.linalg.slogdet(covariance)[1]) / 2

    return log_density(own) - log_density(other)


def _pair(game: Game, train: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Sees two columns that tell only together, which greedy trees miss among many others."""
    pairs = telling_pairs(game.cells, game.in_group, train, 1)
    cells = game.cells[pairs[-1][0]].crossed(game.cells[pairs[-1][1]]) if pairs else game.cells[0]
    size, in_group = len(cells.partitions[0]), game.in_group[train]
    hits, totals = (
        np.bincount(cells.codes[train], w, size)[:, None] for w in (in_group, np.ones(len(train)))
    )
    return cells.log_odds(hits, totals)[cells.codes[held], 0] - np.log(in_group.sum() / (~in_group).sum())


def _standardized(table: np.ndarray) -> np.ndarray:
    """Columns of unit variance, with missing values at the mean and a mark for them."""
    missing = np.isnan(table)
    means = np.nansum(table, axis=0) / np.maximum((~missing).sum(axis=0), 1)
    centred = np.where(missing, 0, table - means)
    spreads = centred.std(axis=0)
    return np.column_stack([centred / np.where(spreads > 0, spreads, 1), missing[:, missing.any(axis=0)]])


ADVERSARIES: dict[str, Callable[[Game, np.ndarray, np.ndarray], np.ndarray]] = {
    "additive model": _additive,
    "boosted trees": _boosted,
    "random forest": _forest,
    "quadratic discriminant": _quadratic,
    "best pair of columns": _pair,
}


def held_out_guesses(
    rows: Encoded, columns: dict[str, Column], in_group: np.ndarray, seed: int, n_jobs: int | None = None
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each adversary's score for every row, from a fit that did not see the row; and the rows' folds."""
    cells = [Cells.of(columns[name], rows[name]) for name in sorted(columns)]
    game = Game(Features.of(rows, columns, columns, len(in_group)), cells, in_group, seed)
    folds, order = (
        make_folds(in_group, seed, FOLDS),
        np.random.default_rng([seed, 1]).permutation(len(in_group)),
    )

    def play(piece: tuple[str, int]) -> np.ndarray:
        name, fold = piece
        others = order[folds[order] != fold]
        train = np.concatenate(
            [others[in_group[others] == side][:_MOST_ROWS_A_SIDE] for side in (True, False)]
        )
        return ADVERSARIES[name](game, train, np.flatnonzero(folds == fold))

    pieces = [(name, fold) for name in ADVERSARIES for fold in range(FOLDS)]
    guesses = {name: np.empty(len(in_group)) for name in ADVERSARIES}
    played = in_threads(play, pieces, n_jobs, step="Trying to recover the attribute")
    for (name, fold), scores in zip(pieces, played, strict=True):
        guesses[name][folds == fold] = scores
    return guesses, folds
