"""A certificate, its files, and the call that makes one."""

import json
import platform
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from functools import cache, cached_property
from importlib import metadata, resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from causalfair import __version__
from causalfair.auditing import AuditResult
from causalfair.auditing.fingerprints import canonical, digest
from causalfair.auditing.result import REPORT_FILE, read_scm
from causalfair.certificate import signing, statements
from causalfair.certificate.findings import INCONCLUSIVE, Finding, count_comparisons, find, joint_verdict
from causalfair.certificate.obstacles import obstacles_to
from causalfair.certificate.policy import Policy, PolicyLike
from causalfair.errors import DataError, listed
from causalfair.files import PathLike, read_bytes, read_json, to_json, write_texts
from causalfair.shown import Shown

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from causalfair.report.views import View

FORMAT = 1
CERTIFICATE_FILE = "certificate.json"
#: The parts of an audit that a certificate holds beside its "evidence".
_LIFTED = ("graph", "fingerprints")
_LIBRARIES = ("numpy", "pandas", "scipy", "scikit-learn", "lightgbm")


@dataclass(frozen=True, eq=False, repr=False)
class Certificate(Shown):
    """A verdict on one audit, with all that is needed to check it. Printing it gives a summary.

    `content` is the JSON document, and `scm` the stored SCM that `verify` recomputes the figures from.
    """

    content: Mapping[str, Any]
    scm: Mapping[str, Any] | None = None

    @property
    def verdict(self) -> str:
        """ "certified", "violated" or "inconclusive"."""
        return self.content["verdict"]

    @property
    def reasons(self) -> list[str]:
        return list(self.content["reasons"])

    @property
    def rows_needed(self) -> int | None:
        """About how many rows would settle an inconclusive verdict; None if more rows are not the cure."""
        return self.content["rows_needed"]

    @property
    def under_every_scm(self) -> bool:
        """Whether a violation was shown without twins, so that it rests on the confounders alone."""
        return self.content["under_every_scm"]

    @property
    def signed(self) -> bool:
        return self.content["signature"] is not None

    @cached_property
    def policy(self) -> Policy:
        return Policy(**self.content["policy"])

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        return tuple(map(Finding.from_dict, self.content["findings"]))

    @cached_property
    def audit(self) -> AuditResult:
        """The audit that was judged, without people's rows or the SCM."""
        return AuditResult.from_dict({**self.content["evidence"], **{n: self.content[n] for n in _LIFTED}})

    def sign(self, key: signing.PrivateKey) -> "Certificate":
        """A copy signed with an Ed25519 private key, given as the path of its PEM file."""
        signature = signing.sign(signed_bytes(self.content), signing.private_key(key))
        return replace(self, content={**self.content, "signature": signature})

    def to_dict(self) -> dict[str, Any]:
        return deepcopy(dict(self.content))

    def to_frame(self) -> pd.DataFrame:
        """A row for each finding."""
        return pd.DataFrame(map(asdict, self.findings))

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each comparison's gravest finding against its limit."""
        from causalfair.report.certificate_views import plot_certificate

        return plot_certificate(self, ax)

    def save(self, path: PathLike, **sections: Any) -> None:
        """Write certificate.json, certificate.scm.json and report.html into a folder, all or none.

        A path that ends in .json names the certificate itself, and gets no report. `sections` are those of
        `AuditResult.save`.
        """
        from causalfair.report.page import audit_page

        main, beside, *report = files_of(path)
        if sections and not report:
            raise DataError(f"{listed(sections)} would go in the report. Save to a folder to get one.")
        texts = {main: to_json(self.content)}
        texts |= {page: audit_page(self.audit, self, **sections) for page in report}
        if self.scm is not None:
            texts[beside] = to_json(self.scm, indent=None)
        write_texts(texts)

    @classmethod
    def load(cls, path: PathLike) -> "Certificate":
        """Read what `save` wrote. A changed file is refused, but only `verify` checks the signature."""
        main, beside, *_ = files_of(path, to_read=True)
        read_json(main, "certificate", FORMAT)
        certificate = cls(read_content(main))
        if not is_intact(certificate.content):
            raise DataError(f"{main} was changed after it was issued. Ask for the original.")
        return (
            replace(certificate, scm=read_scm(beside, certificate.audit)) if beside.exists() else certificate
        )

    @staticmethod
    def schema() -> dict[str, Any]:
        """The JSON Schema of certificate.json."""
        return json.loads(resources.files(__package__).joinpath("certificate.schema.json").read_bytes())

    def _view(self) -> "View":
        from causalfair.report.certificate_views import certificate_view

        return certificate_view(self)


def certify(
    result: AuditResult | PathLike,
    policy: PolicyLike | None = None,
    *,
    tolerance: float | None = None,
    mae: float | None = None,
    tce: float | None = None,
    flip_rate: float | None = None,
    impact_ratio: float | None = None,
    one_minus_auc: float | None = None,
    confidence: float | None = None,
    allowed: Any = None,
    key: signing.PrivateKey | None = None,
) -> Certificate:
    """Judge an audit against a policy. The model is not needed.

    The verdict is "certified" if every bound is inside its limit, for every group and plausible graph, and
    nothing casts doubt on the twins; "violated" if a bound is surely outside; and otherwise "inconclusive".

    Parameters
    ----------
    result
        An audit, or the folder that it was saved to.
    policy
        A `Policy`, a dict or a TOML file. The options below are laid over it.
    tolerance
        The most |TCE| and counterfactual MAE: in probability, or for a regressor in standard deviations of
        the score. Default: 0.05.
    mae, tce, flip_rate, impact_ratio, one_minus_auc, confidence, allowed
        As in `Policy`.
    key
        The file of an Ed25519 private key to sign with.

    Examples
    --------
    >>> import causalfair as cf
    >>> world = cf.datasets.make_world("linear", 2000)
    >>> result = cf.audit(world.score, world.data, protected="attribute", target="y", confounders=[])
    >>> cf.certify(result, tolerance=0.05).verdict
    'violated'
    """
    if isinstance(result, str | Path):
        result = AuditResult.load(result)
    if not isinstance(result, AuditResult):
        raise DataError(f"certify takes what audit() returns, not a {type(result).__name__}. Audit first.")
    chosen = Policy.of(
        policy,
        tolerance=tolerance,
        mae=mae,
        tce=tce,
        flip_rate=flip_rate,
        impact_ratio=impact_ratio,
        one_minus_auc=one_minus_auc,
        confidence=confidence,
        allowed=allowed,
    )
    evidence = result.to_dict()
    lifted = {name: evidence.pop(name) for name in _LIFTED}
    content = {
        "format": FORMAT,
        "date": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        **judge(result, chosen),
        "seed": result.facts["settings"]["random_state"],
        "versions": dict(_versions()),
        "evidence": evidence,
        **lifted,
    }
    content = json.loads(to_json(content, indent=None))  # exactly what a reader of the file will have
    certificate = Certificate({**content, "digest": digest(content), "signature": None}, _stored_scm(result))
    return certificate if key is None else certificate.sign(key)


def judge(result: AuditResult, policy: Policy) -> dict[str, Any]:
    """The parts of a certificate that follow from the audit and the policy."""
    policy = policy.allowing(result.facts["settings"]["allowed"])
    obstacles = obstacles_to(result)
    findings = find(result, policy, obstacles)
    verdict = joint_verdict(findings) if result.facts["assumed_confounders"] is None else INCONCLUSIVE
    attributes = [roles["attribute"] for roles in result.facts["roles"]]
    return {
        "verdict": verdict,
        "summary": statements.summary(verdict, result, policy, findings),
        "reasons": statements.reasons(verdict, findings, obstacles),
        "rows_needed": statements.rows_needed(verdict, findings, result.facts["rows"]["used"]),
        "under_every_scm": any(finding.holds_without_twins for finding in findings),
        "verdicts": {
            name: joint_verdict([f for f in findings if f.attribute == name]) for name in attributes
        },
        "policy": policy.to_dict(),
        "assumptions": statements.assumptions(result, policy),
        "obstacles": [{"code": obstacle.code, "reason": obstacle.sentence} for obstacle in obstacles],
        "comparisons": count_comparisons(result, policy),
        "findings": [finding.to_dict() for finding in findings],
    }


def files_of(path: PathLike, *, to_read: bool = False) -> list[Path]:
    """The certificate, its SCM and, in a folder, the report. An audit saved there has its own scm.json."""
    path = Path(path)
    single = not path.is_dir() and (path.suffix.lower() == ".json" or (to_read and path.is_file()))
    main = path if single else path / CERTIFICATE_FILE
    return [main, main.with_name(f"{main.stem}.scm.json"), *([] if single else [path / REPORT_FILE])]


def read_content(path: Path) -> dict[str, Any]:
    """A certificate as it stands in its file, right or wrong."""

    def refusing_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        # A person would read the first of two verdicts, and the signature would cover the second.
        if len(found := dict(pairs)) < len(pairs):
            raise ValueError("it gives a field twice")
        return found

    stored = read_bytes(path, "certificate")
    try:
        content = json.loads(stored, object_pairs_hook=refusing_repeats)
    except ValueError as error:
        raise DataError(f"{path} is not a certificate ({error}). Ask for the original.") from error
    if not isinstance(content, dict) or not content.keys() & {"verdicts", "digest"}:
        raise DataError(f"{path} is not a certificate. Use the certificate.json that certify wrote.")
    return content


def is_intact(content: Mapping[str, Any]) -> bool:
    """Whether the content has its own digest. That shows a slip; only a signature shows a forgery."""
    covered = {name: part for name, part in content.items() if name not in ("digest", "signature")}
    return "signature" in content and content.get("digest") == digest(covered)


def signed_bytes(content: Mapping[str, Any]) -> bytes:
    return canonical({name: part for name, part in content.items() if name != "signature"})


def _stored_scm(result: AuditResult) -> dict[str, Any] | None:
    stored = None if result.scm is None else result.scm.to_dict()
    if stored is not None and digest(stored) != result.facts["fingerprints"]["scm"]:
        raise DataError("This audit's SCM is no longer the one that it used. Run the audit again.")
    return stored


@cache
def _versions() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"causalfair": __version__, "python": platform.python_version(), **libraries}
