"""`causalfair audit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from causalfair.cli import audit_options as shaping
from causalfair.cli import options, report_options
from causalfair.cli.inputs import Source, reads_data
from causalfair.cli.model_options import takes_model
from causalfair.errors import DataError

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
Scores = Annotated[
    Path | None, Option("--scores", metavar="FILE", help="Finish from those rows with their scores added.")
]


@reads_data("target", "favorable", "reference", "confounders", "graph", required=["protected"])
@takes_model
def audit(
    source: Source,
    model: Any = None,
    allowed: shaping.Allowed = None,
    cuts: shaping.Cuts = None,
    compare: shaping.Compare = None,
    threshold: shaping.Threshold = None,
    draws: shaping.Draws = None,
    max_rows: shaping.MaxRows = None,
    seed: options.Seed = 0,
    jobs: shaping.Jobs = None,
    out: options.Out = None,
    include: report_options.Include = None,
    alternatives: report_options.Alternatives = None,
    people: People = None,
    write_rows: WriteRows = None,
    scores: Scores = None,
) -> None:
    """Measure how a model treats people's twins and swaps.

    Without --model, a reference model is trained on half of the rows and audited on the others.

    \b
    Examples:
      causalfair audit adult --out out
      causalfair audit loans.csv --protected sex --target approved --confounders age --model model.skops
    """
    from causalfair import auditing
    from causalfair.auditing.result import FILES
    from causalfair.data.writing import check_table_path, write_table
    from causalfair.work import showing_progress

    if sum(given is not None for given in (model, write_rows, scores)) > 1:
        raise DataError("Give only one of --model, --write-rows and --scores.")
    for table in filter(None, [people, write_rows]):
        check_table_path(table)
    source.files.extend(filter(None, [scores]))
    source.guard(people, write_rows, *(out / name for name in FILES if out))
    wanted = report_options.wanted_sections(include, out, callable_model=scores is None)
    sections = report_options.saved_alternatives(alternatives, out)
    settings = shaping.audit_options(source, allowed, cuts, compare)
    settings |= {
        "threshold": threshold,
        "draws": draws,
        "max_rows": max_rows,
        "random_state": seed,
        "n_jobs": jobs,
    }
    with showing_progress(in_logs=True):
        if write_rows:
            count = auditing.plan_audit(source.table, **settings).write_rows(write_rows)
            print(f"Wrote {count:,} rows to {write_rows}. Add a column 'score', and run again with --scores.")
            return
        if scores:
            result = auditing.plan_audit(source.table, **settings).finish(scores)
        else:
            result = auditing.audit(model, source.table, **settings)
    print(result)
    if people:
        write_table(result.people().rename_axis("row").reset_index(), people)
    if out:
        result.save(out, **sections, **report_options.make_sections(wanted, source, model, result, jobs))
        print(f"\nWrote {', '.join(str(out / name) for name in FILES)}.")
