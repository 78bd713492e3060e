"""One door for every form that a model comes in."""

import os
import re
from collections.abc import Sequence
from copy import copy
from pathlib import Path
from typing import Any

from causalfair.errors import ModelError
from causalfair.files import PathLike
from causalfair.models.adapters import adapt
from causalfair.models.base import Model, Task, blaming_the_model
from causalfair.models.meter import Meter
from causalfair.models.outcome import checked_task
from causalfair.models.saved import FORMS, import_model, read_model
from causalfair.names import as_names

_CONNECTION = ("key_variable", "timeout", "retries")
_IMPORT = re.compile(r"(.+\.py|[\w.]+):([\w.]+)")
_TABLES = {".csv", ".tsv", ".xlsx", ".parquet"}


def load_model(
    source: Any,
    trust: bool = False,
    *,
    features: Sequence[str] | None = None,
    task: Task | None = None,
    budget: int | None = None,
    cache: PathLike | None = None,
    batch_size: int | None = None,
    workers: int | None = None,
    **options: Any,
) -> Model:
    """Open a model, so that it can be given to `audit` and the other calls that take one.

    Parameters
    ----------
    source : str, path or model
        A skops, ONNX, LightGBM, XGBoost, pickle or joblib file; a returned table of scores;
        ``"module:function"`` or ``"file.py:function"``; an MLflow server's address;
        ``"transformers:NAME"``; ``"openai:NAME"``; or an estimator or function.
    trust : bool
        Open a file that can run code, such as a pickle.
    features : list of str, optional
        The input columns in order, for a model that does not name them.
    task : {"classification", "regression"}, optional
        For a model that does not say.
    budget : int, optional
        The most rows that may be sent to the model. Without it, an audit keeps to 2,000 for a language
        model, and to 100,000 for another model that may be paid for.
    cache : path, optional
        A file that keeps the answers, so that a later run does not pay for them again.
    batch_size, workers : int, optional
        Rows in one request, and requests at a time.
    **options
        ``output``: which field, column or ONNX output holds the score.
        For servers: ``timeout`` (60 s), ``retries`` (3), and ``key_variable`` (CAUSALFAIR_API_KEY).
        For language models: ``template``, ``answers`` (the favourable one first), and either ``device``
        or ``url`` and ``request`` (fields to set in each request, or with None to leave out).

    Examples
    --------
    >>> load_model(lambda rows: rows["hours"] / 80, features=["hours"], budget=1000)
    <function <lambda>>
    """
    options = {name: value for name, value in options.items() if value is not None}
    named = isinstance(source, str | os.PathLike)
    model = _open(os.fspath(source), trust, options) if named else copy(adapt(source))
    for name in options:
        raise ModelError(
            f"The option {name!r} does not apply to this model, {model.description}. Leave it out."
        )
    _declare(model, features, task)
    _ration(model, {"budget": budget, "batch_size": batch_size, "workers": workers}, cache)
    return model


def _open(source: str, trust: bool, options: dict[str, Any]) -> Model:
    """Removes from `options` those that it uses."""

    def take(*names: str) -> dict[str, Any]:
        return {name: options.pop(name) for name in names if name in options}

    scheme, _, name = source.partition(":")
    if scheme.lower() in ("http", "https"):
        from causalfair.models.server import MlflowServer

        return MlflowServer(source, **take("output", *_CONNECTION))
    if scheme == "openai" and name:
        from causalfair.models.language_server import LanguageServer

        return LanguageServer(name, **take("template", "answers", "url", "request", *_CONNECTION))
    if scheme == "transformers" and name:
        from causalfair.models.language_local import LocalLanguageModel

        return LocalLanguageModel(name, trust=trust, **take("template", "answers", "device"))
    path = Path(source).expanduser()
    if os.path.isfile(path):  # noqa: PTH113 (unlike Path.is_file, it never raises)
        return _open_file(path, trust, take)
    if imported := _IMPORT.fullmatch(source):
        return import_model(*imported.groups())
    raise ModelError(f"There is no file {source}. Give {FORMS}.")


def _open_file(path: Path, trust: bool, take: Any) -> Model:
    model: Model
    if path.suffix.lower() == ".onnx":
        from causalfair.models.onnx_file import OnnxFile

        with blaming_the_model(f"Cannot open the model in {path}", "Check that it is a whole ONNX file."):
            model = OnnxFile(path, **take("output"))
    elif _TABLES & {suffix.lower() for suffix in path.suffixes[-2:]} and path.suffix not in (
        ".pkl",
        ".skops",
    ):
        from causalfair.models.offline import ScoreFile

        model = ScoreFile(path, **take("output"))
    elif path.suffix == ".py":
        raise ModelError(f"Say which function of {path} gives the scores: {path}:FUNCTION.")
    else:
        model = read_model(path, trust)
    model.path, model.description = path, f"{model.description} in {path.name}"
    return model


def _declare(model: Model, features: Sequence[str] | None, task: Task | None) -> None:
    if checked_task(task) is not None:
        if model.task not in (None, task):
            raise ModelError(
                f"The model, {model.description}, is for {model.task}. Leave out task= (--task)."
            )
        model.task = task
    if features is not None:
        names = tuple(as_names(features))
        if model.features not in (None, names, tuple(map(model.rewrite, names))):
            raise ModelError("The model names its own inputs. Leave out features= (--features).")
        if not names or model.width not in (None, len(names)):
            raise ModelError(
                f"The model has {model.width or 'some'} inputs, but {len(names)} are named. Name all."
            )
        model.features = names


def _ration(model: Model, limits: dict[str, int | None], cache: PathLike | None) -> None:
    """Apply the limits. Any of them makes a model a costly one."""
    given = {name: value for name, value in limits.items() if value is not None}
    for name, value in given.items():
        if not isinstance(value, int) or value < 1:
            raise ModelError(f"{name} must be a whole number above 0, not {value!r}.")
    if not given and cache is None:
        return
    model.meter = copy(model.meter) or Meter(repr((model.description, model.path, model.features)))
    model.can_try = False
    for name, value in given.items():
        setattr(model.meter, name, value)
    if cache is not None:
        model.meter.keep_in(Path(cache).expanduser())
