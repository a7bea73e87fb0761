"""Finds the code that a sweep names."""

import importlib
import sys
from collections.abc import Callable
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from meps import checks
from meps.sweeps.packing import is_own


def function(value: Any, home: Path) -> Callable[..., Any]:
    """Return the value of a key ``make``: a function or a class, or its "module:name"."""
    if isinstance(value, str) and ":" in value:
        value = imported(value, home)
    if not callable(value):
        raise ValueError(
            f'make is {checks.brief(value)}; give a function or a class, as "module:name" in a file'
        )
    return value  # type: ignore[no-any-return]


def imported(name: str, home: Path) -> Any:
    """Return "module:name", or a module. It may lie beside the sweep."""
    module, _, attribute = name.partition(":")
    module, folder = module.removesuffix(".py"), str(home.resolve())
    if module not in sys.modules or _is_shadowed(module, folder):
        for each in [each for each in list(sys.modules) if _is_shadowed(each, folder)]:
            del sys.modules[each]
    sys.path.insert(0, folder)
    try:
        found = importlib.import_module(module)
    finally:
        sys.path.remove(folder)
    for part in filter(None, attribute.split(".")):
        found = getattr(found, checks.choice(f"the name in {module}", part, dir(found)))
    return found


def _is_shadowed(name: str, folder: str) -> bool:
    """Whether a loaded module is another sweep's namesake of one in this folder."""
    file = getattr(module := sys.modules[name], "__dict__", {}).get("__file__")
    if name == "__main__" or not file or not is_own(module) or Path(file).is_relative_to(folder):
        return False
    return PathFinder.find_spec(name.partition(".")[0], [folder]) is not None
