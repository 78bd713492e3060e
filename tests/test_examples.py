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

import pytest
import typer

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
