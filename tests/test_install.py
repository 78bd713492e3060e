"""The package works once installed: outside the checkout, offline and with no other data."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
OFFLINE_AUDIT = """
import socket, sys
def refuse(*_):
    raise OSError("no network")
socket.socket.connect = socket.getaddrinfo = refuse
import causalfair.cli
assert causalfair.__file__.startswith(sys.argv[1]), causalfair.__file__
causalfair.cli.main(["audit", sys.argv[2], "--out", "out"])
"""


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", *arguments, "--quiet", "--no-deps"], check=True)


@pytest.mark.slow
@pytest.mark.parametrize(("route", "example"), [("wheel", "adult"), ("git", "german")])
def test_an_installed_copy_audits_a_bundled_set(route, example, tmp_path):
    if route == "git":
        if not (ROOT / ".git").exists():
            pytest.skip("needs a git checkout")
        source = f"git+{ROOT.as_uri()}"
    else:
        pip("wheel", ROOT, "--wheel-dir", tmp_path)
        (source,) = tmp_path.glob("*.whl")
    pip("install", source, "--target", site := tmp_path / "site")
    environment = {name: value for name, value in os.environ.items() if name != "CAUSALFAIR_DATA"}
    subprocess.run(
        [sys.executable, "-c", OFFLINE_AUDIT, site, example],
        cwd=tmp_path,
        env={**environment, "PYTHONPATH": str(site)},
        check=True,
    )
    stored = json.loads((tmp_path / "out" / "audit.json").read_text(encoding="utf-8"))
    assert stored["rows"]["read"] == {"adult": 48_842, "german": 1000}[example]
    assert (tmp_path / "out" / "report.html").exists()
