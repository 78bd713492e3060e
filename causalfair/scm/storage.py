"""Fitted equations as JSON. Only the classes listed here are ever built from a file, so it runs no code.

The names of these classes and of their fields are the stored format: changing one needs a migration.
"""

import base64
from dataclasses import fields
from typing import Any

import numpy as np

from causalfair.errors import DataError
from causalfair.scm.classes import Ban, ClassModel
from causalfair.scm.cumulative import Cumulative
from causalfair.scm.design import Linear
from causalfair.scm.equations import Equations
from causalfair.scm.exact import Lookup, WeightedSum
from causalfair.scm.location_scale import LocationScale, Transform
from causalfair.scm.marginal import Domain, Marginal
from causalfair.scm.mechanisms import GumbelMax, MaybeMissing
from causalfair.scm.ranked import Bins, Hurdle, Ranked
from causalfair.scm.structure import Tie
from causalfair.scm.terms import Factor
from causalfair.scm.trees import Trees

_STORABLE: dict[str, Any] = {
    kind.__name__: kind
    for kind in (
        *(Equations, Tie, Lookup, WeightedSum, GumbelMax, MaybeMissing, Ranked, Bins, Hurdle),
        *(LocationScale, Transform, Cumulative, Domain, Marginal, ClassModel, Ban, Trees, Linear, Factor),
    )
}
_ARRAY_TYPES = {"f": "<f8", "i": "<i8", "b": "|b1"}


def pack(part: Any) -> Any:
    """Plain JSON data from which `unpack` rebuilds the part bit for bit."""
    if isinstance(part, np.ndarray):
        raw = part.astype(_ARRAY_TYPES[part.dtype.kind]).tobytes()
        return {"array": part.dtype.kind, "shape": list(part.shape), "data": base64.b64encode(raw).decode()}
    if isinstance(part, tuple):
        return [pack(item) for item in part]
    if isinstance(part, dict):
        return {"entries": [[name, pack(item)] for name, item in part.items()]}
    if isinstance(part, float):
        return float(part) if np.isfinite(part) else {"number": str(part)}
    if part is None or isinstance(part, str | int):
        return part
    if _STORABLE.get(name := type(part).__name__) is not type(part):
        raise DataError(f"An SCM with the custom mechanism {name} cannot be saved. Use a built-in one.")
    return {"class": name, **{field.name: pack(getattr(part, field.name)) for field in fields(part)}}


def unpack(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(unpack(item) for item in stored)
    if not isinstance(stored, dict):
        return stored
    if "class" in stored:
        return _STORABLE[stored["class"]](**{k: unpack(v) for k, v in stored.items() if k != "class"})
    if "array" in stored:
        raw = base64.b64decode(stored["data"])
        return np.frombuffer(raw, _ARRAY_TYPES[stored["array"]]).reshape(stored["shape"]).copy()
    if "entries" in stored:
        return {name: unpack(item) for name, item in stored["entries"]}
    return float(stored["number"])
