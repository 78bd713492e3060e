"""`causalfair benchmark`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from causalfair.cli import options
from causalfair.cli.inputs import print_written
from causalfair.cli.parameters import split_names

Cases = Annotated[
    list[str] | None,
    Option("--cases", metavar="A,B", help="Case studies and real sets, such as biased,adult. Default: all."),
]
Sets = Annotated[int, Option("--sets", metavar="N", min=1, help="The data sets of each case study.")]
Methods = Annotated[
    list[str] | None,
    Option("--methods", metavar="A,B", help="The methods, such as unaware,FairClassifier. Default: all."),
]
Out = Annotated[Path, Option("--out", metavar="DIR", help="The folder for the results and the progress.")]


def benchmark(
    cases: Cases = None,
    sets: Sets = 100,
    methods: Methods = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    out: Out = Path("benchmark_results"),
) -> None:
    """Compare fair methods on the FairPFN evaluation.

    It has six case studies, Law School and Adult. If it is interrupted, the same command goes on where it
    stopped.

    \b
    Examples:
      causalfair benchmark --sets 5
      causalfair benchmark --cases law_school,adult --out real
    """
    from causalfair.mitigation.benchmark import running
    from causalfair.mitigation.benchmark.result import FILES
    from causalfair.work import announce, showing_progress

    progress = out / "progress"
    announce(f"Each data set's figures are kept in {progress}, from which a later run resumes.")
    with showing_progress(in_logs=True):
        run = running.benchmark(
            cases=split_names(cases),
            sets=sets,
            methods=split_names(methods),
            resume=progress,
            random_state=seed,
            n_jobs=jobs,
        )
    print(run)
    run.save(out)
    print_written(*(out / name for name in FILES))
