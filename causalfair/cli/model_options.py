"""How every command takes a model: --model, and the options that go with it."""

import functools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from causalfair.cli.inputs import Source
from causalfair.cli.parameters import Command, parameters_of, set_parameters, split_names, unset_options
from causalfair.errors import ModelError

if TYPE_CHECKING:
    from causalfair.models import Model


def _option(kind: Any, flag: str, metavar: str, text: str) -> Any:
    return Annotated[kind | None, Option(flag, metavar=metavar, help=text)]


_PREFIX = "model_"  # keeps these parameters apart from a command's own

# Named as `load_model` names them.
_OPTIONS = {
    "model": _option(
        str,
        "--model",
        "MODEL",
        "A model file, module:function, an MLflow server's address, transformers:NAME or openai:NAME.",
    ),
    "trust": Annotated[
        bool, Option("--trust", help="Open a model file that can run code, such as a pickle.")
    ],
    "features": _option(
        str, "--features", "A,B", "The inputs, in order, of a model that does not name them."
    ),
    "task": _option(str, "--task", "TASK", "classification or regression, for a model that does not say."),
    "output": _option(str, "--model-output", "NAME", "The field, column or ONNX output with the score."),
    "template": _option(str, "--template", "TEXT", "A language model's prompt with {columns}, or its file."),
    "answers": _option(str, "--answers", "A,B", "Its answers, the favourable one first. Default: yes,no."),
    "url": _option(str, "--url", "URL", "The OpenAI-compatible server, such as http://localhost:8000/v1."),
    "device": _option(str, "--device", "NAME", "Where a transformers model runs. Default: cpu."),
    "key_variable": _option(
        str, "--key-variable", "NAME", "The environment variable with the key. Default: CAUSALFAIR_API_KEY."
    ),
    "timeout": _option(float, "--timeout", "SECONDS", "How long to wait for a server. Default: 60."),
    "batch_size": _option(int, "--batch-size", "N", "The rows in one request to the model."),
    "workers": _option(int, "--workers", "N", "The requests to the model at one time."),
    "budget": _option(
        int, "--budget", "N", "The most rows to send to the model. A language model's default: 2,000."
    ),
    "cache": _option(Path, "--cache", "FILE", "Keep the model's answers here for later runs."),
}


def takes_model(command: Command) -> Command:
    """Replace a command's `model` parameter by --model and its options.

    The command receives the loaded model, or None without --model. It goes below `reads_data`, whose
    `source.guard` then protects the model's files too. A command with a parameter `task` gets --task there
    when no model is named::

        @reads_data("target")
        @takes_model
        def rank(source: Source, model: Any = None, seed: options.Seed = 0) -> None: ...
    """
    own = parameters_of(command)

    @functools.wraps(command)
    def run(*leading: Any, **arguments: Any) -> None:
        given = {name: arguments.pop(_PREFIX + name) for name in _OPTIONS}
        if "task" in own and given["model"] is None:
            arguments["task"], given["task"] = given["task"], None
        model = _load(given)
        journal = None if given["cache"] else _start_journal(model)
        files = [model.path if model else None, given["cache"], _template_file(given["template"])]
        for source in leading:
            if isinstance(source, Source):
                source.files.extend(filter(None, files))
        try:
            command(*leading, model=model, **arguments)
        except (Exit, SystemExit):  # the command finished, and its status is a verdict
            _discard(journal)
            raise
        except BaseException:
            if journal is not None and model is not None and model.meter and model.meter.kept:
                print(f"The model's answers so far are in {journal}. Run again to resume.", file=sys.stderr)
            raise
        _discard(journal)

    kept = [each for name, each in own.items() if name not in ("model", "task")]
    first, *rare = unset_options({_PREFIX + name: alias for name, alias in _OPTIONS.items()})
    set_parameters(run, [*kept[:1], first, *kept[1:], *rare])  # --help lists them in this order
    return run


def _load(given: dict[str, Any]) -> "Model | None":
    chosen = {name: value for name, value in given.items() if value is not None and value is not False}
    if "model" not in chosen:
        for name in chosen:
            flag = "model-output" if name == "output" else name.replace("_", "-")
            raise ModelError(f"--{flag} is about a model. Name one with --model, or leave it out.")
        return None
    from causalfair.models import load_model

    chosen |= {name: split_names(chosen[name]) for name in ("features", "answers") if name in chosen}
    if path := _template_file(given["template"]):
        try:
            chosen["template"] = path.read_text(encoding="utf-8-sig").strip()
        except (OSError, ValueError) as error:
            raise ModelError(
                f"--template has no {{column}}, and is not a UTF-8 file that can be read ({error}). "
                "Give either."
            ) from error
    return load_model(chosen.pop("model"), **chosen)


def _template_file(template: str | None) -> Path | None:
    return Path(template) if template and "{" not in template else None


def _start_journal(model: "Model | None") -> Path | None:
    """Keep a costly model's answers until the command succeeds. No longer: the model may then change."""
    if model is None or model.meter is None:
        return None
    from causalfair.data.downloads import cache_folder
    from causalfair.models.identity import digest

    journal = cache_folder() / "answers" / f"{digest(model.meter.identity)}.sqlite"
    model.meter.keep_in(journal)
    return journal


def _discard(journal: Path | None) -> None:
    if journal is not None:
        journal.unlink(missing_ok=True)
