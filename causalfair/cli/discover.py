"""`causalfair discover`: find a causal graph for a table, or check a given one against it."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Context, Option

from causalfair.cli import options
from causalfair.cli.inputs import Source, print_written, reads_data
from causalfair.cli.parameters import refuse
from causalfair.errors import GraphError

if TYPE_CHECKING:
    from causalfair.graph import CausalGraph, Edge

_PICTURES = (".png", ".svg", ".pdf")
_FOLDER_FILES = ("graph.json", "graph.txt", "graph.png")

Require = Annotated[
    list[str] | None, Option("--require", metavar="'A -> B'", help="An edge that must be there.")
]
Forbid = Annotated[
    list[str] | None, Option("--forbid", metavar="'A -> B'", help="An edge that cannot be there.")
]
Method = Annotated[str, Option("--method", metavar="NAME", help="order, pc, ges or hill-climb.")]
Resamples = Annotated[
    int, Option("--resamples", metavar="N", min=0, help="The random halves that measure stability.")
]
Check = Annotated[
    Path | None, Option("--check", metavar="FILE", help="Test this graph against the data; find none.")
]
Out = Annotated[
    Path | None,
    Option(
        "--out",
        metavar="PATH",
        help="A folder for graph.json, graph.txt and graph.png, or one file: "
        ".json, .txt, .dot, .dagitty, .png, .svg or .pdf.",
    ),
]


@reads_data("protected", "target", "confounders")
def discover(
    source: Source,
    context: Context,
    tier: options.Tier = None,
    require: Require = None,
    forbid: Forbid = None,
    method: Method = "order",
    resamples: Resamples = 10,
    check: Check = None,
    seed: options.Seed = 0,
    out: Out = None,
) -> None:
    """Find a causal graph for a table, or check your own.

    Give the saved graph.json to other commands as --graph.

    \b
    Examples:
      causalfair discover adult --out graph
      causalfair discover adult --require 'marital_status -> relationship'
      causalfair discover people.csv --protected sex --target hired --check graph.txt
    """
    from causalfair import discovery
    from causalfair.graph import CausalGraph

    files = _files(out)
    source.files.extend(filter(None, [check]))
    source.guard(*files)
    if check is None:
        graph = discovery.discover(
            source.data,
            source.protected,
            source.target,
            source.confounders,
            tiers=[source.columns(text, "--tier") for text in tier or ()],
            required=_edges(require, "--require"),
            forbidden=_edges(forbid, "--forbid"),
            method=method,
            resamples=resamples,
            types=source.types,
            random_state=seed,
        )
        summary = str(graph)
    else:
        searching = ("--tier", "--require", "--forbid", "--method", "--resamples")
        refuse(context, "--check tests a graph as it is", *searching)
        graph = CausalGraph.load(check)
        roles = _roles_in(graph, source)
        summary = str(
            discovery.check_graph(graph, source.data, *roles, types=source.types, random_state=seed)
        )
    _write(graph, files, source)
    print(summary)
    print_written(*files)


def _edges(texts: list[str] | None, option: str) -> list["Edge"]:
    from causalfair.graph import CausalGraph

    edges: list[Edge] = []
    for text in texts or ():
        cure = f"{option} takes an edge in quotes, such as 'sex -> hours', not {text!r}."
        try:
            graph = CausalGraph.from_text(text)
        except GraphError as error:
            raise GraphError(cure) from error
        if graph.hidden:
            raise GraphError(cure)
        edges += graph.edges
    return edges


def _roles_in(graph: "CausalGraph", source: Source) -> tuple[list[str] | None, str | None]:
    """A graph need not hold the target, nor the attribute that an example set brings along."""
    protected = [name for name in source.protected if name in graph or source.example is None]
    return protected or None, source.target if source.target in graph else None


def _files(out: Path | None) -> list[Path]:
    from causalfair.graph.formats import style_of

    if out is None:
        return []
    if out.is_dir() or not out.suffix:
        return [out / name for name in _FOLDER_FILES]
    if out.suffix.lower() not in _PICTURES:
        style_of(out)
    return [out]


def _write(graph: "CausalGraph", files: list[Path], source: Source) -> None:
    from causalfair.files import replacing

    with ExitStack() as stack:
        for path in files:
            scratch = stack.enter_context(replacing(path))
            if path.suffix.lower() in _PICTURES:
                from causalfair.report.graph import graph_picture
                from causalfair.report.style import save_figure

                protected, target = _roles_in(graph, source)
                save_figure(graph_picture(graph, protected=protected, target=target), scratch)
            else:
                graph.save(scratch)
