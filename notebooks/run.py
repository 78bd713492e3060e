"""Execute notebooks and save their output: python notebooks/run.py [NOTEBOOK ...]"""

import base64
import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

FOLDER = Path(__file__).parent
PICTURE = FOLDER.parent / "docs" / "swap_against_twin.png"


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


def first_plot(notebook):
    shown = (out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", ()))
    return base64.b64decode(next(data["image/png"] for data in shown if "image/png" in data))


if __name__ == "__main__":
    for path in sys.argv[1:] or sorted(FOLDER.glob("*.ipynb")):
        nbformat.write(notebook := executed(path), path)
        if Path(path).stem.endswith(PICTURE.stem):
            PICTURE.write_bytes(first_plot(notebook))
