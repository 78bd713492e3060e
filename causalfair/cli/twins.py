"""`causalfair twins`."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Context, Option

from causalfair.cli import options
from causalfair.cli.inputs import Source, reads_data
from causalfair.cli.parameters import refuse
from causalfair.errors import DataError, listed

if TYPE_CHECKING:
    import pandas as pd

Set = Annotated[
    list[str] | None,
    Option("--set", metavar="COL=V", help="The value to give everybody. Default: the other of two groups."),
]
Swap = Annotated[bool, Option("--swap", help="Make swaps: change the attribute and nothing else.")]


@reads_data("protected", "target", "confounders", "graph")
def twins(
    source: Source,
    context: Context,
    setting: Set = None,
    swap: Swap = False,
    allowed: options.Allowed = None,
    draws: options.Draws = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    out: options.OutTable = None,
) -> None:
    """Make each person's counterfactual twin, row for row.

    \b
    Examples:
      causalfair twins adult --set sex=Female --out twins.csv
      causalfair twins staff.xlsx --protected gender --confounders age,site --out twins.xlsx
    """
    import causalfair as cf
    from causalfair.data.writing import write_table
    from causalfair.report.twin_views import twins_view
    from causalfair.work import showing_progress

    source.guard_table(out)
    data, intervention = source.data, _intervention(source, setting)
    remarks: list[str] = []
    if swap:
        refuse(context, "a swap changes the attribute alone", "--allowed", "--draws")
        made = cf.swap(data, intervention)
    else:
        attributes = list(dict.fromkeys([*intervention, *source.protected]))
        graph = source.graph or cf.discover(
            data, attributes, source.target, source.confounders, types=source.types, random_state=seed
        )
        held = source.columns(allowed, "--allowed")
        with showing_progress(in_logs=True):
            scm = cf.SCM(graph, types=source.types, attributes=attributes, random_state=seed, n_jobs=jobs)
            made = scm.fit(data).counterfactual(data, intervention, draws=draws, allowed=held)
        remarks = graph.remarks()
    print(twins_view(data, made.iloc[: len(data)], remarks).text())
    if out:
        write_table(made.reset_index("draw", allow_duplicates=True) if len(made) > len(data) else made, out)
        print(f"\nWrote {len(made):,} rows to {out}.")


def _intervention(source: Source, settings: list[str] | None) -> dict[str, Any]:
    if not settings:
        if len(source.protected) != 1:
            raise DataError(
                "Say what to change with --set COL=VALUE, or name one attribute with --protected."
            )
        return {source.protected[0]: _other_group(source.data[source.protected[0]])}
    if wrong := [text for text in settings if "=" not in text]:
        raise DataError(f"--set takes COL=VALUE, such as --set sex=Female, not {wrong[0]!r}.")
    pairs = (text.split("=", 1) for text in settings)
    return {source.table.column(name.strip(), "--set"): value.strip() for name, value in pairs}


def _other_group(values: "pd.Series") -> "pd.Series":
    groups = list(values.dropna().unique())
    if len(groups) != 2:
        raise DataError(
            f"{values.name!r} does not have exactly two groups, but {listed(groups)}. "
            f'Say which to set: --set "{values.name}=VALUE".'
        )
    return values.astype(object).map(dict(zip(groups, groups[::-1], strict=True)))
