"""What MkDocs adds to the manual: the references, made from the code, and the files that it links to."""

import re
from pathlib import Path

import typer
from mkdocs.structure.files import File

import causalfair
from causalfair.cli import app

ROOT = Path(__file__).parents[1]
OUTSIDE_LINK = re.compile(r"\]\(\.\./([^)#]+)\)")


def api_reference():
    public = [
        getattr(causalfair, name) for name in sorted(causalfair.__all__, key=str.lower) if name != "datasets"
    ]
    public += [causalfair.datasets.load, causalfair.datasets.make_world]
    entries = (f"::: {item.__module__}.{item.__name__}" for item in public)
    return "\n\n".join(
        [
            "# Python reference",
            "Each name is an attribute of `causalfair`, or of `causalfair.datasets`.",
            *entries,
        ]
    )


def cli_reference():
    pages = ["# Command reference"]
    for name, command in typer.main.get_command(app).commands.items():
        context = command.context_class(command, info_name=f"causalfair {name}", terminal_width=100)
        pages.append(f"## {name}\n\n```text\n{command.get_help(context)}\n```")
    return "\n\n".join(pages)


def on_files(files, config):
    files.append(File.generated(config, "api.md", content=api_reference()))
    files.append(File.generated(config, "cli.md", content=cli_reference()))
    pages = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    for path in sorted(set(OUTSIDE_LINK.findall(pages))):
        files.append(File.generated(config, _inside(path), abs_src_path=str(ROOT / path)))
    return files


def on_page_markdown(markdown, **_):
    return OUTSIDE_LINK.sub(lambda link: f"]({_inside(link[1])})", markdown)


def _inside(path):
    """Where the site keeps its copy of a file. Markdown stays text, as its own links lead elsewhere."""
    return f"files/{path}.txt" if path.endswith(".md") else f"files/{path}"
