"""The sections that a report has only if it is given their results."""

from collections.abc import Mapping
from typing import Any

from causalfair.errors import DataError
from causalfair.report.page_blocks import Part, Section, heading, picture, section
from causalfair.report.style import page_axes

_MOST_FEATURES = 20
_MOST_PROXIES = 6


def ranking_section(ranking: Any) -> Section | None:
    if ranking is None:
        return None
    from causalfair.evaluation.ranking.result import Ranking
    from causalfair.report.ranking_page import ranking_picture
    from causalfair.report.ranking_plots import plot_kinds
    from causalfair.report.ranking_views import added_methods, ranking_view, retraining_view

    stored = (
        ranking if isinstance(ranking, Mapping) else _checked(ranking, Ranking, "rank_features").to_dict()
    )
    opening, *rest = ranking_view(stored, _MOST_FEATURES).parts
    parts: list[Part] = [opening, ranking_picture(stored, "impacts"), *rest]
    if added_methods(stored):
        parts.append(ranking_picture(stored, "methods"))
    if "retrain" in plot_kinds(stored):
        parts += [heading("Drop and retrain"), *retraining_view(stored).parts]
    return section("ranking", "Every feature's influence", parts)


def proxy_section(proxies: Any, data_certificate: Any) -> Section | None:
    from causalfair.certificate.data_certificate import DataCertificate
    from causalfair.evaluation.proxies import ProxyScan
    from causalfair.report.data_certificate_views import data_certificate_view
    from causalfair.report.proxy_views import plot_proxies, proxies_view

    parts: list[Part] = []
    if proxies is not None:
        opening, *rest = proxies_view(_checked(proxies, ProxyScan, "scan_proxies"), _MOST_PROXIES).parts
        lines = sum(len(part) + 1 for part in rest if not isinstance(part, str))
        drawn = plot_proxies(proxies, _MOST_PROXIES, page_axes(7.5, 1.2 + 0.24 * lines))
        parts += [heading("Proxies"), opening, picture(drawn, "The strongest proxies."), *rest]
    if data_certificate is not None:
        view = data_certificate_view(_checked(data_certificate, DataCertificate, "certify_data"))
        parts += [heading("The data certificate"), *view.parts]
    opening = "This section is about the data alone, whatever model reads them."
    return section("proxies", "What the features give away", [opening, *parts]) if parts else None


def alternatives_section(alternatives: Any) -> Section | None:
    if alternatives is None:
        return None
    from causalfair.mitigation.result import Mitigation
    from causalfair.report.remedy_views import plot_remedies, remedies_view

    record = (
        alternatives
        if isinstance(alternatives, Mapping)
        else _checked(alternatives, Mitigation, "mitigate").record
    )
    drawn = picture(
        plot_remedies(record, "mae", page_axes(7.5, 4)), "Each remedy's error against its unfairness."
    )
    opening = "Other models were trained and audited, to see what a fairer one would cost in accuracy."
    return section(
        "alternatives", "Alternatives that were tried", [opening, drawn, *remedies_view(record).parts]
    )


def _checked(given: Any, kind: type, maker: str) -> Any:
    if not isinstance(given, kind):
        raise DataError(f"The report takes what {maker}() returns, not a {type(given).__name__}.")
    return given
