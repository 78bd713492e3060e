"""Would this model have decided differently, had the protected attribute been different?"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that importing the package costs nothing.
_HOMES = {
    "AuditResult": "auditing",
    "CausalFairError": "errors",
    "CausalGraph": "graph",
    "Certificate": "certificate.document",
    "FairClassifier": "mitigation.estimators",
    "FairPFN": "mitigation.fairpfn.estimator",
    "FairRegressor": "mitigation.estimators",
    "Policy": "certificate.policy",
    "Repair": "interventions.repair",
    "SCM": "scm",
    "audit": "auditing",
    "audit_past_scores": "auditing.past",
    "benchmark": "mitigation.benchmark.running",
    "certify": "certificate.document",
    "certify_data": "certificate.data_certificate",
    "check_graph": "discovery",
    "decompose": "evaluation.decomposition",
    "decision_boundary": "evaluation.ranking",
    "discover": "discovery",
    "explain": "evaluation.ranking",
    "generate_key": "certificate.signing",
    "group_rates": "evaluation.group_rates",
    "mitigate": "mitigation.search",
    "load_model": "models",
    "rank_features": "evaluation.ranking",
    "read_table": "data.reading",
    "scan_proxies": "evaluation.proxies",
    "write_table": "data.writing",
    "plan_audit": "auditing",
    "swap": "interventions",
    "verify": "certificate.verifying",
}

__all__ = [*_HOMES, "datasets"]


def __getattr__(name: str) -> Any:
    if name == "datasets":
        return import_module("causalfair.data.datasets")
    if name in _HOMES:
        return getattr(import_module(f"causalfair.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'causalfair' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
