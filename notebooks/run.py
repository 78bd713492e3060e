"""Execute notebooks and save their output: python notebooks/run.py [NOTEBOOK ...]"""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parent


def executed(path, folder=FOLDER):
    """The notebook after a run in `folder`, without its progress lines."""
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(
        notebook, timeout=1800, record_timing=False, resources={"metadata": {"path": folder}}
    ).execute()
    for cell in notebook.cells:
        if "outputs" in cell:
            cell.outputs = [out for out in cell.outputs if not out.get("text", "").startswith("\r")]
    return notebook


if __name__ == "__main__":
    for path in sys.argv[1:] or sorted(FOLDER.glob("*.ipynb")):
        nbformat.write(executed(path), path)
