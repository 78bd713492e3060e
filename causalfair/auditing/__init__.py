"""The one call that joins discovery, the SCM and the figures, and its result."""

from causalfair.auditing.result import AuditResult
from causalfair.auditing.steps import audit, plan_audit

__all__ = ["AuditResult", "audit", "plan_audit"]
