"""`causalfair audit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from causalfair.cli import audit_options as shaping
from causalfair.cli import options, report_options
from causalfair.cli.inputs import Source, reads_data, refuse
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
    scores: shaping.Scores = None,
    score_column: shaping.ScoreColumn = None,
    past_scores: PastScores = None,
    better: Better = None,
    selected: Selected = None,
    task: Any = None,
) -> None:
    """Measure how a model treats people's twins and swaps.

    Without --model, a reference model is trained on half of the rows and audited on the others.

    \b
    Examples:
      causalfair audit adult --out out
      causalfair audit loans.csv --protected sex --target approved --confounders age --model model.skops
      causalfair audit loans.csv --protected sex --confounders age --past-scores credit_score
    """
    from causalfair import auditing
    from causalfair.auditing.result import FILES
    from causalfair.data.writing import check_table_path, write_table
    from causalfair.work import showing_progress

    if sum(given is not None for given in (model, write_rows, scores, past_scores)) > 1:
        raise DataError("Give only one of --model, --write-rows, --scores and --past-scores.")
    if scores is None:
        _refuse_given("it goes with --scores", score_column=score_column)
    if scores is None and write_rows is None:
        _refuse_given("it goes with --model, --write-rows or --scores", task=task)
    if past_scores is not None:
        of_twins = {"allowed": allowed, "compare": compare, "draws": draws, "max_rows": max_rows}
        _refuse_given(
            "past scores give group figures alone",
            people=people,
            include=include,
            alternatives=alternatives,
            **of_twins,
        )
        reading = {"better": better, "selected": selected, "threshold": threshold, "random_state": seed}
        _audit_past(source, past_scores, out, shaping.audit_options(source, cuts=cuts) | reading)
        return
    _refuse_given("it goes with --past-scores", better=better, selected=selected)
    for table in filter(None, [people, write_rows]):
        check_table_path(table)
    source.files.extend(filter(None, [scores]))
    source.guard(people, write_rows, *(out / name for name in FILES if out))
    wanted = report_options.wanted_sections(include, out, callable_model=scores is None)
    if "ranking" in wanted and model is not None and model.meter and model.meter.budget:
        raise DataError(
            "The audit may spend the whole --budget, and leave none for a ranking. Leave it out of "
            "--include, and run `causalfair rank` with a budget of its own."
        )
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
            count = auditing.plan_audit(source.table, task=task, **settings).write_rows(write_rows)
            source.print_notes()
            print(f"Wrote {count:,} rows to {write_rows}. Add a column 'score', and run again with --scores.")
            return
        result = shaping.run_audit(source, model, settings, scores, score_column, task)
    print(result)
    sections |= report_options.make_sections(wanted, source, model, result, jobs)  # before any file
    if people:
        write_table(result.people().rename_axis("row").reset_index(), people)
    if out:
        result.save(out, **sections)
        print(f"\nWrote {', '.join(str(out / name) for name in FILES)}.")


def _refuse_given(reason: str, **given: Any) -> None:
    refuse([name for name, value in given.items() if value is not None], reason)


def _audit_past(source: Source, column: str, out: Path | None, settings: dict[str, Any]) -> None:
    from causalfair.auditing.past import FILES, audit_past_scores
    from causalfair.work import showing_progress

    paths = [out / name for name in FILES if out]
    source.guard(*paths)
    settings = {name: value for name, value in settings.items() if name not in ("allowed", "compare")}
    with showing_progress(in_logs=True):
        past = audit_past_scores(source.table.column(column, "--past-scores"), source.table, **settings)
    print(past)
    if out:
        past.save(out)
        print(f"\nWrote {', '.join(map(str, paths))}.")
