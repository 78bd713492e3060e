"""Graphs as text: arrow lists, DOT, dagitty and JSON."""

import json
import re
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from causalfair.errors import GraphError, suggest
from causalfair.files import to_json
from causalfair.graph.confounding import projected
from causalfair.graph.edges import Edge

if TYPE_CHECKING:
    from causalfair.graph.causal_graph import CausalGraph

Style = Literal["arrows", "dot", "dagitty", "json"]
STYLES: dict[str, Style] = {
    ".json": "json",
    ".txt": "arrows",
    ".dot": "dot",
    ".gv": "dot",
    ".dagitty": "dagitty",
}

_QUOTED = r'"(?:[^"\\]|\\.)*"'
_ARROW = r"<-+>|-+>|<-+|→|←|↔"
# In an arrow list a bare name may hold spaces, and a line is a statement.
_LIST_TOKEN = re.compile(
    rf"""(?P<skip>(?<![^\s;])\#[^\n]*|[^\S\n]+) | (?P<quoted>{_QUOTED}) | (?P<arrow>{_ARROW}|--(?=\s))
    | (?P<mark>[,;\n]) | (?P<name>(?:(?!{_ARROW}|\s--\s|\s\#\s)[^,;\n"])+)""",
    re.VERBOSE | re.DOTALL,
)
# DOT and dagitty share a grammar. Unlike DOT proper, a bare name may hold a hyphen.
_BRACED_TOKEN = re.compile(
    rf"""(?P<skip>\s+|//[^\n]*|/\*.*?\*/|\#[^\n]*) | (?P<quoted>{_QUOTED}) | (?P<arrow>{_ARROW}|--|@-[@>-]?)
    | (?P<attributes>\[(?:{_QUOTED}|[^]"])*\]) | (?P<mark>[{{}},;=])
    | (?P<name>(?:(?!{_ARROW}|--)[^][\s{{}},;="])+)""",
    re.VERBOSE | re.DOTALL,
)
_OPENING = re.compile(
    r"(?:\s|//[^\n]*\n|\#[^\n]*\n|/\*.*?\*/)*+(?:strict\s+)?(?:digraph|graph|dag|pdag|mag|pag)\b[^{>\n]*\s*\{",
    re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTE = re.compile(rf"(\w+)(?:\s*=\s*({_QUOTED}|[^\s,;\]]+))?")


def style_of(path: Path) -> Style:
    if path.suffix.lower() not in STYLES:
        raise GraphError(f"Cannot tell how to write {path}. End its name with one of {', '.join(STYLES)}.")
    return STYLES[path.suffix.lower()]


def write(graph: "CausalGraph", style: Style) -> str:
    if style not in get_args(Style):
        raise GraphError(f"There is no style {style!r}. {suggest(style, get_args(Style))}")
    if style == "json":
        return to_json(graph.to_dict())

    def shown(name: str) -> str:
        if style == "arrows" and re.fullmatch(r"\w+(?:[ .\-]\w+)*", name):
            return name
        return '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'

    joined = {name for pair in graph.edges + graph.hidden for name in pair}
    lines = [shown(name) for name in graph.order if name not in joined]
    lines += [f"{shown(cause)} -> {shown(effect)}" for cause, effect in graph.edges]
    both_ways = "{} -> {} [dir=both, style=dashed]" if style == "dot" else "{} <-> {}"
    lines += [both_ways.format(*map(shown, pair)) for pair in graph.hidden]
    if style != "arrows":
        lines = ["digraph {" if style == "dot" else "dag {", *(f"  {line}" for line in lines), "}"]
    elif graph.discovered:
        lines.insert(
            0, "# The well-supported edges of a discovered graph. Read back, they are the only ones."
        )
    return "\n".join([*lines, ""])


def parse(text: str) -> dict[str, Any]:
    """A graph in any style, as `CausalGraph.from_dict` takes it."""
    if text.lstrip().startswith(("{", "[")):
        try:
            stored = json.loads(text)
        except ValueError as error:
            raise GraphError(f"The graph is not valid JSON ({error}). Correct it there.") from error
        return stored if isinstance(stored, dict) else {"edges": stored}
    opening = _OPENING.match(text)
    reader = _Reader(text, opening.end(), _BRACED_TOKEN) if opening else _Reader(text, 0, _LIST_TOKEN)
    reader.statements(braced=bool(opening))
    reader.finish()
    if not opening and not reader.edges and not reader.hidden:
        raise GraphError("The graph has no arrows. Write an edge on each line, as in: sex -> hours")
    return projected(reader.nodes, reader.edges, reader.hidden, reader.latents)


class _Reader:
    """Collects the nodes and edges of statements such as `a -> {b c} [attributes]` and `a, b -> c`."""

    def __init__(self, text: str, start: int, pattern: re.Pattern[str]) -> None:
        self.nodes: list[str] = []
        self.edges: list[Edge] = []
        self.hidden: list[Edge] = []
        self.latents: set[str] = set()
        self._text, self._pattern, self._end = text, pattern, start
        self._braced = pattern is _BRACED_TOKEN
        self._kind, self._token, self._start = "", "", start
        self._advance()

    def statements(self, braced: bool) -> list[str]:
        """Read up to the closing brace or the end, and return the nodes named on the way."""
        count = len(self.nodes)
        while not (self._accept("}") if braced else self._kind == "end"):
            if not (self._accept(";") or self._accept("\n")):
                self._statement()
        return self.nodes[count:]

    def finish(self) -> None:
        self._accept(";")
        if self._kind != "end":
            raise self._error("Keep one graph in the file, with nothing after its closing brace")

    def _statement(self) -> None:
        if self._braced and self._kind == "name" and self._token.lower() in ("node", "edge", "graph"):
            self._advance()
            self._attributes()
            return
        groups, arrows = [self._group()], []
        while self._kind == "arrow":
            arrows.append(self._advance())
            groups.append(self._group())
        attributes = self._attributes()
        if not self._braced and self._kind in ("name", "quoted"):
            raise self._error("Put the whole name in double quotes")
        if not arrows and ({"latent", "unobserved"} & set(attributes) or attributes.get("observed") == "no"):
            self.latents.update(groups[0])
        for arrow, left, right in zip(arrows, groups, groups[1:], strict=False):
            forward, backward = arrow[-1] in ">→↔", arrow[0] in "<←↔"
            if "dir" in attributes:
                forward, backward = (attributes["dir"] in (way, "both") for way in ("forward", "back"))
            if not (forward or backward) or "@" in arrow:
                raise self._error(
                    "Give each edge a direction with ->, or mark a hidden common cause with <->"
                )
            pairs = product(left, right) if forward else product(right, left)
            (self.hidden if forward and backward else self.edges).extend(pairs)

    def _group(self) -> list[str]:
        if self._braced and self._kind == "name" and self._token.lower() == "subgraph":
            self._advance()
            if self._kind != "mark":
                self._advance()
        if self._accept("{"):
            return self.statements(braced=True)
        names = [self._name()]
        if self._accept("="):  # a setting, such as rankdir=LR
            self._name()
            return []
        while self._accept(","):
            names.append(self._name())
        self.nodes += names
        return names

    def _name(self) -> str:
        if self._kind == "quoted":
            return re.sub(r'\\(["\\])', r"\1", self._advance()[1:-1])
        if self._kind != "name":
            raise self._error(
                "A closing brace is missing" if self._braced and self._kind == "end" else "A name is missing"
            )
        return self._advance().strip()

    def _attributes(self) -> dict[str, str]:
        found: dict[str, str] = {}
        while self._kind == "attributes":
            found |= {key: value.strip('"') for key, value in _ATTRIBUTE.findall(self._advance())}
        return found

    def _accept(self, mark: str) -> bool:
        return self._kind == "mark" and self._token == mark and bool(self._advance())

    def _advance(self) -> str:
        """Move to the next token, and return the one that is left behind."""
        left, self._kind, self._read = self._token, "skip", self._start
        while self._kind == "skip":
            self._start = self._end
            if self._end == len(self._text):
                self._kind, self._token = "end", ""
            elif match := self._pattern.match(self._text, self._end):
                self._kind, self._token, self._end = str(match.lastgroup), match.group(), match.end()
            else:
                self._read = self._start
                raise self._error("A quote or bracket has no partner")
        return left

    def _error(self, cure: str) -> GraphError:
        at = self._read + (self._text[self._read : self._read + 1] == "\n")
        number = self._text.count("\n", 0, at)
        line = self._text.split("\n")[number].strip()
        return GraphError(f"Cannot read line {number + 1} of the graph, {line[:80]!r}. {cure}.")
