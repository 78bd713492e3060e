"""Importances read from inside a model, by original column: a linear model's weights, and trees' splits."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import logit

from causalfair.data.columns import Column, differs
from causalfair.evaluation.ranking.study import Sample, Study
from causalfair.models.adapters import steps_of
from causalfair.models.base import blaming_the_model
from causalfair.models.inputs import Inputs

_MOST_LEVELS = 100

#: A tree's node: the encoded column that it splits on, its samples, and its children. None is a leaf.
Node = tuple[int, float, list["Node | None"]]


@dataclass(frozen=True)
class Opened:
    """The sample as a model's last step sees it, and the encoded columns of each feature."""

    matrix: Any
    spans: dict[str, np.ndarray]


def coefficients(sample: Sample, read: Sequence[str]) -> tuple[dict[str, float], dict[str, Any]]:
    """The standard deviation of each feature's term in a linear model: for a number, |coefficient| × s.d.

    Any other model is first copied by a linear one, on the log-odds if it is a classifier.
    """
    weights = _linear_weights(sample.study)
    opened = None if weights is None else _open(sample)
    if opened is None or weights is None:
        matrix, spans, weights, fit = _linear_surrogate(sample, read)
        details = {"source": "linear surrogate", "r_squared": fit}
    else:
        matrix, spans, details = opened.matrix, opened.spans, {"source": "model"}
    terms = {name: matrix[:, span] @ weights[span] for name, span in spans.items()}
    sizes = {name: float(np.std(terms[name])) if name in terms else 0.0 for name in sample.study.features}
    slopes = {name: _slope(sample, name, term) for name, term in terms.items()}
    slopes = {name: slope for name, slope in slopes.items() if not np.isnan(slope)}
    return sizes, details | {"slopes": slopes}


def tree_shares(sample: Sample, read: Sequence[str]) -> tuple[dict[str, dict[str, float]], dict[str, Any]]:
    """Huang et al.'s importance: the share of samples that pass a split on a column, averaged over trees.

    It is summed over a feature's encoded columns, and also divided by their number. Any other model is
    first copied by a random forest.
    """
    study = sample.study
    step = steps_of(study.scorer.model)[-1]
    if (trees := list(_trees(step))) and (opened := _open(sample)):
        spans, source = opened.spans, "model"
    else:
        trees, spans = _tree_surrogate(sample, read)
        source = "tree surrogate"
    shares = np.zeros(1 + max((int(span.max(initial=0)) for span in spans.values()), default=0))
    for root in filter(None, trees):
        for column, samples in _first_splits(root):
            if column < len(shares):
                shares[column] += samples / root[1] / len(trees)
    figures = {name: {"trees": 0.0, "trees_normalised": 0.0} for name in study.features}
    for name, span in spans.items():
        if len(span):
            figures[name] = {
                "trees": float(shares[span].sum()),
                "trees_normalised": float(shares[span].mean()),
            }
    return figures, {"source": source, "widths": {name: len(span) for name, span in spans.items()}}


def _slope(sample: Sample, name: str, term: np.ndarray) -> float:
    """A number's coefficient in its own unit."""
    values, column = sample.study.data[name].take(sample.at), sample.study.columns[name]
    if column.inert or column.kind == "nominal" or not pd.api.types.is_numeric_dtype(values):
        return np.nan
    both = pd.DataFrame({"x": values.to_numpy(dtype=float, na_value=np.nan), "term": term}).dropna()
    return float(both["x"].cov(both["term"]) / both["x"].var()) if both["x"].nunique() > 1 else np.nan


def _linear_weights(study: Study) -> np.ndarray | None:
    """The weights toward the favourable outcome, if the last step is linear and has one set of them."""
    step = steps_of(study.scorer.model)[-1]
    weights = getattr(step, "coef_", None)
    if weights is None or not hasattr(study.scorer, "adapter"):
        return None
    weights = np.atleast_2d(weights.toarray() if sparse.issparse(weights) else weights)
    classes = list(getattr(step, "classes_", ()))
    sign = -1 if classes and classes[0] == study.outcome.favorable else 1
    return sign * weights[0] if len(weights) == 1 else None


def _open(sample: Sample) -> Opened | None:
    """Find each feature's encoded columns by seeing which move when it changes: names would mislead.

    None if an encoded column mixes features, as a principal component or a product does.
    """
    study = sample.study
    *encoders, step = steps_of(study.scorer.model)
    inputs = Inputs.of(study.scorer.adapter, study.data, study.outcome.target)  # type: ignore[attr-defined]
    if hasattr(step, "columns_") and not encoders:
        return Opened(None, {c.name: np.array([i]) for i, c in enumerate(step.columns_)})
    # With categories, scikit-learn's histogram boosting puts those columns first.
    encoders += filter(None, [getattr(step, "_preprocessor", None)])

    def encoded(at: np.ndarray, change: Mapping[str, np.ndarray]) -> Any:
        rows: Any = inputs.select(study.frame(at, dict(change)))
        if encoders and study.scorer.adapter.features is None:  # type: ignore[attr-defined]
            rows = rows.to_numpy()
        with blaming_the_model("The model's encoding steps failed", "Give a plain Pipeline, or a function."):
            for encoder in encoders:
                rows = encoder.transform(rows)
        return sparse.csc_array(rows) if sparse.issparse(rows) else _numbers(rows)

    if not encoders:
        spans = {name: np.array([place]) for place, name in enumerate(study.inputs)}
        return Opened(encoded(sample.at, {}) if hasattr(step, "coef_") else None, spans)
    spans = {}
    for name in study.inputs:
        values = _spread_of(study.rows[name], study.columns[name])
        at = np.resize(sample.at, len(values))
        before, after = (encoded(at, {name: new}) for new in (values, np.roll(values, len(values) // 2 | 1)))
        moved = (before != after) if sparse.issparse(before) else differs(before, after)
        spans[name] = np.flatnonzero(np.asarray(moved.sum(axis=0)))
    every = np.concatenate(list(spans.values()))
    return Opened(encoded(sample.at, {}), spans) if len(np.unique(every)) == len(every) else None


def _spread_of(values: np.ndarray, column: Column) -> np.ndarray:
    """Every category, or numbers from all over the range; repeated so that they meet many people."""
    distinct = np.unique(values)
    if not column.levels and len(distinct) > 500:
        distinct = distinct[np.linspace(0, len(distinct) - 1, 500).astype(int)]
    return np.repeat(distinct, max(200 // len(distinct), 1))


def _numbers(rows: Any) -> np.ndarray:
    if not isinstance(rows, pd.DataFrame):
        return np.asarray(rows, dtype=float)
    coded = (v.cat.codes if isinstance(v.dtype, pd.CategoricalDtype) else v for _, v in rows.items())
    return np.column_stack([values.to_numpy(dtype=float, na_value=np.nan) for values in coded])


def _copied_scores(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The rows with a score, each person once, and that score on the scale on which a copy is fitted."""
    at = np.flatnonzero(~np.isnan(sample.scores) & ~pd.Index(sample.at).duplicated())
    scores, scorer = sample.scores[at], sample.study.scorer
    odds = sample.study.classifies and not scorer.labels_only
    return at, logit(np.clip(scores, 1e-6, 1 - 1e-6)) if odds else scores


def _linear_surrogate(
    sample: Sample, read: Sequence[str]
) -> tuple[np.ndarray, dict[str, np.ndarray], np.ndarray, float]:
    from sklearn.linear_model import RidgeCV

    matrix, spans = _one_hot(sample, read)
    if not spans:
        return matrix, spans, np.empty(0), float("nan")
    at, scores = _copied_scores(sample)
    copy = RidgeCV(alphas=np.logspace(-6, 3, 10)).fit(matrix[at], scores)
    return matrix, spans, copy.coef_, float(copy.score(matrix[at], scores))


def _tree_surrogate(sample: Sample, read: Sequence[str]) -> tuple[list[Node | None], dict[str, np.ndarray]]:
    from sklearn.ensemble import RandomForestRegressor

    matrix, spans = _one_hot(sample, read)
    if not spans:
        return [], spans
    at, scores = _copied_scores(sample)
    limits = {"max_depth": 5, "min_impurity_decrease": 1e-4 * scores.var()}  # an idle split counts in full
    copy = RandomForestRegressor(30, **limits, random_state=sample.study.seed % 2**32)
    return list(_trees(copy.fit(matrix[at], scores))), spans


def _one_hot(sample: Sample, read: Sequence[str]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The sample as a surrogate sees it, and each feature's columns."""
    columns = [sample.study.columns[name] for name in read if not sample.study.columns[name].inert]
    blocks = {column.name: _block(column, sample.rows[column.name]) for column in columns}
    ends = np.cumsum([0, *(block.shape[1] for block in blocks.values())])
    spans = {name: np.arange(ends[place], ends[place + 1]) for place, name in enumerate(blocks)}
    return np.hstack([np.empty((len(sample), 0)), *blocks.values()]), spans


def _block(column: Column, values: np.ndarray) -> np.ndarray:
    missing = np.isnan(values)
    if column.levels or missing.all():
        block = values[:, None] == np.arange(min(len(column.levels), _MOST_LEVELS))
    else:
        block = np.nan_to_num((values - np.nanmean(values)) / (np.nanstd(values) or 1))[:, None]
    return np.column_stack([block, missing]) if missing.any() else block


def _first_splits(root: Node) -> Iterator[tuple[int, float]]:
    """The splits with no split on the same column above them, so that a sample counts once."""
    stack: list[tuple[Node, frozenset[int]]] = [(root, frozenset())]
    while stack:
        (column, samples, children), above = stack.pop()
        if column not in above:
            yield column, samples
        stack += [(child, above | {column}) for child in children if child]


def _trees(step: Any) -> Iterator[Node | None]:
    """The trees of scikit-learn, LightGBM and the reference model. Other models have none."""
    if hasattr(step, "tree_"):
        tree = step.tree_
        yield _linked(tree.feature, tree.weighted_n_node_samples, tree.children_left, tree.children_right)
    elif hasattr(step, "_predictors"):
        for nodes in (tree.nodes for trees in step._predictors for tree in trees):
            columns = np.where(nodes["is_leaf"], -1, nodes["feature_idx"])
            yield _linked(columns, nodes["count"], nodes["left"], nodes["right"])
    elif hasattr(booster := getattr(step, "booster_", step), "model_to_string"):
        yield from (_from_lightgbm(tree["tree_structure"]) for tree in booster.dump_model()["tree_info"])
    elif hasattr(step, "estimators_") and not hasattr(step, "estimators_features_"):
        members = step.estimators_.ravel() if isinstance(step.estimators_, np.ndarray) else step.estimators_
        if all(hasattr(member, "tree_") for member in members):
            yield from (tree for member in members for tree in _trees(member))


def _linked(columns: np.ndarray, samples: np.ndarray, left: np.ndarray, right: np.ndarray) -> Node | None:
    nodes: dict[int, Node] = {}
    for i in np.flatnonzero(columns >= 0)[::-1]:  # children come after their parent
        nodes[i] = (int(columns[i]), float(samples[i]), [nodes.get(left[i]), nodes.get(right[i])])
    return nodes.get(0)


def _from_lightgbm(node: Mapping[str, Any]) -> Node | None:
    if "split_feature" not in node:
        return None
    children = [_from_lightgbm(node[side]) for side in ("left_child", "right_child")]
    return node["split_feature"], node["internal_count"], children
