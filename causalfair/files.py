"""Reading files, and writing them whole or not at all and never over an input."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from causalfair.errors import DataError

PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    path = Path(path)
    try:
        if path.is_dir():
            raise IsADirectoryError(0, "it is a folder")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".causalfair-") as folder:
            scratch = Path(folder, path.name)
            yield scratch
            if path.exists():  # a private file stays private
                shutil.copymode(path, scratch)
            scratch.replace(path)
    except OSError as error:
        raise DataError(f"Cannot write {path}: {error.strerror or error}. Choose another place.") from error


def protect_inputs(outputs: Iterable[PathLike], inputs: Iterable[PathLike | None]) -> None:
    """Raise if an output is an input or inside one, under any name or link, or cannot have its folder."""
    sources = [Path(source) for source in inputs if source is not None and Path(source).exists()]
    for output in map(Path, outputs):
        whole = output.resolve()
        for place in filter(Path.exists, [whole, *whole.parents]):
            if any(map(place.samefile, sources)):
                harm = (
                    "is an input, and would be overwritten"
                    if place == whole
                    else f"is inside the input {place}"
                )
                raise DataError(f"{output} {harm}. Choose another place.")
            if place != whole and not place.is_dir():
                raise DataError(f"Cannot write {output}: {place} is not a folder. Choose another place.")


def write_texts(texts: Mapping[Path, str]) -> None:
    """Write several UTF-8 files; none appears until all are complete."""
    with ExitStack() as stack:
        for path, text in texts.items():
            stack.enter_context(replacing(path)).write_text(text, encoding="utf-8")


def to_json(content: Any, indent: int | None = 2) -> str:
    """Strict JSON text: a NaN raises rather than making a file that other readers refuse."""
    return json.dumps(content, indent=indent, ensure_ascii=False, allow_nan=False) + "\n"


def read_bytes(path: PathLike, what: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise DataError(f"Cannot read the {what} {path}: {error.strerror}. Check the path.") from error


def read_json(path: PathLike, what: str, newest_format: int) -> dict[str, Any]:
    """Read one of our versioned files, refusing a format that a later release wrote."""
    stored = read_bytes(path, what)
    try:
        content = json.loads(stored)
    except ValueError as error:
        raise DataError(f"{path} is not a saved {what}: it is not JSON ({error}).") from error
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise DataError(f"{path} is not a saved {what}: it has no format number.")
    if content["format"] > newest_format:
        raise DataError(
            f"{path} has format {content['format']}, and this release reads up to {newest_format}. "
            "Upgrade causalfair."
        )
    return content
