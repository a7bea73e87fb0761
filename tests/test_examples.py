import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"
OUTPUT = {
    "locality.py": r"1920 parameters, caught [1-3]\d%\nlocal: 112 parameters, caught 8\d%",
    "maintenance.py": r"-> fixes=replace components \+ repaired=MoBo \+ repaired=SSD",
    "pictures.py": r"Wrote 4 pictures, a report and a hypergraph to results/pictures",
    "taxi.py": r"-\d+ at first, \d+ at last",
}


@pytest.mark.parametrize("name", sorted(path.name for path in EXAMPLES.glob("*.py")))
def test_example(name, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(EXAMPLES / name, run_name="__main__")
    assert re.search(OUTPUT[name], capsys.readouterr().out)
