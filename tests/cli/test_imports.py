"""A command loads only the large libraries that it uses."""

import re
import subprocess
import sys

import pytest

import causalfair as cf

ROLES = ["people.csv", "--protected", "attribute", "--target", "y"]


@pytest.mark.parametrize(
    ("arguments", "unused"),
    [
        (["--help"], {"numpy", "pandas"}),
        (["datasets"], {"sklearn", "scipy.stats"}),
        (["discover", *ROLES], {"sklearn", "scipy.stats", "matplotlib", "pgmpy", "dowhy"}),
        (["decompose", *ROLES], {"matplotlib", "jinja2"}),
        (["certify", *ROLES, "--data-only"], {"matplotlib", "cryptography", "causalfair.auditing"}),
    ],
)
def test_imports(arguments, unused, tmp_path):
    cf.datasets.make_world("linear", 200).data.to_csv(tmp_path / "people.csv", index=False)
    command = [sys.executable, "-X", "importtime", "-m", "causalfair", *arguments]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout and "Traceback" not in done.stderr
    assert not unused & set(re.findall(r"\| +([\w.]+)$", done.stderr, re.MULTILINE))
