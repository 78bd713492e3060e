"""Fingerprints of the data, the scores and the SCM. They tell a change from noise, and hold no row."""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from causalfair.auditing.planning import Plan
from causalfair.auditing.requests import Request
from causalfair.auditing.scoring import Scored
from causalfair.data.sources import Rows, as_rows

#: A score that moves by more than this is noticed; one that moves by less than 0.6 of it is not.
SCORE_RESOLUTION = 1e-6
#: Files keep about 15 digits of a number, so a cell counts as changed from the tenth on.
_CELL_WIDTH = 1e-10
_MIDNIGHT = " 00:00:00"  # a spreadsheet gives every date a time
_SLICE = 64_000  # numbers worked on at a time: whole blocks, which stay in the processor's cache


def digest(content: Any) -> str:
    """The SHA-256 of JSON data, whatever its layout and the order of its keys."""
    return hashlib.sha256(canonical(content)).hexdigest()


def canonical(content: Any) -> bytes:
    return json.dumps(content, sort_keys=True, separators=(",", ":")).encode("ascii")


def sketch(numbers: np.ndarray, width: float, block: int, bits: int) -> dict[str, Any]:
    """A hash of the cells that numbers fall into, on a grid that is shifted to keep clear of them.

    On a fixed grid, the least noise would push some number over a line. So each `block` of numbers gets its
    own shift, stored in `bits` bits, which puts the lines in the middle of the widest gap between them.
    """
    shifts = np.concatenate([_shifts(part / width, block, bits) for part in _slices(numbers)])
    flags = (shifts >> np.arange(bits, dtype=np.uint16) & 1).astype(np.uint8)
    packed = base64.b64encode(np.packbits(flags).tobytes()).decode()
    grid = {"count": len(numbers), "width": width, "block": block, "bits": bits, "shifts": packed}
    return {"sha256": _hash_on(grid, numbers), **grid}


def _shifts(scaled: np.ndarray, block: int, bits: int) -> np.ndarray:
    scaled = np.nan_to_num(scaled, posinf=0, neginf=0)
    places = np.sort(np.resize(scaled - np.floor(scaled), (-(-len(scaled) // block), block)), axis=1)
    gaps = np.diff(places, append=places[:, :1] + 1)
    middles = np.take_along_axis(places + gaps / 2, gaps.argmax(axis=1, keepdims=True), axis=1)
    return (np.rint(middles * 2**bits).astype(np.int32) % 2**bits).astype(np.uint16)


def _slices(values: Any) -> Iterator[Any]:
    return (values[start : start + _SLICE] for start in range(0, max(len(values), 1), _SLICE))


def matches(stored: Mapping[str, Any], numbers: np.ndarray) -> bool:
    """Whether these are the numbers that `sketch` was given, but for noise."""
    return len(numbers) == stored["count"] and _hash_on(stored, numbers) == stored["sha256"]


def _hash_on(grid: Mapping[str, Any], numbers: np.ndarray) -> str:
    bits, blocks = grid["bits"], -(-len(numbers) // grid["block"])
    packed = np.unpackbits(np.frombuffer(base64.b64decode(grid["shifts"]), np.uint8), count=blocks * bits)
    flags, weights, step = (
        packed.reshape(blocks, bits),
        2.0 ** (np.arange(bits) - bits),
        _SLICE // grid["block"],
    )
    shifts = (np.repeat(flags[at : at + step] @ weights, grid["block"]) for at in range(0, blocks, step))
    parts = zip(_slices(numbers), shifts, strict=False)
    return _hash_numbers(np.floor(part / grid["width"] - shift[: len(part)]) for part, shift in parts)


def _hash_numbers(arrays: Iterable[np.ndarray]) -> str:
    state = hashlib.sha256()
    for numbers in arrays:  # with one bit pattern for NaN, and one for zero
        state.update(np.where(np.isnan(numbers), np.nan, numbers + 0.0).astype("<f8", copy=False).data)
    return state.hexdigest()


def table_fingerprint(data: pd.DataFrame | Rows) -> dict[str, Any]:
    """A hash for each column's cells. The index, the dtypes and the file's format do not count."""
    found = as_rows(data).map_columns(_column_fingerprint, step="Fingerprinting columns")
    columns = [{"name": name, **each} for name, each in found.items()]
    whole = digest({column["name"]: column["sha256"] for column in columns})
    return {"sha256": whole, "rows": len(data), "columns": columns}


def _column_fingerprint(values: pd.Series) -> dict[str, Any]:
    numbers = _as_numbers(values)
    if (
        numbers is None
        or not (finite := numbers[np.isfinite(numbers)]).size
        or (finite == finite.round()).all()
    ):
        return {"sha256": _hash_cells(values)}
    scale, single = float(f"{np.median(np.abs(finite[finite != 0])):.0e}"), str(values.dtype).endswith("32")
    scaled = _scaled(numbers, scale, single)
    return {**sketch(scaled, _CELL_WIDTH, block=1000, bits=16), "scale": scale, "float32": single}


def column_matches(stored: Mapping[str, Any], values: pd.Series) -> bool:
    if "shifts" not in stored:
        return _hash_cells(values) == stored["sha256"]
    numbers = _as_numbers(values)
    return numbers is not None and matches(stored, _scaled(numbers, stored["scale"], stored["float32"]))


def _scaled(numbers: np.ndarray, scale: float, single: bool) -> np.ndarray:
    """On this scale, equal steps are equal shares of a large number."""
    return np.arcsinh((numbers.astype(np.float32).astype(float) if single else numbers) / scale)


def _as_numbers(values: pd.Series) -> np.ndarray | None:
    if isinstance(values.dtype, pd.CategoricalDtype):
        if pd.api.types.infer_dtype(values.cat.categories) == "string":
            return None
        values = values.astype(object)
    if pd.api.types.infer_dtype(values) not in ("floating", "mixed-integer-float", "decimal"):
        return None
    return pd.to_numeric(values).to_numpy(dtype=float, na_value=np.nan)


def _hash_cells(values: pd.Series) -> str:
    try:
        codes, distinct = pd.factorize(values)
    except TypeError:  # lists and other cells that cannot be hashed
        codes, distinct = pd.factorize(values.map(repr))
    spellings, codes = _distinct_spellings(distinct), codes + 1
    if spellings is None:
        merged, spelt = pd.factorize(np.array(["", *map(_spelling, distinct)], dtype=object))
        spellings, codes = map(list, _slices(spelt[1:])), merged[codes]
    # The digest of [spellings, hash of the codes], without holding millions of texts.
    state = hashlib.sha256(b'[[""')
    for texts in filter(None, spellings):
        state.update(b"," + canonical(texts)[1:-1])
    state.update(b"]," + canonical(_hash_numbers(_slices(codes))) + b"]")
    return state.hexdigest()


def _distinct_spellings(distinct: pd.Index) -> Iterator[list[str]] | None:
    """The spellings of keys and times, the quick way, where no two can be the same."""
    if isinstance(distinct.dtype, pd.CategoricalDtype):
        return None
    if distinct.dtype.kind in "iu":
        return (list(map(str, part.tolist())) for part in _slices(distinct))
    if isinstance(distinct, pd.DatetimeIndex) and str(distinct.tz) in ("None", "UTC"):
        return None if distinct.nanosecond.any() else map(_written_times, _slices(distinct))
    if distinct.inferred_type == "string" and not ((distinct == "") | distinct.str.endswith(_MIDNIGHT)).any():
        return (part.tolist() for part in _slices(distinct))
    return None


def _written_times(times: pd.DatetimeIndex) -> list[str]:
    zone = "" if times.tz is None else "+00:00"
    texts = np.datetime_as_string(times.tz_localize(None).to_numpy(), "us").tolist()
    return [(text.replace("T", " ").removesuffix(".000000") + zone).removesuffix(_MIDNIGHT) for text in texts]


def _spelling(value: Any) -> str:
    """A cell as a CSV file would hold it."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).removesuffix(_MIDNIGHT)


def audited_scores(plan: Plan, scored: Scored) -> dict[str, np.ndarray]:
    """Every score that the figures rest on. The "others" give the intervals and the mediators' shares."""
    return {"people": scored.real} | {
        name: np.concatenate([np.empty(0), *(scored.answers.changed[request] for request in requests)])
        for name, requests in _requests(plan).items()
    }


def score_fingerprints(plan: Plan, scored: Scored, unit: float) -> dict[str, Any]:
    """The scores' sketches, and a hash of the other rows, which another release may make differently."""
    scores = audited_scores(plan, scored)
    # Finer for scores on a small scale; coarser only where a float64 has no such digits.
    resolution = max(SCORE_RESOLUTION * min(unit, 1.0), float(f"{np.nanmax(np.abs(scored.real)):.0e}") / 1e13)
    # A score lies 3/8 to 5/8 of a cell from each of its lines.
    sketches = {name: sketch(each, resolution * 8 / 5, block=1, bits=2) for name, each in scores.items()}
    others = _requests(plan)["others"]
    rows = _hash_numbers(each.values[name] for each in others for name in sorted(each.values))
    whole = digest([sketches[name]["sha256"] for name in ("people", "twins", "swaps")])
    return {"sha256": whole, "resolution": resolution, "other_rows": rows, **sketches}


def _requests(plan: Plan) -> dict[str, list[Request]]:
    def of(passes: Iterable[Any]) -> list[Request]:
        return [request for each in passes for _, _, request in each.requests]

    twins, swaps = of(each.twins for each in plan.comparisons), of(each.swaps for each in plan.comparisons)
    main = {*twins, *swaps}
    return {"twins": twins, "swaps": swaps, "others": [each for each in plan.requests() if each not in main]}
