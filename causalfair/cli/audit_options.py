"""The options that shape an audit, for every command that runs one."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from causalfair.cli.inputs import Source
from causalfair.errors import DataError

if TYPE_CHECKING:
    from causalfair.auditing import AuditResult

Allowed = Annotated[
    list[str] | None, Option("--allowed", metavar="A,B", help="Mediators whose influence is accepted.")
]
Cuts = Annotated[
    list[str] | None,
    Option("--cuts", metavar="[COL=]X,Y", help="A numeric attribute's cut points. Default: its median."),
]
Compare = Annotated[
    list[str] | None,
    Option("--compare", metavar="[COL=]X,Y", help="Two values of a numeric attribute to compare."),
]
Threshold = Annotated[
    float | None, Option("--threshold", metavar="X", help="The least score that is a favourable decision.")
]
Draws = Annotated[int | None, Option("--draws", metavar="N", min=1, help="Twins for each person.")]
MaxRows = Annotated[
    int | None,
    Option("--max-rows", metavar="N", min=20, help="Score only a random sample of this many people."),
]
Scores = Annotated[
    Path | None, Option("--scores", metavar="FILE", help="Finish from those rows with their scores added.")
]
ScoreColumn = Annotated[
    str | None, Option("--score-column", metavar="COL", help="The column of that file. Default: score.")
]
Jobs = Annotated[int | None, Option("--jobs", metavar="N", help="Threads to use; -1 for all cores.")]


def audit_options(
    source: Source,
    allowed: list[str] | None = None,
    cuts: list[str] | None = None,
    compare: list[str] | None = None,
) -> dict[str, Any]:
    """The keyword arguments of `audit` that come from DATA, its roles and these options."""
    return {
        "protected": source.protected,
        "target": source.target,
        "favorable": source.favorable,
        "reference": source.reference,
        "graph": source.graph,
        "confounders": source.confounders,
        "allowed": source.columns(allowed, "--allowed"),
        "cuts": _points(source, cuts, "--cuts"),
        "compare": _points(source, compare, "--compare"),
    }


def run_audit(
    source: Source, model: Any, settings: dict[str, Any], scores: Path | None, column: str | None, task: Any
) -> "AuditResult":
    """Audit the model, or finish from a file of its scores."""
    from causalfair import auditing

    if scores:
        return auditing.plan_audit(source.table, task=task, **settings).finish(scores, column=column)
    return auditing.audit(model, source.table, **settings)


def _points(
    source: Source, texts: list[str] | None, flag: str
) -> dict[str, list[float]] | list[float] | None:
    by_name = {}
    for text in texts or ():
        name, _, numbers = text.rpartition("=")
        try:
            by_name[name and source.table.column(name, flag)] = [
                float(number) for number in numbers.split(",")
            ]
        except DataError:
            raise
        except ValueError:
            raise DataError(f"{flag} takes numbers, as in {flag} age=25,60, not {text!r}.") from None
    return by_name[""] if list(by_name) == [""] else by_name or None
