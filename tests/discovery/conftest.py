import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="session")
def random_graphs():
    """The benchmark's generator of tables with known graphs."""
    return SimpleNamespace(
        **runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "random_graphs.py"))
    )
