"""Checking a certificate: its signature, and its figures against the data and the model."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from causalfair import __version__
from causalfair.auditing.fingerprints import audited_scores, digest
from causalfair.auditing.overview import overview
from causalfair.auditing.planning import plan_rows
from causalfair.auditing.refits import refit
from causalfair.auditing.scoring import score_people, score_plan
from causalfair.auditing.settings import Settings
from causalfair.auditing.steps import columns_in_use, with_reference_model
from causalfair.auditing.study import set_up
from causalfair.auditing.summary import Origin, summarise
from causalfair.certificate import differences, signing
from causalfair.certificate.document import (
    FORMAT,
    Certificate,
    files_of,
    is_intact,
    judge,
    read_content,
    signed_bytes,
)
from causalfair.certificate.restoring import as_certified
from causalfair.data.sources import Rows, as_rows
from causalfair.errors import CausalFairError, DataError, ModelError
from causalfair.files import PathLike, read_json
from causalfair.models import as_scorer, resolve_outcome
from causalfair.models.offline import read_scores
from causalfair.scm import SCM
from causalfair.scm.model import FORMAT as SCM_FORMAT
from causalfair.shown import Shown
from causalfair.work import showing_progress

if TYPE_CHECKING:
    from causalfair.report.views import View

PASSED, FAILED, SKIPPED = "passed", "failed", "not checked"
_CHECKS = ("content", "signature", "scm", "data", "scores", "figures")


@dataclass(frozen=True)
class Check:
    """`status` is "passed", "failed" or "not checked"."""

    name: str
    status: str
    details: tuple[str, ...]

    @classmethod
    def of(cls, name: str, problems: Iterable[str], otherwise: str) -> "Check":
        found = tuple(problems)
        return cls(name, FAILED, found) if found else cls(name, PASSED, (otherwise,))


@dataclass(frozen=True, repr=False)
class Verification(Shown):
    """What `verify` found. It is true if no check failed, and only then has the certificate's `verdict`."""

    checks: tuple[Check, ...]
    verdict: str | None

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def problems(self) -> list[str]:
        """What differs."""
        return [detail for check in self.checks if check.status == FAILED for detail in check.details]

    @property
    def statuses(self) -> dict[str, str]:
        return {check.name: check.status for check in self.checks}

    def to_frame(self) -> pd.DataFrame:
        """A row for each check."""
        rows = [(check.name, check.status, " ".join(check.details)) for check in self.checks]
        return pd.DataFrame(rows, columns=["check", "status", "details"])

    def to_dict(self) -> dict[str, Any]:
        checks = [asdict(check) | {"details": list(check.details)} for check in self.checks]
        return {"format": 1, "ok": self.ok, "verdict": self.verdict, "checks": checks}

    def __bool__(self) -> bool:
        return self.ok

    def _view(self) -> "View":
        from causalfair.report.certificate_views import verification_view

        return verification_view(self)


def verify(
    certificate: Certificate | Mapping[str, Any] | PathLike,
    *,
    public_key: signing.PublicKey | None = None,
    data: Any = None,
    model: Any = None,
    scores: PathLike | None = None,
    n_jobs: int | None = None,
) -> Verification:
    """Check a certificate against what you hold: the signer's public key, the data, the model.

    Parameters
    ----------
    certificate
        A `Certificate`, its `to_dict()`, or its file or folder.
    public_key
        The PEM file of the key that must have signed it. Get it from the signer, not with the certificate.
    data
        The table that was audited, in any dtypes and order of columns.
    model
        With `data`, the figures are computed again from the SCM stored with the certificate. A reference
        model is trained again, so it needs none.
    scores
        In place of `model`, the file of scores that finished the audit.

    Returns
    -------
    Verification
        True if nothing differs. Its `problems` name what does.

    Examples
    --------
    >>> import causalfair as cf
    >>> world = cf.datasets.make_world("linear", 500)
    >>> certificate = cf.certify(cf.audit(world.score, world.data, "attribute", "y", confounders=[]))
    >>> cf.verify(certificate, data=world.data, model=world.score).ok
    True
    >>> cf.verify(certificate, data=world.data.assign(x1=0.5)).problems
    ["Cells differ in 'x1'."]
    """
    if model is not None and scores is not None:
        raise DataError("Give the model or its file of scores, not both.")
    if data is None and (model is not None or scores is not None):
        raise DataError("A model can be checked only on the audited table. Give it too (data=, --data).")
    key = None if public_key is None else signing.public_key(public_key)
    found = _opened(certificate)
    checks = [_content(found), _signature(found.content, key)]
    if _all_well(checks):
        if key is None and data is None:
            raise DataError(
                "Anyone can write a certificate, so there is nothing to check it against. Give the signer's "
                "public key (public_key=, --public-key), or the data and the model (--data, --model)."
            )
        checks += _against(found, None if data is None else as_rows(data, n_jobs), model, scores, n_jobs)
    checks += [Check(name, SKIPPED, ("An earlier check failed.",)) for name in _CHECKS[len(checks) :]]
    return Verification(tuple(checks), found.verdict if _all_well(checks) else None)


def _all_well(checks: list[Check]) -> bool:
    return all(check.status != FAILED for check in checks)


def _opened(certificate: Certificate | Mapping[str, Any] | PathLike) -> Certificate:
    """Unlike `Certificate.load`, this lets a changed file through, for the checks to find."""
    if isinstance(certificate, Certificate):
        return Certificate(certificate.content, certificate.scm)  # with nothing cached
    if isinstance(certificate, Mapping):
        return Certificate(certificate)
    if not isinstance(certificate, str | Path):
        raise DataError(f"verify takes a certificate or its path, not a {type(certificate).__name__}.")
    main, beside, *_ = files_of(certificate, to_read=True)
    return Certificate(read_content(main), read_json(beside, "SCM", SCM_FORMAT) if beside.exists() else None)


def _content(certificate: Certificate) -> Check:
    content = certificate.content
    if not is_intact(content):
        return Check("content", FAILED, ("The certificate was changed after it was issued.",))
    if content.get("format") != FORMAT:
        raise DataError(f"This release reads certificates of format {FORMAT} only. Upgrade causalfair.")
    try:
        follows = judge(certificate.audit, certificate.policy)["verdict"]
        comparable = content["versions"]["causalfair"] == __version__  # another may judge otherwise
        stated, _ = certificate.verdict, certificate.findings
    except (CausalFairError, KeyError, TypeError) as error:
        return Check("content", FAILED, (f"A part of the certificate is missing or malformed ({error!r}).",))
    if comparable and follows != stated:
        return Check("content", FAILED, (f"Its own evidence gives the verdict {follows}, not {stated}.",))
    return Check("content", PASSED, ("It matches its digest.",))


def _signature(content: Mapping[str, Any], key: signing.Ed25519PublicKey | None) -> Check:
    signature = content.get("signature")
    if key is None:
        why = "It is not signed." if signature is None else "No public key was given."
        return Check("signature", SKIPPED, (why,))
    expected = signing.key_id(key)
    if not isinstance(signature, Mapping):
        return Check("signature", FAILED, ("It is not signed.",))
    if signing.is_signed_by(signature, signed_bytes(content), key):
        return Check("signature", PASSED, (f"Signed by the key {expected[:16]}.",))
    if signature.get("key") != expected:
        return Check("signature", FAILED, (f"It was not signed by the key {expected[:16]}.",))
    return Check("signature", FAILED, ("The signature does not fit the content.",))


def _against(
    certificate: Certificate,
    data: Rows | None,
    model: Any,
    scores: PathLike | None,
    n_jobs: int | None,
) -> Iterator[Check]:
    prints = certificate.content["fingerprints"]
    checks = [
        Check("scm", SKIPPED, ("None is stored with it.",)),
        Check("data", SKIPPED, ("None were given.",)),
    ]
    if certificate.scm is not None:
        foreign = ["The stored SCM is not the one that was used."] * (
            digest(certificate.scm) != prints["scm"]
        )
        checks[0] = Check.of("scm", foreign, "The stored SCM is the one that was used.")
    if data is not None:
        same = f"The same {len(data):,} rows and {len(data.columns)} columns."
        checks[1] = Check.of("data", differences.in_data(prints["data"], data), same)
    yield from checks
    if not _all_well(checks):
        return
    trains = certificate.audit.facts["model"]["reference_model"]
    if data is None or (model is None and scores is None and not trains):
        yield from (Check(name, SKIPPED, ("This takes the data and the model.",)) for name in _CHECKS[-2:])
        return
    with showing_progress():
        yield from _recomputed(certificate, data, model, scores, n_jobs)


def _recomputed(
    certificate: Certificate, data: Rows, model: Any, scores: PathLike | None, n_jobs: int | None
) -> list[Check]:
    """The audit's own steps, with the stored graph and SCM in place of discovery and fitting."""
    if certificate.scm is None:
        raise DataError("The figures are computed from the stored SCM. Put its .scm.json file beside it.")
    stated, scm = certificate.audit, SCM.from_dict(certificate.scm)
    data = as_certified(data, stated.facts["fingerprints"]["data"], scm)
    settings, origin = Settings(**stated.facts["settings"]), Origin(len(data))
    seen = overview(data, settings.random_state)
    outcome = resolve_outcome(
        seen,
        settings.target,
        stated.facts["outcome"]["favorable"],
        model,
        task=stated.facts["outcome"]["task"],
    )
    if stated.facts["model"]["reference_model"]:
        trained, data, origin = with_reference_model(data, outcome, settings, origin)
        model = trained if model is None else model
    column = stated.facts["model"].get("score_column")
    scorer = as_scorer(model, seen, outcome) if scores is None else read_scores(scores, seen, outcome, column)
    study = set_up(
        data,
        settings,
        stated.graph,
        lambda names: columns_in_use(scorer, seen, names, settings),
        scm=scm,
        n_jobs=n_jobs,
    )
    plan = plan_rows(study, refit(study, n_jobs), settings.max_rows, n_jobs)
    then = stated.facts["fingerprints"]["scores"]
    try:
        scored = score_plan(plan, scorer, outcome)
    except ModelError:  # an audit refuses scores that run against the outcome; here they are a mismatch
        people = score_people(plan, scorer)
        if problems := tuple(differences.in_scores(then, {"people": people})):
            return [Check("scores", FAILED, problems)]
        raise
    result = summarise(plan, scored, scorer, outcome, origin, n_jobs)
    found, now = audited_scores(plan, scored), result.facts["fingerprints"]["scores"]
    if then["other_rows"] != now["other_rows"]:  # refits on another machine or release: their scores are new
        del found["others"]
    same = f"The same {sum(map(len, found.values())):,} scores, to within {then['resolution']:.1g}."
    changed = differences.in_figures(certificate, result, judge(result, certificate.policy))
    return [
        Check.of("scores", differences.in_scores(then, found), same),
        Check.of("figures", changed, "Computed again from the stored SCM, they and the verdict agree."),
    ]
