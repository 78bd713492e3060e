"""`causalfair datasets`: list the example data sets, describe one, or save it as a file."""

import textwrap
from typing import TYPE_CHECKING, Annotated

import typer

from causalfair.cli import options
from causalfair.cli.inputs import print_written
from causalfair.errors import DataError

if TYPE_CHECKING:
    from causalfair.data.datasets import Description


def datasets(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The set to describe.")] = None,
    out: options.OutTable = None,
) -> None:
    """List the example data sets, or describe one.

    Any command takes a set's name in place of a file.

    \b
    Examples:
      causalfair datasets
      causalfair datasets adult --out adult.csv
    """
    from causalfair.data.datasets import NAMES, describe, load
    from causalfair.data.writing import check_table_path, write_table

    if name is None:
        if out is not None:
            raise DataError(f"Name the set to write, as in: causalfair datasets adult --out {out}")
        print(_listing([describe(name) for name in NAMES]))
        return
    description = describe(name)
    if out is not None:
        check_table_path(out)
        write_table(load(name), out)
    print(_details(description))
    print_written(out)


def _source(description: "Description") -> str:
    return "bundled" if description.bundled else "downloaded on first use"


def _listing(descriptions: list["Description"]) -> str:
    rows = [("Name", "Rows", "Protected", "Target", "Source")] + [
        (d.name, f"{d.rows:,}", d.protected, d.target, _source(d)) for d in descriptions
    ]
    lines = [f"{row[0]:<12}{row[1]:>6}  {row[2]:<11}{row[3]:<16}{row[4]}" for row in rows]
    return "\n".join([*lines, "", "For one set's columns, graph and citation: causalfair datasets NAME"])


def _details(d: "Description") -> str:
    good = "higher is better" if d.favorable is None else f"{d.favorable} is favourable"
    moved = d.graph.descendants(d.protected) - {d.target}
    reasons = {why: [name for name in d.left_out if d.left_out[name] == why] for why in d.left_out.values()}
    facts = {
        "Rows": [f"{d.rows:,}, {_source(d)}"],
        "Protected": [f"{d.protected} (also {', '.join(d.protected_attributes[1:])})"],
        "Target": [f"{d.target}; {good}"],
        "Confounders": [", ".join(d.confounders)],
        "Mediators": [", ".join(name for name in d.graph.order if name in moved) + " (in causal order)"],
        "Left out": [f"{', '.join(names)}: {why}" for why, names in reasons.items()],
        "Notes": d.notes,
        "Citation": [d.citation],
        "Terms": [d.terms],
    }
    lines = [
        textwrap.fill(text, 100, initial_indent=f"{'' if place else label:<13}", subsequent_indent=" " * 15)
        for label, texts in facts.items()
        for place, text in enumerate(texts)
    ]
    return "\n".join([d.title, d.summary, "", *lines])
