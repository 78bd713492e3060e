"""`causalfair certify`."""

import functools
import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

from typer import Exit, Option

from causalfair.cli import audit_options as shaping
from causalfair.cli import options, report_options
from causalfair.cli.inputs import Source, reads_data, refuse, split_names
from causalfair.cli.model_options import takes_model
from causalfair.errors import DataError

if TYPE_CHECKING:
    from causalfair.auditing import AuditResult
    from causalfair.certificate.document import Certificate
    from causalfair.certificate.policy import Policy

_STATUSES = {"certified": 0, "violated": 1, "inconclusive": 3}
_LIMITS = ("tolerance", "mae", "tce", "flip_rate", "impact_ratio", "one_minus_auc", "confidence")
#: The options that apply to an audit that is already done.
_JUDGING = (*_LIMITS, "policy", "allowed", "key", "out", "alternatives", "jobs")


PolicyFile = Annotated[
    Path | None, Option("--policy", metavar="FILE", help="A TOML file of limits. Options override it.")
]
Key = Annotated[Path | None, Option("--key", metavar="FILE", help="Sign with this private key (see keygen).")]
DataOnly = Annotated[
    bool, Option("--data-only", help="Judge the data, with no model: can a rule have a disparate impact?")
]
LeastRate = Annotated[
    float | None,
    Option(
        "--least-rate", metavar="X", help="With --data-only: the least share of a group that rules select."
    ),
]
Tolerance = Annotated[
    float | None, Option("--tolerance", metavar="X", help="The most MAE and |TCE|. Default: 0.05.")
]
Mae = Annotated[float | None, Option("--mae", metavar="X", help="The most counterfactual MAE.")]
Tce = Annotated[float | None, Option("--tce", metavar="X", help="The most |TCE|.")]
FlipRate = Annotated[
    float | None, Option("--flip-rate", metavar="X", help="The greatest share of decisions that may differ.")
]
ImpactRatio = Annotated[float | None, Option("--impact-ratio", metavar="X", help="The least impact ratio.")]
OneMinusAuc = Annotated[float | None, Option("--one-minus-auc", metavar="X", help="The greatest 1-AUC.")]
Confidence = Annotated[float | None, Option("--confidence", metavar="X", help="Default: 0.95.")]


@reads_data("target", "favorable", "reference", "confounders", "graph", required=["protected"], streams=True)
@takes_model
def _from_data(
    source: Source,
    model: Any = None,
    policy: PolicyFile = None,
    tolerance: Tolerance = None,
    mae: Mae = None,
    tce: Tce = None,
    flip_rate: FlipRate = None,
    impact_ratio: ImpactRatio = None,
    one_minus_auc: OneMinusAuc = None,
    confidence: Confidence = None,
    allowed: shaping.Allowed = None,
    key: Key = None,
    out: options.Out = None,
    include: report_options.Include = None,
    alternatives: report_options.Alternatives = None,
    data_only: DataOnly = False,
    least_rate: LeastRate = None,
    cuts: shaping.Cuts = None,
    compare: shaping.Compare = None,
    threshold: shaping.Threshold = None,
    draws: shaping.Draws = None,
    max_rows: shaping.MaxRows = None,
    seed: options.Seed = 0,
    jobs: shaping.Jobs = None,
    scores: shaping.Scores = None,
    score_column: shaping.ScoreColumn = None,
    task: Any = None,
) -> None:
    """Judge a model against a policy, and write a certificate that others can verify.

    DATA is a table to audit now, or the folder of a saved audit. The exit status is 0 for
    certified, 1 for violated, 3 for inconclusive and 2 for bad input.

    \b
    Examples:
      causalfair certify loans.csv --protected sex --target approved --confounders age \\
          --model model.skops --tolerance 0.05 --key auditor.key --out certificate
      causalfair audit german --out out && causalfair certify out --policy policy.toml
      causalfair certify german --data-only
    """
    from causalfair.certificate import document, signing
    from causalfair.work import showing_progress

    values = (tolerance, mae, tce, flip_rate, impact_ratio, one_minus_auc, confidence)
    settings = shaping.audit_options(source, allowed, cuts, compare)
    settings |= {"random_state": seed, "n_jobs": jobs}
    source.files.extend(filter(None, [policy, key, scores]))
    if data_only:
        _certify_data(
            source, settings, out, least_rate=least_rate, least_ratio=impact_ratio, confidence=confidence
        )
    if model is not None and scores is not None:
        raise DataError("Give only one of --model and --scores.")

    # Everything that can be refused is refused before the slow work.
    named = None if allowed is None else settings["allowed"]
    chosen = _policy(policy, dict(zip(_LIMITS, values, strict=True)), named)
    signer = None if key is None else signing.private_key(key)
    wanted = report_options.wanted_sections(include, out, callable_model=scores is None)
    sections = report_options.saved_alternatives(alternatives, out)
    source.guard(*(document.files_of(out) if out else []))

    settings |= {"allowed": chosen.allowed, "threshold": threshold, "draws": draws, "max_rows": max_rows}
    with showing_progress(in_logs=True):
        result = shaping.run_audit(source, model, settings, scores, score_column, task)
    print(certificate := document.certify(result, chosen, key=signer))
    sections |= report_options.make_sections(wanted, source, model, result, jobs)
    _finish(certificate, out, sections)


@functools.wraps(_from_data)
def certify(data: str, **given: Any) -> None:
    defaults = {name: each.default for name, each in inspect.signature(_from_data).parameters.items()}
    used = [name for name, value in given.items() if value != defaults[name]]
    if (result := _saved_audit(data)) is not None:
        refuse([name for name in used if name not in _JUDGING], f"the audit in {data} is already done")
        _from_saved(result, given)
    if given["scores"] is None:
        idle = ["score_column", *(["model_task"] if given["model_model"] is None else [])]
        refuse([name for name in used if name in idle], "it goes with --scores")
    if given["data_only"]:
        of_models = {*_JUDGING, "include", "compare", "threshold", "draws", "max_rows", "scores", "graph"}
        of_models = (of_models | {"confounders"}) - {"impact_ratio", "confidence", "out", "jobs"}
        refuse([n for n in used if n in of_models or n.startswith("model_")], "--data-only audits no model")
    else:
        refuse([name for name in used if name == "least_rate"], "it goes with --data-only")
    _from_data(data, **given)


def _saved_audit(data: str) -> "AuditResult | None":
    """The audit that DATA names, if it is not a table or an example."""
    from causalfair.auditing.result import AUDIT_FILE, AuditResult
    from causalfair.data.datasets import NAMES
    from causalfair.data.reading import is_parquet_folder

    if data in NAMES and Path(data, AUDIT_FILE).exists():
        raise DataError(
            f"{data} is both an example and a saved audit. Write ./{data} for the audit, or rename it."
        )
    is_folder = Path(data).is_dir() and data not in NAMES
    if is_folder and not Path(data, AUDIT_FILE).exists() and is_parquet_folder(Path(data)):
        return None
    return AuditResult.load(data) if is_folder or data.lower().endswith(".json") else None


def _from_saved(result: "AuditResult", given: dict[str, Any]) -> NoReturn:
    from causalfair.certificate import document
    from causalfair.data.writing import protect_inputs

    out = given["out"]
    protect_inputs(document.files_of(out) if out else [], [given["policy"], given["key"]])
    chosen = _policy(given["policy"], {name: given[name] for name in _LIMITS}, split_names(given["allowed"]))
    sections = report_options.saved_alternatives(given["alternatives"], out)
    print(certificate := document.certify(result, chosen, key=given["key"]))
    _finish(certificate, out, sections)


def _policy(path: Path | None, limits: dict[str, float | None], allowed: list[str] | None) -> "Policy":
    from causalfair.certificate.policy import Policy

    policy = Policy.of(path, **limits)
    return policy if allowed is None else policy.allowing(allowed)


def _finish(certificate: "Certificate", out: Path | None, sections: dict[str, Any]) -> NoReturn:
    from causalfair.certificate.document import files_of

    if out is None:
        print("\nNothing was saved. Add --out DIR for the certificate and its report.")
    else:
        certificate.save(out, **sections)
        print(f"\nWrote {', '.join(str(path) for path in files_of(out) if path.exists())}.")
    raise Exit(_STATUSES[certificate.verdict])


def _certify_data(source: Source, settings: dict[str, Any], out: Path | None, **limits: Any) -> NoReturn:
    from causalfair.certificate.data_certificate import certify_data
    from causalfair.files import to_json, write_texts

    path = None if out is None else out / "data_certificate.json"
    source.guard(path)
    names = ("protected", "target", "favorable", "reference", "cuts", "random_state", "n_jobs")
    given = {name: settings[name] for name in names} | {k: v for k, v in limits.items() if v is not None}
    print(certificate := certify_data(source.data, types=source.types, **given))
    if path:
        write_texts({path: to_json(certificate.to_dict())})
        print(f"\nWrote {path}.")
    raise Exit(_STATUSES[certificate.verdict])
