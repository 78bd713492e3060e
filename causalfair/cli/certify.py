"""`causalfair certify`."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

from typer import Context, Exit, Option

from causalfair.cli import report_options
from causalfair.cli.audit_request import Request, runs_audit
from causalfair.cli.inputs import print_written, reads_data
from causalfair.cli.parameters import refuse, split_names, typed
from causalfair.errors import DataError

if TYPE_CHECKING:
    from causalfair.certificate.document import Certificate
    from causalfair.certificate.policy import Policy

_STATUSES = {"certified": 0, "violated": 1, "inconclusive": 3}
_LIMITS = ("tolerance", "mae", "tce", "flip_rate", "impact_ratio", "one_minus_auc", "confidence")
_OF_VERDICT = (
    "--policy",
    "--tolerance",
    "--mae",
    "--tce",
    "--flip-rate",
    "--one-minus-auc",
    "--allowed",
    "--key",
)
_OF_ANY_CERTIFICATE = ("--impact-ratio", "--confidence", "--out", "--jobs")
_OF_MODEL = ("--model", "--scores", "--threshold", "--include", "--alternatives")
_OF_TWINS = ("--graph", "--confounders", "--compare", "--draws", "--max-rows")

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
@runs_audit
def _from_data(
    request: Request,
    policy: PolicyFile = None,
    tolerance: Tolerance = None,
    mae: Mae = None,
    tce: Tce = None,
    flip_rate: FlipRate = None,
    impact_ratio: ImpactRatio = None,
    one_minus_auc: OneMinusAuc = None,
    confidence: Confidence = None,
    key: Key = None,
    data_only: DataOnly = False,
    least_rate: LeastRate = None,
) -> None:
    """Judge a model against a policy, and write a certificate.

    DATA is a table to audit now, or the folder of a saved audit. The exit status is 0 for
    certified, 1 for violated, 3 for inconclusive and 2 for bad input.

    \b
    Examples:
      causalfair certify loans.csv --protected sex --target approved --confounders age \\
          --model model.skops --tolerance 0.05 --key auditor.key --out certificate
      causalfair audit german --out out && causalfair certify out --policy policy.toml
      causalfair certify german --data-only
    """
    if data_only:
        _certify_data(request, least_rate=least_rate, impact_ratio=impact_ratio, confidence=confidence)
    from causalfair.certificate import document, signing

    # Everything that can be refused is refused before the slow work.
    source, out = request.source, request.out
    limits = dict(
        zip(_LIMITS, (tolerance, mae, tce, flip_rate, impact_ratio, one_minus_auc, confidence), strict=True)
    )
    chosen = _policy(policy, limits, request.allowed and source.columns(request.allowed, "--allowed"))
    signer = None if key is None else signing.private_key(key)
    wanted, sections = request.check_report()
    source.files.extend(filter(None, [policy, key]))
    source.guard(*(document.files_of(out) if out else []))

    result = request.run(allowed=chosen.allowed)
    print(certificate := document.certify(result, chosen, key=signer))
    _finish(certificate, out, sections | request.make_sections(wanted, result))


@functools.wraps(_from_data, assigned=["__doc__", "__annotations__"])
def certify(data: str, context: Context, **given: Any) -> None:
    if _is_saved_audit(data):
        done = set(typed(context).values()) - {*_OF_VERDICT, *_OF_ANY_CERTIFICATE, "--alternatives"}
        refuse(context, f"the audit in {data} is already done", *done)
        _from_saved(Path(data), given)
    if given["data_only"]:
        refuse(context, "--data-only audits no model", *_OF_VERDICT, *_OF_MODEL, *_OF_TWINS)
    else:
        refuse(context, "it goes with --data-only", "--least-rate")
    _from_data(data, context=context, **given)


def _is_saved_audit(data: str) -> bool:
    """Whether DATA names an audit, and not a table or an example."""
    if not Path(data).is_dir():
        return data.lower().endswith(".json")
    from causalfair.auditing.result import AUDIT_FILE
    from causalfair.data.downloads import NAMES
    from causalfair.data.reading import is_parquet_folder

    holds_audit = Path(data, AUDIT_FILE).exists()
    if holds_audit and data in NAMES:
        raise DataError(
            f"{data} is both an example and a saved audit. Write ./{data} for the audit, or rename it."
        )
    return holds_audit or not (data in NAMES or is_parquet_folder(Path(data)))


def _from_saved(path: Path, given: dict[str, Any]) -> NoReturn:
    from causalfair.auditing.result import AUDIT_FILE, SCM_FILE
    from causalfair.certificate import document
    from causalfair.files import protect_inputs

    out, audited = given["out"], [path / AUDIT_FILE, path / SCM_FILE] if path.is_dir() else [path]
    protect_inputs(document.files_of(out) if out else [], [*audited, given["policy"], given["key"]])
    chosen = _policy(given["policy"], {name: given[name] for name in _LIMITS}, split_names(given["allowed"]))
    sections = report_options.saved_alternatives(given["alternatives"], out)
    print(certificate := document.certify(path, chosen, key=given["key"]))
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
        print_written(*filter(Path.exists, files_of(out)))
    raise Exit(_STATUSES[certificate.verdict])


def _certify_data(request: Request, **limits: Any) -> NoReturn:
    from causalfair.certificate.data_certificate import certify_data
    from causalfair.files import to_json, write_texts

    source, settings = request.source, request.settings()
    path = None if request.out is None else request.out / "data_certificate.json"
    source.guard(path)
    names = ("protected", "target", "favorable", "reference", "cuts", "random_state", "n_jobs")
    given = {name: settings[name] for name in names} | {k: v for k, v in limits.items() if v is not None}
    print(certificate := certify_data(source.data, types=source.types, **given))
    if path:
        write_texts({path: to_json(certificate.to_dict())})
    print_written(path)
    raise Exit(_STATUSES[certificate.verdict])
