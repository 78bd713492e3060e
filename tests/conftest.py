import os
import sys
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("Agg")

SHARED_DATA = Path(os.environ.get("CAUSALFAIR_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture
def shared_data(monkeypatch):
    """The folder of real data sets that are not bundled; `cf.datasets.load` reads from it."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real data sets: set CAUSALFAIR_DATA")
    monkeypatch.setenv("CAUSALFAIR_DATA", str(SHARED_DATA))
    return SHARED_DATA


@pytest.fixture
def cli(capsys):
    """Run the command line in this process; returns (exit status, stdout, stderr)."""
    from causalfair.cli import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return (stopped.value.code, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def no_figure_left_open():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
