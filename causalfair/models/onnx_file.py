"""A model in an ONNX file."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from causalfair.errors import ModelError, import_extra, listed, suggest
from causalfair.models.base import Categories, Model
from causalfair.models.inputs import as_numbers

_DTYPES = {"tensor(float)": "float32", "tensor(double)": "float64"}
_TEXT = "tensor(string)"


class OnnxFile(Model):
    """It has an input for each column, or one matrix of columns without names."""

    def __init__(self, path: Path, output: str | None = None) -> None:
        runtime, onnx = import_extra("onnxruntime", "onnx"), import_extra("onnx", "onnx")
        options = runtime.SessionOptions()
        options.log_severity_level = 4  # failures are raised, and need not be printed too
        self.session = runtime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self.description = "ONNX model"
        self.inputs = self.session.get_inputs()
        shape = self.inputs[0].shape
        self.matrix = len(self.inputs) == 1 and len(shape) == 2 and shape[1] != 1
        if self.matrix:
            self.width = shape[1] if isinstance(shape[1], int) else None
        else:
            self.features, self.width = tuple(item.name for item in self.inputs), len(self.inputs)
        self.output = _choose_output(self.session.get_outputs(), output)
        nodes = onnx.load(path, load_external_data=False).graph.node
        self.vocabulary = tuple(
            dict.fromkeys(word for words in _attributes(nodes, "cats_strings") for word in words)
        )
        self.classes = next(iter(_attributes(nodes, "classlabels")), None)
        if self.classes is not None:
            self.task, self.gives_labels = "classification", not _is_scores(self.output)
        elif len(self.session.get_outputs()) == 1 and self.output.name == "variable":
            self.task = "regression"  # as scikit-learn's converter names a regressor's output

    def rewrite(self, column: str) -> str:
        """As scikit-learn's converter makes a C name of it."""
        return re.sub(r"^(?=[0-9])", "_", re.sub(r"[^\w+]", "_", column))

    def categories(self, columns: pd.DataFrame) -> Categories:
        """The file does not tie its encoders' categories to columns, so every text input may have any."""
        if self.matrix or not self.vocabulary:
            return {}
        texts = [name for name, item in zip(columns, self.inputs, strict=True) if item.type == _TEXT]
        return dict.fromkeys(texts, self.vocabulary)

    def answer(self, inputs: pd.DataFrame, categories: Categories) -> Any:
        fixed = self.inputs[0].shape[0] if self.inputs[0].shape else None
        if fixed == 1 and len(inputs) > 1:  # exported for one row at a time
            rows = (self.answer(inputs.iloc[[i]], categories) for i in range(len(inputs)))
            return pd.concat(rows, ignore_index=True)
        if self.matrix:
            columns = [_tensor(values, self.inputs[0].type) for _, values in inputs.items()]
            feed = {self.inputs[0].name: np.column_stack(columns)}
        else:
            feed = {
                item.name: _tensor(values, item.type).reshape(-1, *[1] * (len(item.shape) - 1))
                for item, (_, values) in zip(self.inputs, inputs.items(), strict=True)
            }
        (answers,) = self.session.run([self.output.name], feed)
        table = pd.DataFrame(answers)
        by_class = isinstance(answers, list) and self.classes is not None
        return table[list(self.classes or ())] if by_class else table


def _is_scores(output: Any) -> bool:
    return "float" in output.type or "double" in output.type


def _choose_output(outputs: list[Any], name: str | None) -> Any:
    by_name = {output.name: output for output in outputs}
    if name is not None:
        if name not in by_name:
            raise ModelError(f"The ONNX model has no output {name!r}. {suggest(name, by_name)}")
        return by_name[name]
    candidates = [output for output in outputs if _is_scores(output)] or outputs
    if len(candidates) > 1:
        raise ModelError(
            f"The ONNX model has the outputs {listed(by_name)}. Name the score with output= (--model-output)."
        )
    return candidates[0]


def _attributes(nodes: Any, prefix: str) -> list[tuple[Any, ...]]:
    found = [
        (*(text.decode() for text in attribute.strings), *attribute.ints)
        for node in reversed(nodes)
        for attribute in node.attribute
        if attribute.name.startswith(prefix)
    ]
    return [values for values in found if values]


def _tensor(values: pd.Series, kind: str) -> np.ndarray:
    if kind == _TEXT:  # ONNX has no missing text: its converters expect ""
        return np.array(["" if pd.isna(value) else str(value) for value in values], dtype=object)
    numbers = as_numbers(values)
    if kind in _DTYPES:
        return numbers.astype(_DTYPES[kind])
    with np.errstate(invalid="ignore"):
        whole = numbers.astype(kind.removeprefix("tensor(").removesuffix(")"))
    if (whole != numbers).any():
        raise ModelError(
            f"The ONNX model takes {values.name!r} as {whole.dtype}, which cannot hold "
            f"{listed(numbers[whole != numbers][:1])}. Export the model with that input as a float."
        )
    return whole
