"""What `audit` and `certify` share: the options that shape an audit, their checks, and running it."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from typer import Context

from causalfair.cli import options, report_options
from causalfair.cli.inputs import Source
from causalfair.cli.model_options import takes_model
from causalfair.cli.parameters import Command, parameters_of, refuse, set_parameters, typed
from causalfair.errors import DataError

if TYPE_CHECKING:
    from causalfair.auditing import AuditResult

_SCORE_SOURCES = ("--model", "--write-rows", "--scores", "--past-scores")


@dataclass(frozen=True)
class Request:
    """An audit as the command line asks for it. The fields become the command's parameters."""

    source: Source
    context: Context
    model: Any = None
    task: Any = None
    allowed: options.Allowed = None
    cuts: options.Cuts = None
    compare: options.Compare = None
    threshold: options.Threshold = None
    draws: options.Draws = None
    max_rows: options.MaxRows = None
    seed: options.Seed = 0
    jobs: options.Jobs = None
    out: options.Out = None
    include: report_options.Include = None
    alternatives: report_options.Alternatives = None
    scores: options.Scores = None
    score_column: options.ScoreColumn = None

    def __post_init__(self) -> None:
        chosen = [flag for flag in _SCORE_SOURCES if flag in typed(self.context).values()]
        if len(chosen) > 1:
            raise DataError(f"Give only one of {' and '.join(chosen)}.")
        if chosen != ["--scores"]:
            refuse(self.context, "it goes with --scores", "--score-column")
        if chosen in ([], ["--past-scores"]):
            refuse(self.context, "it goes with --model or a file of scores", "--task")
        self.source.files.extend(filter(None, [self.scores]))

    def settings(self) -> dict[str, Any]:
        """The keyword arguments of `audit`."""
        return {
            **self.source.roles(),
            "allowed": self.source.columns(self.allowed, "--allowed"),
            "cuts": self.source.points(self.cuts, "--cuts"),
            "compare": self.source.points(self.compare, "--compare"),
            "threshold": self.threshold,
            "draws": self.draws,
            "max_rows": self.max_rows,
            "random_state": self.seed,
            "n_jobs": self.jobs,
        }

    def run(self, **changes: Any) -> "AuditResult":
        """Audit the model, or finish from a file of its scores."""
        from causalfair import auditing
        from causalfair.work import showing_progress

        table, settings = self.source.table, self.settings() | changes
        with showing_progress(in_logs=True):
            if self.scores is None:
                return auditing.audit(self.model, table, **settings)
            plan = auditing.plan_audit(table, task=self.task, **settings)
            return plan.finish(self.scores, column=self.score_column)

    def check_report(self) -> tuple[list[str], dict[str, Any]]:
        """The sections that the report is to gain, and those that it has already. Call it before `run`."""
        return (
            report_options.wanted_sections(self.include, self.out, self.model, self.scores),
            report_options.saved_alternatives(self.alternatives, self.out),
        )

    def make_sections(self, wanted: list[str], result: "AuditResult") -> dict[str, Any]:
        return report_options.make_sections(wanted, self.source, self.model, result, self.jobs)


def runs_audit(command: Command) -> Command:
    """Replace a command's first parameter, a `Request`, by its options. It goes below `reads_data`."""
    shared, (_, *own) = parameters_of(Request), parameters_of(command).values()

    @functools.wraps(command)
    def run(source: Source, **arguments: Any) -> None:
        given = {name: arguments.pop(name) for name in shared if name in arguments}
        command(Request(source, **given), **arguments)

    source, *others = shared.values()
    set_parameters(run, [source, *own, *others])
    return takes_model(run)
