"""The libraries of the extra "quantum". They are slow to load, so each waits for its first use."""

import importlib
import importlib.util
from typing import Any


def library(name: str) -> Any:
    package = name.partition(".")[0]
    if importlib.util.find_spec(package) is None:
        raise ModuleNotFoundError(
            f"this needs {package}, which comes with the extra 'quantum'. In a clone of meps, "
            'run: pip install ".[quantum]"',
            name=package,
        )
    return importlib.import_module(name)
