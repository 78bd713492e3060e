"""Boosted trees that correct a smooth model of class probabilities, where held-out rows call for it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import log_softmax, softmax

from causalfair.data.columns import Encoded
from causalfair.scm.noise import Noise
from causalfair.work import REPEATABLE_TREES

if TYPE_CHECKING:
    import lightgbm  # it loads scikit-learn, which takes a second, so it waits until trees are wanted

_FEWEST_ROWS = 1000
_MOST_OUTPUTS = 16
_MOST_ROUNDS = 20
_PATIENCE = 2
#: Trees are jagged, and their noise would be counted as unfairness, so they must earn this log-likelihood.
_LEAST_GAIN_PER_ROW = 0.004


@dataclass(frozen=True)
class Trees:
    """`outputs` gives each class its output of the trees: the rarest classes share one."""

    parents: tuple[str, ...]
    unordered: tuple[str, ...]
    outputs: np.ndarray
    rounds: int
    text: str

    @classmethod
    def choose(
        cls,
        rows: Encoded,
        classes: np.ndarray,
        logits: np.ndarray,
        parents: Sequence[str],
        unordered: Sequence[str],
    ) -> "Trees | None":
        n = len(classes)
        if n < _FEWEST_ROWS or not parents:
            return None
        counts = np.bincount(classes, minlength=logits.shape[1])
        place = np.argsort(np.argsort(-counts, kind="stable"))
        common = np.clip((counts >= max(30, 0.005 * n)).sum(), 1, _MOST_OUTPUTS - 1)
        blank = cls(tuple(parents), tuple(unordered), np.minimum(place, common), 0, "")
        features, labels, start = blank._problem(rows, classes, logits)
        held = Noise(0, np.arange(n)).uniform() < min(0.25, 6000 / n)
        booster = blank._booster_on(features[~held], labels[~held], start[~held])
        features, labels, current = features[held], labels[held], start[held]
        base = best = _log_likelihoods(current, labels)
        rounds = 0
        for done in range(_MOST_ROUNDS):
            if done >= rounds + _PATIENCE or booster.update():
                break
            current = current + _by_output(booster.predict(features, done, 1, raw_score=True, num_threads=1))
            now = _log_likelihoods(current, labels)
            if now.mean() > best.mean() + _LEAST_GAIN_PER_ROW / 8:
                best, rounds = now, done + 1
        gain = best - base
        if gain.mean() < max(_LEAST_GAIN_PER_ROW, 3 * gain.std() / np.sqrt(len(gain))):
            return None
        return cls(blank.parents, blank.unordered, blank.outputs, rounds, _text(booster, rounds))

    def refit(self, rows: Encoded, classes: np.ndarray, logits: np.ndarray) -> "Trees":
        booster = self._booster_on(*self._problem(rows, classes, logits))
        for _ in range(self.rounds):
            booster.update()
        return Trees(self.parents, self.unordered, self.outputs, self.rounds, _text(booster, self.rounds))

    def __call__(self, rows: Encoded) -> np.ndarray:
        raw = self._booster.predict(self._features(rows), raw_score=True, num_threads=1)
        return _by_output(raw)[:, self.outputs]

    def _features(self, rows: Encoded) -> np.ndarray:
        return np.column_stack([rows[name] for name in self.parents])

    def _problem(self, rows: Encoded, classes: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, ...]:
        shares = softmax(logits, axis=1) @ np.eye(self.outputs.max() + 1)[self.outputs]
        return self._features(rows), self.outputs[classes], np.log(shares + 1e-12)

    def _booster_on(self, features: np.ndarray, labels: np.ndarray, start: np.ndarray) -> "lightgbm.Booster":
        import lightgbm

        outputs = start.shape[1]
        settings = {
            **REPEATABLE_TREES,
            **({"objective": "multiclass", "num_class": outputs} if outputs > 2 else {"objective": "binary"}),
            "num_leaves": 12,
            "learning_rate": 0.4,
            "lambda_l2": 5.0,
            "max_delta_step": 3.0,
            "min_data_in_leaf": 40,
            "max_bin": 63,
            "metric": "None",
        }
        table = lightgbm.Dataset(
            features,
            labels,
            init_score=start if outputs > 2 else start[:, 1] - start[:, 0],
            categorical_feature=[self.parents.index(name) for name in self.unordered],
            params=settings,
        )
        return lightgbm.Booster(settings, table)

    @cached_property
    def _booster(self) -> "lightgbm.Booster":
        import lightgbm

        return lightgbm.Booster(model_str=self.text)


def _text(booster: "lightgbm.Booster", rounds: int) -> str:
    return booster.model_to_string(num_iteration=rounds)


def _by_output(raw: object) -> np.ndarray:
    raw = np.asarray(raw)
    return raw if raw.ndim == 2 else np.column_stack([np.zeros_like(raw), raw])


def _log_likelihoods(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return log_softmax(logits, axis=1)[np.arange(len(labels)), labels]
