"""Models in files and modules."""

import sys
import warnings
from functools import reduce
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from causalfair.errors import ModelError, import_extra, listed, suggest
from causalfair.models.adapters import adapt
from causalfair.models.base import Model, blaming_the_model

FORMS = (
    "a .skops, .onnx, .pkl or .joblib file, a LightGBM or XGBoost model file, a table of scores, "
    "module:function, an MLflow server's address, transformers:NAME or openai:NAME"
)
_PICKLES = {".pkl", ".pickle", ".joblib", ".sav"}
_PICKLE_START = b"\x80"
_TRUST = "If you trust where it came from, pass trust=True (--trust)."


def read_model(path: Path, trust: bool) -> Model:
    """Open a skops, pickle, LightGBM or XGBoost file. The last two have no fixed suffix."""
    cure = "Check that it is whole, and that the libraries that saved it are installed in the same versions."
    with (
        blaming_the_model(f"Cannot open the model in {path}", cure),
        warnings.catch_warnings(record=True) as seen,
    ):
        warnings.simplefilter("always")
        model = adapt(_open(path, trust))
    versions = [warning.message for warning in seen if hasattr(warning.message, "original_sklearn_version")]
    for message in versions[:1]:
        model.notes += (
            f"The model was saved by scikit-learn {vars(message)['original_sklearn_version']} and run under "
            f"{vars(message)['current_sklearn_version']}, which may change its scores.",
        )
    return model


def _open(path: Path, trust: bool) -> Any:
    with path.open("rb") as file:
        start = file.read(8)
    suffixes = {suffix.lower() for suffix in path.suffixes}
    if path.suffix.lower() == ".skops":
        return _open_skops(path, trust)
    if start.split()[:1] == [b"tree"]:
        return import_module("lightgbm").Booster(model_str=path.read_text(encoding="utf-8"))
    if start.startswith(b"{"):
        return import_extra("xgboost", "xgboost").Booster(model_file=bytearray(path.read_bytes()))
    if suffixes & _PICKLES or start.startswith(_PICKLE_START):
        if not trust:
            raise ModelError(f"{path} is a pickle, and opening it runs any code that it holds. {_TRUST}")
        return import_module("joblib").load(path)
    raise ModelError(f"{path} is not a kind of model that causalfair reads. Give {FORMS}.")


def _open_skops(path: Path, trust: bool) -> Any:
    import skops.io

    unvetted = skops.io.get_untrusted_types(file=path)
    # Every encoder and imputer holds a dtype, which is plain data.
    if not trust and (risky := [name for name in unvetted if name != "numpy.dtype"]):
        raise ModelError(f"{path} holds types that skops does not vouch for: {listed(risky)}. {_TRUST}")
    return skops.io.load(path, trusted=unvetted)


def import_model(module_name: str, attribute: str) -> Model:
    """A function or estimator in a module, found as `python -m` would find it, or in a .py file."""
    script = Path(module_name) if module_name.endswith(".py") else None
    folder = str(script.resolve().parent if script else Path.cwd())
    if folder not in sys.path:
        sys.path.insert(0, folder)
    with blaming_the_model(
        f"Cannot import {module_name}", "Check that Python can import it from this folder."
    ):
        module = _run(script) if script else import_module(module_name)
    try:
        model = adapt(reduce(getattr, attribute.split("."), module))
    except AttributeError:
        public = [name for name in vars(module) if not name.startswith("_")]
        raise ModelError(f"{module_name} has no {attribute!r}. {suggest(attribute, public)}") from None
    model.path = Path(file) if (file := getattr(module, "__file__", None)) else None
    return model


def _run(script: Path) -> Any:
    spec = spec_from_file_location(script.stem, script)
    assert spec is not None and spec.loader is not None
    module = module_from_spec(spec)
    sys.modules.setdefault(script.stem, module)  # dataclasses and pickles look their module up
    spec.loader.exec_module(module)
    return module
