"""`causalfair mitigate`."""

from typing import Annotated, Any

from typer import Option

from causalfair.cli import options
from causalfair.cli.inputs import Source, print_written, reads_data
from causalfair.cli.model_options import takes_model
from causalfair.cli.parameters import split_names

Tolerance = Annotated[float, Option("--tolerance", metavar="X", help="The most MAE and |TCE|.")]
Remedies = Annotated[
    list[str] | None,
    Option("--remedies", metavar="A,B", help="The remedies to try, such as twins,invariant. Default: all."),
]
WithoutAttribute = Annotated[
    bool, Option("--without-attribute", help="Choose a remedy that predicts without the protected attribute.")
]
Choose = Annotated[
    str | None, Option("--choose", metavar="NAME", help="Save this row of the table, not the default choice.")
]


@reads_data("favorable", "reference", "confounders", "graph", required=["protected", "target"])
@takes_model
def mitigate(
    source: Source,
    model: Any = None,
    allowed: options.Allowed = None,
    cuts: options.Cuts = None,
    threshold: options.Threshold = None,
    tolerance: Tolerance = 0.05,
    remedies: Remedies = None,
    without_attribute: WithoutAttribute = False,
    choose: Choose = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    out: options.Out = None,
) -> None:
    """Find the most accurate remedy that is fair enough, and save it.

    Each is trained on half of the rows and audited on the others. With --model, that model is wrapped and
    not trained again.

    \b
    Examples:
      causalfair mitigate adult --out fair
      causalfair mitigate loans.csv --protected sex --target approved --confounders age --without-attribute
    """
    from causalfair.mitigation import search
    from causalfair.mitigation.result import FILES, MODEL_FILE
    from causalfair.work import showing_progress

    source.guard(*(paths := [out / name for name in FILES if out]))
    with showing_progress(in_logs=True):
        found = search.mitigate(
            source.data,
            **source.roles(),
            allowed=source.columns(allowed, "--allowed"),
            cuts=source.points(cuts, "--cuts"),
            model=model,
            threshold=threshold,
            tolerance=tolerance,
            remedies=split_names(remedies),
            use_attribute=not without_attribute,
            types=source.types,
            random_state=seed,
            n_jobs=jobs,
        )
    try:
        found = found if choose is None else found.choose(choose)
    finally:  # a mistyped name must not cost the table
        print(found)
    if out is None:
        print("\nNothing was saved. Add --out DIR to keep the model and this record.")
        return
    found.save(out)
    print_written(*paths)
    print(f"To audit or certify the model, add: --model {out / MODEL_FILE} --trust")
