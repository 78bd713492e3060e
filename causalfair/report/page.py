"""The self-contained HTML report."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from causalfair.auditing import AuditResult
from causalfair.report import audit_views, effect_plots, style
from causalfair.report.graph import graph_picture

_PAGES = Environment(loader=PackageLoader("causalfair.report"), autoescape=True, undefined=StrictUndefined)


@style.styled()
def audit_page(result: AuditResult) -> str:
    settings = result.facts["settings"]
    target = settings["target"] if settings["target"] in result.graph else None
    graph = graph_picture(
        result.graph, protected=settings["protected"], target=target, allowed=settings["allowed"]
    )
    effects = effect_plots.plot_effects(result, "tce", style.page_axes(*effect_plots.effects_size(result)))
    return _PAGES.get_template("report.html").render(
        view=audit_views.audit_view(result).html(),
        effects=style.data_uri(effects),
        graph=style.data_uri(graph),
    )
