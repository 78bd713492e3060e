"""What the report is made of. All of it is plain text, which the template escapes."""

import base64
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import matplotlib as mpl
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes

from causalfair.report.views import headed

_ESTIMATE = re.compile(r"(-?[\d.,]+%?) (\[[-\d.,inf%]+, [-\d.,inf%]+\])")
_NUMBER = re.compile(r"[-+±<]?[\d.,]+%?")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_TONES = {
    "bad": ("outside", "failed", "not met", "violated", "twin (not trusted)"),
    "open": ("open", "inconclusive", "not met, but not surely", "met, but not surely"),
    "good": ("inside", "passed", "met", "certified"),
}
_JUDGING_COLUMNS = ("Result", "Method", "Four-fifths rule", "Verdict")


@dataclass(frozen=True)
class Block:
    """`kind` names the template's branch."""

    kind: str
    content: Any
    caption: str = ""


@dataclass(frozen=True)
class Section:
    anchor: str
    title: str
    blocks: list[Block]


Part: TypeAlias = str | pd.DataFrame | Block


def section(anchor: str, title: str, parts: Sequence[Part]) -> Section:
    """Text becomes a paragraph and a DataFrame a table, as in a `View`."""
    return Section(anchor, title, [_block(part) for part in parts])


def _block(part: Part) -> Block:
    if isinstance(part, pd.DataFrame):
        return Block("table", {"header": list(headed(part)), "rows": part.to_numpy().tolist()})
    return Block("paragraph", part) if isinstance(part, str) else part


def heading(text: str) -> Block:
    return Block("heading", text)


def note(text: str) -> Block:
    return Block("note", text)


def bullets(lines: Sequence[str]) -> Block:
    return Block("bullets", list(lines))


def terms(entries: Mapping[str, str], *, verbatim: bool = False) -> Block:
    return Block("verbatim" if verbatim else "terms", dict(entries))


def picture(ax: Axes, caption: str) -> Block:
    """As SVG in an `<img>`, which prints sharply and can run nothing."""
    figure, drawn = ax.get_figure(root=True), io.StringIO()
    assert figure is not None
    ax.set_title("", loc="left")  # the caption says it
    # Text stays text, so the reader's fonts draw the scripts that matplotlib's lack.
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "causalfair"}):
        figure.savefig(drawn, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    encoded = base64.b64encode(_NOT_IN_XML.sub("\ufffd", drawn.getvalue()).encode()).decode()
    width, height = (round(96 * inches) for inches in figure.get_size_inches())
    source = {"src": f"data:image/svg+xml;base64,{encoded}", "width": width, "height": height}
    return Block("picture", source, caption)


def cell(value: Any, column: str = "") -> dict[str, str]:
    """A cell's text, its interval if it has one, and its CSS class."""
    text = str(value)
    if found := _ESTIMATE.fullmatch(text):
        return {"text": found[1].replace("-", "−"), "interval": found[2].replace("-", "−"), "style": "number"}
    word = text.partition(":")[0] if column in _JUDGING_COLUMNS else None
    tone = next((tone for tone, words in _TONES.items() if word in words), "")
    if _NUMBER.fullmatch(text):
        return {"text": text.replace("-", "−"), "interval": "", "style": "number"}
    return {"text": text, "interval": "", "style": tone}


def render_page(title: str, subject: Mapping[str, str], sections: Sequence[Section], **top: Any) -> str:
    """A page that needs no network and no JavaScript. `top` may hold an opening, warnings and a headline."""
    pages = Environment(
        loader=PackageLoader("causalfair.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    top = dict.fromkeys(("opening", "warnings", "headline")) | top
    shown = {name: text for name, text in subject.items() if text}
    return pages.get_template("report.html").render(
        title=title, subject=shown, sections=sections, cell=cell, **top
    )
