"""The command line: it parses, calls the library and prints.

Commands import the library inside their bodies, so that `--help` stays instant.
"""

import gc
import io
import sys
from contextlib import nullcontext
from typing import Annotated

import typer

from causalfair import __version__
from causalfair.cli.audit import audit
from causalfair.cli.benchmark import benchmark
from causalfair.cli.certify import certify
from causalfair.cli.datasets import datasets
from causalfair.cli.decompose import decompose
from causalfair.cli.discover import discover
from causalfair.cli.interrupts import ending_on_interrupt
from causalfair.cli.keygen import keygen
from causalfair.cli.mitigate import mitigate
from causalfair.cli.rank import rank
from causalfair.cli.repair import repair
from causalfair.cli.twins import twins
from causalfair.cli.verify import verify
from causalfair.errors import CausalFairError

BAD_INPUT = 2

app = typer.Typer(
    help="Would this model have decided differently, had the protected attribute been different?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"causalfair {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


for command in (
    audit,
    twins,
    discover,
    rank,
    decompose,
    certify,
    verify,
    keygen,
    mitigate,
    repair,
    benchmark,
    datasets,
):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    if is_process := arguments is None:
        # Imports make many objects and no garbage; looking for it takes a fifth of their time.
        gc.set_threshold(100_000)
        if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows has no "→", nor most people's names
            sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with ending_on_interrupt() if is_process else nullcontext():
            app(arguments, prog_name="causalfair")
    except CausalFairError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
    finally:
        if is_process:
            gc.freeze()  # spares the same search at exit
