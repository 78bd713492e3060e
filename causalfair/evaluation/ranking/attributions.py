"""One person's score by feature: the twins' change, SHAP values and a local linear fit."""

from collections.abc import Collection

import numpy as np

from causalfair.errors import DataError, suggest
from causalfair.evaluation.ranking import shapley
from causalfair.evaluation.ranking.study import Change, Sample, Study
from causalfair.names import Names, as_names
from causalfair.scm.noise import Noise

LOCAL_METHODS = ("shap", "lime")
_NEIGHBOURS, _COSTLY_NEIGHBOURS = 5000, 300
_SHAP_PERMUTATIONS, _SHAP_BACKGROUND = 5, 1000


def attribute(sample: Sample, twins: Change, methods: Collection[str]) -> dict[str, dict[str, float]]:
    """Each method's figures by feature, for the one person whom `sample` repeats."""
    study, found = sample.study, {"contribution": _contributions(sample, twins)}
    if "shap" in methods:
        background = shapley.background_of(study, _SHAP_BACKGROUND)
        values = shapley.shap_values(study, sample.at[:1], study.inputs, _SHAP_PERMUTATIONS, background)[0]
        found["shap"] = dict(zip(study.inputs, values.tolist(), strict=True))
    if "lime" in methods:
        found["lime"] = _local_fit(study, sample.at[0])
    return found


def choose_local_methods(methods: Names | None, costly: bool) -> tuple[list[str], list[str]]:
    for name in as_names(methods):
        if name not in LOCAL_METHODS:
            raise DataError(f"There is no method {name!r}. {suggest(name, LOCAL_METHODS)}")
    if methods is not None or costly:
        return as_names(methods), []
    if notes := shapley.missing_shap():
        return ["lime"], notes
    return list(LOCAL_METHODS), []


def _contributions(sample: Sample, twins: Change) -> dict[str, float]:
    """Shapley shares of the change: each twin's new values come in one by one, in a random order and back."""
    names = [name for name in sample.study.inputs if name in twins]
    if not names:
        return {}
    forward = np.argsort(
        np.argsort([sample.noise.of("order").of(n).uniform() for n in names], axis=0), axis=0
    )
    shares = []
    for turns in (forward, len(names) - 1 - forward):
        steps = [
            {
                name: np.where(turn < step, twins[name], sample.rows[name])
                for name, turn in zip(names, turns, strict=True)
            }
            for step in range(len(names) + 1)
        ]
        shares.append(np.take_along_axis(np.diff(sample.score(steps), axis=0), turns, axis=0))
    return dict(zip(names, np.nanmean(np.hstack(shares), axis=1).tolist(), strict=True))


def _local_fit(study: Study, place: int) -> dict[str, float]:
    """LIME's idea: what keeping each of the person's values adds, in a weighted linear fit to neighbours.

    A neighbour takes a random part of its values from other people, and weighs more the fewer it takes.
    """
    count = _COSTLY_NEIGHBOURS if study.scorer.costly else _NEIGHBOURS
    sample = Sample(study, np.full(count, place))
    noise = Noise(study.seed, np.arange(count)).of("kept")
    kept = np.column_stack([noise.of(name).uniform() < 0.5 for name in study.inputs])
    change = {
        name: np.where(keep, sample.rows[name], sample.borrowed(name, "neighbours"))
        for name, keep in zip(study.inputs, kept.T, strict=True)
    }
    scores = sample.score([change])[0]
    # The lime package's kernel, of width 0.75 √features; a row is weighed by its square root.
    weights = np.exp(-(~kept).mean(axis=1) / 0.75**2 / 4) * ~np.isnan(scores)
    design = np.column_stack([np.ones(count), kept]) * weights[:, None]
    fit = np.linalg.lstsq(design, np.nan_to_num(scores - sample.scores) * weights, rcond=None)[0]
    return dict(zip(study.inputs, fit[1:].tolist(), strict=True))
