"""How every command takes DATA: its reading options, the columns' roles and an example's defaults."""

import functools
import sys
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from causalfair.cli import options
from causalfair.cli.parameters import (
    Command,
    parameter,
    parameters_of,
    set_parameters,
    split_names,
    unset_options,
)
from causalfair.errors import CausalFairError, DataError, listed, suggest
from causalfair.files import protect_inputs

if TYPE_CHECKING:
    import pandas as pd

    from causalfair.data.datasets import Description
    from causalfair.data.reading import Table
    from causalfair.graph import CausalGraph

_ROLES = {
    "protected": options.Protected,
    "target": options.Target,
    "favorable": options.Favorable,
    "reference": options.Reference,
    "confounders": options.Confounders,
    "graph": options.Graph,
}

# Named as `read_table` names them.
_READING = {
    "types": options.Types,
    "drop": options.Drop,
    "names": options.Names,
    "header_line": options.HeaderLine,
    "separator": options.Separator,
    "decimal": options.Decimal,
    "encoding": options.Encoding,
    "sheet": options.Sheet,
    "missing": options.Missing,
    "verbatim": options.Verbatim,
    "counts": options.Counts,
    "skip_ragged": options.SkipRagged,
}


@dataclass(frozen=True, eq=False)
class Source:
    """DATA, read, with the roles that the user or the example set gave. Every name in it is a column.

    `table` has what reading did (`notes`, `rows_read`, `to_dict()`), and `files` the inputs to protect.
    """

    name: str
    table: "Table"
    protected: list[str] = field(default_factory=list)
    target: str | None = None
    favorable: Any = None
    reference: Any = None
    confounders: list[str] | None = None
    graph: "CausalGraph | None" = None
    #: The graph of --graph alone, and never an example's own.
    stated_graph: "CausalGraph | None" = None
    example: "Description | None" = None
    files: list[Path] = field(default_factory=list)

    @property
    def data(self) -> "pd.DataFrame":
        return self.table.data

    @property
    def types(self) -> dict[str, str]:
        return self.table.types

    def columns(self, given: list[str] | str | None, flag: str) -> list[str]:
        """The columns that an `A,B` option names."""
        return [self.table.column(name, flag) for name in split_names(given) or []]

    def points(self, texts: list[str] | None, flag: str) -> dict[str, list[float]] | list[float] | None:
        """The numbers of a `[COL=]X,Y` option, by column if it names any."""
        by_name = {}
        for text in texts or ():
            name, _, numbers = text.rpartition("=")
            name = name and self.table.column(name, flag)
            try:
                by_name[name] = [float(number) for number in numbers.split(",")]
            except ValueError:
                raise DataError(f"{flag} takes numbers, as in {flag} age=25,60, not {text!r}.") from None
        return by_name[""] if list(by_name) == [""] else by_name or None

    def roles(self) -> dict[str, Any]:
        """The roles as keyword arguments of the library's calls."""
        return {role: getattr(self, role) for role in _ROLES}

    def print_notes(self) -> None:
        for note in self.table.notes:
            print(note, file=sys.stderr)

    def guard(self, *outputs: Path | None) -> None:
        """Raise if one of these files is an input. Call it before the slow work."""
        protect_inputs([output for output in outputs if output is not None], self.files)

    def guard_table(self, output: Path | None) -> None:
        """The same for a table, which must also be of a kind that can be written."""
        from causalfair.data.writing import check_table_path

        if output is not None:
            check_table_path(output, self.files)


def print_written(*paths: Path | None) -> None:
    if written := [str(path) for path in paths if path is not None]:
        print(f"\nWrote {', '.join(written)}.")


def reads_data(
    *roles: str, required: Collection[str] = (), shows_notes: bool = False, streams: bool = False
) -> Callable[[Command], Command]:
    """Give a command DATA, the options of the named roles, and all the reading options.

    A command that `streams` gets --scheduler too, and Parquet is not loaded for it.

    The command's first parameter receives them as one `Source`; what reading did is printed to stderr,
    unless the command `shows_notes` itself and succeeds::

        @reads_data("protected", "target", "confounders", "graph", required=["protected"])
        def twins(source: Source, seed: options.Seed = 0) -> None: ...
    """
    offered = {role: alias for role, alias in _ROLES.items() if role in (*roles, *required)}
    cluster = {"scheduler": options.Scheduler} if streams else {}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(data: str, **arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in (*offered, *_READING)}
            if (scheduler := arguments.pop("scheduler", None)) is None:
                return run_on(open_source(data, stream=streams, **given), arguments)
            from causalfair.data.clusters import connected, on_cluster

            with connected(scheduler):
                source = open_source(data, stream=True, **given)
                table = replace(source.table, data=on_cluster(source.data))
                return run_on(replace(source, table=table), arguments)

        def run_on(source: Source, arguments: dict[str, Any]) -> None:
            for role in required:
                if getattr(source, role) in (None, []):
                    raise DataError(f"--{role} is needed. The columns are {listed(source.data.columns, 40)}.")
            if not shows_notes:
                source.print_notes()
            try:
                command(source, **arguments)
            except CausalFairError:
                if shows_notes:  # they may explain the error
                    source.print_notes()
                raise

        _, *own = parameters_of(command).values()
        first = [parameter("data", options.Data), *unset_options(offered)]
        set_parameters(run, [*first, *own, *unset_options(cluster | _READING)])
        return run

    return decorate


def open_source(data: str, stream: bool = False, **given: Any) -> Source:
    """Read DATA. `given` has the values of the role and reading options, as typed."""
    from causalfair.data.downloads import NAMES
    from causalfair.data.reading import Table, read_table
    from causalfair.graph import CausalGraph

    protected, target, graph = given.get("protected") or [], given.get("target"), given.get("graph")
    confounders = split_names(given.get("confounders"))
    reading = _reading_options(given)
    if Path(data).exists() and not (Path(data).is_dir() and data in NAMES):
        expect = [*protected, *(confounders or []), *([target] if target else [])]
        example, table = None, read_table(data, expect=expect, stream=stream, **reading)
    else:
        example = _load_example(data, reading)
        table = Table(example.data).edited(**reading)
    if not set(protected) <= set(table.data.columns):
        protected = split_names(protected) or []
    stated_graph = graph and CausalGraph.load(graph)
    source = Source(
        name=Path(data).name,
        table=table,
        protected=[table.column(name, "--protected") for name in protected],
        target=target and table.column(target, "--target"),
        confounders=confounders and [table.column(name, "--confounders") for name in confounders],
        graph=stated_graph,
        stated_graph=stated_graph,
        example=example,
        files=[path for path in (table.path, graph) if path],
    )
    if example is not None:
        source = _with_defaults(source, example, takes_graph="graph" in given)
    return _with_values(source, given.get("favorable"), given.get("reference"))


def _reading_options(given: dict[str, Any]) -> dict[str, Any]:
    reading = {name: given[name] for name in _READING if given.get(name)}
    reading |= {name: split_names(reading[name]) for name in ("drop", "names", "verbatim") if name in reading}
    if "types" in reading:
        if wrong := [text for text in reading["types"] if "=" not in text]:
            raise DataError(f"--type takes COL=KIND, such as --type zip=nominal, not {wrong[0]!r}.")
        pairs = (text.rsplit("=", 1) for text in reading["types"])
        reading["types"] = {name.strip(): kind.strip() for name, kind in pairs}
    return reading


def _load_example(name: str, reading: dict[str, Any]) -> Any:
    from causalfair.data import datasets

    if name not in datasets.NAMES:
        cure = "Check the path." if Path(name).suffix else suggest(name, datasets.NAMES)
        raise DataError(f"There is no file or example data set {name!r}. {cure}")
    if unused := [option for option in reading if option not in ("drop", "types")]:
        raise DataError(
            f"--{unused[0].replace('_', '-')} is for files, and {name} is an example. Leave it out."
        )
    return datasets.load(name)


def _with_defaults(source: Source, example: "Description", takes_graph: bool) -> Source:
    """Fill in what the user left open, as far as the example's choices still apply."""
    columns = list(source.data.columns)
    protected = source.protected or [name for name in [example.protected] if name in columns]
    target = source.target or (example.target if example.target in columns else None)
    source = replace(source, protected=protected, target=target)
    if target not in (example.target, None):
        return source
    source = replace(source, favorable=example.favorable if target else None)
    if source.graph is not None or source.confounders is not None:
        return source
    if takes_graph:
        return replace(source, graph=example.graph.without(set(example.graph.nodes) - set(columns)))
    moved = {*protected, example.target, *example.graph.descendants(protected)}
    return replace(source, confounders=[name for name in columns if name not in moved])


def _with_values(source: Source, favorable: str | None, reference: str | None) -> Source:
    """A value may be typed in a spelling that reading merged into another."""

    def usual(value: str, columns: list[str]) -> str:
        spellings = (item for name in columns for item in source.table.merged.get(name, {}).items())
        return next((kept for kept, merged in spellings if value in merged), value)

    if favorable is not None:
        source = replace(source, favorable=usual(favorable, [source.target] if source.target else []))
    return source if reference is None else replace(source, reference=usual(reference, source.protected))
