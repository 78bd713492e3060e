"""A ranking as one HTML page that needs no network and no JavaScript."""

from jinja2 import Environment

from causalfair.report.page_blocks import picture, quietly_styled
from causalfair.report.ranking_plots import plot_kinds, plot_ranking, plot_size
from causalfair.report.ranking_views import Stored, effects_view, ranking_view, retraining_view
from causalfair.report.style import page_axes

_PAGE = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Which features carry the bias</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1F2430; max-width: 58rem; margin: auto; padding: 1rem }
img { max-width: 100%; width: 50rem; display: block; margin-bottom: 1.5rem }
table { border-collapse: collapse; font-size: .9rem; display: block; overflow-x: auto }
th, td { text-align: left; padding: .2rem 1rem .2rem 0; border-bottom: 1px solid #DDE0E5 }
td:not(:last-child) { white-space: nowrap }
</style>
<h1>Which features carry the bias</h1>
{% for heading, view, pictures in sections %}
{% if heading %}<h2>{{ heading }}</h2>{% endif %}
{{ view | safe }}
{% for title, source in pictures %}<h3>{{ title }}</h3><img alt="{{ title }}" src="{{ source }}">{% endfor %}
{% endfor %}
</html>
"""


def ranking_page(ranking: Stored) -> str:
    kinds = plot_kinds(ranking)
    plan = [
        ("", ranking_view, ["impacts"]),
        ("Effects and double swaps", effects_view, ["effects", "double_swaps"]),
        ("Methods compared", None, ["methods", "agreement", "stability", "obscuring"]),
        *([("Drop and retrain", retraining_view, ["retrain"])] if "retrain" in kinds else []),
    ]
    sections = [
        (
            heading,
            view(ranking).html() if view else "",  # a View escapes its own text
            [_picture(ranking, kind) for kind in wanted if kind in kinds],
        )
        for heading, view, wanted in plan
    ]
    return Environment(autoescape=True).from_string(_PAGE).render(sections=sections)


@quietly_styled()
def _picture(ranking: Stored, kind: str) -> tuple[str, str]:
    ax = plot_ranking(ranking, kind, page_axes(*plot_size(ranking, kind)))
    drawn = picture(ax, ax.get_title("left"))
    return drawn.caption, drawn.content["src"]
