"""`causalfair audit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from causalfair.cli.audit_request import Request, runs_audit
from causalfair.cli.inputs import print_written, reads_data
from causalfair.cli.parameters import refuse

_OF_TWINS = ("--allowed", "--compare", "--draws", "--max-rows")
_OF_RESULT = ("--people", "--include", "--alternatives")

People = Annotated[
    Path | None,
    Option("--people", metavar="FILE", help="Also write each person's change in score to this table."),
]
WriteRows = Annotated[
    Path | None,
    Option(
        "--write-rows", metavar="FILE", help="For a model that cannot be called: write the rows to score."
    ),
]
PastScores = Annotated[
    str | None,
    Option("--past-scores", metavar="COL", help="With no model: audit this column of scores or decisions."),
]
Better = Annotated[
    str | None, Option("--better", metavar="WAY", help="Whether a higher or lower past score is good.")
]
Selected = Annotated[
    list[str] | None,
    Option("--selected", metavar="V", help="A past decision that is favourable. Repeat for several."),
]


@reads_data(
    "target",
    "favorable",
    "reference",
    "confounders",
    "graph",
    required=["protected"],
    shows_notes=True,
    streams=True,
)
@runs_audit
def audit(
    request: Request,
    people: People = None,
    write_rows: WriteRows = None,
    past_scores: PastScores = None,
    better: Better = None,
    selected: Selected = None,
) -> None:
    """Measure how a model treats people's twins and swaps.

    Without --model, a reference model is trained on half of the rows and audited on the others.

    \b
    Examples:
      causalfair audit adult --out out
      causalfair audit loans.csv --protected sex --target approved --confounders age --model model.skops
      causalfair audit loans.csv --protected sex --confounders age --past-scores credit_score
    """
    if past_scores is not None:
        _audit_past(request, past_scores, better, selected)
        return
    refuse(request.context, "it goes with --past-scores", "--better", "--selected")
    if write_rows is not None:
        _write_rows(request, write_rows)
    else:
        _audit_model(request, people)


def _audit_model(request: Request, people: Path | None) -> None:
    from causalfair.auditing.result import FILES
    from causalfair.data.writing import write_table

    out = request.out
    request.source.guard_table(people)
    request.source.guard(*(paths := [out / name for name in FILES if out]))
    wanted, sections = request.check_report()
    print(result := request.run())
    sections |= request.make_sections(wanted, result)  # before any file
    if people:
        write_table(result.people().rename_axis("row").reset_index(), people)
    if out:
        result.save(out, **sections)
    print_written(*paths, people)


def _write_rows(request: Request, path: Path) -> None:
    from causalfair.auditing import plan_audit
    from causalfair.work import showing_progress

    refuse(request.context, "there is no result until the scores come back", "--out", *_OF_RESULT)
    request.source.guard_table(path)
    with showing_progress(in_logs=True):
        count = plan_audit(request.source.table, task=request.task, **request.settings()).write_rows(path)
    request.source.print_notes()
    print(f"Wrote {count:,} rows to {path}. Add a column 'score', and run again with --scores.")


def _audit_past(request: Request, column: str, better: Any, selected: list[str] | None) -> None:
    from causalfair.auditing.past import FILES, audit_past_scores
    from causalfair.work import showing_progress

    refuse(request.context, "past scores give group figures alone", *_OF_TWINS, *_OF_RESULT)
    source, out = request.source, request.out
    source.guard(*(paths := [out / name for name in FILES if out]))
    with showing_progress(in_logs=True):
        past = audit_past_scores(
            source.table.column(column, "--past-scores"),
            source.table,
            **source.roles(),
            better=better,
            selected=selected,
            cuts=source.points(request.cuts, "--cuts"),
            threshold=request.threshold,
            random_state=request.seed,
        )
    print(past)
    if out:
        past.save(out)
    print_written(*paths)
