"""`causalfair repair`."""

from typing import Annotated

from typer import Option

from causalfair.cli import options
from causalfair.cli.inputs import Source, reads_data

Amount = Annotated[float, Option("--amount", metavar="X", help="From 0, no change, to 1, full repair.")]
Method = Annotated[
    str, Option("--method", metavar="NAME", help="joint, or by column: geometric or combinatorial.")
]
Keep = Annotated[
    list[str] | None,
    Option("--keep", metavar="A,B", help="Columns to pass through unread, as the target is."),
]


@reads_data("target", "reference", "confounders", "graph", required=["protected"])
def repair(
    source: Source,
    amount: Amount = 1.0,
    method: Method = "joint",
    allowed: options.Allowed = None,
    keep: Keep = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    out: options.OutTable = None,
) -> None:
    """Change a table until its columns no longer tell groups apart.

    The attribute and the target stay as they are, and so do confounders and allowed mediators.

    \b
    Examples:
      causalfair repair adult --out repaired.csv
      causalfair repair staff.xlsx --protected gender --target promoted --amount 0.5 --out repaired.xlsx
    """
    from causalfair.data.writing import write_table
    from causalfair.interventions.repair import Repair
    from causalfair.report.repair_views import repair_view
    from causalfair.work import showing_progress

    source.guard_table(out)
    kept = source.columns(keep, "--keep")
    repairer = Repair(
        source.protected,
        amount,
        method=method,
        reference=source.reference,
        graph=source.stated_graph,
        confounders=source.confounders,
        allowed=source.columns(allowed, "--allowed"),
        keep=[*kept, *filter(None, [source.target])],
        types=source.types,
        random_state=seed,
        n_jobs=jobs,
    )
    with showing_progress(in_logs=True):
        repaired = repairer.fit_transform(source.data)
    print(repair_view(repairer, source.data, repaired).text())
    if out is None:
        print("\nNothing was saved. Add --out FILE to keep the repaired table.")
        return
    write_table(repaired, out)
    print(f"\nWrote {len(repaired):,} rows to {out}.")
