"""The options that add sections to a report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from causalfair.cli.inputs import Source
from causalfair.cli.parameters import split_names
from causalfair.errors import DataError, suggest

if TYPE_CHECKING:
    from causalfair.auditing import AuditResult

_SECTIONS = ("ranking", "proxies", "data-certificate")

Include = Annotated[
    list[str] | None,
    Option("--include", metavar="A,B", help=f"More sections for the report: {', '.join(_SECTIONS)} or all."),
]
Alternatives = Annotated[
    Path | None,
    Option("--alternatives", metavar="DIR", help="Show in the report the remedies that mitigate saved here."),
]


def wanted_sections(
    include: list[str] | None, out: Path | None, model: Any, scores: Path | None
) -> list[str]:
    """The sections that --include names. Call it before the slow work."""
    names = split_names(include) or []
    for name in names:
        if name not in (*_SECTIONS, "all"):
            raise DataError(f"The report has no section {name!r}. {suggest(name, _SECTIONS)}")
    if names and out is None:
        raise DataError("--include adds to the report. Say where to write it with --out DIR.")
    if "ranking" in names and scores:
        raise DataError("A ranking has to call the model, so a file of scores will not do. Leave it out.")
    wanted = [name for name in _SECTIONS if name != "ranking" or not scores] if "all" in names else names
    if "ranking" in wanted and model is not None and model.meter and model.meter.budget:
        raise DataError(
            "The audit may spend the whole --budget, and leave none for a ranking. Leave it out of "
            "--include, and run `causalfair rank` with a budget of its own."
        )
    return wanted


def saved_alternatives(path: Path | None, out: Path | None) -> dict[str, Any]:
    if path is None:
        return {}
    if out is None:
        raise DataError("--alternatives adds to the report. Say where to write it with --out DIR.")
    from causalfair.mitigation.result import Mitigation

    return {"alternatives": Mitigation.load(path)}


def make_sections(
    wanted: list[str], source: Source, model: Any, result: "AuditResult", n_jobs: int | None
) -> dict[str, Any]:
    """The keyword arguments of `save`, computed with the audit's own settings and graph."""
    if not wanted:
        return {}
    from causalfair.certificate.data_certificate import certify_data
    from causalfair.evaluation.proxies import scan_proxies
    from causalfair.evaluation.ranking import rank_features
    from causalfair.work import showing_progress

    settings, sections = result.facts["settings"], dict[str, Any]()
    shared = {name: settings[name] for name in ("protected", "target", "types", "random_state")}
    cuts, favorable = settings["cuts"] or None, result.facts["outcome"]["favorable"]
    with showing_progress(in_logs=True):
        if "ranking" in wanted:
            reading = {"favorable": favorable, "threshold": settings["threshold"]}
            sections["ranking"] = rank_features(
                model, source.table, **reading, graph=result.graph, n_jobs=n_jobs, **shared
            )
        if "proxies" in wanted:
            sections["proxies"] = scan_proxies(source.data, cuts=cuts, **shared)
        if "data-certificate" in wanted:
            named = (roles for roles in result.facts["roles"] if roles["attribute"] in settings["protected"])
            given = settings["reference"] is not None
            reference = {roles["attribute"]: roles["reference"] for roles in named} if given else None
            sections["data_certificate"] = certify_data(
                source.data, favorable=favorable, reference=reference, cuts=cuts, n_jobs=n_jobs, **shared
            )
    return sections
