"""`causalfair rank`: which features carry a model's decisions."""

from typing import Annotated, Any

from typer import Option

from causalfair.cli import options
from causalfair.cli.inputs import Source, print_written, reads_data
from causalfair.cli.model_options import takes_model
from causalfair.cli.parameters import split_names

Methods = Annotated[
    list[str] | None,
    Option(
        "--methods",
        metavar="A,B",
        help="Add any of obscuring, permutation, coefficients, trees, shap and retrain, or all.",
    ),
]
Order = Annotated[
    str | None,
    Option("--order", metavar="A,B,...", help="Columns from earliest to latest, for the mediators."),
]
Divergence = Annotated[
    str | None,
    Option(
        "--divergence",
        metavar="NAME",
        help="hellinger (default), jensen-shannon, total-variation or wasserstein (a regressor's default).",
    ),
]
Unpaired = Annotated[bool, Option("--unpaired", help="Compare distributions, not each person's two scores.")]
SwapRatio = Annotated[float, Option("--swap-ratio", metavar="X", help="The share of the rows to swap.")]
Distortion = Annotated[
    float | None,
    Option(
        "--distortion", metavar="X", help="Undo swaps that move a number more than this share of its range."
    ),
]
MaxRows = Annotated[
    int | None, Option("--max-rows", metavar="N", min=10, help="The people to score. Default: 2000.")
]


@reads_data("target", "favorable", "protected", "confounders", "graph")
@takes_model
def rank(
    source: Source,
    model: Any = None,
    methods: Methods = None,
    tiers: options.Tier = None,
    order: Order = None,
    divergence: Divergence = None,
    unpaired: Unpaired = False,
    swap_ratio: SwapRatio = 1.0,
    distortion: Distortion = None,
    max_rows: MaxRows = None,
    threshold: options.Threshold = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    out: options.Out = None,
) -> None:
    """Rank the features by their direct and total impact on a model.

    It needs no protected attribute. Without --model, a reference model is trained on half of the rows and
    ranked on the others. With --out, it writes ranking.json, ranking.csv and ranking.html.

    \b
    Examples:
      causalfair rank german --methods obscuring,permutation --out out
      causalfair rank loans.csv --target approved --model model.skops --tier age,sex --tier job,hours
    """
    from causalfair.evaluation.ranking import rank_features
    from causalfair.evaluation.ranking.result import FILES
    from causalfair.work import showing_progress

    paths = [out / name for name in FILES] if out else []
    source.guard(*paths)
    with showing_progress(in_logs=True):
        ranking = rank_features(
            model,
            source.table,
            source.target,
            favorable=source.favorable,
            graph=source.stated_graph if tiers or order else source.graph,
            tiers=[source.columns(tier, "--tier") for tier in tiers] if tiers else None,
            order=source.columns(order, "--order"),
            protected=source.protected,
            confounders=source.confounders,
            methods=split_names(methods),
            divergence=divergence,
            paired=not unpaired,
            swap_ratio=swap_ratio,
            distortion=distortion,
            max_rows=max_rows,
            threshold=threshold,
            random_state=seed,
            n_jobs=jobs,
        )
    print(ranking)
    if out:
        ranking.save(out)
    print_written(*paths)
