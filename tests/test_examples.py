import re
import runpy
from pathlib import Path

import nbclient
import nbformat
import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
OUTPUT = {
    "locality.py": r"1920 parameters, caught [1-3]\d%\nlocal: 112 parameters, caught 8\d%",
    "maintenance.py": r"-> fixes=replace components \+ repaired=MoBo \+ repaired=SSD",
    "pictures.py": r"Wrote 4 pictures, a report and a hypergraph to results/pictures",
    "taxi.py": r"-\d+ at first, \d+ at last",
}
NOTEBOOKS = {
    "quantum_walks.ipynb": r"fermions +0.501368.*dt = 0.001 +distance \d.\de-0[6-9]",
    "quantum_agents.ipynb": r"hidden-lindblad +0.9.*inferred paths.*qutip - native\| = \d.\de-1\d",
    "photonic_agent.ipynb": r"retrained: 0.7[2-6].*parity +\S+ +1.000.*Fields - native\| = \de-1\d",
}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_example(name, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(EXAMPLES / name, run_name="__main__")
    assert re.search(OUTPUT[name], capsys.readouterr().out)


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.ipynb")))
def test_notebook(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MPLBACKEND")
    notebook = nbclient.execute(nbformat.read(EXAMPLES / name, as_version=4))
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert re.search(NOTEBOOKS[name], "".join(each.get("text", "") for each in outputs), re.DOTALL)
    assert any("image/png" in output.get("data", ()) for output in outputs)
