"""SHAP values by original column, from the shap library, for any model and any kind of column."""

import importlib.util
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import ModuleType

import numpy as np

from causalfair.errors import import_extra
from causalfair.evaluation.ranking.study import Study

#: Up to this many features, every coalition is tried.
MOST_EXACT = 8
_BACKGROUND, _WHOLE_TABLE, _COSTLY_BACKGROUND = 50, 100, 5


def missing_shap() -> list[str]:
    """A note, if SHAP is not installed."""
    if importlib.util.find_spec("shap") is None:
        return ["For SHAP values too, run in your clone of causalfair: pip install '.[shap]'"]
    return []


def import_shap() -> ModuleType:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # in a notebook it asks for widgets, for a bar that is never shown
        return import_extra("shap", "shap")


def background_of(study: Study, size: int = _BACKGROUND) -> np.ndarray:
    """The people whom values are measured against."""
    if study.scorer.costly:
        return study.shuffled[:_COSTLY_BACKGROUND]
    return study.shuffled if len(study.data) <= _WHOLE_TABLE else study.shuffled[-size:]


def evaluations(features: int, permutations: int) -> int:
    """How many coalitions one person's values take."""
    return 2**features if features <= MOST_EXACT else permutations * (2 * features + 1)


def shap_values(
    study: Study, at: np.ndarray, names: Sequence[str], permutations: int, background: np.ndarray
) -> np.ndarray:
    """The values of the features in `names`, which are all that the model reads, for the rows in `at`."""
    shap = import_shap()
    if not names:
        return np.empty((len(at), 0))
    pool = np.r_[background, at]

    # The library handles numbers and compares them loosely, so each cell is the place of a row to copy from.
    def places(name: str) -> np.ndarray:
        _, first, codes = np.unique(study.rows[name][pool], return_index=True, return_inverse=True)
        return first[codes].astype(float)

    def score(cells: np.ndarray) -> np.ndarray:
        sources = pool[cells.astype(np.intp)]
        change = {name: study.rows[name][sources[:, place]] for place, name in enumerate(names)}
        return study.send(np.full(len(cells), at[0]), change)

    table = np.column_stack([places(name) for name in names])
    masker = shap.maskers.Independent(table[: len(background)], max_samples=len(background))
    with _global_seed_restored():
        if len(names) <= MOST_EXACT:
            explainer = shap.ExactExplainer(score, masker)
        else:
            explainer = shap.PermutationExplainer(score, masker, seed=study.seed % 2**32)
        most = evaluations(len(names), permutations)
        return np.asarray(explainer(table[len(background) :], max_evals=most, silent=True).values)


@contextmanager
def _global_seed_restored() -> Iterator[None]:
    """The library seeds NumPy's global generator, which is the caller's."""
    state = np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002
