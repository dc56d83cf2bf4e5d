"""Every case study runs at a small size. They are long fits, so `make slow` runs them."""

import re
import runpy
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

FOLDER = Path(__file__).parents[1] / "case_studies"


pytestmark = pytest.mark.slow


@pytest.mark.parametrize("script", sorted(FOLDER.glob("*.py")), ids=lambda path: path.stem)
def test_script(script, tmp_path, monkeypatch, capsys, request):
    if "KOH_DATA" in script.read_text():
        monkeypatch.setenv("KOH_DATA", str(request.getfixturevalue("data")))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [str(script), "--quick", "--out", "out"])
    runpy.run_path(str(script), run_name="__main__")
    printed = capsys.readouterr().out
    assert re.search(r"\d", printed) and not re.findall(r"\bnan\b|CANNOT BE TRUSTED", printed)
    assert any(path.suffix in (".png", ".svg", ".html") for path in tmp_path.rglob("*"))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_notebook(path, tmp_path, monkeypatch, request):
    if "KOH_DATA" in path.read_text("utf-8"):
        monkeypatch.setenv("KOH_DATA", str(request.getfixturevalue("data")))
    monkeypatch.setenv("KOH_HOMES", "2")
    notebook = NotebookClient(nbformat.read(path, 4), resources={"metadata": {"path": tmp_path}}).execute()
    kinds = {kind for cell in notebook.cells for output in cell.get("outputs", ()) for kind in output.get("data", ())}
    assert any(kind.startswith("image/") for kind in kinds)
