"""Every example that users are shown runs: notebooks, the manual, the README and docstrings."""

import doctest
import importlib
import json
import pkgutil
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import skops.io
import typer
from sklearn.linear_model import LogisticRegression

import causalfair
from causalfair.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
COMMANDS = typer.main.get_command(app).commands
NEED_DOWNLOADS = ("03_", "06_")


def blocks(page, language):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return [code for marked, code in found if marked in language]


def command_lines(text):
    lines = text.replace("\\\n", " ").replace("&&", "\n").splitlines()
    return [shlex.split(line, comments=True) for line in lines if line.strip().startswith("causalfair ")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, ["python"])], ids=lambda page: page.name
)
def test_python_in_the_manual_runs_without_warnings(page, tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    script = "\n".join(blocks(page, ["python"]))
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0 and "Warning" not in run.stderr, run.stderr


def commands_of(page):
    """The whole commands of a page, in blocks or in its sentences, that need no server and no download."""
    inline = re.findall(r"`(causalfair [a-z]+ [a-z][^`]*)`", page.read_text(encoding="utf-8"))
    lines = command_lines("\n".join([*blocks(page, ["", "bash", "sh"]), *inline]))
    return [words[1:] for words in lines if not re.search("://|transformers:", " ".join(words))]


@pytest.fixture
def users_files(tmp_path, monkeypatch):
    """A working folder with the files that the manual's commands name."""
    monkeypatch.chdir(tmp_path)
    rng, n = np.random.default_rng(0), 800
    loans = pd.DataFrame({"sex": rng.choice(["F", "M"], n), "age": rng.integers(20, 65, n)})
    loans["job"] = rng.choice(["clerk", "chef"], n)
    loans["hours"] = (35 + 6 * (loans["sex"] == "M") + rng.normal(0, 4, n)).round(1)
    loans["approved"] = np.where(loans["hours"] + rng.normal(0, 4, n) > 38, "yes", "no")
    loans[::2].to_csv("loans.csv", index=False)
    loans[1::2].to_csv("new_loans.csv", index=False)
    loans.rename(columns={"sex": "gender", "approved": "promoted"}).to_excel("staff.xlsx", index=False)
    scored = loans.assign(race=rng.choice(["A", "B"], n), decile_score=rng.integers(1, 11, n))
    scored.to_csv("compas.csv", index=False)
    skops.io.dump(LogisticRegression().fit(loans[["age", "hours"]], loans["approved"]), "model.skops")
    Path("policy.toml").write_text("tolerance = 0.05", encoding="utf-8")
    Path("mine.txt").write_text("age, sex -> marital_status -> income", encoding="utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if commands_of(page)], ids=lambda page: page.name)
def test_commands_in_the_manual_run_without_warnings(page, users_files, cli, recwarn):
    for words in commands_of(page):
        status, out, err = cli(*words)
        assert status in ((0, 1, 3) if words[0] == "certify" else (0,)) and out, (words, err)
        if "--write-rows" in words:
            rows = pd.read_csv("rows.csv")
            rows.assign(score=rows["hours"] / 100).to_csv("rows.csv", index=False)
    assert not [each for each in recwarn if not issubclass(each.category, DeprecationWarning)]


def test_the_demo_is_the_readmes_command():
    [words] = commands_of(PAGES[0])
    assert f"/causalfair {shlex.join(words)}\n" in (ROOT / "Makefile").read_text(encoding="utf-8")


def test_the_version_is_shown(cli):
    assert cli("--version")[:2] == (0, f"causalfair {causalfair.__version__}\n")


def test_commands_in_the_manual_and_help_use_real_options():
    shown = [code for page in PAGES for code in blocks(page, ["", "bash", "sh"])]
    for name, command in COMMANDS.items():
        assert any(words[1] == name for words in command_lines(command.help)), f"{name} has no example"
    for words in command_lines("\n".join([*shown, *(command.help for command in COMMANDS.values())])):
        known = {
            flag
            for parameter in COMMANDS[words[1]].params
            for flag in (*parameter.opts, *parameter.secondary_opts)
        }
        assert {word for word in words if word.startswith("--")} <= {*known, "--help"}, words


@pytest.mark.slow
def test_docstrings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = [found.name for found in pkgutil.walk_packages(causalfair.__path__, "causalfair.")]
    modules = [importlib.import_module(name) for name in names if not name.endswith("__main__")]
    results = {module.__name__: doctest.testmod(module) for module in modules}
    assert sum(result.attempted for result in results.values()) > 100
    assert not [name for name, result in results.items() if result.failed]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_notebooks_are_committed_with_plain_output(path):
    cells = [
        cell for cell in json.loads(path.read_text(encoding="utf-8"))["cells"] if cell["cell_type"] == "code"
    ]
    outputs = json.dumps([cell["outputs"] for cell in cells])
    assert all(cell["execution_count"] for cell in cells) and "image/png" in outputs
    assert not re.search(
        r"<script|application/javascript|jupyter\.widget|\"output_type\": \"error\"", outputs
    )


@pytest.mark.slow
@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_notebooks_run(path, tmp_path, request):
    if path.name.startswith(NEED_DOWNLOADS):
        request.getfixturevalue("shared_data")
    notebook = runpy.run_path(str(ROOT / "notebooks" / "run.py"))["executed"](path, tmp_path)
    outputs = [out for cell in notebook.cells for out in cell.get("outputs", ())]
    assert outputs and not [
        out.text for out in outputs if out.get("name") == "stderr" and "Warning" in out.text
    ]


@pytest.mark.slow
def test_the_manual_builds_without_warnings(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "mkdocs", "build", "--strict", "-d", tmp_path], cwd=ROOT, check=True
    )
    assert "plausible_graphs" in (tmp_path / "api.html").read_text(encoding="utf-8")
    assert "--confounders" in (tmp_path / "cli.html").read_text(encoding="utf-8")
