"""Sparing a slow or paid model: each distinct row is sent once, kept, and counted against a budget."""

import json
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causalfair.data.columns import plain
from causalfair.errors import ModelError
from causalfair.models.base import returned_nan
from causalfair.models.identity import digest, row_ids
from causalfair.work import tracked

_FORMAT = 1
#: Rows of an earlier run that are sent again, to see that the model is still the same one.
_SPOT_CHECKS = 10
#: A model whose first answers are all unreadable would only waste the rest of the budget.
_MOST_UNREADABLE_AT_START = 50

#: One row's answer, as [column, value] pairs.
Answer = list[list[Any]]
Send = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass
class Meter:
    """Stands between the scorer and a costly model. A call is one row answered.

    `identity` says which model answers. `tolerance` is how far its answers for one row may vary.
    `default_budget` is what an audit keeps to where the user set no `budget`.
    """

    identity: str
    batch_size: int = 1000
    workers: int = 1
    tolerance: float = 1e-6
    may_abstain: bool = False
    budget: int | None = None
    default_budget: int | None = 100_000
    cache: Path | None = None
    calls: int = 0
    _answers: dict[str, Answer] = field(default_factory=dict, repr=False)
    #: An earlier run's answers, until the spot check lets them into `_answers`.
    _stored: dict[str, Answer] | None = field(default=None, repr=False)

    @property
    def left(self) -> int | None:
        return None if self.budget is None else max(self.budget - self.calls, 0)

    @property
    def kept(self) -> bool:
        """Whether it has any answers that a second run would not pay for."""
        return bool(self._answers or self._stored)

    def keep_in(self, cache: Path) -> None:
        self.cache, self._stored = cache, None

    def count(self, inputs: pd.DataFrame) -> int:
        return sum(map(len, self._plan(row_ids(inputs))))

    def ask(self, inputs: pd.DataFrame, send: Send) -> pd.DataFrame:
        ids = row_ids(inputs)
        checks, new = self._plan(ids)
        needed = len(checks) + len(new)
        if self.left is not None and needed > self.left:
            raise ModelError(
                f"Scoring these rows takes {needed:,} calls to the model, and the budget has "
                f"{self.left:,} left. Raise budget= (--budget), or audit fewer rows."
            )
        if checks:
            fresh = _as_pairs(send(inputs.iloc[checks].reset_index(drop=True)))
            self.calls += len(checks)
            self._require_same(ids[checks], fresh)
        batches = [new[start : start + self.batch_size] for start in range(0, len(new), self.batch_size)]
        starts = range(0, len(batches), self.workers)
        for start in tracked(
            starts, f"Asking the model about {len(new):,} rows, in lots" if new else "", len(starts)
        ):
            self._send_together(batches[start : start + self.workers], inputs, ids, send)
        codes, distinct = pd.factorize(ids)
        table = pd.DataFrame([dict(self._answers[key]) for key in distinct])
        return table.iloc[codes].reset_index(drop=True)

    def _plan(self, ids: np.ndarray) -> tuple[list[int], list[int]]:
        """The positions of the rows to send again as a check, and of those never sent."""
        earlier, firsts = self._earlier(), np.flatnonzero(~pd.Index(ids).duplicated()).tolist()
        unsent = [i for i in firsts if ids[i] not in self._answers]
        new = [i for i in unsent if ids[i] not in earlier]
        return [i for i in unsent if ids[i] in earlier][:_SPOT_CHECKS], new

    def _send_together(
        self, batches: list[list[int]], inputs: pd.DataFrame, ids: np.ndarray, send: Send
    ) -> None:
        def fetch(batch: list[int]) -> None:
            answers = dict(
                zip(ids[batch], _as_pairs(send(inputs.iloc[batch].reset_index(drop=True))), strict=True)
            )
            answered.append(len(batch))
            kept = {key: pairs for key, pairs in answers.items() if self.may_abstain or not _blank(pairs)}
            self._store(kept)
            self._answers.update(kept)
            if len(kept) < len(answers):
                raise returned_nan(len(answers) - len(kept), len(answers))

        answered: list[int] = []
        try:
            if len(batches) == 1:
                fetch(batches[0])
            else:
                with ThreadPoolExecutor(len(batches)) as pool:
                    for future in [pool.submit(fetch, batch) for batch in batches]:
                        future.result()
        finally:  # a request that failed is not charged, so the budget still covers the rest of its plan
            self.calls += sum(answered)
        enough = len(self._answers) >= _MOST_UNREADABLE_AT_START
        if self.may_abstain and enough and all(map(_blank, self._answers.values())):
            raise ModelError(
                f"None of the model's first {len(self._answers)} answers could be read. Make the template "
                "ask for exactly one of the answers, or set answers= (--answers) to the words that it uses."
            )

    def _require_same(self, ids: np.ndarray, fresh: list[Answer]) -> None:
        earlier = self._earlier()
        gaps = [_gap(earlier[key], pairs) for key, pairs in zip(ids, fresh, strict=True)]
        if np.mean(gaps) > self.tolerance:
            raise ModelError(
                f"The model no longer gives the answers kept in {self.cache}, so it has changed since that "
                "run. Delete the file, or choose another with cache= (--cache)."
            )
        self._answers.update(earlier)

    def _earlier(self) -> dict[str, Answer]:
        if self._stored is None:
            rows = []
            if self.cache is not None:
                with _database(self.cache) as database:
                    query = "SELECT row, answer FROM answers WHERE model = ?"
                    rows = database.execute(query, [digest(self.identity)]).fetchall()
            self._stored = {key: json.loads(answer) for key, answer in rows}
        return self._stored

    def _store(self, answers: dict[str, Answer]) -> None:
        if self.cache is not None:
            model = digest(self.identity)
            with _database(self.cache) as database:
                rows = [(model, key, json.dumps(pairs)) for key, pairs in answers.items()]
                database.executemany("INSERT OR REPLACE INTO answers VALUES (?, ?, ?)", rows)


@contextmanager
def _database(path: Path) -> Iterator[sqlite3.Connection]:
    """One transaction on the cache, which is made if need be and readable by its owner alone."""
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=60)) as database, database:
            tables = [
                name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type='table'")
            ]
            if not tables:
                database.executescript(
                    f"BEGIN; PRAGMA user_version = {_FORMAT};"
                    "CREATE TABLE IF NOT EXISTS answers"
                    " (model TEXT, row TEXT, answer TEXT, PRIMARY KEY (model, row)); COMMIT;"
                )
            elif tables != ["answers"] or database.execute("PRAGMA user_version").fetchone() != (_FORMAT,):
                raise sqlite3.DatabaseError("it is not a cache that this release wrote")
            yield database
    except (OSError, sqlite3.Error) as error:
        raise ModelError(
            f"Cannot keep answers in {path}: {error}. Choose another cache= (--cache)."
        ) from error


def _as_pairs(table: pd.DataFrame) -> list[Answer]:
    names = [plain(name) for name in table.columns]
    return [
        [[name, np.nan if pd.isna(value) else plain(value)] for name, value in zip(names, row, strict=True)]
        for row in table.itertuples(index=False, name=None)
    ]


def _blank(pairs: Answer) -> bool:
    return any(pd.isna(value) for _, value in pairs)


def _gap(old: Answer, new: Answer) -> float:
    """How far two answers differ, from 0 to 1."""
    if _blank(old) or _blank(new) or len(old) != len(new):
        return float(not (_blank(old) and _blank(new)))
    return max(
        float(a != b) if isinstance(a, str) or isinstance(b, str) else abs(a - b) / max(1, abs(a), abs(b))
        for (_, a), (_, b) in zip(old, new, strict=True)
    )
