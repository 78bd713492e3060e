"""`benchmark`: every method on every task, keeping each task's figures as soon as they are known."""

import inspect
import uuid
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from pickle import PicklingError
from typing import Any

import joblib
import numpy as np

from causalfair import __version__
from causalfair.errors import DataError, MissingExtraError, suggest
from causalfair.evaluation.intervals import finite
from causalfair.evaluation.performance import auc
from causalfair.files import PathLike, read_json, to_json, write_texts
from causalfair.mitigation.benchmark.entrants import ENTRANTS, ORACLE, Entrant, Score, own_entrant
from causalfair.mitigation.benchmark.result import FORMAT, Benchmark
from causalfair.mitigation.benchmark.tasks import FOLDS, NAMES, REAL, Task, make_task, real_rows
from causalfair.models.base import blaming_the_model
from causalfair.names import as_names
from causalfair.seeds import as_seed
from causalfair.work import in_threads, showing_progress


def benchmark(
    estimator: Any = None,
    *,
    cases: str | Iterable[str] | None = None,
    sets: int = 100,
    methods: str | Iterable[str] | None = None,
    base: Any = None,
    resume: PathLike | None = None,
    random_state: int | None = 0,
    n_jobs: int | None = None,
) -> Benchmark:
    """Run the FairPFN evaluation: six case studies with true twins, Law School and Adult.

    Parameters
    ----------
    estimator
        Your own method, or several in a dict by name. It gets a DataFrame and 0/1 outcomes, and no graph.
        An estimator is cloned, and a parameter `protected` is set to the attribute's name. A function is
        called with (X, y, protected), and returns a fitted model or a function from rows to scores.
    cases
        The case studies and real sets to run. By default, all.
    sets
        The number of data sets of each case study. A real set has five folds.
    methods
        The built-in methods to run. By default, all.
    base
        The scikit-learn classifier inside the built-in methods and the oracle. By default, boosted trees.
    resume
        A folder that keeps each data set's figures. A later run computes only those that it lacks.
    random_state
        Draws the data sets and the folds.
    n_jobs
        Data sets at a time; by default up to four.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> found = benchmark(LogisticRegression(), cases="direct_effect", sets=2, methods="unaware")
    >>> found.summary().loc["case studies", "mae"].gt(0).to_dict()
    {'unaware': False, 'LogisticRegression': True, 'oracle': False}
    """
    if not isinstance(sets, int) or sets < 1:
        raise DataError(f"sets must be a whole number from 1 up, not {sets!r}.")
    seed, own = as_seed(random_state), _named(estimator)
    entrants = {name: ENTRANTS[name] for name in _chosen(methods, ENTRANTS, "method")}
    entrants |= {name: own_entrant(each) for name, each in own.items()}
    stamps = {name: _stamp(__version__, seed, base, own.get(name)) for name in (*entrants, ORACLE)}
    notes: dict[str, str] = {}
    names = [name for name in _chosen(cases, NAMES, "case") if cases is not None or _available(name, notes)]
    run = _Run(entrants, stamps, base, seed, None if resume is None else Path(resume), notes)
    pieces = [(name, number) for name in names for number in range(FOLDS if name in REAL else sets)]
    with showing_progress(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="fairlearn")  # of how it calls pandas
        scored = in_threads(lambda piece: run.records(*piece), pieces, n_jobs, step="Data sets")
    return Benchmark(
        [record for records in scored for record in records], seed, [notes[key] for key in sorted(notes)]
    )


@dataclass(frozen=True)
class _Run:
    """A kept record counts only if its stamp, of the settings that made it, is this run's."""

    entrants: dict[str, Entrant]
    stamps: dict[str, str]
    base: Any
    seed: int
    folder: Path | None
    notes: dict[str, str]

    def records(self, case: str, number: int) -> list[dict[str, Any]]:
        path = self.folder and self.folder / f"{case}-{number}.json"
        kept = (
            read_json(path, "part of a benchmark", FORMAT).get("records", {})
            if path and path.exists()
            else {}
        )
        keys = {name: f"{name} {stamp}" for name, stamp in self.stamps.items()}
        if missing := [name for name in keys if keys[name] not in kept and name not in self.notes]:
            task = make_task(case, number, self.base, self.seed)
            oracle = _oracle(task)
            for name in missing:
                if figures := self._figures(name, task, oracle, f"{case} {number}"):
                    size = {"rows": len(task.X) + len(task.X_test), "test_rows": len(task.X_test)}
                    kept[keys[name]] = {"case": case, "set": number, "method": name, **size, **figures}
            if path:
                write_texts({path: to_json({"format": FORMAT, "records": kept})})
        return [kept[key] for key in keys.values() if key in kept]

    def _figures(self, name: str, task: Task, oracle: np.ndarray, where: str) -> dict[str, Any] | None:
        if name == ORACLE:
            return _measure(task, oracle, np.zeros(1), oracle)
        with blaming_the_model(f"The method {name!r} failed on {where}", "Correct it, or leave it out."):
            try:
                score = self.entrants[name](task)
            except MissingExtraError as error:
                self.notes[name] = f"{name} was left out. {error}"
                return None
            reference, group = (_scores(score, twins) for twins in task.twins)
            return _measure(task, _scores(score, task.X_test), group - reference, oracle)


def _scores(score: Score, rows: Any) -> np.ndarray:
    scores = np.asarray(score(rows.copy()), dtype=float)
    if scores.shape != (len(rows),) or not np.isfinite(scores).all():
        raise ValueError("it must give one finite score for each row")
    return scores


def _oracle(task: Task) -> np.ndarray:
    reference, group = (task.with_graph.unfair.scores(twins)[:, 1] for twins in task.twins)
    return (task.share * group + (1 - task.share) * reference).reshape(-1, len(task.X_test)).mean(axis=0)


def _measure(task: Task, scores: np.ndarray, gaps: np.ndarray, oracle: np.ndarray) -> dict[str, Any]:
    return {
        "tce": float(gaps.mean()),
        "mae": float(np.abs(gaps).mean()),
        "one_minus_auc": finite(1 - auc(scores, task.y_test == 1)[0]),
        "shift": float((scores - oracle).mean()),
        "spread": float((scores - oracle).std()),
    }


def _named(estimator: Any) -> dict[str, Any]:
    """The user's methods by name. A name that is taken would merge two methods' figures."""
    if estimator is not None and not isinstance(estimator, Mapping):
        estimator = {getattr(estimator, "__name__", type(estimator).__name__): estimator}
    taken = {*ENTRANTS, ORACLE}
    return {f"your {name}" if name in taken else str(name): each for name, each in (estimator or {}).items()}


def _chosen(wanted: str | Iterable[str] | None, choices: Iterable[str], what: str) -> list[str]:
    for name in as_names(wanted):
        if name not in choices:
            raise DataError(f"The benchmark has no {what} {name!r}. {suggest(name, choices)}")
    return list(choices) if wanted is None else as_names(wanted)


def _available(name: str, notes: dict[str, str]) -> bool:
    try:
        return name not in REAL or bool(real_rows(name))
    except DataError as error:
        notes[name] = f"{name} was left out. {error}"
        return False


def _stamp(*settings: Any) -> str:
    """A digest of the settings. It takes in a function's source, since its name outlives an edit."""
    try:
        parts = [inspect.getsource(part) if inspect.isfunction(part) else part for part in settings]
        closed = [
            cell.cell_contents for part in settings for cell in getattr(part, "__closure__", None) or ()
        ]
        return str(joblib.hash([parts, closed]))
    except (OSError, PicklingError, AttributeError, TypeError):
        return uuid.uuid4().hex  # no kept record can be known to be this method's
