"""A certificate, and the call that makes one."""

from dataclasses import dataclass, replace
from typing import Any

from causalfair.auditing import AuditResult
from causalfair.certificate.findings import CERTIFIED, INCONCLUSIVE, VIOLATED, Finding, find
from causalfair.certificate.obstacles import Obstacle, obstacles_to
from causalfair.certificate.policy import Policy, PolicyLike


@dataclass(frozen=True)
class Certificate:
    verdict: str
    findings: list[Finding]
    obstacles: list[Obstacle]


def certify(result: AuditResult, policy: PolicyLike | None = None, **options: Any) -> Certificate:
    chosen = replace(Policy.of(policy, **options), allowed=result.facts["settings"]["allowed"])
    obstacles = obstacles_to(result)
    findings = find(result, chosen, obstacles)
    verdicts = {finding.verdict for finding in findings}
    verdict = VIOLATED if VIOLATED in verdicts else CERTIFIED if verdicts == {CERTIFIED} else INCONCLUSIVE
    return Certificate(verdict, findings, obstacles)
