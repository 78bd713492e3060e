"""`causalfair decompose`: split the gap between two groups into its parts."""

from typing import Annotated

from typer import Option

from causalfair.cli import options
from causalfair.cli.inputs import Source, print_written, reads_data


@reads_data("favorable", "reference", "confounders", "graph", required=["protected", "target"])
def decompose(
    source: Source,
    group: Annotated[
        list[str] | None,
        Option(
            "--group", metavar="V", help="The group. Repeat to pool several. Default: all but the reference."
        ),
    ] = None,
    mediators: Annotated[
        list[str] | None,
        Option(
            "--mediators", metavar="A,B", help="Columns that the attribute acts through. Default: the rest."
        ),
    ] = None,
    cuts: options.Cuts = None,
    seed: options.Seed = 0,
    out: options.Out = None,
) -> None:
    """Split a gap into direct, indirect and spurious parts.

    It needs no model. The target may be any column of outcomes or scores. With --out, it writes
    decomposition.json and decomposition.png.

    \b
    Examples:
      causalfair decompose adult --drop relationship
      causalfair decompose pay.csv --protected sex --target salary --group F --confounders age
    """
    from causalfair.evaluation import decomposition
    from causalfair.files import replacing, to_json, write_texts

    paths = [out / f"decomposition.{kind}" for kind in ("json", "png")] if out else []
    source.guard(*paths)
    split = decomposition.decompose(
        source.data,
        **source.roles(),
        group=group,
        mediators=None if mediators is None else source.columns(mediators, "--mediators"),
        cuts=source.points(cuts, "--cuts"),
        types=source.types,
        random_state=seed,
    )
    print(split)
    if paths:
        from causalfair.report.style import page_axes, save_figure, styled

        with styled(), replacing(paths[1]) as picture:
            save_figure(split.plot(page_axes(8, 2.6)), picture)
            write_texts({paths[0]: to_json(split.to_dict())})
    print_written(*paths)
