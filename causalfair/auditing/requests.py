"""The rows that an audit needs scored: real people, and people with some values changed."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import pandas as pd

from causalfair.data.columns import Column, Encoded
from causalfair.data.sources import chunk_rows
from causalfair.models import Scorer
from causalfair.scm.model import decode
from causalfair.work import in_threads, thread_count

_PROBE_ROWS = 1000


@dataclass(frozen=True, eq=False)
class Request:
    """The people at `rows` of the sample, with new `values`. `slots` says where their scores belong."""

    slots: np.ndarray
    rows: np.ndarray
    values: Encoded = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Sample:
    """The people who get twins: their `positions` in the table, their rows, and those rows encoded."""

    positions: np.ndarray
    frame: pd.DataFrame
    rows: Encoded
    columns: Mapping[str, Column]

    def frame_of(self, requests: Sequence[Request]) -> pd.DataFrame:
        names = dict.fromkeys(name for request in requests for name in request.values)
        values = {
            name: np.concatenate(
                [r.values[name] if name in r.values else self.rows[name][r.rows] for r in requests]
            )
            for name in names
        }
        people = self.frame.iloc[np.concatenate([request.rows for request in requests])]
        return decode(people.reset_index(drop=True), values, self.columns)

    def batches(self, requests: Iterable[Request], threads: int = 1) -> Iterator[list[Request]]:
        """The requests in a few large lots; in smaller ones for several `threads`, to keep them all busy."""
        lot: list[Request] = []
        size = 0
        for request in requests:
            lot.append(request)
            size += len(request.rows)
            if size >= chunk_rows(self.frame) / threads**2:
                yield lot
                lot, size = [], 0
        if lot:
            yield lot


def score_requests(
    scorer: Scorer, sample: Sample, requests: Iterable[Request], n_jobs: int | None
) -> dict[Request, np.ndarray]:
    def scores_of(lot: list[Request]) -> list[np.ndarray]:
        ends = np.cumsum([len(request.rows) for request in lot])
        return np.split(scorer.score(sample.frame_of(lot)), ends[:-1])

    lots = list(sample.batches(requests, thread_count(n_jobs)))
    scores = in_threads(scores_of, lots, n_jobs, step="Scoring twins", in_turn=n_jobs == 1)
    return dict(zip(chain(*lots), chain(*scores), strict=True))


def probe_frames(
    frame: pd.DataFrame, names: Sequence[str], seed: int, most: int = _PROBE_ROWS
) -> list[pd.DataFrame]:
    """Some people, and then for each column the same people with one another's values in it."""
    if not names:
        return []
    people = frame.iloc[np.random.default_rng(seed).choice(len(frame), min(len(frame), most), replace=False)]
    people = people.reset_index(drop=True)
    donors = np.roll(np.arange(len(people)), 1)
    return [people, *(people.assign(**{name: people[name].array.take(donors)}) for name in names)]


def columns_read(scorer: Scorer, names: Sequence[str], frames: Sequence[pd.DataFrame]) -> list[str]:
    """Which of the columns that `probe_frames` exchanged make a difference to the scores."""
    if not names:
        return []
    own, *others = np.split(scorer.score(pd.concat(frames, ignore_index=True)), len(frames))
    same = (np.allclose(own, other, rtol=1e-9, atol=1e-12, equal_nan=True) for other in others)
    return [name for name, unread in zip(names, same, strict=True) if not unread]
