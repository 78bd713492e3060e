"""A ranking as a page of its own."""

from causalfair.report.page_blocks import Block, picture, render_page, section
from causalfair.report.ranking_plots import plot_kinds, plot_ranking, plot_size
from causalfair.report.ranking_views import Stored, effects_view, ranking_view, retraining_view
from causalfair.report.style import page_axes, styled


@styled()
def ranking_page(ranking: Stored) -> str:
    def pictures(*kinds: str) -> list[Block]:
        return [ranking_picture(ranking, kind) for kind in kinds if kind in plot_kinds(ranking)]

    sections = [
        section("impacts", "Direct and total impact", [*ranking_view(ranking).parts, *pictures("impacts")]),
        section(
            "effects",
            "Effects and double swaps",
            [*effects_view(ranking).parts, *pictures("effects", "double_swaps")],
        ),
        section("methods", "Methods compared", pictures("methods", "agreement", "stability", "obscuring")),
    ]
    if retrained := pictures("retrain"):
        sections.append(section("retrain", "Drop and retrain", [*retraining_view(ranking).parts, *retrained]))
    subject = {"Model": ranking["settings"]["model"], "People": f"{ranking['rows']['scored']:,}"}
    return render_page("Which features carry the bias", subject, sections)


def ranking_picture(ranking: Stored, kind: str) -> Block:
    ax = plot_ranking(ranking, kind, page_axes(*plot_size(ranking, kind)))
    return picture(ax, f"{ax.get_title('left')}.")
