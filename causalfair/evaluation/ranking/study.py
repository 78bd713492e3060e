"""A model with its table, and the people of that table whose altered rows it scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_array

from causalfair.data.columns import Column, Encoded, differs, take
from causalfair.data.frames import as_frame
from causalfair.data.inference import infer_columns
from causalfair.data.reading import Table
from causalfair.errors import DataError, ModelError
from causalfair.evaluation.decisions import decision_rule
from causalfair.evaluation.performance import backwards_auc
from causalfair.interventions.exchanges import Sides
from causalfair.models import Outcome, Scorer, as_scorer, resolve_outcome
from causalfair.models.held_out import train_on_half
from causalfair.scm.model import decode
from causalfair.scm.noise import Noise
from causalfair.seeds import as_seed
from causalfair.work import tracked

#: Whatever is fitted (graph, SCM, repairs, retrained models) sees at most this many rows.
FITTING_ROWS = 10_000
_BATCH_CELLS = 2_000_000
_STAND_IN = (
    "No model was given, so a reference model was trained on half of the rows and judged on the others. "
    "The figures describe that model, not one of yours."
)

#: New values for some columns, for the first so many rows of a sample.
Change = Encoded


@dataclass(frozen=True, eq=False)
class Study:
    """The table, encoded once. A column that cannot be modelled holds the number of the row to copy from.

    `unseen` numbers the rows that the reference model was not trained on, if the user gave no model.
    """

    data: pd.DataFrame
    columns: dict[str, Column]
    rows: Encoded
    outcome: Outcome
    scorer: Scorer
    seed: int
    unseen: np.ndarray | None = None

    @classmethod
    def of(
        cls,
        model: Any,
        data: Any,
        target: str | None,
        favorable: Any,
        types: Mapping[str, str] | None,
        random_state: int | None,
    ) -> "Study":
        types = {**(data.types if isinstance(data, Table) else {}), **(types or {})}
        data, seed, unseen = as_frame(data), as_seed(random_state), None
        outcome, columns = resolve_outcome(data, target, favorable, model), infer_columns(data, types)
        if all(column.kind == "constant" for name, column in columns.items() if name != target):
            raise DataError("No feature varies in this table. Give the rows of many people.")
        numbers = np.arange(len(data), dtype=float)
        rows = {
            name: numbers * (column.kind != "constant") if column.inert else column.encode(data[name])
            for name, column in columns.items()
        }
        if model is None:
            model, unseen = train_on_half(data, outcome, types=types, seed=seed)
        return cls(data, columns, rows, outcome, as_scorer(model, data, outcome), seed, unseen)

    @cached_property
    def features(self) -> list[str]:
        return [name for name in self.columns if name != self.outcome.target]

    @cached_property
    def inputs(self) -> list[str]:
        """The features that the model is given."""
        return self.features if self.scorer.features is None else list(self.scorer.features)

    @property
    def classifies(self) -> bool:
        return self.outcome.task == "classification"

    def threshold(self, stated: float | None) -> float | None:
        """The least favourable score. A regressor has one only if it is stated."""
        if stated is None:
            return 0.5 if self.classifies and self.scorer.threshold is None else self.scorer.threshold
        if self.classifies and not 0 < stated <= 1:
            raise DataError(f"The threshold must be above 0 and at most 1, such as 0.3, not {stated}.")
        return decision_rule(np.empty(0), stated)[0]

    @cached_property
    def shuffled(self) -> np.ndarray:
        """Row numbers, of which every prefix is a random sample."""
        return np.argsort(Noise(self.seed, np.arange(len(self.data))).of("rows").uniform())

    @cached_property
    def candidates(self) -> np.ndarray:
        """The shuffled rows that may be scored."""
        return self.shuffled if self.unseen is None else self.shuffled[np.isin(self.shuffled, self.unseen)]

    @property
    def notes(self) -> tuple[str, ...]:
        return (*([] if self.unseen is None else [_STAND_IN]), *self.scorer.notes)

    @cached_property
    def sides(self) -> dict[str, Sides]:
        return {name: Sides.of(self.columns[name], self.rows[name]) for name in self.features}

    @cached_property
    def labels(self) -> np.ndarray | None:
        return self.outcome.labels(self.data)

    def frame(self, at: np.ndarray, change: Change) -> pd.DataFrame:
        """The model's inputs for the rows numbered in `at`, with the values in `change`."""
        frame = self.data[self.inputs].take(at).reset_index(drop=True)
        changed = {name: codes for name, codes in change.items() if name in frame}
        copied = [name for name in changed if self.columns[name].inert]
        for name in copied:
            frame[name] = self.data[name].take(changed.pop(name).astype(np.intp)).reset_index(drop=True)
        return decode(frame, changed, self.columns)

    def send(self, at: np.ndarray, change: Change) -> np.ndarray:
        """Score those rows, in few large batches."""
        size = max(_BATCH_CELLS // max(len(self.inputs), 20), 1000)
        parts = [slice(start, start + size) for start in range(0, len(at), size)]
        batches = tracked(parts, "Scoring" if len(parts) > 1 else "", len(parts))
        scores = [self.scorer.score(self.frame(at[part], take(change, part))) for part in batches]
        return np.concatenate([np.empty(0), *scores])

    def with_scorer(self, scorer: Scorer) -> "Study":
        return replace(self, scorer=scorer)


@dataclass(eq=False)
class Sample:
    """The rows numbered in `at`. A person may come several times, each with other noise.

    No row is sent to the model twice, so one that a change leaves as it was costs nothing.
    """

    study: Study
    at: np.ndarray
    _known: pd.Series = field(default_factory=lambda: pd.Series([], pd.Index([], dtype="uint64"), float))

    def __len__(self) -> int:
        return len(self.at)

    @cached_property
    def rows(self) -> Encoded:
        return take(self.study.rows, self.at)

    @cached_property
    def person(self) -> np.ndarray:
        return pd.factorize(self.at)[0]

    @cached_property
    def noise(self) -> Noise:
        return Noise(self.study.seed, np.arange(len(self)))

    @cached_property
    def scores(self) -> np.ndarray:
        scores = self.score_as_they_are([{}])[0]
        if np.isnan(scores).all():
            raise ModelError("None of the model's answers could be read. Check its template and answers.")
        return scores

    def score(self, changes: Sequence[Change]) -> list[np.ndarray]:
        """The scores under each change. NaN stands for an answer that could not be read."""
        own = self.scores
        # A batch of another size may round differently, which must not count as influence.
        rounding = 1e-7 * np.nanstd(own) + 1e-13 * np.abs(own)
        return [
            np.where(np.abs(new - own[: len(new)]) <= rounding[: len(new)], own[: len(new)], new)
            for new in self.score_as_they_are(changes)
        ]

    def check_direction(self) -> None:
        """Scores that run against the outcome would give every effect the wrong sign."""
        study, first = self.study, ~pd.Index(self.at).duplicated()
        if study.labels is None or not study.classifies:
            return
        if (area := backwards_auc(self.scores[first], study.labels[self.at[first]])) is not None:
            raise ModelError(
                f"The scores fall as {study.outcome.target} = {study.outcome.favorable!r} gets likelier (AUC "
                f"{area:.2f}), so something is the wrong way round. Check favorable= (--favorable), and that "
                "a function returns the favourable outcome's score."
            )

    def borrowed(self, name: str, stream: str) -> np.ndarray:
        """For each row, the value of somebody picked at random."""
        values = self.study.rows[name]
        return values[(self.noise.of(stream).of(name).uniform() * len(values)).astype(np.intp)]

    def score_as_they_are(self, changes: Sequence[Change]) -> list[np.ndarray]:
        """`score` without a look at the unchanged rows."""
        keys = [self._keys(change) for change in changes]
        if not keys:
            return []
        every = pd.Index(np.concatenate(keys))
        fresh = ~every.duplicated() & (self._known.index.get_indexer(every) < 0)
        ends = np.cumsum([len(part) for part in keys])[:-1]
        places = [np.flatnonzero(part) for part in np.split(fresh, ends)]
        scores = self._send([(change, at) for change, at in zip(changes, places, strict=True) if len(at)])
        self._known = pd.Series(np.r_[self._known.to_numpy(), scores], self._known.index.append(every[fresh]))
        return np.split(self._known.to_numpy()[self._known.index.get_indexer(every)], ends)

    def _send(self, parts: list[tuple[Change, np.ndarray]]) -> np.ndarray:
        ends = np.cumsum([len(at) for _, at in parts]) * len(self.study.inputs) // (4 * _BATCH_CELLS)
        scores = [np.empty(0)]
        for batch in np.unique(ends):  # bounds the memory on a wide table
            chosen = [parts[i] for i in np.flatnonzero(ends == batch)]
            names = [name for name in self.study.inputs if any(name in change for change, _ in chosen)]
            stacked = {
                name: np.concatenate([change.get(name, self.rows[name])[at] for change, at in chosen])
                for name in names
            }
            scores.append(self.study.send(self.at[np.concatenate([at for _, at in chosen])], stacked))
        return np.concatenate(scores)

    def _keys(self, change: Change) -> np.ndarray:
        """A hash of each row's inputs. It is a sum over columns, so only the changed ones need work."""
        count = len(next(iter(change.values()), self.at))
        keys = self._own_keys[:count].copy()
        for name in change.keys() & self._cell_keys.keys():
            keys += _hash(name, change[name]) - self._cell_keys[name][:count]
        return keys

    @cached_property
    def _cell_keys(self) -> dict[str, np.ndarray]:
        return {name: _hash(name, self.rows[name]) for name in self.study.inputs}

    @cached_property
    def _own_keys(self) -> np.ndarray:
        return sum(self._cell_keys.values(), np.zeros(len(self), np.uint64))


def _hash(name: str, values: np.ndarray) -> np.ndarray:
    salt = hash_array(np.array([name], dtype=object), categorize=False)
    return hash_array(hash_array(np.where(np.isnan(values), np.inf, values)) + salt)


def only_changed(rows: Encoded, own: Encoded, always: str) -> Change:
    """The columns of `rows` that differ from `own`, and the one named."""
    return {
        name: values
        for name, values in rows.items()
        if name == always or (values is not own[name] and differs(values, own[name]).any())
    }
